//! When to send a message so that it reaches the room just before a given time.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

const SAMPLES: usize = 8;

/// Covers what a few samples do not show, such as a timer's coarseness.
const MARGIN: Duration = Duration::from_millis(4);

/// The most that is allowed for jitter. It is about what a batch loses by missing its tick.
const MAX_JITTER: Duration = Duration::from_millis(45);

/// Maps our time of sending to the room's time of arrival.
///
/// Each pong gives one such pair. So this needs no estimate of the room's clock, and is right on a
/// link whose two directions differ.
pub(super) struct Uplink {
    origin: Instant,
    /// The room's time of arrival minus our time since `origin`, in seconds.
    samples: VecDeque<f64>,
    /// The estimated upper bound on that difference, in seconds.
    offset: f64,
    was_late: bool,
}

impl Uplink {
    /// Starts from the time in a welcome. Until the first sample, the estimate is a round trip too
    /// low.
    pub fn new(now: Instant, time: Duration) -> Self {
        let offset = (time + MARGIN).as_secs_f64();
        Self { origin: now, samples: VecDeque::new(), offset, was_late: false }
    }

    /// Whether there are few samples, or the last arrived later than expected.
    pub fn needs_samples(&self) -> bool {
        self.samples.len() < SAMPLES || self.was_late
    }

    /// Adds a sample: a message that was due to leave at `sent` reached the room at its time
    /// `arrived`.
    pub fn add_sample(&mut self, sent: Instant, arrived: Duration) {
        let sample = arrived.as_secs_f64() - (sent - self.origin).as_secs_f64();
        self.was_late = sample > self.offset;
        self.samples.truncate(SAMPLES - 1);
        self.samples.push_front(sample);
        let mut sorted = Vec::from(self.samples.clone());
        sorted.sort_by(f64::total_cmp);
        // Ignore the slowest sample as an outlier, and add half the range for delays that were not
        // sampled.
        let range = sorted[sorted.len().saturating_sub(2)] - sorted[0];
        self.offset =
            sorted[0] + (1.5 * range).min(MAX_JITTER.as_secs_f64()) + MARGIN.as_secs_f64();
    }

    /// The room's time by which what is sent now will have arrived.
    pub fn arrival(&self, now: Instant) -> Duration {
        seconds((now - self.origin).as_secs_f64() + self.offset)
    }

    /// The last moment to send a message that must arrive by the room's time `arrival`.
    pub fn departure(&self, arrival: Duration) -> Instant {
        self.origin + seconds(arrival.as_secs_f64() - self.offset)
    }
}

fn seconds(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds.max(0.0))
}
