//! Plays the same frames in three runtimes, as the server, a predicting client and a late joiner
//! would, and stops at the first state on which they disagree.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use serde_json::Value;
use thinwire_rollback::{Action, Event, Fault, Frame, Simulation, Step, first_difference};
use thinwire_script::{Game, GameSimulation};

use super::crowd::Crowd;

/// How often the client mispredicts, and for how many frames. These and the next are primes, so
/// that they do not fall in step with a game's own rhythm.
const REWIND_EVERY_FRAMES: Frame = 7;
const MISPREDICTED_FRAMES: usize = 3;
const RESTORE_EVERY_FRAMES: Frame = 53;

const OUTSIDE_STATE: &str = "The rules keep something outside the state: look for a top-level \
    variable or object that they change, or one object in two places of the state";

/// What a run that passed found out.
#[derive(Default)]
pub struct Findings {
    pub joins: usize,
    pub inputs: usize,
    pub commands: usize,
    pub most_players: usize,
    pub rewinds: usize,
    pub restores: usize,
    pub largest_state_bytes: usize,
    /// What each frame took the server, in order.
    pub costs: Vec<Duration>,
    /// The first object seen in two places of the state, with its frame.
    pub shared: Option<String>,
}

pub struct Trial<'a> {
    game: &'a Game,
    seed: u32,
    crowd: Crowd<'a>,
    server: GameSimulation,
    client: GameSimulation,
    joiner: GameSimulation,
    /// The server's, saved.
    state: String,
    findings: Findings,
}

impl<'a> Trial<'a> {
    pub fn run(game: &'a Game, crowd: Crowd<'a>, seed: u32, frames: Frame) -> Result<Findings> {
        let mut findings = Findings::default();
        let mut server = game.simulation(seed, None)?;
        audit(&mut server, "after `setup`", &mut findings)?;
        let state = server.save()?;
        let restore = || game.simulation(seed, Some(&state));
        let (client, joiner) = (restore()?, restore()?);
        let mut trial = Self { game, seed, crowd, server, client, joiner, state, findings };
        (0..frames).try_for_each(|frame| trial.play(frame))?;
        Ok(trial.findings)
    }

    fn play(&mut self, frame: Frame) -> Result<()> {
        if frame.is_multiple_of(REWIND_EVERY_FRAMES) {
            self.mispredict()?;
        }
        if frame.is_multiple_of(RESTORE_EVERY_FRAMES) {
            self.joiner = self.game.simulation(self.seed, Some(&self.state))?;
            self.findings.restores += 1;
        }
        let step = self.crowd.step();
        let started = Instant::now();
        self.server.step(&step).map_err(|fault| failed(&step, "", &fault))?;
        self.findings.costs.push(started.elapsed());
        audit(&mut self.server, &format!("after frame {frame}"), &mut self.findings)?;
        self.state = self.server.save()?;
        self.findings.count(&step, &self.state);

        for (copy, how) in [
            (&mut self.joiner, " in a fresh runtime, restored from a saved state"),
            (&mut self.client, " after a rewind"),
        ] {
            copy.step(&step)
                .map_err(|fault| anyhow!("{}\n{OUTSIDE_STATE}", failed(&step, how, &fault)))?;
            if let Some(difference) = compare(&self.state, &copy.save()?) {
                bail!("frame {frame} came out differently{how}: {difference}\n{OUTSIDE_STATE}");
            }
        }
        Ok(())
    }

    /// Runs the client through frames that will not happen, and takes it back.
    fn mispredict(&mut self) -> Result<()> {
        let mut guess = self.crowd.diverge();
        for _ in 0..MISPREDICTED_FRAMES {
            let step = guess.step();
            self.client.step(&step).map_err(|fault| failed(&step, "", &fault))?;
        }
        self.findings.rewinds += 1;
        Ok(self.client.load(&self.state)?)
    }
}

impl Findings {
    fn count(&mut self, step: &Step, state: &str) {
        for event in &step.events {
            match event.action {
                Action::Join { .. } => self.joins += 1,
                Action::Input(_) => self.inputs += 1,
                Action::Command { .. } => self.commands += 1,
                Action::Leave => {}
            }
        }
        self.most_players = self.most_players.max(step.players.len());
        self.largest_state_bytes = self.largest_state_bytes.max(state.len());
    }
}

fn audit(simulation: &mut GameSimulation, when: &str, findings: &mut Findings) -> Result<()> {
    let audit = simulation.audit()?;
    if let Some(lost) = audit.lost {
        bail!(
            "{when}, {lost}, which does not survive saving\nThe state travels as JSON: keep to \
             plain objects, arrays, strings, finite numbers, booleans and null"
        );
    }
    if findings.shared.is_none() {
        findings.shared = audit.shared.map(|shared| format!("{when}, {shared}"));
    }
    Ok(())
}

/// Says how two saved states differ, unless it is only in the order of keys.
pub fn compare(expected: &str, found: &str) -> Option<String> {
    if expected == found {
        return None;
    }
    match [expected, found].map(serde_json::from_str::<Value>) {
        [Ok(expected), Ok(found)] => Some(first_difference(&expected, &found)?.to_string()),
        // It is nested too deeply for the parser, or holds half of a surrogate pair.
        _ => Some("the saved states differ".into()),
    }
}

/// A fault, with the events that may have brought it on.
fn failed(step: &Step, how: &str, fault: &Fault) -> anyhow::Error {
    let describe = |Event { player, action, .. }: &Event| match action {
        Action::Join { name, .. } => Some(format!("\n  player {player} joined as {name:?}")),
        Action::Command { name, argument, .. } => {
            let argument = if argument.is_empty() { "null" } else { argument };
            Some(format!("\n  player {player} sent {name} with the argument {argument}"))
        }
        Action::Input(_) => None,
        Action::Leave => Some(format!("\n  player {player} left")),
    };
    let events: String = step.events.iter().filter_map(describe).collect();
    anyhow!("frame {} failed{how}: {fault}{events}", step.frame)
}
