//! The determinism test. It plays the same frames in three runtimes, as the server, a predicting
//! client and a late joiner would, and stops at the first state on which they disagree.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use serde_json::Value;
use thinwire_rollback::{Action, Event, Fault, Frame, Simulation, Step, first_difference};
use thinwire_script::{Game, GameSimulation};

use super::random_players::RandomPlayers;

/// How often the client mispredicts, and for how many frames. These and the restore interval are
/// primes, so that they do not coincide with a game's own periodic events.
const REWIND_EVERY_FRAMES: Frame = 7;
const MISPREDICTED_FRAMES: usize = 3;
const RESTORE_EVERY_FRAMES: Frame = 53;

const HIDDEN_STATE_ADVICE: &str = "The rules keep something outside the state: look for a \
    top-level variable or object that they change, or one object in two places of the state";

/// What was counted and measured in a sync test that passed.
#[derive(Default)]
pub struct SyncTestStats {
    pub joins: usize,
    pub inputs: usize,
    pub commands: usize,
    pub most_players: usize,
    pub rewinds: usize,
    pub restores: usize,
    pub largest_state_bytes: usize,
    /// How long the server's simulation took for each frame, in order.
    pub frame_times: Vec<Duration>,
    /// The first object seen in two places of the state, with its frame.
    pub shared: Option<String>,
}

pub struct SyncTest<'a> {
    game: &'a Game,
    seed: u32,
    players: RandomPlayers<'a>,
    server: GameSimulation,
    client: GameSimulation,
    joiner: GameSimulation,
    /// The server's latest state, as JSON.
    state: String,
    stats: SyncTestStats,
}

impl<'a> SyncTest<'a> {
    pub fn run(
        game: &'a Game,
        players: RandomPlayers<'a>,
        seed: u32,
        frames: Frame,
    ) -> Result<SyncTestStats> {
        let mut stats = SyncTestStats::default();
        let mut server = game.simulation(seed, None)?;
        audit(&mut server, "after `setup`", &mut stats)?;
        let state = server.save()?;
        let restore = || game.simulation(seed, Some(&state));
        let (client, joiner) = (restore()?, restore()?);
        let mut test = Self { game, seed, players, server, client, joiner, state, stats };
        (0..frames).try_for_each(|frame| test.play(frame))?;
        Ok(test.stats)
    }

    fn play(&mut self, frame: Frame) -> Result<()> {
        if frame.is_multiple_of(REWIND_EVERY_FRAMES) {
            self.mispredict()?;
        }
        if frame.is_multiple_of(RESTORE_EVERY_FRAMES) {
            self.joiner = self.game.simulation(self.seed, Some(&self.state))?;
            self.stats.restores += 1;
        }
        let step = self.players.step();
        let started = Instant::now();
        self.server.step(&step).map_err(|fault| step_error(&step, "", &fault))?;
        self.stats.frame_times.push(started.elapsed());
        audit(&mut self.server, &format!("after frame {frame}"), &mut self.stats)?;
        self.state = self.server.save()?;
        self.stats.count(&step, &self.state);

        for (copy, how) in [
            (&mut self.joiner, " in a fresh runtime, restored from a saved state"),
            (&mut self.client, " after a rewind"),
        ] {
            copy.step(&step).map_err(|fault| {
                anyhow!("{}\n{HIDDEN_STATE_ADVICE}", step_error(&step, how, &fault))
            })?;
            if let Some(difference) = describe_difference(&self.state, &copy.save()?) {
                bail!(
                    "frame {frame} came out differently{how}: {difference}\n{HIDDEN_STATE_ADVICE}"
                );
            }
        }
        Ok(())
    }

    /// Runs the client through wrongly predicted frames, then rolls it back.
    fn mispredict(&mut self) -> Result<()> {
        let mut mispredicted = self.players.diverge();
        for _ in 0..MISPREDICTED_FRAMES {
            let step = mispredicted.step();
            self.client.step(&step).map_err(|fault| step_error(&step, "", &fault))?;
        }
        self.stats.rewinds += 1;
        Ok(self.client.load(&self.state)?)
    }
}

impl SyncTestStats {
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

fn audit(simulation: &mut GameSimulation, when: &str, stats: &mut SyncTestStats) -> Result<()> {
    let audit = simulation.audit()?;
    if let Some(lost) = audit.lost {
        bail!(
            "{when}, {lost}, which does not survive saving\nThe state travels as JSON: keep to \
             plain objects, arrays, strings, finite numbers, booleans and null"
        );
    }
    if stats.shared.is_none() {
        stats.shared = audit.shared.map(|shared| format!("{when}, {shared}"));
    }
    Ok(())
}

/// Says how two saved states differ, unless it is only in the order of keys.
pub fn describe_difference(expected: &str, found: &str) -> Option<String> {
    if expected == found {
        return None;
    }
    match [expected, found].map(serde_json::from_str::<Value>) {
        [Ok(expected), Ok(found)] => Some(first_difference(&expected, &found)?.to_string()),
        // It is nested too deeply for the parser, or holds half of a surrogate pair.
        _ => Some("the saved states differ".into()),
    }
}

/// Describes a fault in the rules, with the step's events, which may have caused it.
fn step_error(step: &Step, how: &str, fault: &Fault) -> anyhow::Error {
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
