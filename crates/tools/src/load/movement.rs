//! Generates the bots' movement, and checks the movement that they receive.

use std::collections::VecDeque;
use std::f64::consts::{PI, TAU};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use thinwire_motion::compact::{Coder, Frame};

use super::delivery::{DeliveryMatch, DeliveryTracker};
use super::report::{Counters, MessageCategory};
use crate::trace::{MovementLine, TraceReader};

/// Noita Together and `caves` send 15 frames twice a second. Players within 400 pixels get whole
/// batches.
pub const BATCH_PERIOD: Duration = Duration::from_millis(500);
pub const BATCH_FRAMES: usize = 15;
pub const VIEW_PIXELS: f64 = 400.0;

const GROUP_PLAYERS: usize = 6;
const GROUP_PIXELS: f64 = 1500.0;

/// How much of a trace is kept: about 14 MiB.
const MAX_BATCHES: usize = 20_000;

/// The server's view of a receiver lags, so it may measure distance from any of this many recent
/// positions.
const RECENT_POSITIONS: usize = 16;

type Point = [f64; 2];

#[derive(Debug, clap::Args)]
#[group(id = "movement")]
pub struct Args {
    /// Recorded movement, as `analyze` reads it, in place of the built-in
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,

    /// Where the players are
    #[arg(long, value_enum, default_value_t = Layout::Crowd)]
    layout: Layout,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Layout {
    /// All in view of each other
    Crowd,
    /// In groups of six, 1,500 pixels apart
    Spread,
}

/// The batches that players take turns to send. Clones share them.
#[derive(Clone)]
pub struct MovementSource {
    batches: Arc<[Vec<Frame>]>,
    layout: Layout,
    players: usize,
}

impl MovementSource {
    pub fn new(args: &Args, players: usize) -> Result<Self> {
        let batches = args.trace.as_deref().map_or_else(|| Ok(synthesize()), read)?;
        Ok(Self { batches: batches.into(), layout: args.layout, players })
    }

    /// A batch that starts within 100 pixels of the player's home, at a position that differs from
    /// those of the previous 999 batches, so that the position identifies the batch.
    ///
    /// It is a recorded batch, or the rest of one: for a short `length`, each serves several steps.
    pub fn batch(&self, player: usize, step: usize, length: usize) -> Vec<Frame> {
        let group = match self.layout {
            Layout::Crowd => 0,
            Layout::Spread => player / GROUP_PLAYERS,
        };
        let (first, parts) =
            (self.batches.len() * player / self.players, (BATCH_FRAMES / length).max(1));
        let mut frames = &self.batches[(first + step / parts) % self.batches.len()][..];
        if parts > 1 {
            frames = &frames[(step % parts * length).min(frames.len() - 1)..];
        }
        let turn = first + step;
        let start = |cell: usize, stride: usize| {
            cell as f64 * GROUP_PIXELS + (turn * stride % 1000) as f64 / 10.0
        };
        let (dx, dy) = (start(group % 3, 373) - frames[0].x, start(group / 3, 117) - frames[0].y);
        frames.iter().map(|frame| Frame { x: frame.x + dx, y: frame.y + dy, ..*frame }).collect()
    }
}

fn read(path: &Path) -> Result<Vec<Vec<Frame>>> {
    let (mut trace, mut batches) = (TraceReader::open(path)?, Vec::new());
    while batches.len() < MAX_BATCHES
        && let Some(MovementLine { frames }) = trace.read()?
    {
        if let Some(frames) = frames.filter(|frames| !frames.is_empty()) {
            Coder::default().encode(&frames).map_err(|error| trace.error(error))?;
            batches.push(frames);
        }
    }
    ensure!(!batches.is_empty(), "{} holds no frames", path.display());
    Ok(batches)
}

/// The built-in movement: a player who runs, stops, jumps and aims. The seed is fixed.
fn synthesize() -> Vec<Vec<Frame>> {
    let mut random = SmallRng::seed_from_u64(1);
    let mut frame = Frame::default();
    let (mut wanted, mut speed, mut rise, mut turn) = (0.0, 0.0, 0.0, 0.0);
    let mut next = move || {
        if random.random_ratio(1, 20) {
            wanted = f64::from(random.random_range(-1..=1)) * 1.9;
            turn = random.random_range(-0.1..0.1);
            frame.held = if random.random_ratio(1, 10) { (frame.held + 1) % 4 } else { frame.held };
        }
        rise = if frame.y < 0.0 { rise - 0.3 } else { 4.0 * f64::from(random.random_ratio(1, 40)) };
        speed += (wanted - speed) * 0.3;
        (frame.x, frame.y) = (frame.x + speed, f64::min(frame.y - rise, 0.0));
        frame.arm_r = (frame.arm_r + turn + PI).rem_euclid(TAU) - PI;
        frame.scale_x = frame.arm_r.cos().signum();
        frame.arm_scale_y = frame.scale_x;
        frame.anim = if frame.y < 0.0 { 5 } else { 1 + i32::from(wanted != 0.0) };
        frame
    };
    (0..1000).map(|_| (0..BATCH_FRAMES).map(|_| next()).collect()).collect()
}

/// Checks the movement delivered in one room. `T` is a whole batch, as its receivers should get it.
pub struct MovementTracker<T> {
    /// Each batch, with the position that distant receivers get in its place.
    deliveries: DeliveryTracker<(Point, T)>,
    /// By player, where its latest batches ended.
    recent: Vec<VecDeque<Point>>,
    replaces_positions: bool,
    /// By receiver and sender, whether the last update was a bare position.
    was_far: Vec<Vec<bool>>,
}

impl<T> MovementTracker<T> {
    pub fn new(is_probe: &[bool]) -> Self {
        let recent = vec![VecDeque::new(); is_probe.len()];
        let was_far = vec![vec![false; recent.len()]; recent.len()];
        Self {
            deliveries: DeliveryTracker::new(is_probe),
            recent,
            replaces_positions: false,
            was_far,
        }
    }

    /// For a server that sends only the latest of a distant player's positions.
    pub fn replacing_positions(is_probe: &[bool]) -> Self {
        Self { replaces_positions: true, ..Self::new(is_probe) }
    }

    pub fn record_sent(
        &mut self,
        sender: usize,
        position: Point,
        end: Point,
        whole: T,
        counters: &mut Counters,
    ) {
        self.deliveries.record_sent(sender, (position, whole), false, counters);
        self.recent[sender].truncate(RECENT_POSITIONS - 1);
        self.recent[sender].push_front(end);
    }

    /// Checks a received update: a bare position, or a position with its `whole` batch.
    pub fn receive<Whole: PartialEq<T>>(
        &mut self,
        now: Instant,
        (receiver, sender): (usize, usize),
        position: Point,
        whole: Option<Whole>,
        counters: &mut Counters,
    ) -> Result<(), &'static str> {
        let was_far = std::mem::replace(&mut self.was_far[receiver][sender], whole.is_none());
        let sent = match self.deliveries.match_received(receiver, sender, |(at, _)| *at == position)
        {
            DeliveryMatch::Expected { sent, skipped } => {
                if (whole.is_none() || was_far) && self.replaces_positions {
                    counters.count_replaced(skipped);
                }
                let category = if whole.is_some() {
                    MessageCategory::Movement
                } else {
                    MessageCategory::Position
                };
                counters.count_received(category, now - sent.sent_at);
                sent
            }
            // When a sender comes into view, the server sends its latest batch again, in full.
            DeliveryMatch::Duplicate(sent) if whole.is_some() => sent,
            // A round of positions may repeat the one that was sent when its sender left the view.
            DeliveryMatch::Duplicate(sent) if was_far && self.replaces_positions => sent,
            _ => return Err("movement that was not sent, or not in this order"),
        };
        let in_view =
            |viewer: &Point| (viewer[0] - position[0]).hypot(viewer[1] - position[1]) < VIEW_PIXELS;
        match whole {
            Some(whole) if whole != sent.item.1 => Err("an altered batch"),
            None if self.recent[receiver].iter().all(in_view) => Err("only a position, in view"),
            _ => Ok(()),
        }
    }
}
