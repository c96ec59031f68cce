//! How a room hands its game's outcomes over, so that each takes effect exactly once.
//!
//! Outcomes accumulate in an *open* batch, which every save holds together with the matching state.
//! When no other batch is being applied, the open one is *sealed*, and never changes again. The
//! server applies a sealed batch once a save with it is stored, and then tells the room to forget
//! it. After a crash the room continues from a save, so it never reruns a frame whose outcomes may
//! have been applied.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use thinwire_rollback::{Frame, Outcomes, Report};

use super::{Effect, NativeRoom, Out, SWEEP_INTERVAL};
use crate::batch::OutcomeBatch;
use crate::wire::{CloseCode, Closing};

/// The largest open batch, which grows while the store fails to apply a sealed one. Beyond it the
/// room ends. Users' data and scores are merged, so only results and new users add to it.
const MAX_OPEN_BYTES: usize = 1 << 20;

pub(super) struct OutcomeQueue {
    /// Oldest first. There are several only after a restore, or at the room's end.
    sealed: Vec<Arc<OutcomeBatch>>,
    open: Option<OutcomeBatch>,
    last_number: u64,
    departures: Vec<Departure>,
    /// The same moment on the monotonic clock and the wall clock, for dating batches.
    clock: (Instant, SystemTime),
}

/// A player who has left, and whose last outcomes have yet to take effect.
struct Departure {
    user: String,
    awaits: Awaited,
}

#[derive(Clone, Copy)]
enum Awaited {
    /// A report of a state later than this frame.
    Frame(Frame),
    /// Confirmation that the batches up to this number have been applied.
    Batch(u64),
}

/// What a room that has ended for good still waits for. It has no members, and is in no list.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    /// The report of its final state, at this frame.
    LastReport(Frame),
    /// Confirmation that its last batches have been applied. Its save is kept only for those.
    LastBatches,
}

impl OutcomeQueue {
    pub fn new(now: Instant, wall_clock: SystemTime) -> Self {
        let (sealed, open, last_number, departures) = Default::default();
        Self { sealed, open, last_number, departures, clock: (now, wall_clock) }
    }

    /// Seals every batch of a save, since a node that could not run the room may have applied any.
    pub fn restore(&mut self, batches: Vec<Arc<OutcomeBatch>>, last_number: u64) {
        (self.sealed, self.last_number) = (batches, last_number);
    }

    pub fn sealed(&self) -> &[Arc<OutcomeBatch>] {
        &self.sealed
    }

    pub fn batches(&self) -> impl Iterator<Item = &OutcomeBatch> {
        self.sealed.iter().map(Arc::as_ref).chain(&self.open)
    }

    pub fn last_number(&self) -> u64 {
        self.last_number
    }

    /// Notes that a user's last event is on this frame or before.
    pub fn add_departure(&mut self, user: &str, frame: Frame, out: &mut Out) {
        self.departures.retain(|departure| departure.user != user);
        self.departures.push(Departure { user: user.into(), awaits: Awaited::Frame(frame) });
        out.effects.push(Effect::Departure { user: user.into(), is_settled: false });
    }

    fn add_report(&mut self, now: Instant, frame: Frame, outcomes: Outcomes, out: &mut Out) {
        if !outcomes.is_empty() {
            let batch = self.open.get_or_insert_with(|| {
                self.last_number += 1;
                let time = self.clock.1 + now.saturating_duration_since(self.clock.0);
                let since_1970 = time.duration_since(SystemTime::UNIX_EPOCH);
                let unix_ms = since_1970.as_ref().map_or(0, Duration::as_millis) as u64;
                OutcomeBatch { number: self.last_number, unix_ms, outcomes: Outcomes::default() }
            });
            batch.outcomes.append(outcomes);
        }
        for departure in &mut self.departures {
            if matches!(departure.awaits, Awaited::Frame(last) if last < frame) {
                departure.awaits = Awaited::Batch(self.last_number);
            }
        }
        self.settle_departures(out);
    }

    fn settle_departures(&mut self, out: &mut Out) {
        let first_pending = self.batches().next().map_or(u64::MAX, |batch| batch.number);
        let is_settled =
            |it: &mut Departure| matches!(it.awaits, Awaited::Batch(last) if last < first_pending);
        for Departure { user, .. } in self.departures.extract_if(.., is_settled) {
            out.effects.push(Effect::Departure { user, is_settled: true });
        }
    }

    fn seal(&mut self) {
        self.sealed.extend(self.open.take().map(Arc::new));
    }

    fn is_overfull(&self) -> bool {
        self.open.as_ref().is_some_and(|batch| batch.outcomes.bytes() > MAX_OPEN_BYTES)
    }
}

impl NativeRoom {
    /// Takes a report's outcomes. The room's kind must already have its state.
    pub(super) fn collect_outcomes(&mut self, now: Instant, report: Report, out: &mut Out) {
        if report.state.is_none() && report.fault.is_none() {
            return;
        }
        self.unsaved |= !report.outcomes.is_empty();
        self.outcomes.add_report(now, report.frame, report.outcomes, out);
        match (report.fault, self.ending) {
            (Some(fault), _) => self.fail(now, fault, out),
            (None, Some(Ending::LastReport(last))) if report.frame >= last => {
                self.store_last_outcomes(now, out)
            }
            (None, Some(_)) => {}
            (None, None) => self.seal_next(now, out),
        }
    }

    /// The batches up to this number have taken effect.
    pub(super) fn handle_applied(&mut self, now: Instant, number: u64, out: &mut Out) {
        self.outcomes.sealed.retain(|batch| batch.number > number);
        self.outcomes.settle_departures(out);
        match self.ending {
            Some(Ending::LastBatches) if self.outcomes.sealed.is_empty() => {
                self.store_last_outcomes(now, out)
            }
            None if !self.finished => {
                // Store a save without the applied batches soon, even if the room is asleep.
                self.unsaved = true;
                self.next_sweep = self.next_sweep.min(now + SWEEP_INTERVAL);
                self.seal_next(now, out);
            }
            _ => {}
        }
    }

    /// Stores the last batches of a room that has ended, or deletes its save if there are none.
    pub(super) fn store_last_outcomes(&mut self, now: Instant, out: &mut Out) {
        self.outcomes.seal();
        self.ending = (!self.outcomes.sealed.is_empty()).then_some(Ending::LastBatches);
        out.effects.push(match self.ending {
            Some(_) => Effect::Save(Box::new(self.ended_save(now))),
            None => Effect::DeleteSave,
        });
    }

    fn seal_next(&mut self, now: Instant, out: &mut Out) {
        if self.outcomes.sealed.is_empty() && self.outcomes.open.is_some() {
            self.outcomes.seal();
            self.unsaved = false;
            out.effects.push(Effect::Save(Box::new(self.periodic_save(now))));
        } else if self.outcomes.is_overfull() {
            let cause = "the store is failing, and over 1 MiB of this room's outcomes wait for it";
            self.end(now, &Closing::new(CloseCode::Closed, cause), out);
        }
    }
}
