//! Gives each event of a native client its frame, however late it is.
//!
//! These are rules 1, 3 and 4 of `docs/internals/rollback.md`. Rule 2 is in
//! [`Step::take`](crate::Step::take), and rule 5 is the protocol's.

use crate::{Frame, Timeline};

/// A command stamped further back than this is refused, since its player has moved on.
const MAX_COMMAND_AGE_SECONDS: Frame = 2;

/// The frames on which an event may land just now.
#[derive(Clone, Copy, Debug)]
pub struct FrameWindow {
    /// The oldest frame. An event stamped before it is late.
    pub oldest: Frame,
    /// The present frame.
    pub present: Frame,
    /// The newest frame. A stamp beyond it is an error.
    pub newest: Frame,
    /// Frames a second.
    pub frame_rate: u32,
}

impl FrameWindow {
    /// A timeline's open frames, less those more than `max_lateness` before the present.
    pub fn of(timeline: &Timeline, max_lateness: Frame) -> Self {
        let present = timeline.present();
        Self {
            oldest: timeline.horizon().max(present.saturating_sub(max_lateness)),
            present,
            newest: timeline.future_horizon(),
            frame_rate: timeline.config().frame_rate,
        }
    }
}

/// Why a command gets no frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unplaced {
    /// It is stamped over two seconds ago.
    TooLate,
    /// Every frame that it could take has reached this command's `perFrame` limit.
    NoRoom,
}

/// Where one player's latest events were placed, so that none lands before an earlier one of its
/// kind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PlacementCursor {
    /// The frame of the latest input.
    pub input_frame: Frame,
    /// The frame of the latest command.
    pub command_frame: Frame,
    /// How many of each command are already on `command_frame`, by the command's index.
    pub command_counts: Vec<u8>,
}

impl PlacementCursor {
    /// The cursor of a player who joins on `frame`.
    pub fn joining_on(frame: Frame) -> Self {
        Self { input_frame: frame, command_frame: frame, command_counts: Vec::new() }
    }

    /// Places an input. It is never refused: late ones pile up on one frame, and the last wins.
    pub fn place_input(&mut self, stamp: Frame, window: &FrameWindow) -> Frame {
        self.input_frame = self.input_frame.max(stamp).max(window.oldest);
        self.input_frame
    }

    /// Places the command with this `index`, of which a frame has room for `per_frame`.
    pub fn place_command(
        &mut self,
        stamp: Frame,
        index: usize,
        per_frame: u8,
        window: &FrameWindow,
    ) -> Result<Frame, Unplaced> {
        let late = stamp < window.oldest;
        let max_age = MAX_COMMAND_AGE_SECONDS * Frame::from(window.frame_rate);
        if late && window.present.saturating_sub(stamp) > max_age {
            return Err(Unplaced::TooLate);
        }
        let full = self.command_counts.get(index).is_some_and(|used| *used >= per_frame);
        let frame = (self.command_frame + Frame::from(full)).max(stamp).max(window.oldest);
        if frame > if late { window.present } else { window.newest } {
            return Err(Unplaced::NoRoom);
        }
        if frame > self.command_frame {
            self.command_frame = frame;
            self.command_counts.clear();
        }
        self.command_counts.resize(self.command_counts.len().max(index + 1), 0);
        self.command_counts[index] += 1;
        Ok(frame)
    }

    /// The frame on which to release the player's keys, or remove the player. It is the present,
    /// or the frame after their last event if that is later, so that the event still takes effect.
    pub fn after_last(&self, window: &FrameWindow) -> Frame {
        let last = self.input_frame.max(self.command_frame);
        (last + 1).min(window.newest).max(last).max(window.present)
    }
}
