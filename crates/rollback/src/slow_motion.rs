//! Slows a room's clock to the pace that its game can keep.
//!
//! A game's *lag* is how far the past horizon has moved beyond the frame that the game has reached.
//! The more lag, the slower the clock, so the speed settles where the game just keeps up.

use std::time::{Duration, Instant};

pub(crate) const FULL_SPEED: u8 = 100;

/// Lag up to this does not slow the clock, since prediction hides it.
const TOLERATED_LAG: Duration = Duration::from_millis(500);

/// The speed halves with each further lag of this much. Reports come about this far apart, so each
/// corrects two thirds of the error at any speed, and the speed does not oscillate.
const HALVING_LAG: Duration = Duration::from_millis(500);

/// With a report this far overdue the clock stops, which bounds the frames queued for the game.
pub(crate) const MAX_LAG: Duration = Duration::from_secs(2);

/// A room is in slow motion if its clock averaged under this speed over the last period.
const SLOW_MOTION_BELOW: f64 = 0.9;
const PERIOD: Duration = Duration::from_secs(4);

/// The clock's speed, as a percentage, for a game that has just reported with this lag.
pub(crate) fn speed_for(lag: Duration) -> u8 {
    let halvings = lag.saturating_sub(TOLERATED_LAG).div_duration_f64(HALVING_LAG);
    (f64::from(FULL_SPEED) * (-halvings).exp2()).ceil().max(1.0) as u8
}

/// Distinguishes sustained slow motion, which the operator should know of, from a brief lag.
#[derive(Debug, Default)]
pub(crate) struct SlowMotionDetector {
    /// When the period began, and the room's time then.
    period: Option<(Instant, Duration)>,
    pub is_slow: bool,
}

impl SlowMotionDetector {
    pub fn observe(&mut self, now: Instant, room_time: Duration) {
        let (began, time_then) = *self.period.get_or_insert((now, room_time));
        let elapsed = now.duration_since(began);
        if elapsed >= PERIOD {
            self.is_slow = room_time.saturating_sub(time_then) < elapsed.mul_f64(SLOW_MOTION_BELOW);
            self.period = Some((now, room_time));
        }
    }

    /// Discards the current period, because the clock was set back for a reason other than lag.
    pub fn restart_period(&mut self) {
        self.period = None;
    }
}
