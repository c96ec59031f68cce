//! The determinism test. It plays the same frames in three runtimes, as the server, a predicting
//! client and a late joiner would, and stops at the first state on which they disagree.
//!
//! It plays in rounds, and compares the states after each. A round is one frame, or several if the
//! state is large.

use std::time::Duration;
// Windows counts a thread's CPU time in steps of 16 ms, which is far longer than most frames.
#[cfg(windows)]
use std::time::Instant as FrameClock;

use anyhow::{Result, anyhow, bail};
#[cfg(not(windows))]
use cpu_time::ThreadTime as FrameClock;
use thinwire_rollback::{
    Action, Call, Frame, GameListing, OutcomeCollector, RollbackDeclaration, Rules, Simulation,
    Step,
};
use thinwire_script::{Audit, Bot, Game, GameSimulation, Limits, describe_loss};

use super::bot_players::BotPlayers;
use super::idle_commands::{IdleCommands, Played};
use super::messages::{describe_difference, step_error};
use super::plan::RoomPlan;
use super::random_players::RandomPlayers;
use super::saved_data::SavedData;

/// How often the client mispredicts, and for how many frames. These and the restore interval are
/// primes, so that they do not coincide with a game's own periodic events.
const REWIND_EVERY_ROUNDS: u64 = 7;
const MISPREDICTED_FRAMES: usize = 3;
const RESTORE_EVERY_ROUNDS: u64 = 53;

/// A round grows by a frame for each this many bytes of state. Comparing takes up to a fifth of a
/// second a megabyte, so 3,000 rounds of a large state would take many minutes.
const STATE_BYTES_PER_FRAME: usize = 128 << 10;

const RESTORED: &str = " in a fresh runtime, restored from a saved state";
const REWOUND: &str = " after a rewind";

const HIDDEN_STATE_ADVICE: &str = "The rules keep something outside the state: look for a \
    top-level variable or object that they change, or one object in two places of the state";

/// What was counted and measured in a sync test that passed.
#[derive(Default)]
pub struct SyncTestStats {
    pub joins: u64,
    pub inputs: u64,
    pub commands: u64,
    pub most_players: usize,
    pub rewinds: u64,
    pub restores: u64,
    pub largest_state_bytes: usize,
    /// The CPU time that the server's simulation took for each frame. With bots, only the frames
    /// before the random joins and commands count.
    pub frame_times: Vec<Duration>,
    /// How many states were compared.
    pub rounds: u64,
    /// The first object seen in two places of the state, with its frame.
    pub shared: Option<String>,
    /// What the game had saved at the end, in this room and those before.
    pub saved: SavedData,
}

/// A game, loaded twice, so that each frame prints only once however often it is run.
pub struct GameUnderTest<'a> {
    /// Its `console` prints.
    pub printing: &'a Game,
    pub silent: &'a Game,
    pub declaration: &'a RollbackDeclaration,
}

pub struct SyncTest<'a> {
    game: &'a Game,
    seed: u32,
    frames: Frame,
    players: RandomPlayers<'a>,
    bots: Option<BotPlayers>,
    server: GameSimulation,
    client: GameSimulation,
    joiner: GameSimulation,
    /// Replays rounds without some of their commands, for `IdleCommands`.
    spare: GameSimulation,
    outcomes: OutcomeCollector,
    /// The server's state after the last round, as JSON.
    state: String,
    stats: SyncTestStats,
}

impl<'a> SyncTest<'a> {
    pub fn start(subject: &GameUnderTest<'a>, plan: &RoomPlan) -> Result<Self> {
        let &RoomPlan { seed, frames, has_bots, ref options, .. } = plan;
        let (game, mut stats) = (subject.silent, SyncTestStats::default());
        // Run `setup` first so that it prints, but report the audit's error first: it is more
        // precise.
        let server = subject.printing.simulation_with(seed, options, None);
        check_audit(game.audit_setup(seed, options)?, "after `setup`", &mut stats)?;
        let mut server = server?;
        let state = server.save()?;
        let restore = || game.simulation(seed, Some(&state));
        let (client, joiner, spare) = (restore()?, restore()?, restore()?);
        let players = RandomPlayers::new(subject.declaration, plan);
        let bot = if has_bots { Bot::start(subject.printing, seed)? } else { None };
        let bots = bot.map(|bot| BotPlayers::new(bot, frames));
        let outcomes = game.outcome_collector();
        Ok(Self {
            outcomes,
            game,
            seed,
            frames,
            players,
            bots,
            server,
            client,
            joiner,
            spare,
            state,
            stats,
        })
    }

    /// The server's state after the last round.
    pub fn state(&self) -> &str {
        &self.state
    }

    /// Plays every frame, and shows each to `played` with the server's simulation just after it.
    pub fn run(
        mut self,
        idle: &mut IdleCommands,
        mut played: impl FnMut(&Step, &mut GameSimulation) -> Result<()>,
    ) -> Result<SyncTestStats> {
        self.check_listing("after `setup`")?;
        while self.players.frame() < self.frames {
            let first = self.players.frame();
            let end =
                self.frames.min(first + 1 + (self.state.len() / STATE_BYTES_PER_FRAME) as Frame);
            self.start_round()?;
            let (mut steps, mut calls) = (Vec::new(), Vec::new());
            for _ in first..end {
                let step = match &mut self.bots {
                    Some(bots) => bots.step(&mut self.players, first)?,
                    None => self.players.step(),
                };
                self.play_frame(&step)?;
                calls.extend(self.check_calls(&step)?);
                played(&step, &mut self.server)?;
                steps.push(step);
            }
            let before = std::mem::take(&mut self.state);
            self.compare(end - 1)?;
            self.check_listing(&format!("after frame {}", end - 1))?;
            let after = Played { state: std::mem::take(&mut self.state), calls };
            idle.learn(&mut self.spare, &before, &steps, &after)?;
            self.state = after.state;
        }
        Ok(SyncTestStats { saved: self.players.saved, ..self.stats })
    }

    /// Checks the calls of the frame just played against the server's limits, and returns them.
    fn check_calls(&mut self, step: &Step) -> Result<Vec<Call>> {
        let calls = self.server.take_calls();
        self.outcomes.collect(step, calls.clone()).map_err(|fault| step_error(step, "", &fault))?;
        self.players.saved.apply(step.frame, self.outcomes.take())?;
        Ok(calls)
    }

    fn check_listing(&mut self, when: &str) -> Result<()> {
        let listing = self.server.listing().and_then(|it| it.map(GameListing::new).transpose());
        if listing.map_err(|fault| anyhow!("{when}, {fault}"))?.is_some()
            && let Some(difference) = describe_difference(&self.state, &self.server.save()?)
        {
            bail!(
                "{when}, `listing` changed the state, and only the server calls it: {difference}"
            );
        }
        Ok(())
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
        self.bots.as_mut().map_or(Ok(()), |bots| bots.show(&self.state))
    }

    fn play_frame(&mut self, step: &Step) -> Result<()> {
        let started = FrameClock::now();
        self.server.step(step).map_err(|fault| step_error(step, "", &fault))?;
        let time = started.elapsed();
        if self.bots.as_ref().is_none_or(|bots| bots.is_calm(step.frame)) {
            self.stats.frame_times.push(time);
        }
        self.stats.count(step);
        let failure = [(&mut self.joiner, RESTORED), (&mut self.client, REWOUND)]
            .into_iter()
            .find_map(|(copy, how)| Some((copy.step(step).err()?, how)));
        let Some((fault, how)) = failure else { return Ok(()) };
        // The copy may have failed because saving lost a value, which the audit would report.
        self.audit(step.frame)?;
        // Two runs of the same frame never take quite the same time or memory.
        let advice = match () {
            () if Limits::is_timeout(&fault) => format!("The frame's first run took {time:.1?}"),
            () if Limits::is_out_of_memory(&fault) => {
                "The frame's first run stayed within that".into()
            }
            () => HIDDEN_STATE_ADVICE.into(),
        };
        bail!("{}\n{advice}", step_error(step, how, &fault))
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
        check_audit(self.server.audit()?, &format!("after frame {frame}"), &mut self.stats)
    }

    /// Runs the client through wrongly predicted frames, then rolls it back.
    fn mispredict(&mut self) -> Result<()> {
        let mut mispredicted = self.players.diverge();
        let steps = [(); MISPREDICTED_FRAMES].map(|()| mispredicted.step());
        for (index, step) in steps.iter().enumerate() {
            if let Err(fault) = self.client.step(step) {
                // Only the server's runtime prints, so run these frames there too for their
                // `console` output.
                let _ = steps[..=index].iter().try_for_each(|step| self.server.step(step));
                return Err(step_error(step, "", &fault));
            }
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

fn check_audit(audit: Audit, when: &str, stats: &mut SyncTestStats) -> Result<()> {
    if let Some(lost) = audit.lost {
        bail!(describe_loss(when, &lost));
    }
    if stats.shared.is_none() {
        stats.shared = audit.shared.map(|shared| format!("{when}, {shared}"));
    }
    Ok(())
}
