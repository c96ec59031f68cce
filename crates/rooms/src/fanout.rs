//! Carries a room's deliveries to its members' outboxes.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use crate::compression::{Compressor, Round};
use crate::{ClientId, Delivery, Movement, Outbox, QueuedMessage, Seats, SendPermit, Slot};

/// A client as a [`Fanout`] holds it: an outbox, and a way to write it out.
pub trait Recipient {
    /// Calls `change` with the client's outbox.
    fn with_outbox<T>(&self, change: impl FnOnce(&mut Outbox) -> T) -> T;

    /// Passes the outbox to `prepare`, and then writes if a write is due, all under one lock.
    /// Returns when the next write is due.
    fn flush(&self, now: Instant, prepare: impl FnOnce(&mut Outbox)) -> Option<Instant>;

    /// The client has left the room, so its connection must write whatever is still queued.
    fn release(&self);
}

#[derive(Debug)]
struct Attached<P> {
    recipient: P,
    /// A copy of the outbox's deadline, so that looking for due writes touches no outbox.
    due: Option<Instant>,
    /// The number of the first deferred batch that has not been considered for this receiver.
    next: u64,
}

/// A batch, and the receivers that have yet to queue it.
#[derive(Debug)]
struct DeferredBatch {
    whole: Seats,
    position: Seats,
    movement: Arc<Movement>,
}

/// Deferred batches, oldest first and numbered from `first`. They span one lazy wait at most.
#[derive(Debug, Default)]
struct Deferred {
    first: u64,
    batches: VecDeque<DeferredBatch>,
}

impl Deferred {
    /// Queues what is deferred for a slot from `next` on.
    fn move_into(&self, now: Instant, slot: Slot, next: &mut u64, outbox: &mut Outbox) {
        let offered = std::mem::replace(next, self.end()).saturating_sub(self.first);
        for DeferredBatch { whole, position, movement } in self.batches.range(offered as usize..) {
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
/// few cache misses. So a batch that would not make a receiver's write any sooner is deferred here,
/// once for all of them, until that outbox is next visited anyway.
#[derive(Debug)]
pub struct Fanout<P> {
    /// By slot.
    receivers: Vec<Option<Attached<P>>>,
    due: Option<Instant>,
    members: usize,
    deferred: Deferred,
    /// The receivers whose next write is already due soon enough for a whole batch.
    awaiting_whole: Seats,
    /// The receivers whose next write is due soon enough for a position, which may wait longer.
    awaiting_position: Seats,
    /// None until a client that has agreed to compression is attached.
    compressor: Option<Box<Compressor>>,
}

impl<P> Default for Fanout<P> {
    fn default() -> Self {
        let (receivers, due, members, deferred, awaiting_whole, awaiting_position, compressor) =
            Default::default();
        Self { receivers, due, members, deferred, awaiting_whole, awaiting_position, compressor }
    }
}

impl<P: Recipient> Fanout<P> {
    /// Carries out one step. What it queues is charged to `permit`, and `find` looks up a client
    /// that is to be attached, which may be gone or elsewhere.
    pub fn apply(
        &mut self,
        now: Instant,
        delivery: Delivery,
        permit: Option<&SendPermit>,
        find: impl FnOnce(ClientId) -> Option<P>,
    ) {
        match delivery {
            Delivery::Attach(slot, client) => self.attach(now, slot, find(client)),
            Delivery::Detach(slot) => self.attach(now, slot, None),
            Delivery::Send(to, message) => {
                let queued = QueuedMessage::new(now, message, permit.cloned());
                self.visit(now, to, |outbox| outbox.push(now, queued.clone()));
            }
            Delivery::Move { whole, position, movement } => {
                self.apply_movement(now, whole, position, movement)
            }
            Delivery::Close(seats, close) => {
                self.visit(now, seats, |outbox| outbox.close(now, close.clone()));
            }
            Delivery::Flush(seats) => {
                self.visit(now, seats, |outbox| outbox.expedite(now));
            }
        }
    }

    /// When to [flush](Fanout::flush) next: for the earliest write, or to free an idle history.
    pub fn due(&self) -> Option<Instant> {
        earliest(self.due, self.compressor.as_ref().and_then(|compressor| compressor.expiry()))
    }

    /// The memory held by the compression history.
    pub fn history_bytes(&self) -> usize {
        self.compressor.as_ref().map_or(0, |compressor| compressor.history_bytes())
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
    pub fn flush_until(&mut self, now: Instant, mut until: Instant) {
        if let Some(compressor) = &mut self.compressor {
            compressor.expire(now);
        }
        if self.due.is_none_or(|due| due > until) {
            return;
        }
        let mut round = self.compress(now, &mut until);
        self.due = None;
        let mut wanted = self.deferred.end();
        for (index, receiver) in self.receivers.iter_mut().enumerate() {
            let Some(receiver) = receiver else { continue };
            let slot = Slot(index as u8);
            if receiver.due.is_some_and(|due| due <= until) {
                receiver.due = receiver.recipient.flush(now, |outbox| {
                    self.deferred.move_into(now, slot, &mut receiver.next, outbox);
                    if let (Some(round), Some(compressor)) = (&mut round, &mut self.compressor)
                        && !round.substitute(slot, outbox)
                    {
                        compressor.forget(slot);
                    }
                    // A write from outside the room may have postponed the outbox's own deadline.
                    outbox.expedite(now);
                });
                self.awaiting_whole = self.awaiting_whole.without(slot);
                self.awaiting_position = self.awaiting_position.without(slot);
            } else if self.awaiting_position.contains(slot) {
                wanted = wanted.min(receiver.next);
            }
            self.due = earliest(self.due, receiver.due);
        }
        self.deferred.forget_before(wanted);
    }

    /// Detaches every remaining client, after passing each to `notify`.
    pub fn abandon(&mut self, now: Instant, notify: impl Fn(&P)) {
        self.deferred.forget_before(self.deferred.end());
        for index in 0..self.receivers.len() {
            self.receivers[index].as_ref().inspect(|receiver| notify(&receiver.recipient));
            self.attach(now, Slot(index as u8), None);
        }
    }

    /// Stages and compresses the writes that are due by `until`, which it may extend to align
    /// writes.
    fn compress(&mut self, now: Instant, until: &mut Instant) -> Option<Round> {
        let compressor = self.compressor.as_mut()?;
        *until = compressor.align(now).max(*until);
        let mut round = Round::default();
        for slot in compressor.members().iter() {
            let receiver = self.receivers[slot.index()].as_mut().expect("a member is attached");
            if receiver.due.is_some_and(|due| due <= *until) {
                receiver.recipient.with_outbox(|outbox| {
                    self.deferred.move_into(now, slot, &mut receiver.next, outbox);
                    round.stage(now, slot, outbox);
                });
            }
        }
        compressor.compress(now, &mut round);
        Some(round)
    }

    fn apply_movement(
        &mut self,
        now: Instant,
        mut whole: Seats,
        position: Seats,
        movement: Arc<Movement>,
    ) {
        if self.compressor.as_ref().is_some_and(|it| it.echoes(movement.sender, whole)) {
            whole = whole.with(movement.sender);
        }
        let (defer_whole, defer_position) =
            (whole & self.awaiting_whole, position & self.awaiting_position);
        let paced = self.visit(now, whole - defer_whole, |outbox| {
            outbox.push_movement(now, movement.clone(), true)
        });
        let lazy = self.visit(now, position - defer_position, |outbox| {
            outbox.push_movement(now, movement.clone(), false)
        });
        self.awaiting_whole = self.awaiting_whole | paced;
        self.awaiting_position = self.awaiting_position | paced | lazy;
        if !(defer_whole | defer_position).is_empty() {
            self.deferred.batches.push_back(DeferredBatch {
                whole: defer_whole,
                position: defer_position,
                movement,
            });
        }
    }

    fn attach(&mut self, now: Instant, slot: Slot, recipient: Option<P>) {
        if self.receivers.len() <= slot.index() {
            self.receivers.resize_with(slot.index() + 1, || None);
        }
        let mut compression = None;
        if let Some(recipient) = &recipient {
            recipient.with_outbox(|outbox| {
                outbox.rooms += 1;
                compression = outbox.compression();
                if compression.is_some() && self.compressor.is_none() {
                    self.compressor = Some(Box::new(Compressor::new(now, outbox.pacing.paced)));
                }
            });
            self.members += 1;
        }
        if let Some(compressor) = &mut self.compressor {
            compressor.attach(slot, compression);
        }
        self.visit(now, slot.into(), |outbox| outbox.rooms -= 1);
        self.awaiting_whole = self.awaiting_whole.without(slot);
        self.awaiting_position = self.awaiting_position.without(slot);
        let receiver =
            recipient.map(|recipient| Attached { recipient, due: None, next: self.deferred.end() });
        if let Some(former) = std::mem::replace(&mut self.receivers[slot.index()], receiver) {
            former.recipient.release();
            self.members -= 1;
        }
    }

    /// Changes these seats' outboxes, after giving each what is deferred for it. Returns those that
    /// now have a write due: all but the absent, and those whose sockets are full.
    fn visit(&mut self, now: Instant, seats: Seats, change: impl Fn(&mut Outbox)) -> Seats {
        let mut scheduled = Seats::NONE;
        for slot in seats.iter() {
            let Some(Some(receiver)) = self.receivers.get_mut(slot.index()) else { continue };
            let due = receiver.recipient.with_outbox(|outbox| {
                self.deferred.move_into(now, slot, &mut receiver.next, outbox);
                change(outbox);
                outbox.due()
            });
            // Never postpone the deadline: deferred batches rely on it.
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
