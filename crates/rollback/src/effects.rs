//! Reports each of the rules' effects once, although its frame is run many times and it may move
//! to another. sdk/thinwire/effects.js mirrors it.

use std::collections::{BTreeMap, VecDeque};

use crate::{Call, Emitted, Frame};

/// How many past effects are remembered, so that a snapshot does not report them again.
const MAX_HISTORY: usize = 4096;

/// After a stall, an effect that is older than this many seconds is not played.
const MAX_PLAYED_AGE_SECONDS: Frame = 1;
/// An effect older than this many seconds is not reported as final. Becoming final normally takes
/// about a second.
const MAX_FINAL_AGE_SECONDS: Frame = 3;

/// What has become of an effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EffectStatus {
    /// It has just been predicted, and should be played now.
    Predicted,
    /// No late event can change it any more.
    Final,
    /// It was predicted, and did not happen.
    Undone,
}

/// A change in one effect's status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EffectUpdate {
    /// What has become of it.
    pub status: EffectStatus,
    /// The frame on which it was last emitted.
    pub frame: Frame,
    /// What was emitted then.
    pub effect: Emitted,
}

struct Seen {
    frame: Frame,
    effect: Emitted,
    is_played: bool,
    /// Whether it is final, undone or skipped by a snapshot, and so gets no further updates.
    is_over: bool,
}

/// Matches what each run of a frame emits with what earlier runs did.
///
/// Effects with the same name and key, within a third of a second, are matched by counting.
pub struct Effects {
    frame_rate: Frame,
    /// The frame on which the client joined. Earlier effects are not reported.
    first_frame: Frame,
    /// What each frame that is not yet final emitted when it was last run.
    runs: BTreeMap<Frame, Vec<Emitted>>,
    /// The effects seen so far, latest first. Finished ones stay, since a snapshot may make their
    /// frames run again.
    seen: Vec<Seen>,
}

impl Effects {
    /// A tracker for a client that joined on `first_frame`.
    pub fn new(frame_rate: u32, first_frame: Frame) -> Self {
        Self { frame_rate: frame_rate.into(), first_frame, runs: BTreeMap::new(), seen: Vec::new() }
    }

    /// Takes the calls of a frame that was run, in place of those that it made before.
    pub fn record(&mut self, frame: Frame, calls: Vec<Call>) {
        let effects = calls.into_iter().filter_map(|call| match call {
            Call::Emit(effect) => Some(effect),
            _ => None,
        });
        self.runs.insert(frame, effects.collect());
    }

    /// Starts again from a snapshot. We never learn what happened in the frames that it skips.
    pub fn reset(&mut self, frame: Frame) {
        for it in &mut self.seen {
            it.is_over |= it.frame < frame && self.runs.contains_key(&it.frame);
        }
        self.runs.clear();
    }

    /// Reports how the latest runs differ from what was seen before. Frames before `final_frame`
    /// are final, those before `predicted` have been run with all known events, and `present` is
    /// the frame that the clock has reached.
    pub fn update(
        &mut self,
        final_frame: Frame,
        predicted: Frame,
        present: Frame,
    ) -> Vec<EffectUpdate> {
        let reach = self.frame_rate / 3;
        // Most matches are at the front, where each removal from a `Vec` would shift the whole
        // history.
        let mut unmatched = VecDeque::from(std::mem::take(&mut self.seen));
        let runs = self.runs.range(..predicted);
        let emitted: Vec<_> =
            runs.flat_map(|(&frame, run)| run.iter().map(move |it| (frame, it))).collect();
        let matches = self.take_matches(&emitted, &mut unmatched, reach);

        let oldest = |age| self.first_frame.max(present.saturating_sub(age * self.frame_rate));
        let (oldest_played, oldest_final) =
            (oldest(MAX_PLAYED_AGE_SECONDS), oldest(MAX_FINAL_AGE_SECONDS));
        let mut updates = Vec::new();
        let mut report = |status, it: &Seen| {
            updates.push(EffectUpdate { status, frame: it.frame, effect: it.effect.clone() });
        };
        for ((frame, effect), before) in emitted.into_iter().zip(matches) {
            let (is_played, was_over) = match &before {
                Some(before) => (before.is_played, before.is_over),
                None => (frame >= oldest_played, false),
            };
            let is_over = was_over || frame < final_frame;
            let it = Seen { frame, effect: effect.clone(), is_played, is_over };
            if before.is_none() && is_played {
                report(EffectStatus::Predicted, &it);
            }
            if is_over && !was_over && frame >= oldest_final {
                report(EffectStatus::Final, &it);
            }
            self.seen.push(it);
        }
        for it in unmatched.iter_mut().filter(|it| !it.is_over && it.frame + reach < final_frame) {
            it.is_over = true;
            if it.is_played {
                report(EffectStatus::Undone, it);
            }
        }
        self.seen.extend(unmatched.into_iter().take(MAX_HISTORY));
        self.runs = self.runs.split_off(&final_frame);
        updates
    }

    /// For each of `emitted`, removes and returns its match in `seen`, if it has one.
    fn take_matches(
        &self,
        emitted: &[(Frame, &Emitted)],
        seen: &mut VecDeque<Seen>,
        reach: Frame,
    ) -> Vec<Option<Seen>> {
        let mut matches: Vec<_> = emitted.iter().map(|_| None).collect();
        // Match on both frame and data first, then on either, then on neither. The effect left
        // unmatched is then the one that is really new.
        for likeness in [2, 1, 0] {
            for (&(frame, effect), found) in emitted.iter().zip(&mut matches) {
                let is_same = |it: &Seen| {
                    it.frame.abs_diff(frame) <= reach
                        && (&it.effect.name, &it.effect.key) == (&effect.name, &effect.key)
                        && (!it.is_over || self.runs.contains_key(&it.frame))
                        && u8::from(it.frame == frame) + u8::from(it.effect.data == effect.data)
                            >= likeness
                };
                if found.is_none() {
                    *found = seen.iter().position(is_same).and_then(|at| seen.remove(at));
                }
            }
        }
        matches
    }
}
