//! A client's estimate of its room's time.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// How many recent pongs are kept. At one every two seconds, the clocks barely drift over these.
const SAMPLES: usize = 8;

/// With this many pongs, at least one has probably had no queueing delay.
const SETTLED_SAMPLES: usize = 4;

/// The clock runs up to this much fast or slow, which players do not notice.
const SLEW: f64 = 0.05;

/// A larger error would take over five seconds to slew away, so the clock jumps.
const JUMP_SECONDS: f64 = 0.25;

/// The longest one-way delay that is assumed for a pong. A longer round trip is a stall, which may
/// have delayed only the ping. Assuming half of it would set the clock ahead, and the server
/// closes a client whose stamps are too far ahead.
const MAX_ONE_WAY_SECONDS: f64 = 0.5;

/// Pongs may disagree by this much, or ordinary drift would keep a fast link from settling.
const TOLERANCE_SECONDS: f64 = 0.01;

#[derive(Clone, Copy, Debug)]
struct Sample {
    round_trip: f64,
    /// The lower bound on the offset. The upper bound is one round trip more.
    least_offset: f64,
}

impl Sample {
    fn offset(&self, speed: f64) -> f64 {
        self.least_offset + (self.round_trip / 2.0).min(MAX_ONE_WAY_SECONDS) * speed
    }

    /// Whether some offset fits both. If none does, a clock has drifted or slept.
    fn agrees_with(&self, other: &Self) -> bool {
        self.least_offset <= other.least_offset + other.round_trip + TOLERANCE_SECONDS
            && other.least_offset <= self.least_offset + self.round_trip + TOLERANCE_SECONDS
    }
}

/// Follows the room's clock, trusting the pong with the least round trip.
///
/// *Scaled time* is local time, run at the speed of the room's clock. An *offset* is the room's
/// time minus scaled time. Both are in seconds.
#[derive(Clone, Debug)]
pub struct Clock {
    /// How fast the room's clock runs, from 0 to 1.
    speed: f64,
    /// When the speed was last set, and the scaled time then.
    origin: Instant,
    scaled_at_origin: f64,
    /// The offset at the scaled time `slewing_since`, from which it moves towards `target`.
    offset: f64,
    target: f64,
    slewing_since: f64,
    samples: VecDeque<Sample>,
}

impl Clock {
    /// A clock that reads `time` now.
    pub fn new(now: Instant, time: Duration) -> Self {
        let offset = time.as_secs_f64();
        Self {
            speed: 1.0,
            origin: now,
            scaled_at_origin: 0.0,
            offset,
            target: offset,
            slewing_since: 0.0,
            samples: VecDeque::new(),
        }
    }

    /// The room's time.
    pub fn time(&self, now: Instant) -> Duration {
        let seconds = self.scaled(now) + self.offset_at(now);
        Duration::try_from_secs_f64(seconds).unwrap_or_default()
    }

    /// Sets the clock's speed from `now` on, as a percentage of real time.
    pub fn set_speed_percent(&mut self, now: Instant, percent: u8) {
        (self.scaled_at_origin, self.origin) = (self.scaled(now), now);
        self.speed = f64::from(percent) / 100.0;
    }

    /// How long the room's clock takes to advance by `span`, unless it stands still.
    pub fn real_time_for(&self, span: Duration) -> Option<Duration> {
        (self.speed > 0.0).then(|| span.div_f64(self.speed))
    }

    /// Takes a pong. `sent` is when its ping was sent, `arrived` is the room's time when the ping
    /// arrived, and `held` is how long the server then delayed the pong.
    pub fn handle_pong(&mut self, now: Instant, sent: Instant, arrived: Duration, held: Duration) {
        let sample = Sample {
            round_trip: now.duration_since(sent).saturating_sub(held).as_secs_f64(),
            least_offset: arrived.as_secs_f64() + held.as_secs_f64() * self.speed
                - self.scaled(now),
        };
        let first = self.samples.is_empty();
        self.samples.retain(|older| older.agrees_with(&sample));
        if self.samples.len() == SAMPLES {
            self.samples.pop_front();
        }
        self.samples.push_back(sample);

        let current = self.offset_at(now);
        let best = self.best().unwrap_or(sample);
        // A stalled pong says only that the offset lies in a wide range.
        self.target = match best.round_trip > 2.0 * MAX_ONE_WAY_SECONDS {
            true => current.clamp(best.offset(self.speed), best.least_offset + best.round_trip),
            false => best.offset(self.speed),
        };
        let jump = first || (self.target - current).abs() > JUMP_SECONDS;
        self.offset = if jump { self.target } else { current };
        self.slewing_since = self.scaled(now);
    }

    /// Whether enough pongs agree for the client to ping less often.
    pub fn is_settled(&self) -> bool {
        self.samples.len() >= SETTLED_SAMPLES
    }

    /// The latest round trip, without the time that the pong was held.
    pub fn round_trip(&self) -> Option<Duration> {
        self.samples.back().map(|sample| Duration::from_secs_f64(sample.round_trip))
    }

    fn best(&self) -> Option<Sample> {
        self.samples.iter().rev().copied().min_by(|a, b| a.round_trip.total_cmp(&b.round_trip))
    }

    fn scaled(&self, now: Instant) -> f64 {
        self.scaled_at_origin + now.duration_since(self.origin).as_secs_f64() * self.speed
    }

    /// Slewing is in scaled time too, so that it never runs a slow clock backwards.
    fn offset_at(&self, now: Instant) -> f64 {
        let reach = SLEW * (self.scaled(now) - self.slewing_since).max(0.0);
        self.offset + (self.target - self.offset).clamp(-reach, reach)
    }
}
