//! The timing of a drain, in which a room winds down because its server is about to stop.
//!
//! Each protocol decides when its room counts as idle, words the warnings and closes the room.

use std::time::{Duration, Instant};

use crate::Drain;

/// Tells a draining room when to warn its members and when to close.
///
/// A room closes once it has been idle for [`Drain::grace`], and in any case [`Drain::drop_dead`]
/// after the drain began. A time too far off for an [`Instant`] never comes.
#[derive(Debug)]
pub struct DrainTimer {
    drain: Drain,
    started: Instant,
    idle_since: Option<Instant>,
    next_warning: Option<Instant>,
}

/// What a draining room must do now.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DrainStep {
    /// Tell the members that the room will close.
    Warn {
        /// The time until it does, unless it becomes idle or busy meanwhile.
        remaining: Duration,
    },
    /// Close the room.
    Close,
}

impl DrainTimer {
    /// Starts a drain. The room counts as busy, and its first warning is due at once.
    pub fn new(now: Instant, drain: Drain) -> Self {
        Self { drain, started: now, idle_since: None, next_warning: Some(now) }
    }

    /// When the drain began.
    pub fn started(&self) -> Instant {
        self.started
    }

    /// Sets the time from which the grace period counts, or none while a game is going on.
    pub fn set_idle_since(&mut self, since: Option<Instant>) {
        self.idle_since = since;
    }

    /// Brings the next warning forward, as when the time remaining has just changed.
    pub fn warn_at(&mut self, now: Instant) {
        self.next_warning = Some(now);
    }

    /// Whether the room must close now.
    pub fn is_expired(&self, now: Instant) -> bool {
        self.remaining(now).is_zero()
    }

    /// The step that is due, if any. A warning is returned once, and schedules the next.
    pub fn poll(&mut self, now: Instant) -> Option<DrainStep> {
        if self.is_expired(now) {
            return Some(DrainStep::Close);
        }
        self.next_warning.filter(|due| *due <= now)?;
        self.next_warning = now.checked_add(self.drain.notify_interval);
        Some(DrainStep::Warn { remaining: self.remaining(now) })
    }

    /// When [`poll`](Self::poll) next has a step.
    pub fn deadline(&self) -> Option<Instant> {
        let grace_ends = self.idle_since.and_then(|since| since.checked_add(self.drain.grace));
        [self.next_warning, grace_ends, self.drop_dead_at()].into_iter().flatten().min()
    }

    /// When the room must close even if it is busy.
    pub fn drop_dead_at(&self) -> Option<Instant> {
        self.started.checked_add(self.drain.drop_dead)
    }

    fn remaining(&self, now: Instant) -> Duration {
        let left = |limit: Duration, since| limit.saturating_sub(now.duration_since(since));
        let busy = left(self.drain.drop_dead, self.started);
        self.idle_since.map_or(busy, |since| busy.min(left(self.drain.grace, since)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn seconds(seconds: u64) -> Duration {
        Duration::from_secs(seconds)
    }

    fn timer() -> DrainTimer {
        let drain =
            Drain { grace: seconds(15), drop_dead: seconds(50), notify_interval: seconds(20) };
        DrainTimer::new(Instant::now(), drain)
    }

    /// Follows the deadlines. Returns each warning's time and time left, and the time of closing.
    fn run(mut timer: DrainTimer) -> (Vec<(u64, u64)>, u64) {
        let mut warnings = Vec::new();
        loop {
            let now = timer.deadline().unwrap();
            let second = (now - timer.started()).as_secs();
            match timer.poll(now).expect("a step is due at each deadline") {
                DrainStep::Warn { remaining } => warnings.push((second, remaining.as_secs())),
                DrainStep::Close => return (warnings, second),
            }
        }
    }

    #[test]
    fn a_busy_room_is_warned_at_each_interval_until_the_drop_dead_time() {
        assert_eq!(run(timer()), (vec![(0, 50), (20, 30), (40, 10)], 50));
    }

    #[test]
    fn an_idle_room_gets_the_grace_period_but_never_passes_the_drop_dead_time() {
        for (idle_at, remaining) in [(0, 15), (30, 15), (45, 5)] {
            let mut timer = timer();
            let now = timer.started() + seconds(idle_at);
            timer.set_idle_since(Some(now));
            timer.warn_at(now);
            assert_eq!(run(timer), (vec![(idle_at, remaining)], idle_at + remaining));
        }
    }

    #[test]
    fn a_room_that_is_busy_again_gets_its_full_time_back() {
        let mut timer = timer();
        let later = timer.started() + seconds(15);
        timer.set_idle_since(Some(timer.started()));
        assert!(timer.is_expired(later));
        timer.set_idle_since(None);
        assert_eq!(timer.poll(later), Some(DrainStep::Warn { remaining: seconds(35) }));
    }

    #[test]
    fn nothing_is_due_between_warnings() {
        let mut timer = timer();
        assert!(timer.poll(timer.started()).is_some());
        assert_eq!(timer.poll(timer.started() + seconds(19)), None);
    }

    #[test]
    fn times_too_far_off_never_come() {
        let (now, never) = (Instant::now(), Duration::MAX);
        let drain = Drain { grace: never, drop_dead: never, notify_interval: never };
        let mut timer = DrainTimer::new(now, drain);
        timer.set_idle_since(Some(now));
        assert_eq!(timer.poll(now), Some(DrainStep::Warn { remaining: never }));
        assert_eq!(timer.deadline(), None);
    }
}
