//! One login in the game, and the rules for what it may send.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use bytes::Bytes;
use serde::Deserialize;
use thinwire_rollback::{Action, Event, Frame, PlayerId, Timeline};

use super::{MAX_MESSAGE_BYTES, Settings, Text};

/// The longest input or argument, whatever the playset allows. The original has the same default.
const MAX_TEXT_UNITS: usize = 20_000;

/// The least that a command takes on the wire, besides its name and argument.
const COMMAND_BYTES: usize = r#"{"k":"o","o":"","f":0,"s":1}"#.len();

/// What a playset lets a controller send.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Limits {
    /// How many of each command fit in a frame. Other commands are refused.
    pub commands: BTreeMap<String, u32>,
    /// The longest input, in UTF-16 units.
    pub input: usize,
    /// The longest argument, in UTF-16 units.
    pub argument: usize,
}

/// A rule that a client has broken. It is told in an `E`, and closed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Violation {
    /// It plays or chats without a controller.
    #[error("log in and wait for `S` before you play or chat")]
    NotInGame,
    /// It goes back in time. Relayed, the event would crash the other clients.
    #[error("frame {frame} is out of order: the lowest allowed is {lowest}")]
    OutOfOrder {
        /// The frame that it sent.
        frame: Frame,
        /// The lowest that it could have sent.
        lowest: Frame,
    },
    /// Its clock runs fast.
    #[error("frame {frame} is too far ahead: the highest allowed is {highest}")]
    Ahead {
        /// The frame that it sent.
        frame: Frame,
        /// The future horizon.
        highest: Frame,
    },
    /// It sent the commands of a frame out of order.
    #[error("the serials of a frame's commands must rise")]
    Serial,
    /// The playset gives no limit for its command.
    #[error("the playset has no such command")]
    UnknownCommand,
    /// It passed the limit on one command, or on the size of them all.
    #[error("too many commands in one frame")]
    TooManyCommands,
    /// An input, an argument or a chat line is longer than this.
    #[error("{0} may have at most {1} characters")]
    TooLong(&'static str, usize),
    /// It chats without waiting for a `G`.
    #[error("no chat tokens are left")]
    NoChatToken,
}

/// The commands so far in a controller's lowest allowed frame.
#[derive(Debug, Default)]
struct Tally {
    last_serial: u32,
    counts: BTreeMap<String, u32>,
    bytes: usize,
}

#[derive(Debug)]
pub(super) struct Controller {
    pub(super) id: PlayerId,
    lowest_frame: Frame,
    tally: Tally,
    last_input: Option<Text>,
    /// When each spent chat token comes back.
    spent_tokens: VecDeque<Instant>,
}

impl Controller {
    /// A controller that connects on `frame`.
    pub(super) fn new(id: PlayerId, frame: Frame) -> Self {
        let (tally, spent_tokens) = Default::default();
        Self { id, lowest_frame: frame, tally, last_input: None, spent_tokens }
    }

    /// Takes an `f`. Returns its event and whether the input has changed, unless it came too late.
    pub(super) fn input(
        &mut self,
        frame: Frame,
        input: Text,
        timeline: &Timeline,
        limits: &Limits,
    ) -> Result<Option<(Event, bool)>, Violation> {
        if !self.is_in_time(frame, timeline)? {
            return Ok(None);
        }
        check_length("an input", &input, limits.input.min(MAX_TEXT_UNITS))?;
        self.move_to(frame + 1);
        let action = Action::Input(Bytes::from(input.to_string()));
        let changed = self.last_input.as_ref() != Some(&input);
        self.last_input = Some(input);
        Ok(Some((Event { frame, player: self.id, action }, changed)))
    }

    /// Takes an `o`. Returns its event, unless it came too late.
    pub(super) fn command(
        &mut self,
        frame: Frame,
        (name, argument, serial): (String, Text, u32),
        timeline: &Timeline,
        limits: &Limits,
    ) -> Result<Option<Event>, Violation> {
        if !self.is_in_time(frame, timeline)? {
            return Ok(None);
        }
        let per_frame = *limits.commands.get(&name).ok_or(Violation::UnknownCommand)?;
        check_length("an argument", &argument, limits.argument.min(MAX_TEXT_UNITS))?;
        self.move_to(frame);
        let tally = &mut self.tally;
        if std::mem::replace(&mut tally.last_serial, serial) >= serial {
            return Err(Violation::Serial);
        }
        // The client sends a frame as one message, which bounds even a playset without limits.
        tally.bytes += COMMAND_BYTES + name.len() + argument.units();
        let count = tally.counts.entry(name.clone()).or_default();
        *count += 1;
        if *count > per_frame || tally.bytes > MAX_MESSAGE_BYTES {
            return Err(Violation::TooManyCommands);
        }
        let (name, argument, serial) = (name.into(), argument.as_json().into(), serial.into());
        let action = Action::Command { name, argument, serial };
        Ok(Some(Event { frame, player: self.id, action }))
    }

    /// Its `d`, which comes after all of its other events.
    pub(super) fn leave(&self, timeline: &Timeline) -> Event {
        let frame = timeline.present().max(self.lowest_frame);
        Event { frame, player: self.id, action: Action::Leave }
    }

    /// Spends a token on a chat line.
    pub(super) fn chat(
        &mut self,
        now: Instant,
        line: &Text,
        settings: &Settings,
    ) -> Result<(), Violation> {
        if self.spent_tokens.len() >= settings.global_chat_burst_size as usize {
            return Err(Violation::NoChatToken);
        }
        check_length("a chat line", line, settings.max_chat_message_length as usize)?;
        let wait = Duration::from_millis(settings.global_chat_wait_millis.into());
        self.spent_tokens.push_back(now + wait);
        Ok(())
    }

    /// Takes back a chat token, if one is due.
    pub(super) fn regain_token(&mut self, now: Instant) -> bool {
        self.spent_tokens.pop_front_if(|due| *due <= now).is_some()
    }

    fn is_in_time(&self, frame: Frame, timeline: &Timeline) -> Result<bool, Violation> {
        let (lowest, highest) = (self.lowest_frame, timeline.future_horizon());
        if frame < lowest {
            Err(Violation::OutOfOrder { frame, lowest })
        } else if frame > highest {
            Err(Violation::Ahead { frame, highest })
        } else {
            Ok(frame >= timeline.horizon())
        }
    }

    fn move_to(&mut self, frame: Frame) {
        if std::mem::replace(&mut self.lowest_frame, frame) != frame {
            self.tally = Tally::default();
        }
    }
}

fn check_length(what: &'static str, text: &Text, limit: usize) -> Result<(), Violation> {
    if text.units() > limit { Err(Violation::TooLong(what, limit)) } else { Ok(()) }
}
