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
    /// The receivers who were sent only its position.
    trimmed_for: Seats,
}

/// Decides who gets all of a batch and who only its position.
#[derive(Debug)]
pub struct Relay {
    reach_squared: f64,
    /// Indexed by slot.
    latest: Vec<Option<Latest>>,
}

impl Relay {
    /// A relay for a game whose players see `view` far. It may be infinite.
    pub fn new(view: f64) -> Self {
        Self { reach_squared: (view * (1.0 + MARGIN)).powi(2), latest: Vec::new() }
    }

    /// Forwards a batch to the others who are `present`. Its sender gets the latest batch of anyone
    /// who has just come into view, since a player who stands still sends no new one.
    pub fn relay<E>(&mut self, batch: Batch, present: Seats, out: &mut Output<E>) {
        let Batch { movement, seen_at, last } = batch;
        let sender = movement.sender;
        let (mut whole, mut position) = (Seats::NONE, Seats::NONE);
        for receiver in present.without(sender).iter() {
            match self.sees(receiver, &seen_at) {
                true => whole = whole.with(receiver),
                false => position = position.with(receiver),
            }
        }
        let movement = Arc::new(movement);
        out.deliveries.push(Delivery::Move { whole, position, movement: movement.clone() });

        if self.latest.len() <= sender.index() {
            self.latest.resize_with(sender.index() + 1, || None);
        }
        self.latest[sender.index()] =
            Some(Latest { movement, seen_at, last, trimmed_for: position });
        for other in self.latest.iter_mut().flatten() {
            if other.trimmed_for.contains(sender) && near(last, &other.seen_at, self.reach_squared)
            {
                other.send_whole(sender, out);
            }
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
            other.trimmed_for = other.trimmed_for.without(slot);
        }
    }

    /// Forgets everyone.
    pub fn clear(&mut self) {
        self.latest.clear();
    }

    /// Until a receiver has said where it is, it sees everything.
    fn sees(&self, receiver: Slot, seen_at: &[Point; 2]) -> bool {
        let latest = self.latest.get(receiver.index()).and_then(Option::as_ref);
        latest.is_none_or(|latest| near(latest.last, seen_at, self.reach_squared))
    }
}

impl Latest {
    fn send_whole<E>(&mut self, to: Slot, out: &mut Output<E>) {
        self.trimmed_for = self.trimmed_for.without(to);
        let movement = self.movement.clone();
        out.deliveries.push(Delivery::Move { whole: to.into(), position: Seats::NONE, movement });
    }
}

fn near(centre: Point, points: &[Point; 2], reach_squared: f64) -> bool {
    let squared =
        |point: &Point| (0..3).map(|axis| (point[axis] - centre[axis]).powi(2)).sum::<f64>();
    points.iter().any(|point| squared(point) <= reach_squared)
}
