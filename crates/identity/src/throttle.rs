//! Rate limits by key.

use std::collections::HashMap;
use std::hash::Hash;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use thinwire_rooms::TokenBucket;

/// The most keys remembered. If over half of these are still in use, the table is cleared, so the
/// limiter fails open.
pub(crate) const MAX_KEYS: usize = 50_000;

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
        // Each sweep leaves room for as many keys again, which keeps the amortised cost constant.
        if buckets.len() >= buckets.capacity().min(MAX_KEYS) {
            let was_at_limit = buckets.len() >= MAX_KEYS;
            buckets.retain(|_, bucket| !bucket.is_full(now));
            if was_at_limit && buckets.len() > MAX_KEYS / 2 {
                buckets.clear();
            }
            let live = buckets.len();
            buckets.reserve(live);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_have_recovered_do_not_make_it_forget_the_others() {
        let throttle = Throttle::new(1, Duration::from_secs(100_000));
        let live = MAX_KEYS * 2 / 5;
        assert!((0..live).all(|key| throttle.take(key)));
        for key in live..4 * MAX_KEYS {
            throttle.take(key);
            throttle.refund(&key);
        }
        assert!((0..live).all(|key| !throttle.take(key)));
    }
}
