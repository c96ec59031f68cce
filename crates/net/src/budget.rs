//! Backpressure: how many bytes a sender may have queued before it is no longer read.

use std::sync::Arc;

use thinwire_rooms::SendPermit;
use tokio::sync::Semaphore;

/// How much of one client's messages may be queued anywhere.
pub const SENDER_BUDGET_BYTES: usize = 256 << 10;

/// A message above this size is charged to its room's budget for large messages instead.
pub const BULK_BYTES: usize = 64 << 10;

/// What a queued message costs beyond its bytes: its allocations, and the sender's id.
pub(crate) const OVERHEAD_BYTES: usize = 128;

const _: () = assert!(BULK_BYTES + OVERHEAD_BYTES <= SENDER_BUDGET_BYTES);

/// A number of bytes that queued messages borrow. Clones share it.
#[derive(Clone)]
pub struct Budget {
    available: Arc<Semaphore>,
    total_bytes: usize,
}

impl Budget {
    /// A budget of which nothing is borrowed yet.
    pub fn new(total_bytes: usize) -> Self {
        Self { available: Arc::new(Semaphore::new(total_bytes)), total_bytes }
    }

    /// Waits for `bytes` of the budget, or for the whole budget if it is smaller than that.
    pub async fn acquire(&self, bytes: usize) -> SendPermit {
        let bytes = bytes.min(self.total_bytes) as u32;
        let permit = self.available.clone().acquire_many_owned(bytes).await;
        Arc::new(permit.expect("the semaphore is never closed"))
    }
}

/// A limit on one use of memory.
#[derive(Debug, Clone, Copy)]
pub struct MemoryBudget {
    /// For the whole process.
    pub total_bytes: usize,
    /// For each address.
    pub address_bytes: usize,
}
