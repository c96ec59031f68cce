//! What a seat sends.

use std::time::Instant;

use bytes::Bytes;
use serde_json::{Map, Value};
use thinwire_native::wire::{ClientMessage, Op, TICK_NUMBERS};
use thinwire_rollback::{Action, Simulation, start_of};

use super::{Phase, Seat};
use crate::api::{Output, SendError, SendId, Transmit};
use crate::kind::Outgoing;
use crate::send_buffer::Payload;

impl<S: Simulation> Seat<S> {
    /// Sends what has come due: a batch, a ping, or an input that had to wait. Reports effects too.
    pub(crate) fn flush(&mut self, now: Instant, output: &mut Output) {
        if self.is_live()
            && let Some(batch) = self.kind.get_mut().poll_batch(now, &self.pinger.uplink)
        {
            self.send_batch(now, batch, output);
        }
        if self.is_connected()
            && let Some(ping) = self.pinger.poll_ping(now)
        {
            self.send_control(now, ping.encode(), output);
        }
        let present = self.present(now);
        if self.has_input_to_send()
            && let Some(input) = self.kind.get_mut().poll_input(present)
        {
            self.send_numbered(input, output);
        }
        if self.is_live() {
            self.kind.get_mut().poll_effects(present, output);
        }
    }

    pub(crate) fn deadline(&self, now: Instant) -> Option<Instant> {
        let ping = self.pinger.deadline();
        let next_frame = || {
            let start = start_of(self.present(now) + 1, self.declaration.frame_rate);
            // A slewing clock runs up to 5% slow. Allowing for that avoids a second wake-up.
            let wait = start.saturating_sub(self.time(now)).mul_f64(1.06);
            Some(now + self.pinger.clock.real_time_for(wait)?)
        };
        let watches_effects = self.is_live() && self.kind.get().watches_effects();
        let frame = (self.has_input_to_send() || watches_effects).then(next_frame).flatten();
        let batch = self.kind.get().deadline(&self.pinger.uplink);
        [Some(ping), frame, batch].into_iter().flatten().min().filter(|_| self.is_connected())
    }

    pub(crate) fn request(
        &mut self,
        now: Instant,
        op: Op,
        output: &mut Output,
    ) -> Result<(), SendError> {
        if op != Op::Leave && !self.pinger.allows_request(now) {
            return Err(SendError::Busy);
        }
        if op == Op::Leave
            && let Some(batch) = self.kind.get_mut().last_batch(now)
        {
            self.send_batch(now, batch, output);
        }
        self.send_control(now, ClientMessage::Request(op).encode(), output);
        Ok(())
    }

    pub(crate) fn pack_input(&self, fields: &Map<String, Value>) -> Result<Bytes, SendError> {
        self.kind.get().pack_input(fields)
    }

    pub(crate) fn set_input(&mut self, packed: Bytes) -> Result<(), SendError> {
        self.require_player()?;
        self.kind.get_mut().set_input(packed)
    }

    pub(crate) fn watch_effects(&mut self) -> Result<(), SendError> {
        self.kind.get_mut().watch_effects()
    }

    pub(crate) fn command(
        &mut self,
        now: Instant,
        name: &str,
        argument: &str,
        output: &mut Output,
    ) -> Result<SendId, SendError> {
        self.require_player()?;
        self.require_capacity(now)?;
        let present = self.present(now);
        let command = self.kind.get_mut().command(present, name, argument)?;
        Ok(self.send_numbered(command, output))
    }

    pub(crate) fn send(
        &mut self,
        now: Instant,
        payload: Payload,
        output: &mut Output,
    ) -> Result<SendId, SendError> {
        if !matches!(payload, Payload::Chat(_)) {
            self.require_player()?;
        }
        self.require_capacity(now)?;
        Ok(self.send_numbered(payload, output))
    }

    pub(crate) fn push_motion(
        &mut self,
        now: Instant,
        frame: &[f64],
        output: &mut Output,
    ) -> Result<(), SendError> {
        self.require_player()?;
        if let Some(batch) = self.kind.get_mut().push_motion(now, &self.pinger.uplink, frame)?
            && self.is_live()
        {
            self.send_batch(now, batch, output);
        }
        Ok(())
    }

    fn send_batch(&mut self, now: Instant, outgoing: Outgoing, output: &mut Output) {
        match outgoing {
            Outgoing::Batch(batch) => {
                self.send_unnumbered(now, ClientMessage::Batch(&batch).encode(), output);
            }
            Outgoing::ForTick { tick, due_at, period, batch } => {
                let ping = self.pinger.poll_shared_ping(now, due_at, period);
                let number = (tick % TICK_NUMBERS) as u8;
                let message = || ClientMessage::Tick { number, ping, batch: &batch }.encode();
                if ping.is_some() {
                    self.send_control(now, message(), output);
                } else if !batch.is_empty() {
                    self.send_unnumbered(now, message(), output);
                }
            }
        }
    }

    /// Sends a ping, a request or a desync report.
    pub(super) fn send_control(&mut self, now: Instant, message: Vec<u8>, output: &mut Output) {
        self.pinger.count_control();
        self.send_unnumbered(now, message, output);
    }

    fn send_unnumbered(&mut self, now: Instant, message: Vec<u8>, output: &mut Output) {
        // The server's limit on a connection counts every message.
        self.buffer.rate_limit.charge(now, 1);
        output.transmits.push_back(Transmit::Send(message));
    }

    /// Buffers a message, and sends it at once unless the seat is being resumed.
    fn send_numbered(&mut self, payload: Payload, output: &mut Output) -> SendId {
        if self.phase == Phase::Live {
            self.transmit(&payload, output);
        }
        let (number, id) = self.buffer.push(payload.clone());
        self.kind.get_mut().handle_sent(number, payload);
        id
    }

    pub(super) fn transmit(&mut self, payload: &Payload, output: &mut Output) {
        output.send(&match payload {
            Payload::Message { to, json } => ClientMessage::Message { to: *to, json },
            Payload::Chat(text) => ClientMessage::Chat(text),
            Payload::Event { frame, action, index } => {
                let stamp = frame.wrapping_sub(std::mem::replace(&mut self.stamp, *frame)) as i64;
                match action {
                    Action::Input(input) => ClientMessage::Input { stamp, input },
                    Action::Command { argument, .. } => {
                        ClientMessage::Command { stamp, index: *index, argument }
                    }
                    Action::Join { .. } | Action::Saved(_) | Action::Owner | Action::Leave => {
                        unreachable!("only the server makes these")
                    }
                }
            }
        });
    }

    fn has_input_to_send(&self) -> bool {
        self.kind.get().has_unsent_input() && self.is_live() && self.buffer.accepts_input()
    }

    fn require_capacity(&self, now: Instant) -> Result<(), SendError> {
        self.buffer.accepts_message(now).then_some(()).ok_or(SendError::Busy)
    }
}
