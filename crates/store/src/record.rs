//! What the store holds, and the conditions on a write.

use std::time::SystemTime;

use serde::Serialize;

/// What a record is. The names are stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RecordKind {
    /// The server's own values: its secret, its counters, okayworld's settings.
    Meta,
    /// An account, by name.
    Account,
    /// How many accounts an address has made.
    SignUps,
    /// A ban, by user id.
    Ban,
    /// A Noita run's statistics, by room and run.
    Stats,
    /// An empty record, whose key gives the date, the size and the key of a `Stats` record.
    StatsIndex,
    /// A Noita room whose runs are kept, by id.
    NoitaRoom,
    /// An okayworld instance, by name.
    World,
    /// A native room, by code.
    Room,
    /// One version of a native game's rules, by its hash.
    Rules,
    /// What native games keep for a user, by user id.
    User,
    /// One shard of a leaderboard.
    Scores,
    /// A result that a native game reported.
    Result,
    /// An empty record, whose key is that of a result which the webhook has yet to get.
    Delivery,
}

impl RecordKind {
    /// Every kind. Rules come before rooms, so that a copy made in this order never has a room
    /// without its rules.
    pub const ALL: [Self; 14] = [
        Self::Meta,
        Self::Account,
        Self::SignUps,
        Self::Ban,
        Self::StatsIndex,
        Self::Stats,
        Self::NoitaRoom,
        Self::World,
        Self::User,
        Self::Scores,
        Self::Result,
        Self::Delivery,
        Self::Rules,
        Self::Room,
    ];

    /// Its stored name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Meta => "meta",
            Self::Account => "account",
            Self::SignUps => "sign-ups",
            Self::Ban => "ban",
            Self::Stats => "stats",
            Self::StatsIndex => "stats-index",
            Self::NoitaRoom => "noita-room",
            Self::World => "world",
            Self::Room => "room",
            Self::Rules => "rules",
            Self::User => "user",
            Self::Scores => "scores",
            Self::Result => "result",
            Self::Delivery => "delivery",
        }
    }
}

/// A value as it was read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Record {
    /// The stored bytes.
    pub value: Vec<u8>,
    /// It changes with every write, and is never used again for the same key.
    pub revision: u64,
}

/// What a write needs to find in order to happen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Expect {
    /// No condition.
    Anything,
    /// There is no such record.
    Absent,
    /// The record still has this revision.
    Revision(u64),
}

impl Expect {
    pub(crate) fn is_met(self, revision: Option<u64>) -> bool {
        self == Self::Anything || self == revision.map_or(Self::Absent, Self::Revision)
    }

    /// The condition that the record is still as it was read.
    pub fn unchanged(record: Option<&Record>) -> Self {
        record.map_or(Self::Absent, |record| Self::Revision(record.revision))
    }
}

/// A time as records and the admin API have it: milliseconds since 1970.
pub fn unix_ms(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis() as u64
}

/// The stored form of a JSON record.
pub fn encode(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("records are plain data")
}
