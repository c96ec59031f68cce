//! Version 2 of a room's save, and its conversions from and to the room's working types.
//!
//! These types are a stored format. Golden files in the crate's tests pin every name in them.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use thinwire_rooms::{JoinPolicy, MAX_SEATS, User};

use super::SaveError;
use super::batches::SavedOutcomes;
use crate::room::log::{Audience, MessageLog};
use crate::room::seat::{Roster, Seat, SeatState};
use crate::wire::Rejection;

pub(super) const VERSION: u32 = 2;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SavedRoom {
    pub version: u32,
    pub code: String,
    pub game: SavedGame,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub options: Map<String, Value>,
    pub title: String,
    pub unlisted: bool,
    pub roster: SavedRoster,
    pub owner: u32,
    pub last_player: u32,
    pub log: SavedLog,
    pub seed: u32,
    /// The epochs, latest first, whose clients saw nothing that this save lacks.
    pub lossless_epochs: Vec<u32>,
    /// For how long nobody had been connected.
    pub slept_ms: u64,
    /// When the room first opened, in milliseconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opened_ms: Option<u64>,
    pub kind: SavedKind,
    #[serde(default, skip_serializing_if = "SavedOutcomes::is_unused")]
    pub outcomes: SavedOutcomes,
    /// Whether the room is over, and only its outcomes are left.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ended: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SavedGame {
    pub name: String,
    /// The hash under which its declaration and source are stored.
    pub rules: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SavedKind {
    pub name: String,
    /// Only the kind of that name can read this.
    pub state: Box<RawValue>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SavedRoster {
    pub capacity: u32,
    pub password: String,
    pub locked: bool,
    /// User ids, oldest ban first.
    pub banned: Vec<String>,
    /// In order of arrival. Slots mean nothing outside a process, and are assigned again.
    pub seats: Vec<SavedSeat>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SavedSeat {
    pub player: u32,
    pub user: String,
    pub name: String,
    pub privileged: bool,
    pub spectator: bool,
    pub key: String,
    pub received: u64,
    pub refusals: Vec<(u64, SavedRejection)>,
    pub lost_through: u64,
    /// The log's serial when the seat lost its connection.
    pub away_after: u64,
    pub rejoins: u32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum SavedRejection {
    TooLate,
    NoRoom,
    NoPlayer,
    TooFast,
    Other,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SavedLog {
    /// The serial of the latest message. The entries have consecutive serials that end with it.
    pub serial: u64,
    pub entries: Vec<SavedLogEntry>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SavedLogEntry {
    pub audience: SavedAudience,
    /// The message as it goes on the wire.
    pub payload: Base64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum SavedAudience {
    All,
    AllBut(u32),
    Only(u32),
}

/// Bytes that are stored as a base64 string. As an array of numbers they would take almost three
/// times the space.
#[derive(Clone, Debug)]
pub(in crate::room) struct Base64(pub Bytes);

impl Serialize for Base64 {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Base64 {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = STANDARD.decode(String::deserialize(deserializer)?);
        Ok(Self(bytes.map_err(D::Error::custom)?.into()))
    }
}

impl SavedRoster {
    /// `serial` is the log's, and so the last that a connected seat was sent.
    pub fn new(roster: &Roster, serial: u64) -> Self {
        let JoinPolicy { capacity, password, locked } = roster.policy.clone();
        let banned = roster.banned().map(String::from).collect();
        let seats = roster.iter().map(|seat| SavedSeat::new(seat, serial)).collect();
        Self { capacity, password, locked, banned, seats }
    }
}

impl SavedSeat {
    fn new(seat: &Seat, serial: u64) -> Self {
        let (user, state) = (&seat.user, &seat.data);
        Self {
            player: state.player,
            user: user.id.clone(),
            name: user.name.clone(),
            privileged: user.privileged,
            spectator: seat.spectator,
            key: state.key.clone(),
            received: state.received,
            refusals: state.refusals.iter().map(|&(number, why)| (number, why.into())).collect(),
            lost_through: state.lost_through,
            away_after: if seat.client().is_some() { serial } else { state.away_after },
            rejoins: state.rejoins,
        }
    }
}

impl TryFrom<SavedRoster> for Roster {
    type Error = SaveError;

    fn try_from(saved: SavedRoster) -> Result<Self, SaveError> {
        let SavedRoster { capacity, password, locked, banned, seats } = saved;
        if seats.len() > MAX_SEATS {
            return Err(SaveError::damaged("it has more seats than a room can"));
        }
        let mut roster = Self::new(JoinPolicy { capacity, password, locked });
        banned.iter().for_each(|user| roster.ban(user));
        for seat in seats {
            let user = User { id: seat.user, name: seat.name, privileged: seat.privileged };
            let state = SeatState {
                received: seat.received,
                refusals: seat.refusals.iter().map(|&(number, why)| (number, why.into())).collect(),
                lost_through: seat.lost_through,
                away_after: seat.away_after,
                rejoins: seat.rejoins,
                ..SeatState::new(seat.player, seat.key)
            };
            roster.add(user, seat.spectator, state);
        }
        Ok(roster)
    }
}

impl From<&MessageLog> for SavedLog {
    fn from(log: &MessageLog) -> Self {
        let entries = log.entries().map(|(audience, payload)| {
            let audience = match audience {
                Audience::All => SavedAudience::All,
                Audience::AllBut(player) => SavedAudience::AllBut(player),
                Audience::Only(player) => SavedAudience::Only(player),
            };
            SavedLogEntry { audience, payload: Base64(payload.clone()) }
        });
        Self { serial: log.serial(), entries: entries.collect() }
    }
}

impl TryFrom<SavedLog> for MessageLog {
    type Error = SaveError;

    fn try_from(SavedLog { serial, entries }: SavedLog) -> Result<Self, SaveError> {
        let start = (serial.checked_sub(entries.len() as u64))
            .ok_or_else(|| SaveError::damaged("its log has more entries than serials"))?;
        let mut log = Self::starting_after(start);
        for SavedLogEntry { audience, payload } in entries {
            let audience = match audience {
                SavedAudience::All => Audience::All,
                SavedAudience::AllBut(player) => Audience::AllBut(player),
                SavedAudience::Only(player) => Audience::Only(player),
            };
            log.append(audience, payload.0);
        }
        Ok(log)
    }
}

impl From<Rejection> for SavedRejection {
    fn from(rejection: Rejection) -> Self {
        match rejection {
            Rejection::TooLate => Self::TooLate,
            Rejection::NoRoom => Self::NoRoom,
            Rejection::NoPlayer => Self::NoPlayer,
            Rejection::TooFast => Self::TooFast,
            Rejection::Other => Self::Other,
        }
    }
}

impl From<SavedRejection> for Rejection {
    fn from(saved: SavedRejection) -> Self {
        match saved {
            SavedRejection::TooLate => Self::TooLate,
            SavedRejection::NoRoom => Self::NoRoom,
            SavedRejection::NoPlayer => Self::NoPlayer,
            SavedRejection::TooFast => Self::TooFast,
            SavedRejection::Other => Self::Other,
        }
    }
}
