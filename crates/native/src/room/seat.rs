//! What a room of any kind keeps about each member, and about their connection.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use subtle::ConstantTimeEq;
use thinwire_rollback::PlayerId;
use thinwire_rooms::TokenBucket;

use super::Out;
use crate::wire::{
    CONTROL_BURST, CONTROL_PER_SECOND, Capabilities, CloseCode, Closing, DEFLATE, MemberInfo,
    NUMBERED_BURST, NUMBERED_PER_SECOND, RULES_2, Rejection, ServerMessage, WINDOW, WireError,
};

const CHAT_PER_SECOND: f64 = 2.0;
const CHAT_BURST: f64 = 10.0;

pub(super) type Seat = thinwire_rooms::Seat<SeatState>;
pub(super) type Roster = thinwire_rooms::Roster<SeatState>;

/// The native protocol's data in a seat.
///
/// Inputs, commands, messages and chat are *numbered*: both sides count them, so that a client
/// that resumes knows which to send again.
#[derive(Debug)]
pub(super) struct SeatState {
    pub player: PlayerId,
    /// The secret that a client must show to resume the seat.
    pub key: String,
    /// How many numbered messages have arrived.
    pub received: u64,
    /// The refused messages, by number, that the client may not yet know about.
    pub refusals: VecDeque<(u64, Rejection)>,
    /// The serial of the latest message for this seat that the log has evicted.
    pub lost_through: u64,
    /// The log's serial when the seat last lost its connection.
    pub away_after: u64,
    /// See [`MemberInfo::rejoins`].
    pub rejoins: u32,
    pub connection: Option<ConnectionState>,
    /// When the hold expires, unless the member returns first.
    pub held_until: Option<Instant>,
}

/// The part of a seat that starts afresh with each connection.
#[derive(Debug)]
pub(super) struct ConnectionState {
    pub last_heard: Instant,
    /// Whether the client reads compressed messages.
    pub inflates: bool,
    /// Whether it has [`RULES_2`].
    pub has_rules_2: bool,
    /// Whether it got the seat by reclaiming it.
    pub reclaimed: bool,
    pub numbered_limit: TokenBucket,
    pub request_limit: TokenBucket,
    pub chat_limit: TokenBucket,
}

impl SeatState {
    pub fn new(player: PlayerId, key: String) -> Self {
        Self {
            player,
            key,
            received: 0,
            refusals: VecDeque::new(),
            lost_through: 0,
            away_after: 0,
            rejoins: 0,
            connection: None,
            held_until: None,
        }
    }

    pub fn has_key(&self, key: &str) -> bool {
        self.key.as_bytes().ct_eq(key.as_bytes()).into()
    }

    /// Gives the seat to a client that numbers its messages from the start. The new key keeps the
    /// old client from resuming with its own count.
    pub fn reclaim(&mut self, key: String) {
        (self.key, self.received, self.rejoins) = (key, 0, self.rejoins.wrapping_add(1));
        self.refusals.clear();
    }

    pub fn connect(&mut self, now: Instant, capabilities: &Capabilities, reclaimed: bool) {
        self.held_until = None;
        self.connection = Some(ConnectionState {
            last_heard: now,
            inflates: capabilities.contains(DEFLATE),
            has_rules_2: capabilities.contains(RULES_2),
            reclaimed,
            numbered_limit: TokenBucket::new(now, NUMBERED_PER_SECOND, NUMBERED_BURST),
            request_limit: TokenBucket::new(now, CONTROL_PER_SECOND, CONTROL_BURST),
            chat_limit: TokenBucket::new(now, CHAT_PER_SECOND, CHAT_BURST),
        });
    }

    pub fn hold(&mut self, until: Instant) {
        self.connection = None;
        self.held_until = Some(until);
    }

    pub fn is_expired(&self, now: Instant) -> bool {
        self.held_until.is_some_and(|end| now >= end)
    }

    pub fn postpone_timeouts(&mut self, now: Instant, by: Duration) {
        self.held_until = self.held_until.map(|end| end + by);
        if let Some(connection) = &mut self.connection {
            connection.last_heard = now.min(connection.last_heard + by);
        }
    }

    pub fn connection(&mut self) -> &mut ConnectionState {
        self.connection.as_mut().expect("only a connected seat sends messages")
    }

    /// Counts a numbered message that is about to take effect or be refused.
    pub fn count_numbered(&mut self, now: Instant) -> Result<(), Closing> {
        if !self.connection().numbered_limit.take(now, 1.0) {
            let message = format!("over {NUMBERED_PER_SECOND} events and messages a second");
            return Err(Closing::new(CloseCode::Flood, message));
        }
        self.received += 1;
        // A client has at most a window of messages unacknowledged, so it has seen older refusals.
        while self.refusals.pop_front_if(|(number, _)| *number + WINDOW <= self.received).is_some()
        {
        }
        Ok(())
    }
}

/// Refuses the numbered message that was counted last.
pub(super) fn refuse(seat: &mut Seat, reason: Rejection, out: &mut Out) {
    let number = seat.data.received;
    seat.data.refusals.push_back((number, reason));
    out.send(seat.slot, ServerMessage::Refused { number, reason }.to_message());
}

/// The check for a message that only players may send.
pub(super) fn require_player(seat: &Seat) -> Result<(), Closing> {
    match seat.spectator {
        true => Err(WireError::Misplaced("a spectator may only chat").into()),
        false => Ok(()),
    }
}

pub(super) fn describe(seat: &Seat) -> MemberInfo {
    MemberInfo {
        player: seat.data.player,
        name: seat.user.name.clone(),
        user: seat.user.id.clone(),
        spectator: seat.spectator,
        away: seat.client().is_none(),
        rejoins: seat.data.rejoins,
    }
}
