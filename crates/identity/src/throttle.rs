//! Rate limits by key.

use std::collections::HashMap;
use std::hash::Hash;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use thinwire_rooms::TokenBucket;

/// The most keys remembered. At this size the table is cleared, so the limiter fails open.
const MAX_KEYS: usize = 50_000;

/// A limit on how often something happens, for each of many keys.
pub struct Throttle<K> {
    burst: f64,
    per_second: f64,
    buckets: Mutex<HashMap<K, TokenBucket>>,
}

impl<K: Hash + Eq> Throttle<K> {
    /// Allows `burst` at once, and as many again over each `period`.
    pub fn new(burst: usize, period: Duration) -> Self {
        let burst = burst as f64;
        Self { burst, per_second: burst / period.as_secs_f64(), buckets: Mutex::default() }
    }

    /// Counts one, unless the key is over its limit.
    pub fn take(&self, key: K) -> bool {
        self.take_many(key, 1.0)
    }

    /// Counts `count` at once, or nothing if that would put the key over its limit.
    pub fn take_many(&self, key: K, count: f64) -> bool {
        let (now, mut buckets) = (Instant::now(), self.buckets.lock());
        // Sweep only when the table would have to grow, which keeps the amortised cost constant.
        if buckets.len() == buckets.capacity() {
            buckets.retain(|_, bucket| !bucket.is_full(now));
            let live = buckets.len();
            buckets.reserve(live);
        }
        if buckets.len() >= MAX_KEYS {
            buckets.clear();
        }
        let fresh = || TokenBucket::new(now, self.per_second, self.burst);
        buckets.entry(key).or_insert_with(fresh).take(now, count)
    }

    /// Undoes one `take`.
    pub fn refund(&self, key: &K) {
        if let Some(bucket) = self.buckets.lock().get_mut(key) {
            bucket.refund(1.0);
        }
    }
}
