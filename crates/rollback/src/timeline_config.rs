//! When a timeline closes frames, and when it reports.

use std::time::Duration;

use crate::{EventOrder, Frame, canonical_order};

/// The frame rate, horizons and intervals of a timeline. Intervals
/// count from frame 0, and 0 means never.
#[derive(Clone, Copy, Debug)]
pub struct TimelineConfig {
    /// Frames a second. At least 1.
    pub frame_rate: u32,
    /// How far the past horizon is behind the present.
    pub past_frames: Frame,
    /// How far the future horizon is ahead of the present.
    pub future_frames: Frame,
    /// The interval between notices of the past horizon.
    pub notice_frames: Frame,
    /// The interval between hashes. Each hash comes with a notice.
    pub hash_frames: Frame,
    /// The interval between saved states, which bounds a snapshot's age and the events kept.
    pub state_frames: Frame,
    /// After a longer pause of the server, the clock is set back and the missed frames are not run.
    pub max_catch_up: Duration,
    /// The order of events within a frame.
    pub order: EventOrder,
}

impl TimelineConfig {
    /// The values for native games: the past horizon half a second back and the future one a second
    /// and a half ahead, two notices a second, and a hash and a state with every other notice.
    pub fn native(frame_rate: u32) -> Self {
        let half_second = Frame::from(frame_rate).div_ceil(2);
        Self {
            frame_rate,
            past_frames: half_second,
            future_frames: 3 * half_second,
            notice_frames: half_second,
            hash_frames: 2 * half_second,
            state_frames: 2 * half_second,
            // Nobody could see or steer the missed frames, so it is fairer to go on where play
            // stopped.
            max_catch_up: Duration::from_secs(1),
            order: canonical_order,
        }
    }

    /// Whether clients are told when the past horizon reaches `frame`.
    pub(crate) fn notices(&self, frame: Frame) -> bool {
        falls_on(frame, self.notice_frames) || falls_on(frame, self.hash_frames)
    }

    /// Where a batch from `start` ends: after `frames` frames, or sooner if a report is due.
    pub(crate) fn batch_end(&self, start: Frame, frames: Frame) -> Frame {
        let intervals = [self.notice_frames, self.hash_frames, self.state_frames];
        let reports = intervals.iter().filter_map(|it| (start + 1).checked_next_multiple_of(*it));
        reports.fold(start + frames, Frame::min)
    }
}

pub(crate) fn falls_on(frame: Frame, interval: Frame) -> bool {
    interval != 0 && frame.is_multiple_of(interval)
}
