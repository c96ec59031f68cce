//! A room *sleeps* while all its seats are held and none has a connection.
//!
//! No other player is waiting then, so seats are kept beyond their hold. Once every hold has
//! expired the room is unlisted, and can be reached only by its code or by its own members.

use std::time::{Duration, Instant};

use super::{NativeRoom, Out, SWEEP_INTERVAL};
use crate::wire::{CloseCode, Closing};

/// For this long after falling asleep a room keeps its usual sweeps, which pause and unload its
/// game.
const WIND_DOWN: Duration = Duration::from_secs(10);

/// After winding down, a room is saved this many times over its sleep. A crash then loses only a
/// part of the time slept.
const SAVES_PER_SLEEP: u32 = 4;

/// After a restart that cut them off, players have at least this long to come back.
const HOLD_AFTER_RESTART: Duration = Duration::from_secs(30);

/// How long an unlisted room keeps expired seats after it wakes. A friend may open the link while
/// the owner is still in another app, sending it. No stranger is waiting for those seats.
const PRIVATE_GRACE: Duration = Duration::from_secs(120);

#[derive(Clone, Copy)]
pub(super) enum Wakefulness {
    /// Expired seats are kept until `grace_ends`, so that the other members can still return.
    Awake {
        grace_ends: Instant,
    },
    Asleep {
        winding_down_until: Instant,
        ends_at: Instant,
        is_listed: bool,
    },
}

impl Wakefulness {
    pub fn frees_expired_seats(self, now: Instant) -> bool {
        matches!(self, Self::Awake { grace_ends } if now >= grace_ends)
    }

    pub fn is_listed(self) -> bool {
        !matches!(self, Self::Asleep { is_listed: false, .. })
    }

    pub fn postpone(&mut self, by: Duration) {
        let (Self::Awake { grace_ends: deadline } | Self::Asleep { ends_at: deadline, .. }) = self;
        *deadline += by;
    }

    fn asleep(now: Instant, remaining: Duration) -> Self {
        let (winding_down_until, ends_at) = (now + WIND_DOWN, now + remaining);
        Self::Asleep { winding_down_until, ends_at, is_listed: true }
    }
}

impl NativeRoom {
    /// Falls asleep or wakes, if the last connection has gone or the first has come.
    pub(super) fn update_wakefulness(&mut self, now: Instant, out: &mut Out) {
        match (self.wakefulness, self.roster.present().is_empty()) {
            (Wakefulness::Awake { .. }, true) if !self.roster.is_empty() => {
                self.wakefulness = Wakefulness::asleep(now, self.holds.sleep());
            }
            (Wakefulness::Asleep { .. }, false) => {
                let grace = match self.unlisted {
                    true => PRIVATE_GRACE.clamp(self.holds.seat, self.holds.sleep()),
                    false => self.holds.seat,
                };
                self.wakefulness = Wakefulness::Awake { grace_ends: now + grace };
                self.next_sweep = self.next_sweep.min(now + SWEEP_INTERVAL);
                out.relist = true;
            }
            _ => {}
        }
    }

    /// Unlists or ends a sleeping room when its time has come, and puts off its next sweep until
    /// then. A draining room is handed over instead.
    pub(super) fn sweep_sleep(&mut self, now: Instant, out: &mut Out) {
        let (Wakefulness::Asleep { winding_down_until, ends_at, is_listed }, None) =
            (&mut self.wakefulness, &self.drain)
        else {
            return;
        };
        if now >= *ends_at {
            return self.end(now, &Closing::new(CloseCode::Closed, "nobody came back"), out);
        }
        let last_hold = self.roster.iter().filter_map(|seat| seat.data.held_until).max();
        let last_hold = last_hold.filter(|end| *end > now);
        out.relist |= std::mem::replace(is_listed, last_hold.is_some()) != *is_listed;
        if now >= *winding_down_until {
            let next_save = now + SWEEP_INTERVAL.max(self.holds.sleep() / SAVES_PER_SLEEP);
            self.next_sweep = next_save.min(last_hold.unwrap_or(*ends_at)).min(*ends_at);
            self.unsaved = true;
        }
    }

    /// How much of its sleep the room has used up.
    pub(super) fn slept(&self, now: Instant) -> Duration {
        match self.wakefulness {
            Wakefulness::Awake { .. } => Duration::ZERO,
            Wakefulness::Asleep { ends_at, .. } => {
                self.holds.sleep().saturating_sub(ends_at.saturating_duration_since(now))
            }
        }
    }

    /// Holds every seat of a restored room, and continues its sleep. The time that the room spent
    /// in the store does not count, since nobody could have returned to it.
    pub(super) fn continue_sleep(&mut self, now: Instant, slept: Duration) {
        let remaining = |whole: Duration| match slept.is_zero() {
            true => whole.max(HOLD_AFTER_RESTART),
            false => whole.saturating_sub(slept),
        };
        // Nobody is connected, so the output has no receivers.
        let discarded = &mut Out::default();
        for seat in self.roster.iter_mut() {
            seat.data.hold(now + remaining(self.holds.seat));
            self.kind.disconnect(seat, discarded);
        }
        self.wakefulness = Wakefulness::asleep(now, remaining(self.holds.sleep()));
        self.unsaved = true;
    }
}
