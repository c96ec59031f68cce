//! The lines of a recording.
//!
//! These types mirror the rooms' own on purpose: those may change with any release, and these may
//! not.

#![allow(missing_docs, reason = "docs/games/recordings.md specifies every field")]

use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use thinwire_native::{GameSpec, GameText, RecordingEntry, wire};
use thinwire_rollback::{Action, Event, Frame, Options, Player, PlayerId};

/// The format's version. It rises only for a change that an older reader would misread, since
/// readers skip what they do not know.
pub const VERSION: u32 = 2;

/// The longest line, and so the largest state that a recording can start from.
pub const MAX_LINE_BYTES: usize = 16 << 20;

/// The first line.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    /// The format's version.
    #[serde(rename = "thinwireRecording")]
    pub version: u32,
    pub room: String,
    /// In milliseconds since 1970.
    pub started: u64,
    #[serde(flatten)]
    pub subject: Subject,
}

/// What was played.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Subject {
    /// It has no `source` if its rules are in Rust.
    Rollback {
        game: String,
        declaration: Value,
        source: Option<Arc<str>>,
    },
    Relay {
        game: String,
        declaration: Value,
    },
    Noita,
}

impl Subject {
    pub(crate) fn native(spec: &GameSpec) -> Self {
        let GameText { name: game, declaration, source } = spec.text().clone();
        let declaration: Value = serde_json::from_str(&declaration).unwrap_or_default();
        match spec.kind() {
            wire::RELAY => Self::Relay { game, declaration },
            _ => Self::Rollback { game, declaration, source },
        }
    }

    /// The game's name.
    pub fn game(&self) -> &str {
        match self {
            Self::Rollback { game, .. } | Self::Relay { game, .. } => game,
            Self::Noita => "noita",
        }
    }
}

/// Any later line. `t` is in milliseconds.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Entry {
    /// Where a rollback room starts. With no `state` that is the game's own setup.
    Start {
        seed: u32,
        #[serde(default, skip_serializing_if = "Options::is_empty")]
        options: Options,
        frame: Frame,
        state: Option<Arc<str>>,
        players: Vec<RecordedPlayer>,
    },
    /// The events of one frame. A frame with none has no line.
    Events { frame: Frame, events: Vec<RecordedEvent> },
    /// The hash of the state at a frame. It comes after the events of all earlier frames, and
    /// perhaps after some later ones.
    Hash { frame: Frame, hash: u32 },
    /// A seat in a relay room was taken or, with no `name`, freed.
    Seat { t: u64, player: PlayerId, name: Option<String> },
    /// A dense batch.
    Batch {
        t: u64,
        player: PlayerId,
        #[serde(with = "base64_text")]
        batch: Bytes,
    },
    /// A `CompactPlayerFrames`, with its sender's `userId`.
    Move {
        t: u64,
        #[serde(with = "base64_text")]
        batch: Bytes,
    },
    /// Something that a later release writes.
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecordedPlayer {
    id: PlayerId,
    name: Arc<str>,
    user: Arc<str>,
    #[serde(with = "base64_text")]
    input: Bytes,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    owner: bool,
}

impl RecordedPlayer {
    pub fn into_player(self) -> (PlayerId, Player) {
        let Self { id, name, user, input, owner } = self;
        (id, Player { name, profile: user, input, made_owner: owner })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum RecordedEvent {
    Join {
        player: PlayerId,
        name: Arc<str>,
        user: Arc<str>,
    },
    Saved {
        player: PlayerId,
        json: Arc<str>,
    },
    Owner {
        player: PlayerId,
    },
    Command {
        player: PlayerId,
        name: Arc<str>,
        argument: Arc<str>,
    },
    Input {
        player: PlayerId,
        #[serde(with = "base64_text")]
        input: Bytes,
    },
    Leave {
        player: PlayerId,
    },
}

impl RecordedEvent {
    fn new(Event { player, action, .. }: Event) -> Self {
        match action {
            Action::Join { name, profile } => Self::Join { player, name, user: profile },
            Action::Command { name, argument, .. } => Self::Command { player, name, argument },
            Action::Input(input) => Self::Input { player, input },
            Action::Saved(json) => Self::Saved { player, json },
            Action::Owner => Self::Owner { player },
            Action::Leave => Self::Leave { player },
        }
    }

    pub fn into_event(self, frame: Frame) -> Event {
        let (player, action) = match self {
            Self::Join { player, name, user } => (player, Action::Join { name, profile: user }),
            Self::Command { player, name, argument } => {
                (player, Action::Command { name, argument, serial: 0 })
            }
            Self::Input { player, input } => (player, Action::Input(input)),
            Self::Saved { player, json } => (player, Action::Saved(json)),
            Self::Owner { player } => (player, Action::Owner),
            Self::Leave { player } => (player, Action::Leave),
        };
        Event { frame, player, action }
    }
}

impl From<RecordingEntry> for Entry {
    fn from(record: RecordingEntry) -> Self {
        match record {
            RecordingEntry::Start { seed, options, frame, state, players } => {
                let seated = |(id, Player { name, profile, input, made_owner })| RecordedPlayer {
                    id,
                    name,
                    user: profile,
                    input,
                    owner: made_owner,
                };
                Self::Start {
                    seed,
                    options,
                    frame,
                    state,
                    players: players.into_iter().map(seated).collect(),
                }
            }
            RecordingEntry::Events(events) => Self::Events {
                frame: events.first().expect("a frame with no events has no record").frame,
                events: events.into_iter().map(RecordedEvent::new).collect(),
            },
            RecordingEntry::Hash { frame, hash } => Self::Hash { frame, hash },
            RecordingEntry::Seat { time, player, name } => {
                Self::Seat { t: time.as_millis() as u64, player, name }
            }
            RecordingEntry::Batch { time, player, batch } => {
                Self::Batch { t: time.as_millis() as u64, player, batch }
            }
        }
    }
}

/// Appends a header or an entry as one line.
pub fn write_line(line: &impl Serialize, out: &mut Vec<u8>) {
    serde_json::to_writer(&mut *out, line).expect("lines are plain data");
    out.push(b'\n');
}

mod base64_text {
    use base64::Engine;
    use base64::prelude::BASE64_STANDARD as BASE64;
    use bytes::Bytes;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &Bytes, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Bytes, D::Error> {
        BASE64.decode(String::deserialize(deserializer)?).map(Bytes::from).map_err(D::Error::custom)
    }
}
