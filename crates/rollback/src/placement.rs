//! Gives each event of a native client its frame, however late it is.
//!
//! These are rules 1, 3 and 4 of `docs/rollback.md`. Rule 2 is in [`Step::take`](crate::Step::take),
//! and rule 5 is the protocol's.

use serde::{Deserialize, Serialize};

use crate::{Frame, Timeline};

/// A command stamped further back than this is no longer what its player wants.
const MAX_COMMAND_AGE_SECONDS: Frame = 2;

/// The frames on which an event may land just now.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    /// The oldest. An event stamped before it is late.
    pub oldest: Frame,
    /// The present.
    pub present: Frame,
    /// The newest.
    pub newest: Frame,
    /// Frames a second.
    pub frame_rate: u32,
}

impl Window {
    /// A timeline's open frames, less those more than `max_lateness` before the present.
    pub fn of(timeline: &Timeline, max_lateness: Frame) -> Self {
        let present = timeline.present();
        Self {
            oldest: timeline.horizon().max(present.saturating_sub(max_lateness)),
            present,
            newest: timeline.future_horizon(),
            frame_rate: timeline.pace().frame_rate,
        }
    }
}

/// Why a command gets no frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unplaced {
    /// It is stamped over two seconds ago.
    TooLate,
    /// Every frame that it may take has its fill of this command.
    NoRoom,
}

/// How far one player's events have got. No event lands before an earlier one of its kind.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    input: Frame,
    command: Frame,
    /// How many of each command frame `command` has, by index.
    used: Vec<u8>,
}

impl Cursor {
    /// The cursor of a player who joins on `frame`.
    pub fn joining_on(frame: Frame) -> Self {
        Self { input: frame, command: frame, used: Vec::new() }
    }

    /// Places an input. It is never refused: late ones pile up on one frame, and the last wins.
    pub fn place_input(&mut self, stamp: Frame, window: &Window) -> Frame {
        self.input = self.input.max(stamp).max(window.oldest);
        self.input
    }

    /// Places the command with this `index`, of which a frame has room for `per_frame`.
    pub fn place_command(
        &mut self,
        stamp: Frame,
        index: usize,
        per_frame: u8,
        window: &Window,
    ) -> Result<Frame, Unplaced> {
        let late = stamp < window.oldest;
        let max_age = MAX_COMMAND_AGE_SECONDS * Frame::from(window.frame_rate);
        if late && window.present.saturating_sub(stamp) > max_age {
            return Err(Unplaced::TooLate);
        }
        let full = self.used.get(index).is_some_and(|used| *used >= per_frame);
        let frame = (self.command + Frame::from(full)).max(stamp).max(window.oldest);
        if frame > if late { window.present } else { window.newest } {
            return Err(Unplaced::NoRoom);
        }
        if frame > self.command {
            self.command = frame;
            self.used.clear();
        }
        self.used.resize(self.used.len().max(index + 1), 0);
        self.used[index] += 1;
        Ok(frame)
    }

    /// The frame for a release of the player's keys, or for their leave: the present, or else the
    /// frame after their last event, so that this event has its effect.
    pub fn after_last(&self, window: &Window) -> Frame {
        let last = self.input.max(self.command);
        (last + 1).min(window.newest).max(last).max(window.present)
    }
}
