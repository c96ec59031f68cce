use std::time::Instant;

use crate::{ClientId, Delivery, Outbox, Parcel, Receipt, Seats, Slot};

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
}

/// The outboxes of those members of one room whose sockets are on this node.
#[derive(Debug)]
pub struct Fanout<P> {
    /// By slot.
    receivers: Vec<Option<Receiver<P>>>,
    due: Option<Instant>,
}

impl<P> Default for Fanout<P> {
    fn default() -> Self {
        Self { receivers: Vec::new(), due: None }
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
            Delivery::Attach(slot, client) => self.attach(slot, find(client)),
            Delivery::Detach(slot) => self.attach(slot, None),
            Delivery::Send(to, message) => {
                let parcel = Parcel::new(now, message, receipt.cloned());
                self.each(to, |outbox| outbox.push(now, parcel.clone()));
            }
            Delivery::Move { whole, position, movement } => {
                self.each(whole, |outbox| outbox.push_movement(now, movement.clone(), true));
                self.each(position, |outbox| outbox.push_movement(now, movement.clone(), false));
            }
            Delivery::Close(seats, close) => {
                self.each(seats, |outbox| outbox.close(now, close.clone()));
            }
        }
    }

    /// When the earliest write is due.
    pub fn due(&self) -> Option<Instant> {
        self.due
    }

    /// Makes the writes that are due.
    pub fn flush(&mut self, now: Instant) {
        if self.due.is_none_or(|due| due > now) {
            return;
        }
        self.due = None;
        for receiver in self.receivers.iter_mut().flatten() {
            if receiver.due.is_some_and(|due| due <= now) {
                receiver.due = receiver.port.flush(now);
            }
            self.due = earliest(self.due, receiver.due);
        }
    }

    /// Lets go of every client that is still attached, after a last `word` with each.
    pub fn abandon(&mut self, word: impl Fn(&P)) {
        for index in 0..self.receivers.len() {
            self.receivers[index].as_ref().inspect(|receiver| word(&receiver.port));
            self.attach(Slot(index as u8), None);
        }
    }

    fn attach(&mut self, slot: Slot, port: Option<P>) {
        if self.receivers.len() <= slot.index() {
            self.receivers.resize_with(slot.index() + 1, || None);
        }
        if let Some(port) = &port {
            port.with_outbox(|outbox| outbox.rooms += 1);
        }
        let receiver = port.map(|port| Receiver { port, due: None });
        if let Some(former) = std::mem::replace(&mut self.receivers[slot.index()], receiver) {
            former.port.with_outbox(|outbox| outbox.rooms -= 1);
            former.port.release();
        }
    }

    fn each(&mut self, seats: Seats, change: impl Fn(&mut Outbox)) {
        for slot in seats.iter() {
            if let Some(Some(receiver)) = self.receivers.get_mut(slot.index()) {
                receiver.due = receiver.port.with_outbox(|outbox| {
                    change(outbox);
                    outbox.due()
                });
                self.due = earliest(self.due, receiver.due);
            }
        }
    }
}

/// The earlier of two deadlines, either of which may be never.
pub fn earliest(a: Option<Instant>, b: Option<Instant>) -> Option<Instant> {
    a.into_iter().chain(b).min()
}
