//! The interface between a room and the thread that runs its game.
//!
//! A [`Timeline`](crate::Timeline) emits [`SimulationRequest`]s. A thread feeds them in order
//! to a [`Runner`], and sends back each [`Report`] or [`Fault`]. The room never waits for one.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use crate::{Call, Emitted, Fault, Frame, GameListing, Options, OutcomeCollector, Outcomes, Step};

/// The most effects that one [`Report`] has.
pub const MAX_REPORTED_EFFECTS: usize = 256;

/// A game's code, shared by all rooms that play it.
pub trait Rules: Send + Sync {
    /// Starts one room's game from a saved state, or else from the game's own setup with `options`.
    /// It is called on the thread that will run the game, and `seed` feeds the game's random
    /// source.
    fn start(
        &self,
        seed: u32,
        options: &Options,
        state: Option<&str>,
    ) -> Result<Box<dyn Simulation>, Fault>;

    /// A collector that knows what the game declares.
    fn outcome_collector(&self) -> OutcomeCollector {
        OutcomeCollector::default()
    }
}

/// One room's state, and the rules that change it. After a fault it must be dropped.
pub trait Simulation {
    /// Runs one frame.
    fn step(&mut self, step: &Step) -> Result<(), Fault>;

    /// Takes the calls that the rules made in the last frame.
    fn take_calls(&mut self) -> Vec<Call> {
        Vec::new()
    }

    /// What the game's `listing` gives for the state, if it has one.
    fn listing(&mut self) -> Result<Option<Value>, Fault> {
        Ok(None)
    }

    /// Whether the rules have used a feature that only clients with the `rules2` capability have.
    fn needs_rules_2(&mut self) -> Result<bool, Fault> {
        Ok(false)
    }

    /// Writes the state as text. One over [`MAX_STATE_BYTES`](crate::MAX_STATE_BYTES) is a fault.
    fn save(&mut self) -> Result<String, Fault>;

    /// Replaces the state with one that [`save`](Self::save) wrote.
    fn load(&mut self, state: &str) -> Result<(), Fault>;

    /// Hashes the state, unless the game has turned hashing off.
    fn hash(&mut self) -> Result<Option<Digest>, Fault>;

    /// Saves and hashes the state. Override it if both can be done in one walk of the state.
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

    fn take_calls(&mut self) -> Vec<Call> {
        (**self).take_calls()
    }

    fn listing(&mut self) -> Result<Option<Value>, Fault> {
        (**self).listing()
    }

    fn needs_rules_2(&mut self) -> Result<bool, Fault> {
        (**self).needs_rules_2()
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

/// What a room asks of its game.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SimulationRequest {
    /// Start the game. This comes first, and again after each `Stop`.
    Start {
        /// The room's random seed.
        seed: u32,
        /// The room's options.
        options: Options,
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
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    /// Every frame before this one has been run.
    pub frame: Frame,
    /// The hash of state `frame`, if it was asked for and the game has one.
    pub hash: Option<Digest>,
    /// State `frame`, if it was asked for.
    pub state: Option<Arc<str>>,
    /// What the rules asked for since the last report with a state. Only such a report has any, so
    /// that a save of its state covers exactly the outcomes that were handed over.
    pub outcomes: Outcomes,
    /// The first effects since the last report, with their frames.
    pub effects: Vec<(Frame, Emitted)>,
    /// The fault that stopped the game. The report then has only the outcomes of the frames before
    /// it. See [`Runner::run_keeping_outcomes`].
    pub fault: Option<Fault>,
    /// What the game shows of state `frame` in lists, if anything.
    pub listing: Option<GameListing>,
    /// See [`Simulation::needs_rules_2`].
    pub needs_rules_2: bool,
    /// The mean CPU time of the frames since the last report. A [`Runner`] reads no clock, and
    /// leaves this to its thread.
    pub cpu_per_frame: Option<Duration>,
}

/// Runs one room's game, as its requests say.
pub struct Runner {
    rules: Arc<dyn Rules>,
    simulation: Option<Box<dyn Simulation>>,
    outcomes: OutcomeCollector,
    effects: Vec<(Frame, Emitted)>,
    /// The state last reported. While it stays the same, all reports share this one copy.
    reported: Option<Arc<str>>,
}

impl Runner {
    /// A runner that waits for [`SimulationRequest::Start`].
    pub fn new(rules: Arc<dyn Rules>) -> Self {
        let outcomes = rules.outcome_collector();
        Self { outcomes, effects: Vec::new(), rules, simulation: None, reported: None }
    }

    /// Handles a request, and returns the answer for the room, if there is one. A fault drops the
    /// game, so requests that were already queued are ignored.
    pub fn run(&mut self, request: SimulationRequest) -> Option<Result<Report, Fault>> {
        self.try_run(request).inspect_err(|_| self.simulation = None).transpose()
    }

    /// Like [`run`](Self::run), except that a fault comes as a report if earlier frames have
    /// outcomes to hand over.
    pub fn run_keeping_outcomes(
        &mut self,
        request: SimulationRequest,
    ) -> Option<Result<Report, Fault>> {
        Some(self.run(request)?.or_else(|fault| match self.outcomes.take() {
            outcomes if outcomes.is_empty() => Err(fault),
            outcomes => Ok(Report { outcomes, fault: Some(fault), ..Report::default() }),
        }))
    }

    fn try_run(&mut self, request: SimulationRequest) -> Result<Option<Report>, Fault> {
        match (request, &mut self.simulation) {
            (SimulationRequest::Start { seed, options, state }, slot) => {
                *slot = Some(self.rules.start(seed, &options, state.as_deref())?);
                self.outcomes = self.rules.outcome_collector();
            }
            (SimulationRequest::Stop, slot) => (*slot, self.reported) = (None, None),
            (SimulationRequest::Step(step), Some(game)) => {
                game.step(&step)?;
                let effects = self.outcomes.collect(&step, game.take_calls())?;
                self.effects.extend(effects.into_iter().map(|effect| (step.frame, effect)));
                self.effects.truncate(MAX_REPORTED_EFFECTS);
            }
            (SimulationRequest::Report { frame, hash, state }, Some(game)) => {
                let (state, hash) = match (state, hash) {
                    (true, true) => {
                        game.save_and_hash().map(|(state, hash)| (Some(state), hash))?
                    }
                    (true, false) => (Some(game.save()?), None),
                    (false, true) => (None, game.hash()?),
                    (false, false) => (None, None),
                };
                return Ok(Some(Report {
                    frame,
                    hash,
                    effects: std::mem::take(&mut self.effects),
                    listing: game.listing()?.map(GameListing::new).transpose()?,
                    needs_rules_2: game.needs_rules_2()?,
                    // Take the outcomes after every call that can fail, so that a fault cannot lose
                    // them.
                    outcomes: state.as_ref().map(|_| self.outcomes.take()).unwrap_or_default(),
                    fault: None,
                    state: state.map(|state| self.share(state)),
                    cpu_per_frame: None,
                }));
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
