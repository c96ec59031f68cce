//! Interest management: a receiver gets the movement of those in view, and only the position of
//! the others.

use std::sync::Arc;

use crate::{Delivery, Movement, Output, Seats, Slot};

/// How much further than its view a receiver gets whole batches, as a share of the view. It covers
/// what both may have moved while a batch is on its way.
const MARGIN: f64 = 0.5;

/// A place in the game's world. Axes that the game does not have are zero.
pub type Point = [f64; 3];

/// A batch of movement, and where it happens.
#[derive(Debug)]
pub struct Batch {
    /// The bytes to forward.
    pub movement: Movement,
    /// A receiver near either of these points has the batch in view.
    pub seen_at: [Point; 2],
    /// The position in its last frame, which becomes the centre of the sender's own view.
    pub last: Point,
}

/// A sender's latest batch, kept for receivers who join or come into range.
#[derive(Debug)]
struct Latest {
    movement: Arc<Movement>,
    seen_at: [Point; 2],
    last: Point,
    /// The receivers who have it out of view.
    trimmed_for: Seats,
    /// The receivers in `trimmed_for` that have yet to be sent its position.
    deferred_for: Seats,
}

/// When a receiver gets the position of a sender who stays out of view. That of a sender who has
/// just left the view always goes at once.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FarPositions {
    /// In place of each batch. This is the default.
    WithEachBatch,
    /// From [`Relay::send_positions`], if it has changed.
    DeferredIfChanged,
    /// From [`Relay::send_positions`], if there has been a batch since the last call.
    Periodic,
}

/// Decides who gets all of a batch and who only its position.
#[derive(Debug)]
pub struct Relay {
    reach_squared: f64,
    far_positions: FarPositions,
    /// Indexed by slot.
    latest: Vec<Option<Latest>>,
}

impl Relay {
    /// A relay for a game whose players see `view` far. It may be infinite.
    pub fn new(view: f64) -> Self {
        let reach_squared = (view * (1.0 + MARGIN)).powi(2);
        Self { reach_squared, far_positions: FarPositions::WithEachBatch, latest: Vec::new() }
    }

    /// Sets the policy for later batches. Positions that are already deferred stay deferred.
    pub fn set_far_positions(&mut self, far_positions: FarPositions) {
        self.far_positions = far_positions;
    }

    /// Forwards a batch to the others who are `present`. Its sender gets the latest batch of anyone
    /// who has just come into view, since a player who stands still sends no new one.
    pub fn relay<E>(&mut self, batch: Batch, present: Seats, out: &mut Output<E>) {
        self.route(batch, present, Seats::NONE, out);
    }

    /// Forwards one batch from each of several senders. A receiver who comes into view is not sent
    /// an older batch that one of these replaces.
    pub fn relay_all<E>(&mut self, batches: Vec<Batch>, present: Seats, out: &mut Output<E>) {
        let mut upcoming: Seats = batches.iter().map(|batch| batch.movement.sender).collect();
        for batch in batches {
            upcoming = upcoming.without(batch.movement.sender);
            self.route(batch, present, upcoming, out);
        }
    }

    /// Sends the positions that were deferred: of each sender, only the latest.
    pub fn send_positions<E>(&mut self, out: &mut Output<E>) {
        for latest in self.latest.iter_mut().flatten().filter(|it| !it.deferred_for.is_empty()) {
            let (position, movement) =
                (std::mem::take(&mut latest.deferred_for), latest.movement.clone());
            out.deliveries.push(Delivery::Move { whole: Seats::NONE, position, movement });
        }
    }

    /// Gives a joiner the latest batch of everyone else.
    pub fn catch_up<E>(&mut self, joiner: Slot, out: &mut Output<E>) {
        for other in self.latest.iter_mut().flatten() {
            if other.movement.sender != joiner {
                other.send_whole(joiner, out);
            }
        }
    }

    /// Forgets someone who has left, both as a sender and as a receiver.
    pub fn forget(&mut self, slot: Slot) {
        if let Some(latest) = self.latest.get_mut(slot.index()) {
            *latest = None;
        }
        for other in self.latest.iter_mut().flatten() {
            other.forget(slot);
        }
    }

    /// Forgets everyone.
    pub fn clear(&mut self) {
        self.latest.clear();
    }

    /// Forwards one batch. `upcoming` has the senders whose next batch is forwarded right after it.
    fn route<E>(&mut self, batch: Batch, present: Seats, upcoming: Seats, out: &mut Output<E>) {
        let Batch { movement, seen_at, last } = batch;
        let sender = movement.sender;
        let (mut whole, mut far) = (Seats::NONE, Seats::NONE);
        for receiver in present.without(sender).iter() {
            match self.sees(receiver, &seen_at) {
                true => whole = whole.with(receiver),
                false => far = far.with(receiver),
            }
        }
        if self.latest.len() <= sender.index() {
            self.latest.resize_with(sender.index() + 1, || None);
        }
        let (position, deferred_for) = match (&self.latest[sender.index()], &self.far_positions) {
            (Some(previous), FarPositions::Periodic) => (far - previous.trimmed_for, far),
            (Some(previous), FarPositions::DeferredIfChanged) => {
                let has_moved = previous.last != last;
                let outdated = if has_moved { previous.trimmed_for } else { previous.deferred_for };
                (far - previous.trimmed_for, far & outdated)
            }
            _ => (far, Seats::NONE),
        };
        let movement = Arc::new(movement);
        out.deliveries.push(Delivery::Move { whole, position, movement: movement.clone() });

        self.latest[sender.index()] =
            Some(Latest { movement, seen_at, last, trimmed_for: far, deferred_for });
        for other in self.latest.iter_mut().flatten() {
            if other.trimmed_for.contains(sender)
                && !upcoming.contains(other.movement.sender)
                && near(last, &other.seen_at, self.reach_squared)
            {
                other.send_whole(sender, out);
            }
        }
    }

    /// Until a receiver has said where it is, it sees everything.
    fn sees(&self, receiver: Slot, seen_at: &[Point; 2]) -> bool {
        let latest = self.latest.get(receiver.index()).and_then(Option::as_ref);
        latest.is_none_or(|latest| near(latest.last, seen_at, self.reach_squared))
    }
}

impl Latest {
    fn forget(&mut self, receiver: Slot) {
        self.trimmed_for = self.trimmed_for.without(receiver);
        self.deferred_for = self.deferred_for.without(receiver);
    }

    fn send_whole<E>(&mut self, to: Slot, out: &mut Output<E>) {
        self.forget(to);
        let movement = self.movement.clone();
        out.deliveries.push(Delivery::Move { whole: to.into(), position: Seats::NONE, movement });
    }
}

fn near(centre: Point, points: &[Point; 2], reach_squared: f64) -> bool {
    let squared =
        |point: &Point| (0..3).map(|axis| (point[axis] - centre[axis]).powi(2)).sum::<f64>();
    points.iter().any(|point| squared(point) <= reach_squared)
}
