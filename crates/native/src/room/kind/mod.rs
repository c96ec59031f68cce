//! The kinds of native room, and the trait through which a room drives its kind.
//!
//! A room handles what all kinds have in common: seats, resuming, chat, messages between members,
//! the owner's requests and draining. Its kind handles the game itself, and owns all the state
//! for it: per room, per seat and in the save. To add a kind, write a module that implements
//! [`RoomKind`], and list it in [`KINDS`] under the name that [`GameSpec::kind`] gives its games.
//! That function must learn how a game declares the new kind. [`Play`](thinwire_rollback::Play)
//! cannot say it, since it is public and exhaustive.

mod relay;
mod rollback;

use std::ops::{Index, IndexMut};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::value::RawValue;
use thinwire_rollback::{Frame, GameListing, Options, Report};
use thinwire_rooms::{Seats, Slot};

pub(super) use self::relay::SavedRelay;
pub(super) use self::rollback::save as rollback_save;
use super::seat::{Roster, Seat};
use super::{Out, SaveError, StartOptions};
use crate::game::GameSpec;
use crate::wire::{ClientMessage, Closing, Refusal, TickInfo};

/// Every kind that this server can host.
const KINDS: &[Registration] = &[rollback::KIND, relay::KIND];

/// How to start the rooms of one kind.
pub(super) struct Registration {
    /// What [`GameSpec::kind`], welcomes, capabilities and saves call it.
    pub name: &'static str,
    pub create: fn(&Setup) -> Box<dyn RoomKind>,
    pub restore: Restore,
}

/// Reads what [`RoomKind::save`] wrote. The roster has the saved seats, none of them connected.
type Restore = fn(&Setup, &RawValue, &Roster) -> Result<Box<dyn RoomKind>, SaveError>;

/// What a kind starts from, in a new room or a restored one.
pub(super) struct Setup<'a> {
    pub now: Instant,
    pub game: &'a GameSpec,
    /// The seed of the game's random numbers.
    pub seed: u32,
    pub game_options: &'a Options,
    pub options: StartOptions,
}

/// The kind of this game's rooms.
pub(super) fn of(game: &GameSpec) -> &'static Registration {
    named(game.kind()).expect("every game's kind is registered")
}

pub(super) fn named(name: &str) -> Option<&'static Registration> {
    KINDS.iter().find(|kind| kind.name == name)
}

/// The part of a room that depends on its kind.
///
/// A seat's life is [`add_seat`](Self::add_seat), any number of connections, and
/// [`remove_seat`](Self::remove_seat). A restored room starts with a
/// [`disconnect`](Self::disconnect) for each seat.
pub(super) trait RoomKind: Send + Sync {
    /// The room's time, to which clients synchronise their clocks.
    fn time(&self, now: Instant) -> Duration;

    /// The tick that clients should send their batches for.
    fn tick(&self) -> Option<TickInfo> {
        None
    }

    /// When [`advance`](Self::advance) must next be called, even if nothing else happens.
    fn deadline(&self) -> Option<Instant> {
        None
    }

    /// Catches up with the clock. It is called before every event.
    fn advance(&mut self, _now: Instant, _out: &mut Out) {}

    /// See [`Listing::slow_motion`](thinwire_rooms::Listing::slow_motion).
    fn is_in_slow_motion(&self) -> bool {
        false
    }

    /// What the game shows of the room in lists.
    fn game_listing(&self) -> Option<&GameListing> {
        None
    }

    /// Whether clients need [`RULES_2`](crate::wire::RULES_2). It may become so during a game.
    fn needs_rules_2(&self) -> bool {
        false
    }

    /// A player or a spectator has taken a new seat, and is about to be welcomed.
    fn add_seat(&mut self, now: Instant, seat: &Seat, out: &mut Out);

    /// Follows [`add_seat`](Self::add_seat) if the game has saved data for the player's user.
    fn add_saved(&mut self, _seat: &Seat, _json: Arc<str>, _out: &mut Out) {}

    /// This seat owns the room: since just now, or since before the room was restored.
    fn set_owner(&mut self, _owner: &Seat, _: &Roster, _out: &mut Out) {}

    /// A connection has been welcomed to a seat, and needs the current state of the game.
    fn connect(&mut self, now: Instant, seat: &Seat, out: &mut Out);

    /// A seat has lost its connection, and is held.
    fn disconnect(&mut self, _seat: &Seat, _out: &mut Out) {}

    /// A seat has been freed. If it had a connection, no `disconnect` comes first. The members
    /// who are `present` have yet to be told.
    fn remove_seat(&mut self, now: Instant, seat: &Seat, present: Seats, out: &mut Out);

    /// Handles any message that the room does not handle itself, also from a spectator. `present`
    /// is the seats that have a connection. An error closes the sender's connection.
    fn handle_message(
        &mut self,
        now: Instant,
        seat: &mut Seat,
        message: &ClientMessage,
        present: Seats,
        out: &mut Out,
    ) -> Result<(), Closing>;

    /// Handles a client's request for a fresh snapshot.
    fn request_snapshot(&mut self, slot: Slot) -> Result<(), Refusal>;

    /// Handles the answer to an [`Effect::Game`](super::Effect::Game). Returns whether the room
    /// needs saving again.
    fn handle_report(&mut self, _: Instant, _: &Report, _: &Roster, _: &mut Out) -> bool {
        false
    }

    /// Does any other work that the [`deadline`](Self::deadline) was for.
    fn handle_timeout(&mut self, _: Instant, _: &Roster, _: &mut Out) {}

    /// Does periodic work. It is called about once a second.
    fn sweep(&mut self, now: Instant, roster: &Roster, out: &mut Out);

    /// Adjusts the time of the next sweep, so that it shares a wake-up and its writes with the
    /// kind's own work.
    fn align_sweep(&self, due: Instant) -> Instant {
        due
    }

    /// The last frame with an event that the game has yet to report on, if this kind runs rules.
    fn last_event_frame(&self) -> Option<Frame> {
        None
    }

    /// Removes every seat from the game and runs its remaining frames, as the room ends for good.
    /// Returns the frame of the last report to wait for, if there is one.
    fn run_to_end(&mut self, _: Instant, _: &Roster, _: &mut Out) -> Option<Frame> {
        None
    }

    /// Emits any last effects, as the room ends.
    fn finish(&mut self, _out: &mut Out) {}

    /// This kind's part of the room's save. It is a stored format, so it needs types of its own.
    fn save(&self, now: Instant, roster: &Roster) -> Box<RawValue>;
}

/// A kind's own state for each seat. Indexing a slot that has none is a bug, and panics.
struct PerSeat<T>(Vec<Option<T>>);

impl<T> PerSeat<T> {
    fn new() -> Self {
        Self(Vec::new())
    }

    /// Sets a slot's state, replacing that of whoever had the slot before.
    fn insert(&mut self, slot: Slot, state: T) {
        let index = usize::from(slot.0);
        if self.0.len() <= index {
            self.0.resize_with(index + 1, || None);
        }
        self.0[index] = Some(state);
    }
}

impl<T> Index<Slot> for PerSeat<T> {
    type Output = T;

    fn index(&self, slot: Slot) -> &T {
        self.0[usize::from(slot.0)].as_ref().expect("the seat's state was inserted")
    }
}

impl<T> IndexMut<Slot> for PerSeat<T> {
    fn index_mut(&mut self, slot: Slot) -> &mut T {
        self.0[usize::from(slot.0)].as_mut().expect("the seat's state was inserted")
    }
}
