//! What a room keeps about each member, and about their connection.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use thinwire_rollback::{Cursor, Frame, PlayerId};
use thinwire_rooms::TokenBucket;

use super::Out;
use crate::wire::{CloseCode, Closing, MemberInfo, Rejection, ServerMessage, WINDOW};

/// How long a dropped member's seat is kept.
const HOLD: Duration = Duration::from_secs(30);

/// An input every frame at 120 frames a second, and more than as many commands again.
const NUMBERED_PER_SECOND: f64 = 300.0;

/// A resume may resend a whole window at once, and play goes on behind it.
const NUMBERED_BURST: f64 = 2.0 * WINDOW as f64;

pub(super) type Seat = thinwire_rooms::Seat<Occupant>;
pub(super) type Roster = thinwire_rooms::Roster<Occupant>;

/// The part of a seat that outlasts a connection, and goes into a save.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Occupant {
    pub player: PlayerId,
    pub key: String,
    /// How many numbered messages have arrived.
    pub received: u64,
    /// The refusals that the client may not have seen.
    pub refusals: VecDeque<(u64, Rejection)>,
    /// The serial of the latest message for this seat that the log has dropped.
    pub lost_through: u64,
    pub cursor: Cursor,
    /// Whether their latest input is other than empty.
    pub holds_keys: bool,
    #[serde(skip)]
    pub link: Option<Link>,
    #[serde(skip)]
    pub held_until: Option<Instant>,
}

/// The part of a seat that belongs to one connection.
#[derive(Clone, Debug)]
pub(super) struct Link {
    pub last_heard: Instant,
    /// The frame that the next stamp counts from.
    pub stamp: Frame,
    /// The count in the last `Ack`.
    pub acked: u64,
    pub last_desync_report: Option<Instant>,
    pub numbered: TokenBucket,
    pub requests: TokenBucket,
    pub chat: TokenBucket,
    pub batches: TokenBucket,
}

impl Occupant {
    pub fn new(player: PlayerId, key: [u8; 16]) -> Self {
        Self {
            player,
            key: format!("{:032x}", u128::from_be_bytes(key)),
            received: 0,
            refusals: VecDeque::new(),
            lost_through: 0,
            cursor: Cursor::default(),
            holds_keys: false,
            link: None,
            held_until: None,
        }
    }

    pub fn connect(&mut self, now: Instant, batches_per_second: f64) {
        self.held_until = None;
        self.link = Some(Link {
            last_heard: now,
            stamp: 0,
            acked: self.received,
            last_desync_report: None,
            numbered: TokenBucket::new(now, NUMBERED_PER_SECOND, NUMBERED_BURST),
            requests: TokenBucket::new(now, 20.0, 100.0),
            chat: TokenBucket::new(now, 2.0, 10.0),
            batches: TokenBucket::new(
                now,
                2.0 * batches_per_second,
                (10.0 * batches_per_second).ceil(),
            ),
        });
    }

    pub fn hold(&mut self, now: Instant) {
        self.link = None;
        self.held_until = Some(now + HOLD);
    }

    pub fn link(&mut self) -> &mut Link {
        self.link.as_mut().expect("only a connected seat sends messages")
    }

    /// Counts a numbered message that is about to take effect or be refused.
    pub fn count(&mut self, now: Instant) -> Result<(), Closing> {
        if !self.link().numbered.take(now, 1.0) {
            let message = format!("over {NUMBERED_PER_SECOND} events and messages a second");
            return Err(Closing::new(CloseCode::Flood, message));
        }
        self.received += 1;
        // A client sends this one only once it has a count that covers those a window back.
        while self.refusals.pop_front_if(|(number, _)| *number + WINDOW <= self.received).is_some()
        {
        }
        Ok(())
    }
}

/// Refuses the message that was counted last.
pub(super) fn refuse(seat: &mut Seat, reason: Rejection, out: &mut Out) {
    let number = seat.data.received;
    seat.data.refusals.push_back((number, reason));
    out.send(seat.slot, ServerMessage::Refused { number, reason }.to_message());
}

pub(super) fn describe(seat: &Seat) -> MemberInfo {
    MemberInfo {
        player: seat.data.player,
        name: seat.user.name.clone(),
        user: seat.user.id.clone(),
        spectator: seat.spectator,
        away: seat.client().is_none(),
    }
}
