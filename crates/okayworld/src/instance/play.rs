//! What players send while they are in the game: inputs, commands and chat.

use std::time::Instant;

use thinwire_rollback::Event;
use thinwire_rooms::{Class, Slot, earliest};

use super::members::LoginStage;
use super::{Instance, Out};
use crate::controller::Violation;
use crate::encode;
use crate::message::PlayMessage;
use crate::request::Effect;

impl Instance {
    pub(super) fn play(
        &mut self,
        now: Instant,
        slot: Slot,
        play: PlayMessage,
        out: &mut Out,
    ) -> Result<(), Violation> {
        let seat = &mut self.roster[slot];
        let LoginStage::Playing(controller) = &mut seat.data else {
            return Err(Violation::NotInGame);
        };
        let (timeline, limits) = (&self.timeline, &self.limits);
        match play {
            PlayMessage::Input { frame, input } => {
                let accepted = controller.input(frame.into(), input, timeline, limits)?;
                let Some((event, changed)) = accepted else { return Ok(()) };
                let class = if changed { Class::Prompt } else { Class::Lazy };
                out.send(slot, encode::echo(class, &event, timeline.time(now)));
                if changed {
                    out.send(self.playing().without(slot), encode::event(&event));
                }
                self.timeline.push(event);
            }
            PlayMessage::Command { frame, name, argument, serial } => {
                let command = (name, argument, serial);
                if let Some(event) = controller.command(frame.into(), command, timeline, limits)? {
                    self.publish(event, out);
                }
            }
            PlayMessage::Chat(line) => {
                controller.chat(now, &line, &self.settings)?;
                self.next_token = earliest(self.next_token, controller.next_token());
                out.effects.push(Effect::Chat(encode::chat(controller.id, &seat.user.name, &line)));
            }
        }
        Ok(())
    }

    pub(super) fn refill_tokens(&mut self, now: Instant, out: &mut Out) {
        self.next_token = None;
        for seat in self.roster.iter_mut() {
            let LoginStage::Playing(controller) = &mut seat.data else { continue };
            while controller.regain_token(now) {
                out.send(seat.slot, encode::chat_token());
            }
            self.next_token = earliest(self.next_token, controller.next_token());
        }
    }

    pub(super) fn publish(&mut self, event: Event, out: &mut Out) {
        out.send(self.playing(), encode::event(&event));
        self.timeline.push(event);
    }

    /// Sends a line of chat from the server, under an id and a name that no player can have.
    pub(super) fn announce(&self, text: &str, out: &mut Out) {
        out.send(self.playing(), encode::chat(0, "[server]", &text.into()));
    }
}
