//! An instance's lifecycle: running the game, saving the world, and stopping.

use std::time::Instant;

use thinwire_rollback::{Fault, Frame, Report};
use thinwire_rooms::{Close, Room};

use super::{Instance, Out, SAVE_FRAMES};
use crate::encode;
use crate::request::Effect;
use crate::world::World;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// Nobody has logged in yet.
    Unused {
        until: Instant,
    },
    Running,
    /// Time has stopped, and the game has yet to report its last state. A login may
    /// restart an idle instance.
    Stopping(StopReason),
    Finished,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StopReason {
    /// Nobody is left. The world is saved.
    Idle,
    /// The operator or a shutdown closed it. The world is saved, with every accepted event.
    Closed,
    /// An admin asked for a dirty shutdown. The world is dumped for inspection, and not saved.
    Abandoned,
}

impl Instance {
    pub(super) fn stop(
        &mut self,
        now: Instant,
        stop: StopReason,
        (reason, close): (&str, Close),
        out: &mut Out,
    ) {
        if self.is_closing() {
            return;
        }
        if let Phase::Unused { .. } = self.phase {
            return self.finish(out);
        }
        self.expel(self.roster.present(), reason, close, out);
        // Clients have seen these events accepted, so the saved world includes them.
        if let (StopReason::Closed, Some(last)) = (stop, self.timeline.pending().last()) {
            self.timeline.skip_to(last.frame + 1, now);
        }
        self.timeline.suspend();
        self.phase = Phase::Stopping(stop);
    }

    /// Ends the instance without a save, so that the next one starts from before the fault.
    pub(super) fn fail(&mut self, fault: Fault, out: &mut Out) {
        let reason = format!("the game has stopped: {}", fault.message);
        self.expel(self.roster.present(), &reason, Close::fixed(1011, "the game has stopped"), out);
        out.effects.push(Effect::Fault(fault));
        self.finish(out);
    }

    pub(super) fn finish(&mut self, out: &mut Out) {
        self.phase = Phase::Finished;
        self.release(Frame::MAX, out);
    }

    /// Moves the horizon up to `now`. Every event starts with this.
    pub(super) fn begin_turn(&mut self, now: Instant, out: &mut Out) {
        if !self.is_finished() {
            let was_slow = self.timeline.is_in_slow_motion();
            self.timeline.advance(now);
            out.relist |= was_slow != self.timeline.is_in_slow_motion();
        }
        self.release(self.timeline.horizon(), out);
    }

    /// Follows up on an event by suspending, admitting players, running the game or finishing, as
    /// needed. Every event ends with this.
    pub(super) fn end_turn(&mut self, out: &mut Out) {
        if self.is_finished() {
            return;
        }
        if self.phase == Phase::Running && self.roster.is_empty() {
            self.timeline.end_batch();
            if self.timeline.is_idle() {
                self.timeline.suspend();
                self.phase = Phase::Stopping(StopReason::Idle);
            }
        }
        let fresh = self.timeline.state().is_some_and(|(at, _)| at == self.timeline.horizon());
        if fresh && self.loaded {
            self.admit_entering(out);
        } else if !self.entering().is_empty() {
            self.timeline.request_state();
        }
        let requests = self.timeline.take_requests();
        if !requests.is_empty() {
            out.effects.push(Effect::Game(requests));
        }
        if let (Phase::Stopping(stop), true) = (self.phase, fresh) {
            let keep = if stop == StopReason::Abandoned { Effect::Dump } else { Effect::Save };
            out.effects.push(keep(self.world()));
            self.finish(out);
        }
    }

    pub(super) fn apply_report(&mut self, now: Instant, report: &Report, out: &mut Out) {
        if self.timeline.handle_report(now, report) {
            out.send(self.playing(), encode::notice(report));
        }
        if report.state.is_none() {
            return;
        }
        self.loaded = true;
        self.admit_entering(out);
        if self.phase == Phase::Running && report.frame.is_multiple_of(SAVE_FRAMES) {
            let world = self.world();
            if world.differs_from(&self.saved) {
                self.saved = world.clone();
                out.effects.push(Effect::Save(world));
            }
        }
    }

    fn world(&self) -> World {
        let snapshot = self.timeline.snapshot().expect("a restored timeline has a state");
        World::from_snapshot(self.saved.playset.clone(), snapshot)
    }

    pub(super) fn is_closing(&self) -> bool {
        matches!(
            self.phase,
            Phase::Stopping(StopReason::Closed | StopReason::Abandoned) | Phase::Finished
        )
    }
}
