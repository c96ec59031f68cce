//! The memory for large messages, from their first byte until their slowest receiver has them.
//!
//! A message reserves all the memory that it may need before it is read, so that half-read messages
//! cannot deadlock. Its sender is not read until the reservation succeeds.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use thinwire_rooms::{Close, SendPermit};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{AddressMap, MemoryBudget};

/// A message must grow by this much in each stall timeout, since others may be waiting for memory.
const PROGRESS_BYTES: usize = 16 << 10;

/// The longest that a message may take to arrive. That lets 16 MiB through at 28 KiB a second.
const LONGEST_ARRIVAL: Duration = Duration::from_secs(600);

const STOPPED_ARRIVING: Close = Close::fixed(1013, "a large message stopped arriving");

pub(crate) struct LargeMessages {
    total: Arc<Semaphore>,
    shares: AddressMap<Semaphore>,
    address_bytes: usize,
}

/// Bytes reserved from the address's share and from the total. Dropping it returns them.
pub(crate) struct Reservation([OwnedSemaphorePermit; 2]);

impl LargeMessages {
    pub fn new(MemoryBudget { total_bytes, address_bytes }: MemoryBudget) -> Self {
        let (total, shares) = (Semaphore::new(total_bytes).into(), AddressMap::default());
        Self { total, shares, address_bytes: address_bytes.min(total_bytes) }
    }

    /// Waits for memory. The address's share is taken first, so that one address cannot queue for
    /// more of the total than its share.
    pub async fn reserve(&self, address: IpAddr, bytes: usize) -> Reservation {
        let bytes = bytes.min(self.address_bytes) as u32;
        let acquire = async |budget: Arc<Semaphore>| {
            budget.acquire_many_owned(bytes).await.expect("the semaphore is never closed")
        };
        let share = self.shares.get_or_make(address, || Semaphore::new(self.address_bytes));
        Reservation([acquire(share).await, acquire(self.total.clone()).await])
    }
}

/// How far a connection's large message has got.
pub(crate) enum LargeMessage {
    /// It is waiting to reserve this many bytes.
    Waiting(usize),
    Arriving(Arrival),
    /// It is the last message that was received.
    Received(SendPermit),
}

pub(crate) struct Arrival {
    reservation: Reservation,
    began: Instant,
    /// When it last made progress, and its length then.
    progress: (Instant, usize),
}

impl Arrival {
    pub fn new(reservation: Reservation) -> Self {
        let began = Instant::now();
        Self { reservation, began, progress: (began, 0) }
    }

    pub fn check_progress(&mut self, bytes: usize, stall: Duration) -> Result<(), Close> {
        if bytes >= self.progress.1 + PROGRESS_BYTES {
            self.progress = (Instant::now(), bytes);
        }
        let is_late = self.progress.0.elapsed() >= stall || self.began.elapsed() >= LONGEST_ARRIVAL;
        if is_late { Err(STOPPED_ARRIVING) } else { Ok(()) }
    }

    /// Gives back what a fragmented message turned out not to need.
    pub fn finish(mut self, bytes: usize) -> LargeMessage {
        for permit in &mut self.reservation.0 {
            drop(permit.split(permit.num_permits().saturating_sub(bytes)));
        }
        LargeMessage::Received(Arc::new(self.reservation))
    }
}
