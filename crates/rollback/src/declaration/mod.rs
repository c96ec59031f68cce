//! What a game says about itself: its size, its frame rate, and what its players send.

mod features;
mod object;

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

pub use self::features::{Features, OptionSchema, Options, OptionsError, Ranking};
use self::object::{Object, ROOT};
use crate::input::{FieldKind, InputLayout};
use crate::{Frame, TimelineConfig};

const COMMON_KEYS: [&str; 6] =
    ["title", "maxPlayers", "frameRate", "holdSeat", "keepEmpty", "options"];
const ROLLBACK_KEYS: [&str; 5] = ["input", "commands", "maxLateness", "inputDelay", "leaderboards"];
const RELAY_KEYS: [&str; 3] = ["motion", "batch", "view"];

/// A game's declaration, checked.
#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    /// What lists call the game, if not by its name.
    pub title: Option<String>,
    /// The most players in a room.
    pub max_players: u32,
    /// Frames a second.
    pub frame_rate: u32,
    /// What depends on the kind of room.
    pub play: Play,
}

/// The two kinds of game.
#[derive(Clone, Debug, PartialEq)]
pub enum Play {
    /// The server runs the rules, and clients predict them.
    Rollback(RollbackDeclaration),
    /// Each client owns its state, and sends its movement.
    Relay(RelayDeclaration),
}

/// What the players of a rollback game send, and when it may land.
#[derive(Clone, Debug, PartialEq)]
pub struct RollbackDeclaration {
    /// The fields of an input.
    pub input: InputLayout,
    /// The commands, in their order on the wire.
    pub commands: Vec<CommandDeclaration>,
    /// How many frames before the present an event may land.
    pub max_lateness: Frame,
    /// How many frames ahead of the present clients stamp their events.
    pub input_delay: Frame,
}

/// One command of a rollback game.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommandDeclaration {
    /// What the rules know it by.
    pub name: Arc<str>,
    /// How many of it one player may have in one frame.
    pub per_frame: u8,
    /// The size of its largest argument, as JSON.
    pub max_bytes: usize,
}

/// What the players of a relay game send.
#[derive(Clone, Debug, PartialEq)]
pub struct RelayDeclaration {
    /// The movement channels, which `thinwire-motion` reads.
    pub motion: Value,
    /// Frames in a batch.
    pub batch: u32,
    /// How far a player sees. It may be infinite.
    pub view: f64,
}

/// How long a room waits for players who have dropped. It is a part of the declaration that only
/// the server reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Holds {
    /// How long a seat is kept from others: `holdSeat`.
    pub seat: Duration,
    /// How long a room lasts with nobody connected: `keepEmpty`.
    pub empty_room: Duration,
}

/// What is wrong with a declaration.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field} {problem}")]
pub struct DeclarationError {
    /// The path to the field, such as `input.aim.angle`.
    pub field: String,
    /// The rest of a sentence that starts with the field.
    pub problem: String,
}

impl Declaration {
    /// Reads a declaration as its author wrote it, so an unknown key is an error.
    pub fn parse(json: &str) -> Result<Self, DeclarationError> {
        Self::read(&parse_json(json)?, true)
    }

    /// Reads a declaration that a server sent, which may be newer and know more keys.
    pub fn from_server(value: &Value) -> Result<Self, DeclarationError> {
        Self::read(value, false)
    }

    fn read(value: &Value, strict: bool) -> Result<Self, DeclarationError> {
        let root = Object::at(String::new(), value, strict)?;
        let is_relay = root.entries.contains_key("motion");
        let own_keys: &[&str] = if is_relay { &RELAY_KEYS } else { &ROLLBACK_KEYS };
        root.allow(&[&COMMON_KEYS, own_keys].concat())?;
        let title = match root.entries.get("title") {
            None => None,
            Some(Value::String(title)) if title.chars().count() <= 64 => Some(title.clone()),
            Some(_) => return Err(root.error("title", "must be text of at most 64 characters")),
        };
        let max_players = root.integer("maxPlayers", 1..=200)?.unwrap_or(16);
        let frame_rate = root.integer("frameRate", 1..=120)?.unwrap_or(30);
        if strict {
            Holds::read(&root)?;
            Features::read(&root)?;
        }
        let play = match is_relay {
            true => Play::Relay(read_relay(&root)?),
            false => Play::Rollback(read_rollback(&root, frame_rate)?),
        };
        Ok(Self { title, max_players, frame_rate, play })
    }
}

impl Holds {
    /// The most that a game may declare, a year.
    pub const LONGEST: Self = {
        let year = Duration::from_secs(365 * 24 * 3600);
        Self { seat: year, empty_room: year }
    };

    /// Reads the holds from a whole declaration.
    pub fn declared(declaration: &Value) -> Result<Self, DeclarationError> {
        Self::read(&Object::at(String::new(), declaration, false)?)
    }

    /// Caps each duration at its counterpart in `limits`.
    pub fn within(self, limits: Self) -> Self {
        Self {
            seat: self.seat.min(limits.seat),
            empty_room: self.empty_room.min(limits.empty_room),
        }
    }

    /// How long a room lasts with nobody connected. It never ends before its seats' holds do.
    pub fn sleep(self) -> Duration {
        self.empty_room.max(self.seat)
    }

    fn read(root: &Object) -> Result<Self, DeclarationError> {
        let seconds = |key, longest: Duration, default| {
            let declared = root.integer(key, 0..=longest.as_secs() as u32)?;
            Ok(Duration::from_secs(declared.unwrap_or(default).into()))
        };
        Ok(Self {
            seat: seconds("holdSeat", Self::LONGEST.seat, 30)?,
            empty_room: seconds("keepEmpty", Self::LONGEST.empty_room, 600)?,
        })
    }
}

impl RollbackDeclaration {
    /// A command's place in [`Self::commands`], which is its number on the wire.
    pub fn command_index(&self, name: &str) -> Option<usize> {
        self.commands.iter().position(|command| *command.name == *name)
    }
}

fn parse_json(json: &str) -> Result<Value, DeclarationError> {
    serde_json::from_str(json).map_err(|error| DeclarationError {
        field: ROOT.into(),
        problem: format!("is not JSON: {error}"),
    })
}

fn read_relay(root: &Object) -> Result<RelayDeclaration, DeclarationError> {
    let view = match root.entries.get("view") {
        None => f64::INFINITY,
        Some(view) => (view.as_f64().filter(|view| *view > 0.0))
            .ok_or_else(|| root.error("view", "must be a number above 0"))?,
    };
    let batch = root.integer("batch", 1..=32)?.unwrap_or(3);
    Ok(RelayDeclaration { motion: root.entries["motion"].clone(), batch, view })
}

fn read_rollback(root: &Object, frame_rate: u32) -> Result<RollbackDeclaration, DeclarationError> {
    let past_frames = TimelineConfig::native(frame_rate).past_frames as u32;
    let fields =
        root.named("input", |input, name| Ok((name.to_owned(), read_field(input, name)?)))?;
    Ok(RollbackDeclaration {
        input: InputLayout::new(fields),
        commands: root.named("commands", read_command)?,
        max_lateness: root.integer("maxLateness", 0..=past_frames)?.unwrap_or(past_frames).into(),
        input_delay: root.integer("inputDelay", 0..=past_frames)?.unwrap_or(0).into(),
    })
}

fn read_command(commands: &Object, name: &str) -> Result<CommandDeclaration, DeclarationError> {
    let command = commands.child(name)?;
    command.allow(&["perFrame", "maxBytes"])?;
    Ok(CommandDeclaration {
        name: name.into(),
        per_frame: command.integer("perFrame", 1..=16)?.unwrap_or(1) as u8,
        max_bytes: command.integer("maxBytes", 0..=4096)?.unwrap_or(256) as usize,
    })
}

fn read_field(input: &Object, name: &str) -> Result<FieldKind, DeclarationError> {
    let unknown = || input.error(name, r#"must be "flag", {angle: steps} or {range: [min, max]}"#);
    if input.entries[name] == "flag" {
        return Ok(FieldKind::Flag);
    }
    let field = input.child(name).map_err(|_| unknown())?;
    if let Some(steps) = field.integer("angle", 2..=65_536)? {
        field.allow(&["angle"])?;
        return Ok(FieldKind::Angle { steps });
    }
    let range = field.entries.get("range").ok_or_else(unknown)?;
    field.allow(&["range", "steps"])?;
    let (min, max) = (serde_json::from_value::<(f64, f64)>(range.clone()).ok())
        .filter(|(min, max)| min < max && ((max - min) * 65_535.0).is_finite())
        .ok_or_else(|| field.error("range", "must be [min, max], with min below max"))?;
    let whole = min.fract() == 0.0 && max.fract() == 0.0 && max - min <= 65_535.0;
    let steps = (field.integer("steps", 1..=65_535)?.or(whole.then_some((max - min) as u32)))
        .ok_or_else(|| field.error("steps", "must say into how many steps to cut the range"))?;
    Ok(FieldKind::Range { min, max, steps })
}
