//! What a seat sends.

use std::time::Instant;

use bytes::Bytes;
use thinwire_rollback::{Action, Simulation, start_of};

use super::{Mode, Phase, Seat};
use crate::session::api::{Mail, SendError, SendId};
use crate::session::ledger::Item;
use crate::wire::{ClientMessage, WireAction};

impl<S: Simulation> Seat<S> {
    /// Sends what has come due: a ping, or an input that had to wait.
    pub(in crate::session) fn flush(&mut self, now: Instant, mail: &mut Mail) {
        if self.phase != Phase::Away {
            self.pinger.ping_if_due(now, mail);
        }
        let present = self.present(now);
        if self.has_input_to_send()
            && let Some(input) = self.prediction().ok().and_then(|it| it.take_input(present))
        {
            self.enter(input, mail);
        }
    }

    pub(in crate::session) fn deadline(&self, now: Instant) -> Option<Instant> {
        let ping = self.pinger.deadline();
        let next_frame = || {
            let start = start_of(self.present(now) + 1, self.declaration.frame_rate);
            // A slewing clock may be a little slow, and one wake-up should do.
            now + start.saturating_sub(self.time(now)).mul_f64(1.06)
        };
        let deadline = if self.has_input_to_send() { ping.min(next_frame()) } else { ping };
        (self.phase != Phase::Away).then_some(deadline)
    }

    pub(in crate::session) fn set_input(&mut self, packed: Bytes) -> Result<(), SendError> {
        self.require_player()?;
        let prediction = self.prediction()?;
        WireAction::Input(&packed).resolve(&prediction.declaration)?;
        prediction.set_input(packed);
        Ok(())
    }

    pub(in crate::session) fn command(
        &mut self,
        now: Instant,
        name: &str,
        argument: &str,
        mail: &mut Mail,
    ) -> Result<SendId, SendError> {
        self.require_player()?;
        self.reserve(now)?;
        let present = self.present(now);
        let command = self.prediction()?.command(present, name, argument)?;
        Ok(self.enter(command, mail))
    }

    pub(in crate::session) fn send(
        &mut self,
        now: Instant,
        item: Item,
        mail: &mut Mail,
    ) -> Result<SendId, SendError> {
        if !matches!(item, Item::Chat(_)) {
            self.require_player()?;
        }
        self.reserve(now)?;
        Ok(self.enter(item, mail))
    }

    pub(in crate::session) fn push_motion(
        &mut self,
        frame: &[f64],
        mail: &mut Mail,
    ) -> Result<(), SendError> {
        self.require_player()?;
        let Mode::Relay { batcher, .. } = &mut self.mode else { return Err(SendError::WrongKind) };
        if let Some(batch) = batcher.push(frame)?.filter(|_| self.phase == Phase::Live) {
            mail.send(&ClientMessage::Batch(&batch));
        }
        Ok(())
    }

    /// Numbers a message, predicts it, and sends it if there is a connection.
    fn enter(&mut self, item: Item, mail: &mut Mail) -> SendId {
        if self.is_live() {
            self.transmit(&item, mail);
        }
        let (number, id) = self.ledger.add(item.clone());
        if let (Item::Event { frame, action }, Some(predictor)) = (item, self.predictor()) {
            predictor.add_own(number, frame, action);
        }
        id
    }

    pub(super) fn transmit(&mut self, item: &Item, mail: &mut Mail) {
        mail.send(&match (item, &self.mode) {
            (Item::Message { to, json }, _) => ClientMessage::Message { to: *to, json },
            (Item::Chat(text), _) => ClientMessage::Chat(text),
            (Item::Event { frame, action }, Mode::Rollback(prediction)) => {
                let stamp = frame.wrapping_sub(std::mem::replace(&mut self.stamp, *frame)) as i64;
                match action {
                    Action::Input(input) => ClientMessage::Input { stamp, input },
                    Action::Command { name, argument, .. } => {
                        let index = prediction.declaration.command_index(name);
                        let index = index.expect("only declared commands are entered") as u32;
                        ClientMessage::Command { stamp, index, argument }
                    }
                    Action::Join { .. } | Action::Leave => {
                        unreachable!("only the server makes these")
                    }
                }
            }
            (Item::Event { .. }, Mode::Relay { .. }) => unreachable!("a relay room has no events"),
        });
    }

    fn has_input_to_send(&self) -> bool {
        let unsent = matches!(&self.mode, Mode::Rollback(it) if it.has_unsent_input());
        unsent && self.is_live() && self.ledger.has_room()
    }

    fn reserve(&mut self, now: Instant) -> Result<(), SendError> {
        (self.ledger.has_room() && self.sends.take(now, 1.0)).then_some(()).ok_or(SendError::Busy)
    }
}
