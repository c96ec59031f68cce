//! Rate limiting.

use std::time::{Duration, Instant};

/// A token bucket, kept as the one instant at which it will be full again.
#[derive(Debug, Clone)]
pub struct TokenBucket {
    per_second: f64,
    depth: Duration,
    full_at: Instant,
}

impl TokenBucket {
    /// A full bucket that holds `burst` tokens and gains `per_second` of them.
    pub fn new(now: Instant, per_second: f64, burst: f64) -> Self {
        Self { per_second, depth: Duration::from_secs_f64(burst / per_second), full_at: now }
    }

    /// Takes the tokens if all of them are there.
    pub fn take(&mut self, now: Instant, tokens: f64) -> bool {
        let full_at = self.after(now, tokens);
        let allowed = full_at <= now + self.depth;
        if allowed {
            self.full_at = full_at;
        }
        allowed
    }

    /// Takes the tokens on credit, and returns how long the debt takes to pay.
    pub fn borrow(&mut self, now: Instant, tokens: f64) -> Duration {
        self.full_at = self.after(now, tokens);
        self.full_at.saturating_duration_since(now + self.depth)
    }

    /// Puts back tokens that were taken for something which turned out to be free.
    pub fn refund(&mut self, tokens: f64) {
        self.full_at = self.full_at.checked_sub(self.cost(tokens)).unwrap_or(self.full_at);
    }

    /// Whether the bucket is full. It then equals a new one, so a table of buckets can drop it.
    pub fn is_full(&self, now: Instant) -> bool {
        self.full_at <= now
    }

    fn after(&self, now: Instant, tokens: f64) -> Instant {
        self.full_at.max(now) + self.cost(tokens)
    }

    /// Rounded down, so that a whole burst always fits.
    fn cost(&self, tokens: f64) -> Duration {
        Duration::from_nanos((tokens * 1e9 / self.per_second) as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allows_a_burst_and_then_the_rate() {
        let now = Instant::now();
        let mut bucket = TokenBucket::new(now, 3.0, 5.0);
        assert_eq!((0..9).filter(|_| bucket.take(now, 1.0)).count(), 5);
        let later = now + Duration::from_secs(1);
        assert_eq!((0..9).filter(|_| bucket.take(later, 1.0)).count(), 3);
        bucket.refund(1.0);
        assert!(bucket.take(later, 1.0));
    }

    #[test]
    fn a_debt_is_paid_in_time() {
        let now = Instant::now();
        let mut bucket = TokenBucket::new(now, 10.0, 10.0);
        assert_eq!(bucket.borrow(now, 10.0), Duration::ZERO);
        assert_eq!(bucket.borrow(now, 20.0), Duration::from_secs(2));
        assert!(!bucket.is_full(now + Duration::from_secs(2)));
        assert!(bucket.is_full(now + Duration::from_secs(3)));
    }
}
