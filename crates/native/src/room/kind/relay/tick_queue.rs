//! What has arrived in time for a relay room's next tick.

use std::time::Duration;

use thinwire_rooms::{Batch, Slot};

/// A ping that is answered at the tick.
pub(super) struct Ping {
    pub id: u64,
    /// When the ping arrived, by the room's clock.
    pub arrived: Duration,
}

/// At most one batch and one ping of each seat, in order of arrival.
#[derive(Default)]
pub(super) struct TickQueue {
    pub batches: Vec<Batch>,
    pub pings: Vec<(Slot, Ping)>,
}

impl TickQueue {
    pub fn is_empty(&self) -> bool {
        self.batches.is_empty() && self.pings.is_empty()
    }

    pub fn take_batch(&mut self, slot: Slot) -> Option<Batch> {
        let at = self.batches.iter().position(|batch| batch.movement.sender == slot)?;
        Some(self.batches.remove(at))
    }

    pub fn take_ping(&mut self, slot: Slot) -> Option<Ping> {
        let at = self.pings.iter().position(|(pinger, _)| *pinger == slot)?;
        Some(self.pings.remove(at).1)
    }
}
