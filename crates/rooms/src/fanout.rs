use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use crate::{ClientId, Delivery, Movement, Outbox, Parcel, Receipt, Seats, Slot};

/// A client as a [`Fanout`] holds it: an outbox, and a way to write it out.
pub trait Port {
    /// Lends the outbox.
    fn with_outbox<T>(&self, change: impl FnOnce(&mut Outbox) -> T) -> T;

    /// Writes if a write is due, and returns when the next one is.
    fn flush(&self, now: Instant) -> Option<Instant>;

    /// The room lets go. Whatever is still queued is now someone else's to write.
    fn release(&self);
}

#[derive(Debug)]
struct Receiver<P> {
    port: P,
    /// The outbox's own, copied so that looking for due writes touches no outbox.
    due: Option<Instant>,
    /// The number of the first held batch that it has not been offered.
    next: u64,
}

/// A batch, and who it is held for.
#[derive(Debug)]
struct Held {
    whole: Seats,
    position: Seats,
    movement: Arc<Movement>,
}

/// Held batches, oldest first and numbered from `first`. They span one lazy wait at most.
#[derive(Debug, Default)]
struct Backlog {
    first: u64,
    batches: VecDeque<Held>,
}

impl Backlog {
    /// Queues what is held for a slot from `next` on.
    fn hand_over(&self, now: Instant, slot: Slot, next: &mut u64, outbox: &mut Outbox) {
        let offered = std::mem::replace(next, self.end()).saturating_sub(self.first);
        for Held { whole, position, movement } in self.batches.range(offered as usize..) {
            if whole.contains(slot) || position.contains(slot) {
                outbox.push_movement(now, movement.clone(), whole.contains(slot));
            }
        }
    }

    fn forget_before(&mut self, number: u64) {
        self.batches.drain(..number.saturating_sub(self.first) as usize);
        self.first = self.first.max(number);
    }

    fn end(&self) -> u64 {
        self.first + self.batches.len() as u64
    }
}

/// The outboxes of those members of one room whose sockets are on this node.
///
/// Movement is what grows with the square of the players, and a visit to an outbox is a lock and a
/// few cache misses. So a batch that would not make a receiver's write any sooner is held here,
/// once for all of them, until that outbox is next visited anyway.
#[derive(Debug)]
pub struct Fanout<P> {
    /// By slot.
    receivers: Vec<Option<Receiver<P>>>,
    due: Option<Instant>,
    members: usize,
    held: Backlog,
    /// Whose next write is due soon enough for a whole batch, and whose for a position.
    awaiting_whole: Seats,
    awaiting_position: Seats,
}

impl<P> Default for Fanout<P> {
    fn default() -> Self {
        let (receivers, due, members, held, awaiting_whole, awaiting_position) = Default::default();
        Self { receivers, due, members, held, awaiting_whole, awaiting_position }
    }
}

impl<P: Port> Fanout<P> {
    /// Carries out one step. What it queues is charged to `receipt`, and `find` looks up a client
    /// that is to be attached, which may be gone or elsewhere.
    pub fn apply(
        &mut self,
        now: Instant,
        delivery: Delivery,
        receipt: Option<&Receipt>,
        find: impl FnOnce(ClientId) -> Option<P>,
    ) {
        match delivery {
            Delivery::Attach(slot, client) => self.attach(now, slot, find(client)),
            Delivery::Detach(slot) => self.attach(now, slot, None),
            Delivery::Send(to, message) => {
                let parcel = Parcel::new(now, message, receipt.cloned());
                self.visit(now, to, |outbox| outbox.push(now, parcel.clone()));
            }
            Delivery::Move { whole, position, movement } => {
                self.pass(now, whole, position, movement)
            }
            Delivery::Close(seats, close) => {
                self.visit(now, seats, |outbox| outbox.close(now, close.clone()));
            }
        }
    }

    /// When the earliest write is due.
    pub fn due(&self) -> Option<Instant> {
        self.due
    }

    /// How many clients are attached.
    pub fn members(&self) -> usize {
        self.members
    }

    /// Makes the writes that are due.
    pub fn flush(&mut self, now: Instant) {
        self.flush_until(now, now);
    }

    /// Makes now all the writes that would be due by `until`.
    pub fn flush_until(&mut self, now: Instant, until: Instant) {
        if self.due.is_none_or(|due| due > until) {
            return;
        }
        self.due = None;
        let mut wanted = self.held.end();
        for (index, receiver) in self.receivers.iter_mut().enumerate() {
            let Some(receiver) = receiver else { continue };
            let slot = Slot(index as u8);
            if receiver.due.is_some_and(|due| due <= until) {
                receiver.port.with_outbox(|outbox| {
                    self.held.hand_over(now, slot, &mut receiver.next, outbox);
                    // Its own wait may end later, after a write from outside the room.
                    outbox.hurry(now);
                });
                receiver.due = receiver.port.flush(now);
                self.awaiting_whole = self.awaiting_whole.without(slot);
                self.awaiting_position = self.awaiting_position.without(slot);
            } else if self.awaiting_position.contains(slot) {
                wanted = wanted.min(receiver.next);
            }
            self.due = earliest(self.due, receiver.due);
        }
        self.held.forget_before(wanted);
    }

    /// Lets go of every client that is still attached, after a last `word` with each.
    pub fn abandon(&mut self, now: Instant, word: impl Fn(&P)) {
        self.held.forget_before(self.held.end());
        for index in 0..self.receivers.len() {
            self.receivers[index].as_ref().inspect(|receiver| word(&receiver.port));
            self.attach(now, Slot(index as u8), None);
        }
    }

    fn pass(&mut self, now: Instant, whole: Seats, position: Seats, movement: Arc<Movement>) {
        let (hold_whole, hold_position) =
            (whole & self.awaiting_whole, position & self.awaiting_position);
        let paced = self.visit(now, whole - hold_whole, |outbox| {
            outbox.push_movement(now, movement.clone(), true)
        });
        let lazy = self.visit(now, position - hold_position, |outbox| {
            outbox.push_movement(now, movement.clone(), false)
        });
        self.awaiting_whole = self.awaiting_whole | paced;
        self.awaiting_position = self.awaiting_position | paced | lazy;
        if !(hold_whole | hold_position).is_empty() {
            self.held.batches.push_back(Held {
                whole: hold_whole,
                position: hold_position,
                movement,
            });
        }
    }

    fn attach(&mut self, now: Instant, slot: Slot, port: Option<P>) {
        if self.receivers.len() <= slot.index() {
            self.receivers.resize_with(slot.index() + 1, || None);
        }
        if let Some(port) = &port {
            port.with_outbox(|outbox| outbox.rooms += 1);
            self.members += 1;
        }
        self.visit(now, slot.into(), |outbox| outbox.rooms -= 1);
        self.awaiting_whole = self.awaiting_whole.without(slot);
        self.awaiting_position = self.awaiting_position.without(slot);
        let receiver = port.map(|port| Receiver { port, due: None, next: self.held.end() });
        if let Some(former) = std::mem::replace(&mut self.receivers[slot.index()], receiver) {
            former.port.release();
            self.members -= 1;
        }
    }

    /// Changes these seats' outboxes, after giving each what is held for it. Returns those that
    /// now have a write due: all but the absent, and those whose sockets are full.
    fn visit(&mut self, now: Instant, seats: Seats, change: impl Fn(&mut Outbox)) -> Seats {
        let mut scheduled = Seats::NONE;
        for slot in seats.iter() {
            let Some(Some(receiver)) = self.receivers.get_mut(slot.index()) else { continue };
            let due = receiver.port.with_outbox(|outbox| {
                self.held.hand_over(now, slot, &mut receiver.next, outbox);
                change(outbox);
                outbox.due()
            });
            // The earlier time stands, since what is held from here on counts on it.
            receiver.due = earliest(receiver.due, due);
            self.due = earliest(self.due, due);
            if due.is_some() {
                scheduled = scheduled.with(slot);
            }
        }
        scheduled
    }
}

/// The earlier of two deadlines, either of which may be never.
pub fn earliest(a: Option<Instant>, b: Option<Instant>) -> Option<Instant> {
    a.into_iter().chain(b).min()
}
