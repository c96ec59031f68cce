//! A room's own time, which stands still while the room is suspended.

use std::time::{Duration, Instant};

use crate::Frame;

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
    /// The room's time when the clock was last started or stopped.
    elapsed: Duration,
    running_since: Option<Instant>,
}

impl FrameClock {
    pub(crate) fn stopped_at(time: Duration) -> Self {
        Self { elapsed: time, running_since: None }
    }

    pub(crate) fn is_running(&self) -> bool {
        self.running_since.is_some()
    }

    pub(crate) fn start(&mut self, now: Instant) {
        self.running_since.get_or_insert(now);
    }

    pub(crate) fn time(&self, now: Instant) -> Duration {
        self.elapsed + self.running_since.map_or(Duration::ZERO, |since| now.duration_since(since))
    }

    /// When the room's time will be `time`, unless the clock is stopped.
    pub(crate) fn instant_of(&self, time: Duration) -> Option<Instant> {
        Some(self.running_since? + time.saturating_sub(self.elapsed))
    }
}
