//! A client's part in a rollback room: stamping its events, and following the final state.

use bytes::Bytes;
use thinwire_rollback::{
    Action, Cursor, Digest, Fault, Frame, Predictor, RollbackDeclaration, Simulation, Window,
};

use super::api::{Mail, SendError, SessionEvent};
use super::ledger::{Item, Ledger};
use crate::wire::{
    ClientMessage, CloseCode, Closing, MAX_STATE_BYTES, WireAction, WireError, WireEvent,
    WireSnapshot,
};

/// No notice moves the horizon this far. Running so many frames at once would hang the client.
const MAX_NOTICE_SECONDS: Frame = 10;

pub(super) struct Prediction<S> {
    pub predictor: Predictor<S>,
    pub declaration: RollbackDeclaration,
    /// The input that the player holds, which may not have been sent yet.
    wanted: Bytes,
    /// An input that goes first, since it has a tap which `wanted` has already ended.
    tap: Option<Bytes>,
    frame_rate: u32,
    /// The input that the server will have, if we know.
    sent: Option<Bytes>,
    /// The present frame when it was sent.
    sent_on: Option<Frame>,
    /// Our stamps follow the server's rules, so that only lateness gets them moved.
    cursor: Cursor,
    /// Whether we have reported a desync, and await a snapshot.
    desynced: bool,
}

impl<S: Simulation> Prediction<S> {
    pub fn new(predictor: Predictor<S>, declaration: RollbackDeclaration, frame_rate: u32) -> Self {
        Self {
            predictor,
            declaration,
            wanted: Bytes::new(),
            tap: None,
            frame_rate,
            sent: Some(Bytes::new()),
            sent_on: None,
            cursor: Cursor::default(),
            desynced: false,
        }
    }

    pub fn set_input(&mut self, input: Bytes) {
        let replaced = std::mem::replace(&mut self.wanted, input);
        let layout = &self.declaration.input;
        let tapped =
            |sent: &Bytes| *sent != replaced && layout.has_tap([sent, &replaced, &self.wanted]);
        if self.tap.is_none() && self.sent.as_ref().is_some_and(tapped) {
            self.tap = Some(replaced);
        }
    }

    pub fn has_unsent_input(&self) -> bool {
        self.tap.is_some() || self.sent.as_ref() != Some(&self.wanted)
    }

    /// The input to send, unless it is unchanged or this frame has had one.
    pub fn take_input(&mut self, present: Frame) -> Option<Item> {
        if !self.has_unsent_input() || self.sent_on == Some(present) {
            return None;
        }
        let input = self.tap.take().unwrap_or_else(|| self.wanted.clone());
        (self.sent, self.sent_on) = (Some(input.clone()), Some(present));
        let window = self.window(present);
        let frame = self.cursor.place_input(window.present, &window);
        Some(Item::Event { frame, action: Action::Input(input) })
    }

    pub fn command(
        &mut self,
        present: Frame,
        name: &str,
        argument: &str,
    ) -> Result<Item, SendError> {
        let index = self.declaration.command_index(name);
        let index = index.ok_or_else(|| SendError::UnknownCommand(name.into()))?;
        let action =
            WireAction::Command { index: index as u32, argument }.resolve(&self.declaration)?;
        let (window, per_frame) =
            (self.window(present), self.declaration.commands[index].per_frame);
        let placed = self.cursor.place_command(window.present, index, per_frame, &window);
        Ok(Item::Event { frame: placed.map_err(|_| SendError::Busy)?, action })
    }

    /// Readies what must be sent again on a new connection, whose clock may be behind the old one.
    pub fn restamp(&mut self, present: Frame, ledger: &mut Ledger) {
        let newest = self.window(present).present;
        self.predictor.forget_unsettled();
        for entry in ledger.pending() {
            if let Item::Event { frame, action } = &mut entry.item {
                *frame = newest.min(*frame);
                self.predictor.add_own(entry.number, *frame, action.clone());
            }
        }
        (self.cursor, self.tap, self.sent, self.sent_on) = Default::default();
    }

    pub fn handle_event(&mut self, event: &WireEvent, mail: &mut Mail) -> Result<(), Closing> {
        let event = event.resolve(self.predictor.final_frame(), &self.declaration)?;
        if let Action::Input(packed) = &event.action {
            let (player, frame, packed) = (event.player, event.frame, packed.clone());
            mail.tell(SessionEvent::Input { player, frame, packed });
        }
        self.predictor.add_remote(event);
        Ok(())
    }

    pub fn handle_snapshot(&mut self, snapshot: &WireSnapshot) -> Result<(), Closing> {
        let offset = snapshot.notice.checked_sub(snapshot.frame).ok_or(WireError::Range)?;
        self.desynced = false;
        self.predictor
            .reset(snapshot.resolve(&self.declaration)?, snapshot.count)
            .map_err(failed)?;
        self.advance(offset, snapshot.count)
    }

    pub fn handle_notice(
        &mut self,
        offset: u32,
        count: u64,
        hash: Option<u32>,
        mail: &mut Mail,
    ) -> Result<(), Closing> {
        self.advance(offset.into(), count)?;
        let Some(hash) = hash.filter(|_| !self.desynced) else { return Ok(()) };
        let frame = self.predictor.final_frame();
        let game = self.predictor.final_state();
        self.desynced = game.hash().map_err(failed)? != Some(Digest::Word(hash));
        if self.desynced {
            let state = game.save().map_err(failed)?;
            let state = if state.len() <= MAX_STATE_BYTES { &state } else { "" };
            mail.send(&ClientMessage::Desync { frame, state });
        }
        mail.tell(SessionEvent::Checked { frame, agrees: !self.desynced });
        Ok(())
    }

    fn advance(&mut self, offset: Frame, count: u64) -> Result<(), Closing> {
        if offset > MAX_NOTICE_SECONDS * Frame::from(self.frame_rate) {
            return Err(WireError::Range.into());
        }
        self.predictor.handle_notice(self.predictor.final_frame() + offset, count).map_err(failed)
    }

    /// Commands may spill a quarter of a second ahead, which is well inside the future horizon.
    fn window(&self, present: Frame) -> Window {
        let present = present + self.declaration.input_delay;
        let newest = present + Frame::from(self.frame_rate / 4);
        Window { oldest: present, present, newest, frame_rate: self.frame_rate }
    }
}

pub(super) fn failed(fault: Fault) -> Closing {
    Closing::new(CloseCode::Fault, fault)
}
