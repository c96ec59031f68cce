//! What lasts of an instance.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use thinwire_rollback::{Action, Event, Frame, Player, PlayerId, Snapshot};

use super::Text;

/// The version of the stored form.
const VERSION: u32 = 1;

/// Where a world starts, as in the original.
const FIRST_FRAME: Frame = 1;

/// A world older than this, over a year of play, starts counting again when it is next loaded. So
/// its frames stay within the 32 bits that clients may send.
const MAX_LOADED_FRAME: Frame = 1 << 30;

/// An instance as of its past horizon.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct World {
    /// The name of its playset.
    pub playset: String,
    /// The frame of its state.
    pub frame: Frame,
    /// The controllers that the state knows. They disconnect on the first frame after loading.
    pub seats: BTreeMap<PlayerId, Seat>,
    state: Arc<str>,
}

/// A controller in a saved world.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Seat {
    /// The user's name.
    pub user: String,
    /// The input in force.
    pub input: Text,
}

/// Why a stored world cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum BadWorld {
    /// A later release wrote it. Run that release.
    #[error("the saved world has version {0}, and this server reads version {VERSION}")]
    Version(u32),
    /// It is not what [`World::encode`] writes. Restore it from a backup.
    #[error("the saved world is damaged: {0}")]
    Damaged(#[from] serde_json::Error),
}

impl World {
    /// A world that nobody is in. See [`World::state`] for the forms of `state`.
    pub fn new(playset: String, state: &RawValue) -> Self {
        Self { playset, frame: FIRST_FRAME, seats: BTreeMap::new(), state: state.get().into() }
    }

    /// Its state as JSON: a string that the playset has serialized, or any other value for a state
    /// that was written by hand.
    pub fn state(&self) -> &str {
        &self.state
    }

    /// The stored form, which is JSON.
    pub fn encode(&self) -> Vec<u8> {
        let Self { playset, frame, seats, state } = self;
        let seat = |(id, Seat { user, input }): (_, &Seat)| {
            format!(r#""{id}":{{"user":{},"input":{input}}}"#, json!(user))
        };
        let seats = seats.iter().map(seat).collect::<Vec<_>>().join(",");
        let head = format!(r#""version":{VERSION},"playset":{},"frame":{frame}"#, json!(playset));
        format!(r#"{{{head},"seats":{{{seats}}},"state":{state}}}"#).into_bytes()
    }

    /// Reads the stored form.
    pub fn decode(stored: &[u8]) -> Result<Self, BadWorld> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        #[derive(Deserialize)]
        struct StoredSeat {
            user: String,
            #[serde(deserialize_with = "Text::deserialize_literal")]
            input: Text,
        }
        #[derive(Deserialize)]
        struct Stored {
            playset: String,
            frame: Frame,
            seats: BTreeMap<PlayerId, StoredSeat>,
            state: Box<RawValue>,
        }

        let Versioned { version } = serde_json::from_slice(stored)?;
        if version != VERSION {
            return Err(BadWorld::Version(version));
        }
        let Stored { playset, frame, seats, state } = serde_json::from_slice(stored)?;
        let seat = |(id, StoredSeat { user, input })| (id, Seat { user, input });
        Ok(Self {
            frame,
            seats: seats.into_iter().map(seat).collect(),
            ..Self::new(playset, &state)
        })
    }

    /// Whether the two differ in more than the time that has passed.
    pub(super) fn differs_from(&self, other: &Self) -> bool {
        self.state != other.state || self.seats != other.seats
    }

    pub(super) fn from_snapshot(playset: String, snapshot: Snapshot) -> Self {
        let seat = |(id, player): (_, Player)| {
            // Someone who has sent no input yet has the empty one.
            let input = serde_json::from_slice(&player.input).ok().and_then(Text::from_json);
            (id, Seat { user: player.name.to_string(), input: input.unwrap_or_default() })
        };
        let seats = snapshot.players.into_iter().map(seat).collect();
        Self { playset, frame: snapshot.frame, seats, state: snapshot.state }
    }

    /// Where a timeline starts: at this world, with all of its controllers about to leave.
    pub(super) fn to_snapshot(&self) -> Snapshot {
        let frame = if self.frame > MAX_LOADED_FRAME { FIRST_FRAME } else { self.frame };
        let player = |(&id, seat): (_, &Seat)| {
            let input = Bytes::from(seat.input.to_string());
            (id, Player { name: seat.user.as_str().into(), profile: "".into(), input })
        };
        let leave = |&player| Event { frame, player, action: Action::Leave };
        Snapshot {
            frame,
            state: self.state.clone(),
            players: self.seats.iter().map(player).collect(),
            events: self.seats.keys().map(leave).collect(),
        }
    }
}
