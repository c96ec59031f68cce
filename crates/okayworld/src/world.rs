//! The saved state of an instance, and its stored form.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use thinwire_rollback::{Action, Event, Frame, Player, PlayerId, Snapshot};

use super::JsString;

/// The version of the stored form.
const VERSION: u32 = 1;

/// The frame of a new world, as in the original server.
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
    pub controllers: BTreeMap<PlayerId, SavedController>,
    state: Arc<str>,
}

/// A controller in a saved world.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SavedController {
    /// The user's name.
    pub user: String,
    /// The input that they currently hold.
    pub input: JsString,
}

/// Why a stored world cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum WorldError {
    /// A later release wrote it. Run that release.
    #[error("the saved world has version {0}, and this server reads version {VERSION}")]
    Version(u32),
    /// It is not what [`World::encode`] writes. Restore it from a backup.
    #[error("the saved world is damaged: {0}")]
    Damaged(#[from] serde_json::Error),
}

/// The part of the stored form that every version has.
#[derive(Deserialize)]
struct Header {
    version: u32,
}

/// Version 1 of the stored form. Golden tests pin its names, here and in [`World::encode`].
#[derive(Deserialize)]
struct StoredWorldV1<'a> {
    playset: String,
    frame: u64,
    seats: BTreeMap<u32, StoredSeatV1>,
    #[serde(borrow)]
    state: &'a RawValue,
}

#[derive(Deserialize)]
struct StoredSeatV1 {
    user: String,
    #[serde(deserialize_with = "JsString::deserialize_literal")]
    input: JsString,
}

impl World {
    /// A world that nobody is in. See [`World::state`] for the forms of `state`.
    pub fn new(playset: String, state: &RawValue) -> Self {
        Self {
            playset,
            frame: FIRST_FRAME,
            controllers: BTreeMap::new(),
            state: state.get().into(),
        }
    }

    /// Its state as JSON: a string that the playset has serialized, or any other value for a state
    /// that was written by hand.
    pub fn state(&self) -> &str {
        &self.state
    }

    /// The stored form, which is JSON.
    pub fn encode(&self) -> Vec<u8> {
        // This is written by hand, so that the state and the inputs are copied without parsing.
        let Self { playset, frame, controllers, state } = self;
        let seat = |(id, SavedController { user, input }): (_, &SavedController)| {
            format!(r#""{id}":{{"user":{},"input":{input}}}"#, json!(user))
        };
        let seats = controllers.iter().map(seat).collect::<Vec<_>>().join(",");
        let head = format!(r#""version":{VERSION},"playset":{},"frame":{frame}"#, json!(playset));
        format!(r#"{{{head},"seats":{{{seats}}},"state":{state}}}"#).into_bytes()
    }

    /// Reads the stored form.
    pub fn decode(stored: &[u8]) -> Result<Self, WorldError> {
        let Header { version } = serde_json::from_slice(stored)?;
        if version != VERSION {
            return Err(WorldError::Version(version));
        }
        let StoredWorldV1 { playset, frame, seats, state } = serde_json::from_slice(stored)?;
        let controller = |(id, StoredSeatV1 { user, input })| (id, SavedController { user, input });
        Ok(Self {
            frame,
            controllers: seats.into_iter().map(controller).collect(),
            ..Self::new(playset, state)
        })
    }

    /// Whether the two differ in more than the time that has passed.
    pub(super) fn differs_from(&self, other: &Self) -> bool {
        self.state != other.state || self.controllers != other.controllers
    }

    pub(super) fn from_snapshot(playset: String, snapshot: Snapshot) -> Self {
        let controller = |(id, player): (_, Player)| {
            // Someone who has sent no input yet has the empty one.
            let input = serde_json::from_slice(&player.input).ok().and_then(JsString::from_raw);
            (
                id,
                SavedController { user: player.name.to_string(), input: input.unwrap_or_default() },
            )
        };
        let controllers = snapshot.players.into_iter().map(controller).collect();
        Self { playset, frame: snapshot.frame, controllers, state: snapshot.state }
    }

    /// The snapshot that a timeline starts from: this world, with its controllers about to leave.
    pub(super) fn to_snapshot(&self) -> Snapshot {
        let frame = if self.frame > MAX_LOADED_FRAME { FIRST_FRAME } else { self.frame };
        let player = |(&id, saved): (_, &SavedController)| {
            let input = Bytes::from(saved.input.to_string());
            (id, Player::new(saved.user.as_str().into(), "".into(), input))
        };
        let leave = |&player| Event { frame, player, action: Action::Leave };
        Snapshot {
            frame,
            state: self.state.clone(),
            players: self.controllers.iter().map(player).collect(),
            events: self.controllers.keys().map(leave).collect(),
        }
    }
}
