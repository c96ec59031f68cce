//! One version of a game, as a room needs it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use thinwire_motion::Schema;
use thinwire_rollback::{Declaration, DeclarationError, Play};

use super::wire::{self, GameEntry, GameKind};

/// The texts that make up one version of a game. A save holds them, so a room keeps its version.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GameText {
    /// What requests call it.
    pub name: String,
    /// Its declaration, as JSON.
    pub declaration: Arc<str>,
    /// Its `game.js`, unless its rules are in Rust.
    pub source: Option<Arc<str>>,
}

/// A game whose declaration has been checked.
#[derive(Debug)]
pub struct GameSpec {
    text: GameText,
    declaration: Declaration,
    /// The declaration as it goes into a welcome.
    pub(super) json: Value,
    /// The channels of a relay game.
    pub(super) schema: Option<Schema>,
}

impl GameSpec {
    /// Checks a game's declaration, its movement channels included.
    pub fn new(text: GameText) -> Result<Self, DeclarationError> {
        let declaration = Declaration::parse(&text.declaration)?;
        let schema = match &declaration.play {
            Play::Relay(relay) => Some(read_schema(&relay.motion)?),
            Play::Rollback(_) => None,
        };
        let json = serde_json::from_str(&text.declaration).expect("it has just been parsed");
        Ok(Self { text, declaration, json, schema })
    }

    /// The texts that it was made from.
    pub fn text(&self) -> &GameText {
        &self.text
    }

    /// Its declaration.
    pub fn declaration(&self) -> &Declaration {
        &self.declaration
    }

    /// The kind of its rooms, as the protocol names it.
    pub fn kind(&self) -> &'static str {
        match self.declaration.play {
            Play::Rollback(_) => wire::ROLLBACK,
            Play::Relay(_) => wire::RELAY,
        }
    }

    /// How it appears in a listing.
    pub fn entry(&self) -> GameEntry {
        let Declaration { title, max_players, play, .. } = &self.declaration;
        GameEntry {
            name: self.text.name.clone(),
            title: title.as_ref().unwrap_or(&self.text.name).clone(),
            kind: match play {
                Play::Rollback(_) => GameKind::Rollback,
                Play::Relay(_) => GameKind::Relay,
            },
            max_players: *max_players,
        }
    }
}

pub(super) fn read_schema(motion: &Value) -> Result<Schema, DeclarationError> {
    Schema::from_json(motion)
        .map_err(|error| DeclarationError { field: error.field, problem: error.problem.into() })
}
