//! A controller, which is one login's player in the game, and the rules for what it may send.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use bytes::Bytes;
use serde::Deserialize;
use thinwire_rollback::{Action, Event, Frame, PlayerId, Timeline};

use super::{JsString, MAX_MESSAGE_BYTES, Settings};

/// The longest input or argument, whatever the playset allows. The original server has the same
/// default.
const MAX_TEXT_UNITS: usize = 20_000;

/// The least that a command takes on the wire, besides its name and argument.
const COMMAND_BYTES: usize = r#"{"k":"o","o":"","f":0,"s":1}"#.len();

/// What a playset lets a controller send.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct PlaysetLimits {
    /// How many of each command fit in a frame. Other commands are refused.
    pub commands: BTreeMap<String, u32>,
    /// The longest input, in UTF-16 units.
    pub input: usize,
    /// The longest argument, in UTF-16 units.
    pub argument: usize,
}

/// A rule that a client has broken. The client is sent an `E`, and disconnected.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Violation {
    /// It plays or chats without a controller.
    #[error("log in and wait for `S` before you play or chat")]
    NotInGame,
    /// Its event is for an earlier frame than its last. Relayed, that would crash other clients.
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
    /// It has used all its chat tokens, and did not wait for one to come back.
    #[error("no chat tokens are left")]
    NoChatToken,
}

/// The commands so far in a controller's lowest allowed frame.
#[derive(Debug, Default)]
struct FrameCommands {
    last_serial: u32,
    counts: BTreeMap<String, u32>,
    bytes: usize,
}

#[derive(Debug)]
pub(super) struct Controller {
    pub(super) id: PlayerId,
    lowest_frame: Frame,
    commands: FrameCommands,
    last_input: Option<JsString>,
    /// When each spent chat token comes back.
    spent_tokens: VecDeque<Instant>,
}

impl Controller {
    /// A controller that connects on `frame`.
    pub(super) fn new(id: PlayerId, frame: Frame) -> Self {
        let (commands, spent_tokens) = Default::default();
        Self { id, lowest_frame: frame, commands, last_input: None, spent_tokens }
    }

    /// Checks an input (`f`). Returns its event and whether the input has changed, or none if it
    /// came too late.
    pub(super) fn input(
        &mut self,
        frame: Frame,
        input: JsString,
        timeline: &Timeline,
        limits: &PlaysetLimits,
    ) -> Result<Option<(Event, bool)>, Violation> {
        if !self.is_in_time(frame, timeline)? {
            return Ok(None);
        }
        check_length("an input", &input, limits.input.min(MAX_TEXT_UNITS))?;
        self.move_to(frame + 1);
        let action = Action::Input(Bytes::copy_from_slice(input.as_json().as_bytes()));
        let changed = self.last_input.as_ref() != Some(&input);
        self.last_input = Some(input);
        Ok(Some((Event { frame, player: self.id, action }, changed)))
    }

    /// Checks a command (`o`). Returns its event, or none if it came too late.
    pub(super) fn command(
        &mut self,
        frame: Frame,
        (name, argument, serial): (String, JsString, u32),
        timeline: &Timeline,
        limits: &PlaysetLimits,
    ) -> Result<Option<Event>, Violation> {
        if !self.is_in_time(frame, timeline)? {
            return Ok(None);
        }
        let per_frame = *limits.commands.get(&name).ok_or(Violation::UnknownCommand)?;
        check_length("an argument", &argument, limits.argument.min(MAX_TEXT_UNITS))?;
        self.move_to(frame);
        let commands = &mut self.commands;
        if std::mem::replace(&mut commands.last_serial, serial) >= serial {
            return Err(Violation::Serial);
        }
        // The client sends a frame as one message, so no playset's limits can exceed that size.
        commands.bytes += COMMAND_BYTES + name.len() + argument.units();
        let count = commands.counts.entry(name.clone()).or_default();
        *count += 1;
        if *count > per_frame || commands.bytes > MAX_MESSAGE_BYTES {
            return Err(Violation::TooManyCommands);
        }
        let (name, argument, serial) = (name.into(), argument.as_json().into(), serial.into());
        let action = Action::Command { name, argument, serial };
        Ok(Some(Event { frame, player: self.id, action }))
    }

    /// Its disconnect event (`d`), which comes after all of its other events.
    pub(super) fn leave(&self, timeline: &Timeline) -> Event {
        let frame = timeline.present().max(self.lowest_frame);
        Event { frame, player: self.id, action: Action::Leave }
    }

    /// Spends a token on a chat line.
    pub(super) fn chat(
        &mut self,
        now: Instant,
        line: &JsString,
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

    /// When the next spent chat token comes back.
    pub(super) fn next_token(&self) -> Option<Instant> {
        self.spent_tokens.front().copied()
    }

    /// Refills one chat token if it is due, and returns whether it was.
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
            self.commands = FrameCommands::default();
        }
    }
}

fn check_length(what: &'static str, text: &JsString, limit: usize) -> Result<(), Violation> {
    if text.units() > limit { Err(Violation::TooLong(what, limit)) } else { Ok(()) }
}
