//! A room at rest: in the store, or on its way to another node.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use thinwire_rollback::{DeclarationError, Event, Frame, PlayerId, Snapshot, Timeline};

use super::log::Log;
use super::seat::Roster;
use super::{Launch, Mode, NativeRoom, Out};
use crate::{GameSpec, GameText};

const VERSION: u32 = 1;

/// A client that sleeps through more hand-overs than this is told that the room was rewound.
const MAX_EPOCHS: usize = 8;

/// All that a room needs to go on elsewhere or later. It holds resume keys and the room's password.
///
/// Making one never waits for the game: it is the latest reported state and every later event.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Save {
    version: u32,
    code: String,
    game: GameText,
    title: String,
    unlisted: bool,
    roster: Roster,
    owner: PlayerId,
    last_player: PlayerId,
    log: Log,
    seed: u32,
    /// The epochs, latest first, whose clients saw nothing that this save lacks.
    handed_over: Vec<u32>,
    time: Duration,
    /// A rollback room's past horizon.
    horizon: Frame,
    snapshot: Option<Snapshot>,
    /// The events of a game that had not yet reported a state to make a snapshot of.
    first_events: Vec<Event>,
}

/// Why a stored room cannot come back.
#[derive(Debug, thiserror::Error)]
pub enum SaveError {
    /// Run the version of Thinwire that wrote it, or a later one.
    #[error("the room was saved in format {0}, and this server reads format {VERSION}")]
    Version(u32),
    /// The bytes are not a save.
    #[error("the room's save is damaged: {0}")]
    Damaged(#[from] serde_json::Error),
    /// The saved game's declaration does not pass this server's checks.
    #[error("the room's game is not valid: {0}")]
    Game(#[from] DeclarationError),
}

impl Save {
    /// The room's code.
    pub fn code(&self) -> &str {
        &self.code
    }

    /// The version of the game that the room plays, and must go on with.
    pub fn game(&self) -> &GameText {
        &self.game
    }

    /// The stored form.
    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a save's maps have integer keys")
    }

    /// Reads the stored form.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, SaveError> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        match serde_json::from_slice::<Header>(bytes)?.version {
            VERSION => Ok(serde_json::from_slice(bytes)?),
            version => Err(SaveError::Version(version)),
        }
    }
}

impl NativeRoom {
    /// Brings a room back in a new epoch, with every seat held and every key released.
    pub fn restore(now: Instant, save: Save, launch: Launch) -> Result<Self, SaveError> {
        if save.version != VERSION {
            return Err(SaveError::Version(save.version));
        }
        let game = Arc::new(GameSpec::new(save.game)?);
        let timeline = |pace| {
            let mut timeline = match save.snapshot {
                Some(snapshot) => Timeline::restore(pace, save.seed, snapshot),
                None => Timeline::new(pace, save.seed),
            };
            save.first_events.into_iter().for_each(|event| timeline.push(event));
            timeline
        };
        let mut mode = Mode::new(now, &game, save.time, save.seed, launch, timeline);
        if let Mode::Rollback(play) = &mut mode {
            play.timeline.skip_to(save.horizon, now);
        }
        let mut room = Self {
            title: save.title,
            unlisted: save.unlisted,
            roster: save.roster,
            owner: save.owner,
            last_player: save.last_player,
            log: save.log,
            continues: save.handed_over,
            ..Self::empty(now, save.code, game, mode, save.seed, launch)
        };
        // Nobody is connected, so there is nobody to tell.
        let unheard = &mut Out::default();
        for slot in room.roster.select(|_| true).iter() {
            room.release(now, slot, unheard);
        }
        Ok(room)
    }

    /// A save that is `last` is the room's final act, and loses nothing.
    pub(super) fn save(&self, now: Instant, last: bool) -> Save {
        let timeline = match &self.mode {
            Mode::Rollback(play) => Some(&play.timeline),
            Mode::Relay(_) => None,
        };
        let snapshot = timeline.and_then(Timeline::snapshot);
        let first_events = timeline.filter(|_| snapshot.is_none()).into_iter();
        let epochs = std::iter::once(self.epoch).chain(self.continues.iter().copied());
        Save {
            version: VERSION,
            code: self.code.clone(),
            game: self.game.text().clone(),
            title: self.title.clone(),
            unlisted: self.unlisted,
            roster: self.roster.clone(),
            owner: self.owner,
            last_player: self.last_player,
            log: if last { self.log.clone() } else { self.log.emptied() },
            seed: self.seed,
            handed_over: if last { epochs.take(MAX_EPOCHS).collect() } else { Vec::new() },
            time: self.time(now),
            horizon: timeline.map_or(0, Timeline::horizon),
            first_events: first_events.flat_map(Timeline::events).cloned().collect(),
            snapshot,
        }
    }
}
