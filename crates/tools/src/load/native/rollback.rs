//! `thinwire load rollback`: clients that press keys, run the game and check its hashes.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use thinwire_client::{Event, Fault, Loader, Play, Script};
use thinwire_native::wire::Welcome;
use thinwire_rollback::{Digest, Simulation, Step};

use super::NativeClient;
use crate::load::credentials::BotCredentials;
use crate::load::delivery::{DeliveryMatch, DeliveryTracker};
use crate::load::driver::{Bot, BotId, LoadTest};
use crate::load::report::{ConnectionStats, MessageCategory};
use crate::load::threads::Workload;
use crate::trace::TraceReader;

const GAME: &str = "arena";
const FRAME_RATE: u32 = 30;

/// How much of a file of inputs is kept: 16 MiB.
const MAX_CHANGES: usize = 1 << 20;

#[derive(Debug, clap::Args)]
#[group(id = "keys")]
pub struct Args {
    /// How often each player changes its keys, at random times; 0 is idle
    #[arg(long, value_name = "PER_SECOND", default_value_t = 4.0, value_parser = rate)]
    changes: f64,

    /// Recorded keys in place of random ones: lines of {"player": 0, "frame": 12, "input": "lu"}
    #[arg(long, value_name = "FILE")]
    inputs: Option<PathBuf>,

    /// Run no game and check no hashes, so that no input waits while another player runs frames
    #[arg(long)]
    skip_rules: bool,

    /// Taken so that one set of flags serves every kind. This game has no movement to lay out
    #[arg(long = "layout", value_name = "LAYOUT", value_parser = ["crowd", "spread"], hide = true)]
    _layout: Option<String>,

    /// Likewise
    #[arg(long = "trace", value_name = "FILE", hide = true)]
    _trace: Option<PathBuf>,
}

fn rate(text: &str) -> Result<f64, String> {
    let rate = text.parse().ok().filter(|rate| (0.0..=f64::from(FRAME_RATE)).contains(rate));
    rate.ok_or_else(|| format!("expected a number from 0 to {FRAME_RATE}"))
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
struct Keys {
    left: bool,
    right: bool,
    thrust: bool,
}

enum InputSource {
    /// Random keys, with this probability of a change in each frame.
    Random(f64),
    /// Each recorded player's changes as (frame, keys), with the first change at frame zero.
    Recorded(Vec<Vec<(usize, Keys)>>),
}

impl InputSource {
    fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct InputLine {
            player: u64,
            frame: u32,
            input: String,
        }
        let (mut trace, mut players) = (TraceReader::open(path)?, BTreeMap::<_, Vec<_>>::new());
        for _ in 0..MAX_CHANGES {
            let Some(InputLine { player, frame, input }) = trace.read()? else { break };
            let [left, right, thrust] = ['l', 'r', 'u'].map(|key| input.contains(key));
            players.entry(player).or_default().push((frame as usize, Keys { left, right, thrust }));
        }
        ensure!(!players.is_empty(), "{} holds no inputs", path.display());
        let from_zero = |mut changes: Vec<(usize, Keys)>| {
            changes.sort_by_key(|(frame, _)| *frame);
            changes.iter().map(|(frame, keys)| (frame - changes[0].0, *keys)).collect()
        };
        Ok(Self::Recorded(players.into_values().map(from_zero).collect()))
    }

    fn keys(&self, bot_id: BotId, step: usize, mut keys: Keys) -> Keys {
        match self {
            Self::Random(chance) => {
                let key = [&mut keys.left, &mut keys.right, &mut keys.thrust];
                *key[rand::random_range(0..3)] ^= rand::random_bool(*chance);
                keys
            }
            Self::Recorded(players) => {
                let changes = &players[bot_id.global_index % players.len()];
                let frame = step % (changes[changes.len() - 1].0 + 1);
                changes[changes.partition_point(|(from, _)| *from <= frame) - 1].1
            }
        }
    }
}

impl Args {
    pub fn load(&self) -> Result<impl Workload> {
        let random = || Ok(InputSource::Random(self.changes / f64::from(FRAME_RATE)));
        let input_source = Arc::new(self.inputs.as_deref().map_or_else(random, InputSource::read)?);
        Ok(RollbackLoad { input_source, skip_rules: self.skip_rules })
    }
}

struct RollbackLoad {
    input_source: Arc<InputSource>,
    skip_rules: bool,
}

impl RollbackLoad {
    async fn spawn_with(
        &self,
        rules: impl Loader + Copy + 'static,
        test: &Rc<LoadTest>,
        credentials: &BotCredentials<'_>,
    ) -> Result<()> {
        let bot = |client, changes| {
            let (input_source, keys) = (self.input_source.clone(), Keys::default());
            Ok(RollbackBot { client, changes, input_source, keys, changed_on: -1.0 })
        };
        super::spawn_all(test, credentials, (GAME, rules), DeliveryTracker::new, bot).await
    }
}

impl Workload for RollbackLoad {
    async fn spawn_bots(
        &self,
        test: &Rc<LoadTest>,
        credentials: &BotCredentials<'_>,
    ) -> Result<()> {
        match self.skip_rules {
            true => self.spawn_with(SkippedRules, test, credentials).await,
            false => self.spawn_with(Script, test, credentials).await,
        }
    }
}

/// Takes the place of the game's rules. It has no state, and so no hash to compare.
#[derive(Clone, Copy)]
struct SkippedRules;

impl Loader for SkippedRules {
    type Simulation = Self;

    fn load(&mut self, _: &Welcome) -> Result<Self, Fault> {
        Ok(Self)
    }
}

impl Simulation for SkippedRules {
    fn step(&mut self, _: &Step) -> Result<(), Fault> {
        Ok(())
    }

    fn save(&mut self) -> Result<String, Fault> {
        Ok(String::new())
    }

    fn load(&mut self, _: &str) -> Result<(), Fault> {
        Ok(())
    }

    fn hash(&mut self) -> Result<Option<Digest>, Fault> {
        Ok(None)
    }
}

struct RollbackBot<R: Loader> {
    client: NativeClient<R>,
    /// The room's changes of input, packed. Their frame numbers are not checked here, only by the
    /// state hashes.
    changes: Rc<RefCell<DeliveryTracker<Bytes>>>,
    input_source: Arc<InputSource>,
    keys: Keys,
    /// The room's frame at the last change.
    changed_on: f64,
}

impl<R: Loader + 'static> Bot for RollbackBot<R> {
    fn period(&self) -> Duration {
        Duration::from_secs(1) / FRAME_RATE
    }

    async fn listen(&mut self) -> Result<Infallible> {
        loop {
            let Event::Input { player, packed, .. } = self.client.next_event().await? else {
                continue;
            };
            if !self.client.bot_id.is_probe {
                continue;
            }
            let (receiver, sender) = (self.client.bot_id.player, self.client.index_of(player)?);
            match self.changes.borrow_mut().match_received(receiver, sender, |sent| *sent == packed)
            {
                DeliveryMatch::Expected { sent, .. } => {
                    let delay = Instant::now() - sent.sent_at;
                    let mut counters = self.client.test.counters.borrow_mut();
                    counters.count_received(MessageCategory::Input, delay);
                }
                _ => self.client.count_wrong("an input that was not sent"),
            }
        }
    }

    async fn act(&mut self, step: usize) -> Result<()> {
        let NativeClient { test, bot_id, room, .. } = &mut self.client;
        let keys = self.input_source.keys(*bot_id, step, self.keys);
        // The client would merge two changes in one frame, and one would seem lost.
        if keys != self.keys && room.clock().floor() > self.changed_on {
            let Play::Rollback(declaration) = &room.declaration().play else {
                bail!("{GAME} is not a rollback game");
            };
            let fields = serde_json::to_value(keys)?;
            let packed =
                declaration.input.pack(fields.as_object().context("keys are a struct")?)?;
            let mut counters = test.counters.borrow_mut();
            self.changes.borrow_mut().record_sent(bot_id.player, packed, false, &mut counters);
            room.set_input(keys)?;
            (self.keys, self.changed_on) = (keys, room.clock().floor());
        }
        Ok(())
    }

    fn is_testing_link(&self) -> Option<bool> {
        Some(self.client.room.is_testing_link())
    }

    fn stats(&self) -> ConnectionStats {
        self.client.stats()
    }

    async fn leave(self) {
        self.client.room.leave().await;
    }
}
