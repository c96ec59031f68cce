//! A room's own time, which slows while its game lags and stands still while it is suspended.

use std::time::{Duration, Instant};

use crate::Frame;
use crate::slow_motion::FULL_SPEED;

const NANOS_PER_SECOND: u128 = 1_000_000_000;

/// The frame that is running at `time` since frame 0.
pub fn frame_at(time: Duration, frame_rate: u32) -> Frame {
    (time.as_nanos() * u128::from(frame_rate) / NANOS_PER_SECOND) as Frame
}

/// When `frame` begins, since frame 0. It rounds up, so that [`frame_at`] gives `frame` back.
pub fn start_of(frame: Frame, frame_rate: u32) -> Duration {
    let rate = u64::from(frame_rate);
    Duration::from_secs(frame / rate)
        + Duration::from_nanos((frame % rate * NANOS_PER_SECOND as u64).div_ceil(rate))
}

#[derive(Debug)]
pub(crate) struct FrameClock {
    /// The room's time when the clock was last started, stopped or given another speed.
    elapsed: Duration,
    running_since: Option<Instant>,
    speed_percent: u8,
}

impl FrameClock {
    pub(crate) fn stopped_at(time: Duration) -> Self {
        Self { elapsed: time, running_since: None, speed_percent: FULL_SPEED }
    }

    pub(crate) fn is_running(&self) -> bool {
        self.running_since.is_some()
    }

    pub(crate) fn start(&mut self, now: Instant) {
        self.running_since.get_or_insert(now);
    }

    pub(crate) fn speed_percent(&self) -> u8 {
        self.speed_percent
    }

    /// It does nothing to a stopped clock, which starts at full speed.
    pub(crate) fn set_speed_percent(&mut self, now: Instant, speed_percent: u8) {
        if self.is_running() && speed_percent != self.speed_percent {
            *self = Self { elapsed: self.time(now), running_since: Some(now), speed_percent };
        }
    }

    pub(crate) fn time(&self, now: Instant) -> Duration {
        let real = self.running_since.map_or(Duration::ZERO, |since| now.duration_since(since));
        self.elapsed + real * self.speed_percent.into() / FULL_SPEED.into()
    }

    /// When the room's time will have reached `time`, unless the clock stands still.
    pub(crate) fn instant_of(&self, time: Duration) -> Option<Instant> {
        let since = self.running_since.filter(|_| self.speed_percent > 0)?;
        let nanos = time.saturating_sub(self.elapsed).as_nanos() * u128::from(FULL_SPEED);
        Some(since + Duration::from_nanos(nanos.div_ceil(self.speed_percent.into()) as u64))
    }
}
