//! The determinism test. It plays the same frames in three runtimes, as the server, a predicting
//! client and a late joiner would, and stops at the first state on which they disagree.
//!
//! It plays in rounds, and compares the states after each. A round is one frame, or several if the
//! state is large.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use serde_json::Value;
use thinwire_rollback::{Action, Event, Fault, Frame, Simulation, Step, first_difference};
use thinwire_script::{Audit, Game, GameSimulation};

use super::random_players::RandomPlayers;

/// How often the client mispredicts, and for how many frames. These and the restore interval are
/// primes, so that they do not coincide with a game's own periodic events.
const REWIND_EVERY_ROUNDS: u64 = 7;
const MISPREDICTED_FRAMES: usize = 3;
const RESTORE_EVERY_ROUNDS: u64 = 53;

/// A round has one more frame for each so many bytes of state. Comparing takes up to a fifth of a
/// second a megabyte, so 3,000 rounds of a large state would take many minutes.
const STATE_BYTES_PER_FRAME: usize = 128 << 10;

const RESTORED: &str = " in a fresh runtime, restored from a saved state";
const REWOUND: &str = " after a rewind";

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
    /// How many states were compared.
    pub rounds: u64,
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
    /// The server's state after the last round, as JSON.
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
        judge(game.audit_setup(seed)?, "after `setup`", &mut stats)?;
        let mut server = game.simulation(seed, None)?;
        let state = server.save()?;
        let restore = || game.simulation(seed, Some(&state));
        let (client, joiner) = (restore()?, restore()?);
        let mut test = Self { game, seed, players, server, client, joiner, state, stats };
        let mut frame = 0;
        while frame < frames {
            let end = frames.min(frame + 1 + (test.state.len() / STATE_BYTES_PER_FRAME) as Frame);
            test.start_round()?;
            (frame..end).try_for_each(|_| test.play_frame())?;
            test.compare(end - 1)?;
            frame = end;
        }
        Ok(test.stats)
    }

    fn start_round(&mut self) -> Result<()> {
        if self.stats.rounds.is_multiple_of(REWIND_EVERY_ROUNDS) {
            self.mispredict()?;
        }
        if self.stats.rounds.is_multiple_of(RESTORE_EVERY_ROUNDS) {
            self.joiner = self.game.simulation(self.seed, Some(&self.state))?;
            self.stats.restores += 1;
        }
        self.stats.rounds += 1;
        Ok(())
    }

    fn play_frame(&mut self) -> Result<()> {
        let step = self.players.step();
        let started = Instant::now();
        self.server.step(&step).map_err(|fault| step_error(&step, "", &fault))?;
        self.stats.frame_times.push(started.elapsed());
        self.stats.count(&step);
        let failure = [(&mut self.joiner, RESTORED), (&mut self.client, REWOUND)]
            .into_iter()
            .find_map(|(copy, how)| Some((copy.step(&step).err()?, how)));
        let Some((fault, how)) = failure else { return Ok(()) };
        // The copy may have failed for want of a value that saving lost.
        self.audit(step.frame)?;
        bail!("{}\n{HIDDEN_STATE_ADVICE}", step_error(&step, how, &fault))
    }

    /// Compares the states that `frame` left.
    fn compare(&mut self, frame: Frame) -> Result<()> {
        self.audit(frame)?;
        self.state = self.server.save().map_err(|fault| anyhow!("after frame {frame}, {fault}"))?;
        self.stats.largest_state_bytes = self.stats.largest_state_bytes.max(self.state.len());
        for (copy, how) in [(&mut self.joiner, RESTORED), (&mut self.client, REWOUND)] {
            if let Some(difference) = describe_difference(&self.state, &copy.save()?) {
                bail!(
                    "frame {frame} came out differently{how}: {difference}\n{HIDDEN_STATE_ADVICE}"
                );
            }
        }
        Ok(())
    }

    fn audit(&mut self, frame: Frame) -> Result<()> {
        judge(self.server.audit()?, &format!("after frame {frame}"), &mut self.stats)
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
    fn count(&mut self, step: &Step) {
        for event in &step.events {
            match event.action {
                Action::Join { .. } => self.joins += 1,
                Action::Input(_) => self.inputs += 1,
                Action::Command { .. } => self.commands += 1,
                Action::Saved(_) | Action::Owner | Action::Leave => {}
            }
        }
        self.most_players = self.most_players.max(step.players.len());
    }
}

fn judge(audit: Audit, when: &str, stats: &mut SyncTestStats) -> Result<()> {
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
        Action::Saved(json) => Some(format!("\n  player {player} had saved {json}")),
        Action::Owner => Some(format!("\n  player {player} became the owner")),
        Action::Input(_) => None,
        Action::Leave => Some(format!("\n  player {player} left")),
    };
    let events: String = step.events.iter().filter_map(describe).collect();
    anyhow!("frame {} failed{how}: {fault}{events}", step.frame)
}
