//! Saving and restoring a room.
//!
//! `v2` is the format that is written, and `v1` the one that is only read. Each has types of its
//! own, so that a change to the room's working types cannot change what is stored. A save refers
//! to its game by a hash, and `rules` is the record that is stored under that hash.

mod batches;
mod rules;
mod v1;
mod v2;

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde::de::Error as _;
use serde_json::value::RawValue;
use thinwire_rooms::Seats;

use self::batches::SavedOutcomes;
pub(super) use self::v2::Base64;
use super::kind::{self, Setup};
use super::log::MessageLog;
use super::{NativeRoom, Out, StartOptions};
use crate::batch::{OutcomeBatch, PendingOutcomes, RoomInstance};
use crate::game::{GameSpec, GameText};

/// How many earlier epochs a save remembers. A client that was away for more hand-overs than this
/// is told that the room was rewound.
const MAX_EPOCHS: usize = 8;

/// All that a room needs to continue elsewhere or later, except its game's rules. It holds resume
/// keys and the room's password.
///
/// Making one never waits for the game: it is the latest reported state and every later event.
#[derive(Clone, Debug)]
pub struct Save {
    room: v2::SavedRoom,
    embedded_game: Option<GameText>,
    /// The batches that were sealed when the save was made. It is empty in a save that was read
    /// back.
    sealed: Vec<Arc<OutcomeBatch>>,
}

/// Why a stored room, or its stored rules, cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum SaveError {
    /// Run the version of Thinwire that wrote it, or a later one.
    #[error("the room was saved in format {0}, which this server cannot read")]
    Version(u32),
    /// Run the version of Thinwire that wrote it, or a later one.
    #[error("the room is of the kind {0:?}, which this server does not have")]
    Kind(String),
    /// The bytes are not what this server writes.
    #[error("the room's save is damaged: {0}")]
    Damaged(#[from] serde_json::Error),
    /// Restore the room with the game whose hash is [`Save::rules_hash`].
    #[error("the room was saved with other rules")]
    WrongGame,
    /// Apply its [outcomes](Save::outcomes), and delete the save.
    #[error("the room has ended")]
    Ended,
}

impl SaveError {
    /// Whether a later release wrote it, and so could use it.
    pub fn is_from_later_release(&self) -> bool {
        matches!(self, Self::Version(_) | Self::Kind(_))
    }

    /// The error for a save that parses, but contradicts itself.
    pub(super) fn damaged(problem: &str) -> Self {
        Self::Damaged(serde_json::Error::custom(problem))
    }
}

impl Save {
    /// The room's code.
    pub fn code(&self) -> &str {
        &self.room.code
    }

    /// The name of the room's game.
    pub fn game_name(&self) -> &str {
        &self.room.game.name
    }

    /// The [hash](GameText::hash) of the version of the game that the room must continue with.
    pub fn rules_hash(&self) -> &str {
        &self.room.game.rules
    }

    /// The game's texts, if the save was read from version 1, which held them. Store them under
    /// their hash before replacing such a save, since version 2 has only the hash.
    pub fn embedded_game(&self) -> Option<&GameText> {
        self.embedded_game.as_ref()
    }

    /// Whether the room is over, and the save is kept only for its outcomes.
    pub fn has_ended(&self) -> bool {
        self.room.ended
    }

    /// Every batch in the save. A node that has just claimed the room and read the save may apply
    /// them all.
    pub fn outcomes(&self) -> PendingOutcomes {
        let batches = self.room.outcomes.batches.iter().map(|it| Arc::new(it.clone().into()));
        self.pending(batches.collect())
    }

    /// The batches to apply once a running room's save is stored, if there are any.
    pub fn sealed_outcomes(&self) -> Option<PendingOutcomes> {
        (!self.sealed.is_empty()).then(|| self.pending(self.sealed.clone()))
    }

    /// The same room, once all its batches have been applied.
    #[must_use]
    pub fn without_outcomes(mut self) -> Self {
        (self.room.outcomes.batches, self.sealed) = Default::default();
        self
    }

    fn pending(&self, batches: Vec<Arc<OutcomeBatch>>) -> PendingOutcomes {
        let room = RoomInstance { code: self.room.code.clone(), seed: self.room.seed };
        PendingOutcomes { room, game: self.room.game.name.clone(), batches }
    }

    /// The stored form, always in the latest version.
    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(&self.room).expect("a save has no maps but its kind's, which is JSON")
    }

    /// Reads the stored form of any version. The kind's part is checked when the room is restored.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, SaveError> {
        match read_version(bytes)? {
            v1::VERSION => {
                let (room, game) = v1::migrate(bytes)?;
                Ok(Self { room, embedded_game: Some(game), sealed: Vec::new() })
            }
            v2::VERSION => {
                let room: v2::SavedRoom = serde_json::from_slice(bytes)?;
                kind::named(&room.kind.name)
                    .ok_or_else(|| SaveError::Kind(room.kind.name.clone()))?;
                Ok(Self { room, embedded_game: None, sealed: Vec::new() })
            }
            version => Err(SaveError::Version(version)),
        }
    }
}

fn read_version(bytes: &[u8]) -> Result<u32, SaveError> {
    #[derive(Deserialize)]
    struct Header {
        version: u32,
    }
    Ok(serde_json::from_slice::<Header>(bytes)?.version)
}

impl NativeRoom {
    /// Restores a room in a new epoch, with every seat held and every player's keys released.
    /// `game` must have the save's [rules](Save::rules_hash).
    pub fn restore(
        now: Instant,
        save: Save,
        game: Arc<GameSpec>,
        options: StartOptions,
    ) -> Result<Self, SaveError> {
        let (batches, saved) = (save.outcomes().batches, save.room);
        if saved.ended {
            return Err(SaveError::Ended);
        }
        if saved.game.rules != game.hash() || saved.kind.name != game.kind() {
            return Err(SaveError::WrongGame);
        }
        let roster = saved.roster.try_into()?;
        let setup =
            Setup { now, game: &game, seed: saved.seed, game_options: &saved.options, options };
        let kind = (kind::of(&game).restore)(&setup, &saved.kind.state, &roster)?;
        let mut room = Self {
            game_options: saved.options,
            title: saved.title,
            unlisted: saved.unlisted,
            roster,
            owner: saved.owner,
            last_player: saved.last_player,
            log: saved.log.try_into()?,
            lossless_epochs: saved.lossless_epochs,
            first_opened: saved.opened_ms.map(Duration::from_millis),
            ..Self::empty(now, saved.code, game, kind, saved.seed, options)
        };
        // A version 1 save has no events for its owner.
        room.set_owner(room.owner, Seats::NONE, &mut Out::default());
        room.outcomes.restore(batches, saved.outcomes.last);
        room.continue_sleep(now, Duration::from_millis(saved.slept_ms));
        Ok(room)
    }

    /// The save that protects against a crash. Clients will have got further than it by the time
    /// that it is used, so it leaves out the logged messages and counts no epoch as lossless.
    pub(super) fn periodic_save(&self, now: Instant) -> Save {
        self.save(now, &self.log.emptied(), Vec::new())
    }

    /// The save with which the room ends in this process. Restoring it loses nothing.
    pub(super) fn final_save(&self, now: Instant) -> Save {
        let epochs = std::iter::once(self.epoch).chain(self.lossless_epochs.iter().copied());
        self.save(now, &self.log, epochs.take(MAX_EPOCHS).collect())
    }

    /// The save of a room that is over, but has outcomes left.
    pub(super) fn ended_save(&self, now: Instant) -> Save {
        let mut save = self.periodic_save(now);
        (save.room.ended, save.room.kind.state) = (true, RawValue::NULL.to_owned());
        save
    }

    fn save(&self, now: Instant, log: &MessageLog, lossless_epochs: Vec<u32>) -> Save {
        let (name, rules) = (self.game.text().name.clone(), self.game.hash().to_owned());
        let state = self.kind.save(now, &self.roster);
        let room = v2::SavedRoom {
            version: v2::VERSION,
            code: self.code.clone(),
            game: v2::SavedGame { name, rules },
            options: self.game_options.clone(),
            title: self.title.clone(),
            unlisted: self.unlisted,
            roster: v2::SavedRoster::new(&self.roster, log.serial()),
            owner: self.owner,
            last_player: self.last_player,
            log: log.into(),
            seed: self.seed,
            lossless_epochs,
            slept_ms: self.slept(now).as_millis() as u64,
            opened_ms: self.first_opened.map(|time| time.as_millis() as u64),
            kind: v2::SavedKind { name: self.game.kind().into(), state },
            outcomes: SavedOutcomes {
                last: self.outcomes.last_number(),
                batches: self.outcomes.batches().map(|batch| batch.clone().into()).collect(),
            },
            ended: false,
        };
        Save { room, embedded_game: None, sealed: self.outcomes.sealed().into() }
    }
}
