//! Plays a game beside the server's simulation, to find what would differ in another engine or
//! after a trip through JSON.

use rquickjs::{Function, Persistent, Value};
use thinwire_rollback::{Fault, Frame, Simulation, Step};

use crate::engine::{BUILTIN_PREFIX, Engine, ObjectHandle, run_module};
use crate::game::{Game, GameSimulation};

/// The interval between comparisons grows by a frame for each this many bytes of state, because
/// clearing -0 runs in the interpreter and is slow.
const STATE_BYTES_PER_FRAME: usize = 16 << 10;

/// A room whose built-ins are watched by js/hazards.js, and whose state keeps no -0.
///
/// Like the server, it never rolls back. So whatever the rules keep outside the state is the same
/// in both, and only -0 can make them differ.
pub struct Probe {
    hazards: ObjectHandle,
    simulation: GameSimulation,
    /// None once the states have differed.
    next_comparison: Option<Frame>,
}

/// What a [`Probe`] has found.
#[derive(Debug)]
pub enum Finding {
    /// The rules used something that engines disagree on. The fault says what and where.
    Hazard(Fault),
    /// An object in the state would behave differently once saved. The text starts with its path.
    Altered(String),
    /// The state has come out differently because -0 was turned into 0.
    NegativeZero {
        /// The latest paths at which that was done.
        places: Vec<String>,
        /// The server's state, as JSON.
        expected: String,
        /// The state without -0.
        found: String,
    },
}

impl Probe {
    /// Starts from a saved state. `setup` runs only on the server, so it may use anything.
    pub fn start(game: &Game, seed: u32, state: &str) -> Result<Self, Fault> {
        let mut engine = Engine::new(game.source.clone())?;
        let hazards = engine.run(|ctx| {
            let name = format!("{BUILTIN_PREFIX}hazards.js");
            Ok(Persistent::save(ctx, run_module(ctx, &name, include_str!("../js/hazards.js"))?))
        })?;
        // On a fault `hazards` would outlive its engine, so the runtime is held until it is gone.
        let runtime = engine.runtime();
        let started = game.without_state_in(engine, seed).and_then(|mut simulation| {
            simulation.load(state)?;
            Ok(simulation)
        });
        let probe =
            started.map(move |simulation| Self { hazards, simulation, next_comparison: Some(0) });
        drop(runtime);
        probe
    }

    /// Plays the step that `server` has just played. After a fault it finds nothing more.
    pub fn step(
        &mut self,
        step: &Step,
        server: &mut GameSimulation,
    ) -> Result<Vec<Finding>, Fault> {
        self.simulation.step(step)?;
        let mut findings = self.take_hazards()?;
        if self.next_comparison.is_some_and(|frame| frame <= step.frame) {
            findings.extend(self.simulation.audit()?.altered.map(Finding::Altered));
            findings.extend(self.compare(step.frame, server)?);
        }
        Ok(findings)
    }

    fn take_hazards(&mut self) -> Result<Vec<Finding>, Fault> {
        let engine = &mut self.simulation.engine;
        let has_jobs = engine.runtime().is_job_pending();
        let faults = engine.faults_from(|ctx| {
            let take: Function = self.hazards.clone().restore(ctx)?.get("takeFindings")?;
            take.call((has_jobs,))
        })?;
        Ok(faults.into_iter().map(Finding::Hazard).collect())
    }

    fn compare(
        &mut self,
        frame: Frame,
        server: &mut GameSimulation,
    ) -> Result<Option<Finding>, Fault> {
        let GameSimulation { engine, room, .. } = &mut self.simulation;
        let places: Vec<String> = engine.call(&self.hazards, "suspectedZeros", ())?;
        engine.run(|ctx| {
            let clear: Function = self.hazards.clone().restore(ctx)?.get("clearNegativeZeros")?;
            clear.call::<_, ()>((room.clone().restore(ctx)?.get::<_, Value>("state")?,))
        })?;
        let found = self.simulation.save()?;
        self.next_comparison = Some(frame + 1 + (found.len() / STATE_BYTES_PER_FRAME) as Frame);
        if places.is_empty() {
            return Ok(None);
        }
        let expected = server.save()?;
        if expected == found {
            return Ok(None);
        }
        self.next_comparison = None;
        Ok(Some(Finding::NegativeZero { places, expected, found }))
    }
}
