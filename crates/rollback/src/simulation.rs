//! The interface between a room and the thread that runs its game.
//!
//! A [`Timeline`](crate::Timeline) emits [`SimulationRequest`]s. A thread feeds them in order
//! to a [`Runner`], and sends back each [`Report`] or [`Fault`]. The room never waits for one.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Frame, Step};

/// A game's code, shared by all rooms that play it.
pub trait Rules: Send + Sync {
    /// Starts one room's game from a saved state, or else from the game's own setup. It is called
    /// on the thread that will run the game, and `seed` feeds the game's random source.
    fn start(&self, seed: u32, state: Option<&str>) -> Result<Box<dyn Simulation>, Fault>;
}

/// One room's state, and the rules that change it. After a fault it must be dropped.
pub trait Simulation {
    /// Runs one frame.
    fn step(&mut self, step: &Step) -> Result<(), Fault>;

    /// Writes the state as text. One over [`MAX_STATE_BYTES`](crate::MAX_STATE_BYTES) is a fault.
    fn save(&mut self) -> Result<String, Fault>;

    /// Replaces the state with one that [`save`](Self::save) wrote.
    fn load(&mut self, state: &str) -> Result<(), Fault>;

    /// Hashes the state, unless the game has turned hashing off.
    fn hash(&mut self) -> Result<Option<Digest>, Fault>;

    /// Does both. Rules that can should override it, to walk the state only once.
    fn save_and_hash(&mut self) -> Result<(String, Option<Digest>), Fault> {
        let hash = self.hash()?;
        Ok((self.save()?, hash))
    }

    /// Copies the state of another instance, as a predictor does to rewind.
    fn copy_from(&mut self, other: &mut Self) -> Result<(), Fault>
    where
        Self: Sized,
    {
        self.load(&other.save()?)
    }
}

impl<S: Simulation + ?Sized> Simulation for Box<S> {
    fn step(&mut self, step: &Step) -> Result<(), Fault> {
        (**self).step(step)
    }

    fn save(&mut self) -> Result<String, Fault> {
        (**self).save()
    }

    fn load(&mut self, state: &str) -> Result<(), Fault> {
        (**self).load(state)
    }

    fn hash(&mut self) -> Result<Option<Digest>, Fault> {
        (**self).hash()
    }

    fn save_and_hash(&mut self) -> Result<(String, Option<Digest>), Fault> {
        (**self).save_and_hash()
    }
}

/// The hash of a state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Digest {
    /// What native games and okayworld's default hash give.
    Word(u32),
    /// Whatever a playset's own hash function returned, as JSON.
    Json(String),
}

/// Why a game cannot go on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    /// What went wrong, in words that players may see.
    pub message: String,
    /// The source file, if one is to blame.
    pub file: Option<String>,
    /// The line in that file, from 1.
    pub line: Option<u32>,
}

impl Fault {
    /// A fault with no place in the source.
    pub fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), file: None, line: None }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{file}:{line}: {}", self.message),
            (Some(file), None) => write!(f, "{file}: {}", self.message),
            (None, _) => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Fault {}

/// What a room asks of its game.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SimulationRequest {
    /// Start the game. This comes first, and again after each `Stop`.
    Start {
        /// The room's random seed.
        seed: u32,
        /// The state to start from, or none for the game's own setup.
        state: Option<Arc<str>>,
    },
    /// Run one frame.
    Step(Step),
    /// Answer with a [`Report`].
    Report {
        /// The frame that the game has reached.
        frame: Frame,
        /// Whether to hash the state.
        hash: bool,
        /// Whether to save the state.
        state: bool,
    },
    /// The room is suspended: the game's memory and thread may be given back.
    Stop,
}

/// A game's answer to [`SimulationRequest::Report`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    /// Every frame before this one has been run.
    pub frame: Frame,
    /// The hash of state `frame`, if it was asked for and the game has one.
    pub hash: Option<Digest>,
    /// State `frame`, if it was asked for.
    pub state: Option<Arc<str>>,
    /// The mean CPU time of the frames since the last report. A [`Runner`] reads no clock, and
    /// leaves this to its thread.
    pub cpu_per_frame: Option<Duration>,
}

/// Runs one room's game, as its requests say.
pub struct Runner {
    rules: Arc<dyn Rules>,
    simulation: Option<Box<dyn Simulation>>,
    /// The state last reported. While it stays the same, all reports share this one copy.
    reported: Option<Arc<str>>,
}

impl Runner {
    /// A runner that waits for [`SimulationRequest::Start`].
    pub fn new(rules: Arc<dyn Rules>) -> Self {
        Self { rules, simulation: None, reported: None }
    }

    /// Handles a request, and returns the answer for the room, if there is one. A fault drops the
    /// game, so requests that were already queued are ignored.
    pub fn run(&mut self, request: SimulationRequest) -> Option<Result<Report, Fault>> {
        self.try_run(request).inspect_err(|_| self.simulation = None).transpose()
    }

    fn try_run(&mut self, request: SimulationRequest) -> Result<Option<Report>, Fault> {
        match (request, &mut self.simulation) {
            (SimulationRequest::Start { seed, state }, slot) => {
                *slot = Some(self.rules.start(seed, state.as_deref())?);
            }
            (SimulationRequest::Stop, slot) => (*slot, self.reported) = (None, None),
            (SimulationRequest::Step(step), Some(game)) => game.step(&step)?,
            (SimulationRequest::Report { frame, hash, state }, Some(game)) => {
                let (state, hash) = match (state, hash) {
                    (true, true) => {
                        game.save_and_hash().map(|(state, hash)| (Some(state), hash))?
                    }
                    (true, false) => (Some(game.save()?), None),
                    (false, true) => (None, game.hash()?),
                    (false, false) => (None, None),
                };
                let state = state.map(|state| self.share(state));
                return Ok(Some(Report { frame, hash, state, cpu_per_frame: None }));
            }
            (SimulationRequest::Step(_) | SimulationRequest::Report { .. }, None) => {}
        }
        Ok(None)
    }

    fn share(&mut self, state: String) -> Arc<str> {
        self.reported.take_if(|reported| **reported != *state);
        self.reported.get_or_insert_with(|| state.into()).clone()
    }
}
