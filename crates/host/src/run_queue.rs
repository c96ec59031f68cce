//! Lets only a few game threads run at once, and shares the turns fairly between addresses.
//!
//! The system shares a core between all threads that want it. A few hundred busy games would leave
//! next to nothing for the sockets' threads, and whoever had the most rooms would get the most.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, FairMutex, Mutex};
use thinwire_net::AddressMap;

/// Enough that games seldom queue on a server with CPU to spare. Since games run at a lower
/// priority, this many still leave a socket thread two fifths of its core.
const SLOTS_PER_CORE: usize = 4;

/// A game's time slice. A call cannot be preempted, so a thread that overruns loses its slot and
/// keeps running without one.
const TURN: Duration = Duration::from_millis(10);

/// How long an overrunning thread keeps its per-address slot. If that were only `TURN`, an address
/// with many busy games would have ever more of them running, each making the others overrun.
const ADDRESS_HOLD: Duration = Duration::from_millis(100);

pub(crate) struct RunQueue {
    all: Slots,
    /// A thread takes a slot of its address first, which limits how many threads of one address can
    /// queue for `all`.
    by_address: AddressMap<Slots>,
    slot_count: usize,
}

impl RunQueue {
    pub fn new(cores: usize) -> Self {
        let slot_count = cores * SLOTS_PER_CORE;
        Self { all: Slots::new(slot_count, TURN), by_address: AddressMap::default(), slot_count }
    }

    pub fn slots_of(&self, address: IpAddr) -> Arc<Slots> {
        self.by_address.get_or_make(address, || Slots::new(self.slot_count, ADDRESS_HOLD))
    }

    /// Blocks until this thread may run.
    pub fn take_turn<'a>(&'a self, address_slots: &'a Slots) -> Turn<'a> {
        Turn { _of_address: address_slots.take(), slot: self.all.take() }
    }
}

pub(crate) struct Turn<'a> {
    _of_address: Slot<'a>,
    slot: Slot<'a>,
}

impl Turn<'_> {
    pub fn is_over(&self) -> bool {
        Instant::now() >= self.slot.expires
    }
}

/// A semaphore that serves in order of arrival, and whose permits expire.
pub(crate) struct Slots {
    /// Only the thread that holds this waits for a slot, so an expiry wakes one thread.
    line: FairMutex<()>,
    expiries: Mutex<Vec<Option<Instant>>>,
    freed: Condvar,
    hold: Duration,
}

/// Held until it is dropped or expires.
struct Slot<'a> {
    slots: &'a Slots,
    index: usize,
    expires: Instant,
}

impl Slots {
    fn new(count: usize, hold: Duration) -> Self {
        let (line, freed) = Default::default();
        Self { line, expiries: Mutex::new(vec![None; count]), freed, hold }
    }

    fn take(&self) -> Slot<'_> {
        let _first_in_line = self.line.lock();
        let mut expiries = self.expiries.lock();
        loop {
            let now = Instant::now();
            let soonest = expiries.iter().copied().enumerate().min_by_key(|(_, expires)| *expires);
            match soonest.expect("there is at least one core") {
                (_, Some(expires)) if expires > now => {
                    _ = self.freed.wait_until(&mut expiries, expires)
                }
                (index, _) => {
                    return Slot {
                        slots: self,
                        index,
                        expires: *expiries[index].insert(now + self.hold),
                    };
                }
            }
        }
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        if self.slots.expiries.lock()[self.index].take_if(|it| *it == self.expires).is_some() {
            self.slots.freed.notify_one();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_more_than_the_slots_is_served_only_when_another_has_expired() {
        let slots = Slots::new(2, TURN);
        let stuck = [slots.take(), slots.take()];
        let next = slots.take();
        assert!(next.expires - TURN >= stuck[next.index].expires);
        drop(stuck);
        assert_eq!(slots.expiries.lock().iter().flatten().collect::<Vec<_>>(), [&next.expires]);
    }
}
