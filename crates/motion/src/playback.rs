//! The receiver's side: batches that arrive unevenly become motion that can be drawn at any rate.

use std::collections::VecDeque;
use std::f64::consts::{PI, TAU};
use std::time::Duration;

use crate::dense::Update;
use crate::schema::{Kind, Position, Schema};

/// How much motion should still be buffered when the most delayed batch arrives.
const MARGIN_MS: f64 = 40.0;
/// The initial cushion, before any jitter has been measured.
const FIRST_CUSHION_MS: f64 = 60.0;
/// The largest cushion. A longer gap counts as a stall, and does not add to the playback delay.
const MAX_CUSHION_MS: f64 = 600.0;
/// The cushion shrinks by this fraction for each millisecond of motion that arrives on time.
const CUSHION_DECAY_PER_MS: f64 = 1.0 / 20_000.0;
/// A relative change of playback speed that is too small to notice.
const GENTLE_RATE: f64 = 0.1;
/// A large backlog shrinks faster: by a factor of e in this time.
const CATCH_UP_MS: f64 = 500.0;
/// The most frames kept. Older ones are skipped.
const MAX_QUEUED_FRAMES: usize = 128;
/// A step is a teleport if it exceeds this multiple of the longer neighbouring step, plus
/// `TELEPORT_STEPS` units of the axis's precision.
const TELEPORT_RATIO: f64 = 4.0;
const TELEPORT_STEPS: f64 = 50.0;

/// One sender's adaptive jitter buffer, with interpolation.
///
/// Batches carry no timestamps, so they play first in, first out. The buffer's target delay, its
/// *cushion*, grows when a batch is late and shrinks otherwise. `now` may count from any moment.
#[derive(Clone, Debug)]
pub struct Playback {
    schema: Schema,
    frame_ms: f64,
    /// The current frame, then the frames still to play.
    queue: VecDeque<Vec<f64>>,
    /// The interpolation factor between the first two frames, from 0 to 1.
    progress: f64,
    /// The length of the step that led to the first frame.
    last_stride: f64,
    /// The time played up to. It is in the future while the cushion fills.
    played_until_ms: f64,
    /// How long there has been nothing to play.
    starved_ms: f64,
    cushion_ms: f64,
    /// Time to make up by playing faster or, if negative, to lose by playing slower.
    surplus_ms: f64,
    /// Whether the sender may be silent on purpose.
    is_resting: bool,
    shown: Vec<f64>,
}

impl Playback {
    /// A buffer for a sender of `frame_rate` frames a second.
    pub fn new(schema: Schema, frame_rate: u32) -> Self {
        Self {
            shown: vec![0.0; schema.channels().len()],
            schema,
            frame_ms: 1000.0 / f64::from(frame_rate.max(1)),
            queue: VecDeque::new(),
            progress: 0.0,
            last_stride: 0.0,
            played_until_ms: 0.0,
            starved_ms: 0.0,
            cushion_ms: FIRST_CUSHION_MS,
            surplus_ms: 0.0,
            is_resting: true,
        }
    }

    /// Takes an update, decoded with the same schema, that arrived at `now`.
    pub fn push(&mut self, update: &Update, now: Duration) {
        let now_ms = milliseconds(now);
        self.advance(now_ms);
        match update {
            Update::Frames(frames) => self.enqueue(frames, now_ms),
            Update::Position(position) => self.jump(position),
        }
    }

    /// The frame to draw at `now`, once anything has arrived.
    pub fn sample(&mut self, now: Duration) -> Option<&[f64]> {
        self.advance(milliseconds(now));
        let from = self.queue.front()?;
        self.shown.copy_from_slice(from);
        if let Some(to) = self.queue.get(1)
            && !self.is_teleporting()
        {
            for ((shown, to), channel) in self.shown.iter_mut().zip(to).zip(self.schema.channels())
            {
                match channel.kind {
                    Kind::Position(_) => *shown += (to - *shown) * self.progress,
                    Kind::Angle(_) => {
                        *shown =
                            normalize_angle(*shown + normalize_angle(to - *shown) * self.progress)
                    }
                    Kind::Flag | Kind::Stable => {}
                }
            }
        }
        Some(&self.shown)
    }

    fn enqueue(&mut self, frames: &[f64], now_ms: f64) {
        let frames = frames.chunks_exact(self.shown.len());
        self.pace(frames.len() as f64 * self.frame_ms, now_ms);
        for frame in frames {
            if self.queue.is_empty() {
                self.queue.push_back(frame.into());
            }
            self.is_resting = self.queue.back().is_some_and(|last| last == frame);
            self.queue.push_back(frame.into());
        }
        while self.queue.len() > MAX_QUEUED_FRAMES {
            self.pop_frame();
            self.surplus_ms = (self.surplus_ms - self.frame_ms).max(0.0);
        }
    }

    /// Sets the cushion and the speed by how much time a batch arrived with to spare.
    fn pace(&mut self, batch_ms: f64, now_ms: f64) {
        let queued_ms = (self.queue.len().saturating_sub(1) as f64 - self.progress) * self.frame_ms;
        let slack_ms = queued_ms + (self.played_until_ms - now_ms);
        let late_ms = std::mem::take(&mut self.starved_ms);
        self.surplus_ms = (slack_ms - self.cushion_ms).max(0.0);
        if self.is_resting || late_ms > MAX_CUSHION_MS {
            // This gap is not jitter, so keep the cushion. Refill it only if nothing is playing.
            if queued_ms == 0.0 {
                self.played_until_ms = now_ms + self.cushion_ms;
            } else {
                self.surplus_ms = slack_ms - self.cushion_ms;
            }
        } else if slack_ms < MARGIN_MS {
            self.cushion_ms =
                (self.cushion_ms + late_ms + MARGIN_MS - slack_ms).min(MAX_CUSHION_MS);
            self.surplus_ms = slack_ms - MARGIN_MS;
        } else {
            self.cushion_ms -= (self.cushion_ms - MARGIN_MS) * batch_ms * CUSHION_DECAY_PER_MS;
        }
    }

    fn jump(&mut self, position: &Position) {
        let mut frame = self.queue.pop_back().unwrap_or_else(|| vec![0.0; self.shown.len()]);
        for ((index, _), coordinate) in self.schema.axes().zip(position) {
            frame[index] = *coordinate;
        }
        self.queue.clear();
        self.queue.push_back(frame);
        (self.progress, self.last_stride, self.is_resting) = (0.0, 0.0, true);
    }

    fn advance(&mut self, now_ms: f64) {
        let elapsed_ms = now_ms - self.played_until_ms;
        if elapsed_ms <= 0.0 {
            return;
        }
        self.played_until_ms = now_ms;
        let fastest = GENTLE_RATE + self.surplus_ms.max(0.0) / CATCH_UP_MS;
        let gained_ms = self.surplus_ms.clamp(-GENTLE_RATE * elapsed_ms, fastest * elapsed_ms);
        self.surplus_ms -= gained_ms;
        self.progress += (elapsed_ms + gained_ms) / self.frame_ms;
        while self.progress >= 1.0 && self.queue.len() > 1 {
            self.pop_frame();
            self.progress -= 1.0;
        }
        if self.queue.len() <= 1 {
            self.starved_ms += std::mem::take(&mut self.progress) * self.frame_ms;
            self.surplus_ms = 0.0;
        }
    }

    fn pop_frame(&mut self) {
        self.last_stride = self.stride(0);
        self.queue.pop_front();
    }

    fn is_teleporting(&self) -> bool {
        self.stride(0) > TELEPORT_RATIO * self.last_stride.max(self.stride(1)) + TELEPORT_STEPS
    }

    /// The furthest that any axis moves after the queued frame `index`, in steps of its precision.
    fn stride(&self, index: usize) -> f64 {
        let (Some(from), Some(to)) = (self.queue.get(index), self.queue.get(index + 1)) else {
            return 0.0;
        };
        let moves = self.schema.axes().map(|(axis, precision)| {
            (to[axis] - from[axis]).abs() * Kind::Position(precision).scale()
        });
        moves.fold(0.0, f64::max)
    }
}

fn milliseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}

/// The same angle within -π to π.
fn normalize_angle(radians: f64) -> f64 {
    radians - TAU * ((radians + PI) / TAU).floor()
}
