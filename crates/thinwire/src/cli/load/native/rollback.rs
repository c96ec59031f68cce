//! `thinwire load rollback`: clients that press keys, run the game and check its hashes.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use thinwire_client::{Event, Script};

use super::Seat;
use crate::cli::load::door::Door;
use crate::cli::load::ledger::{Claim, Ledger};
use crate::cli::load::report::{Topic, Traffic};
use crate::cli::load::run::{Bot, Place, Run};
use crate::cli::trace::Trace;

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

enum Hands {
    /// With the chance of a change in each frame.
    Random(f64),
    /// For each recorded player, the keys from each frame on, counted from their first.
    Recorded(Vec<Vec<(usize, Keys)>>),
}

impl Hands {
    fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Line {
            player: u64,
            frame: u32,
            input: String,
        }
        let (mut trace, mut players) = (Trace::open(path)?, BTreeMap::<_, Vec<_>>::new());
        for _ in 0..MAX_CHANGES {
            let Some(Line { player, frame, input }) = trace.read()? else { break };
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

    fn keys(&self, place: Place, step: usize, mut keys: Keys) -> Keys {
        match self {
            Self::Random(chance) => {
                let key = [&mut keys.left, &mut keys.right, &mut keys.thrust];
                *key[rand::random_range(0..3)] ^= rand::random_bool(*chance);
                keys
            }
            Self::Recorded(players) => {
                let changes = &players[place.serial % players.len()];
                let frame = step % (changes[changes.len() - 1].0 + 1);
                changes[changes.partition_point(|(from, _)| *from <= frame) - 1].1
            }
        }
    }
}

pub async fn seat(args: &Args, run: &Rc<Run>, door: &Door<'_>) -> Result<()> {
    let random = || Ok(Hands::Random(args.changes / f64::from(FRAME_RATE)));
    let hands = Rc::new(args.inputs.as_deref().map_or_else(random, Hands::read)?);
    let pilot = |seat, changes| Pilot {
        seat,
        changes,
        hands: hands.clone(),
        keys: Keys::default(),
        changed_on: -1.0,
    };
    super::seat_all(run, door, (GAME, Script), Ledger::new, pilot).await
}

struct Pilot {
    seat: Seat<Script>,
    /// Only their number and times. The hashes vouch for what they hold.
    changes: Rc<RefCell<Ledger<()>>>,
    hands: Rc<Hands>,
    keys: Keys,
    /// The room's frame at the last change.
    changed_on: f64,
}

impl Bot for Pilot {
    const PERIOD: Duration = Duration::from_nanos(1_000_000_000 / FRAME_RATE as u64);

    async fn listen(&mut self) -> Result<Infallible> {
        loop {
            let Event::Input { player, .. } = self.seat.next_event().await? else { continue };
            let (receiver, sender) = (self.seat.place.player, self.seat.index_of(player)?);
            match self.changes.borrow_mut().claim(receiver, sender, |()| true) {
                Claim::Owed(sent) => {
                    let delay = Instant::now() - sent.sent_at;
                    self.seat.run.tally.borrow_mut().receive(Topic::Input, delay);
                }
                _ => self.seat.fault("an input that was not sent"),
            }
        }
    }

    async fn act(&mut self, step: usize) -> Result<()> {
        let Seat { run, place, room, .. } = &mut self.seat;
        let keys = self.hands.keys(*place, step, self.keys);
        // The client would merge two changes in one frame, and one would seem lost.
        if keys != self.keys && room.clock().floor() > self.changed_on {
            self.changes.borrow_mut().post(place.player, (), false, &mut run.tally.borrow_mut());
            room.set_input(keys)?;
            (self.keys, self.changed_on) = (keys, room.clock().floor());
        }
        Ok(())
    }

    fn traffic(&self) -> Traffic {
        self.seat.traffic()
    }

    async fn leave(self) {
        self.seat.room.leave().await;
    }
}
