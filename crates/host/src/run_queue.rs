//! Lets only a few game threads run at once, and shares the turns fairly between addresses.
//!
//! The system shares a core between all threads that want it. A few hundred busy games would leave
//! next to nothing for the sockets' threads, and whoever had the most rooms would get the most.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, FairMutex, Mutex};
use thinwire_net::AddressMap;

/// Enough that games seldom queue on a server with CPU to spare. At their lower priority, so many
/// still leave a socket thread two fifths of its core.
const SLOTS_PER_CORE: usize = 4;

/// A call cannot be interrupted, so a turn that lasts longer loses its slot and runs on beside them.
const TURN: Duration = Duration::from_millis(10);

/// Threads pass through it one at a time, in order of arrival.
pub(crate) type Line = FairMutex<()>;

pub(crate) struct RunQueue {
    /// A thread first waits behind those of its address, so each address has one in the main line.
    address_lines: AddressMap<Line>,
    main_line: Line,
    /// When the turn in each slot ends.
    slots: Mutex<Vec<Option<Instant>>>,
    slot_freed: Condvar,
}

impl RunQueue {
    pub fn new(cores: usize) -> Self {
        let (address_lines, main_line, slot_freed) = Default::default();
        let slots = Mutex::new(vec![None; cores * SLOTS_PER_CORE]);
        Self { address_lines, main_line, slots, slot_freed }
    }

    pub fn line_of(&self, address: IpAddr) -> Arc<Line> {
        self.address_lines.get_or_make(address, Line::default)
    }

    /// Blocks until this thread may run.
    pub fn take_turn(&self, address_line: &Line) -> Turn<'_> {
        let _first_in_line = (address_line.lock(), self.main_line.lock());
        let mut slots = self.slots.lock();
        loop {
            let now = Instant::now();
            let soonest = slots.iter().copied().enumerate().min_by_key(|(_, ends)| *ends);
            match soonest.expect("there is at least one core") {
                (_, Some(ends)) if ends > now => _ = self.slot_freed.wait_until(&mut slots, ends),
                (slot, _) => {
                    return Turn { queue: self, slot, ends: *slots[slot].insert(now + TURN) };
                }
            }
        }
    }
}

/// Holds a slot until it is dropped or its time is up.
pub(crate) struct Turn<'a> {
    queue: &'a RunQueue,
    slot: usize,
    ends: Instant,
}

impl Turn<'_> {
    pub fn is_over(&self) -> bool {
        Instant::now() >= self.ends
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if self.queue.slots.lock()[self.slot].take_if(|ends| *ends == self.ends).is_some() {
            self.queue.slot_freed.notify_one();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_more_than_the_slots_gets_a_turn_only_when_another_has_had_its_time() {
        let (queue, line) = (RunQueue::new(1), Line::default());
        let stuck: Vec<_> = (0..SLOTS_PER_CORE).map(|_| queue.take_turn(&line)).collect();
        let next = queue.take_turn(&line);
        assert!(stuck.iter().any(|turn| turn.slot == next.slot && turn.is_over()));
        drop(stuck);
        assert_eq!(queue.slots.lock().iter().flatten().collect::<Vec<_>>(), [&next.ends]);
    }
}
