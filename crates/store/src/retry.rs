//! How a compare-and-swap is retried when someone else wrote first.

use std::time::Duration;

/// How many times it is tried.
pub const MAX_ATTEMPTS: usize = 64;

/// Waits before the next try. The pause is random and grows, so that the contenders spread out.
pub async fn back_off(attempt: usize) {
    let pause_ms = rand::random_range(0..=4 * attempt as u64);
    tokio::time::sleep(Duration::from_millis(pause_ms)).await;
}
