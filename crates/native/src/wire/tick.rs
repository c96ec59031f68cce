//! When a relay room forwards the batches that were sent in time for it.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use thinwire_motion::MAX_FRAMES;

/// A batch names its tick modulo this, in one byte.
pub const TICK_NUMBERS: u64 = 128;

const MICROS_PER_SECOND: u64 = 1_000_000;

/// A relay room's tick, as `Welcome` gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TickInfo {
    /// How many frames lie between two ticks, and so go in a batch.
    pub frames: u32,
    /// The room's time of tick 0, in microseconds.
    pub phase: u32,
}

/// The room's time of each tick.
#[derive(Clone, Copy, Debug)]
pub struct TickSchedule {
    /// The period and the phase.
    pub info: TickInfo,
    /// The game's frames a second.
    pub frame_rate: u32,
}

impl TickSchedule {
    /// A schedule whose period is one batch, or `shortest` if that is longer, up to the most frames
    /// in a batch. One tick falls at the room's time `at`.
    pub fn new(frame_rate: u32, batch_frames: u32, shortest: Duration, at: Duration) -> Self {
        let least = (shortest.as_micros() as u64 * u64::from(frame_rate))
            .div_ceil(MICROS_PER_SECOND)
            .min(MAX_FRAMES as u64);
        let info = TickInfo { frames: batch_frames.max(least as u32), phase: 0 };
        let period = Self { info, frame_rate }.time_of(1);
        let phase = (at.as_micros() % period.as_micros()) as u32;
        Self { info: TickInfo { phase, ..info }, frame_rate }
    }

    /// The room's time of the tick with this number.
    pub fn time_of(&self, tick: u64) -> Duration {
        let (frames, rate) = (tick * u64::from(self.info.frames), u64::from(self.frame_rate));
        let micros = frames % rate * MICROS_PER_SECOND / rate + u64::from(self.info.phase);
        Duration::from_secs(frames / rate) + Duration::from_micros(micros)
    }

    /// The first tick that is later than `time`.
    pub fn next_after(&self, time: Duration) -> u64 {
        let Some(since) = time.as_micros().checked_sub(self.info.phase.into()) else { return 0 };
        let period = u128::from(self.info.frames) * u128::from(MICROS_PER_SECOND);
        ((since + 1) * u128::from(self.frame_rate)).div_ceil(period) as u64
    }

    /// The length of one frame.
    pub fn frame(&self) -> Duration {
        Duration::from_secs(1) / self.frame_rate
    }

    /// The time from one tick to the next.
    pub fn period(&self) -> Duration {
        self.frame() * self.info.frames
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_tick_is_exact_where_a_period_is_no_whole_number_of_microseconds() {
        let ticks = TickSchedule::new(30, 2, Duration::ZERO, Duration::from_micros(12_345));
        for tick in [0, 1, 2, 3, 1000, 1 << 30] {
            let time = ticks.time_of(tick);
            assert_eq!(ticks.next_after(time - Duration::from_nanos(1)), tick);
            assert_eq!(ticks.next_after(time), tick + 1);
        }
    }

    #[test]
    fn a_tick_is_at_least_as_long_as_the_paced_delay_if_a_batch_can_be() {
        let frames = |batch, millis| {
            TickSchedule::new(30, batch, Duration::from_millis(millis), Duration::ZERO).info.frames
        };
        assert_eq!([frames(15, 50), frames(1, 50), frames(1, 0), frames(3, 5000)], [15, 2, 1, 32]);
    }
}
