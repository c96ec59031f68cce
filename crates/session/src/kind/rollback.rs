//! Playing in a rollback room: stamping our events, and following the server's final state.

use std::time::{Duration, Instant};

use bytes::Bytes;
use serde_json::{Map, Value};
use thinwire_native::wire::{
    ClientMessage, CloseCode, Closing, MAX_DESYNC_STATE_BYTES, ServerMessage, Welcome, WireAction,
    WireError, WireEvent, WireSnapshot,
};
use thinwire_rollback::{
    Action, Declaration, Digest, Event, Fault, Frame, FrameWindow, PlacementCursor, Play, PlayerId,
    Predictor, RollbackDeclaration, Simulation, frame_at,
};

use super::ClientKind;
use crate::api::{Loader, Output, SendError, SessionEvent};
use crate::send_buffer::{Payload, SendBuffer};

/// No real notice moves the horizon this far, and running so many frames would hang the client.
const MAX_NOTICE_SECONDS: Frame = 10;

pub(crate) struct Rollback<S> {
    predictor: Predictor<S>,
    declaration: RollbackDeclaration,
    frame_rate: u32,
    me: PlayerId,
    has_snapshot: bool,
    /// The frame after our join, which is the first that the player is shown and can act on.
    first_frame: Frame,
    /// The input that the player holds, which may not have been sent yet.
    held: Bytes,
    /// An input to send before `held`, because it has a key press that `held` has released again.
    tap: Option<Bytes>,
    /// The last input sent. It is unknown after a resume, because the server releases our keys.
    sent: Option<Bytes>,
    /// The present frame when it was sent.
    sent_on: Option<Frame>,
    /// Places our events by the server's rules, so that the server seldom has to move them.
    cursor: PlacementCursor,
    /// Whether we have reported a desync, and await a snapshot.
    desynced: bool,
    /// The frame of our first welcome.
    arrived_on: Frame,
    /// The present frame when effects were last reported, unless frames have become final since.
    effects_polled_on: Option<Frame>,
}

impl<S: Simulation> ClientKind<S> for Rollback<S> {
    fn new(
        _: Instant,
        welcome: &Welcome,
        declaration: &Declaration,
        loader: &mut impl Loader<Simulation = S>,
    ) -> Result<Self, Closing> {
        let Play::Rollback(rollback) = &declaration.play else {
            return Err(Closing::malformed("a rollback game declares motion"));
        };
        let mut load = || loader.load(welcome).map_err(failed);
        Ok(Self {
            predictor: Predictor::new(
                welcome.player,
                declaration.frame_rate,
                rollback.commands.clone(),
                [load()?, load()?],
                load().ok(),
            ),
            declaration: rollback.clone(),
            frame_rate: declaration.frame_rate,
            me: welcome.player,
            has_snapshot: false,
            first_frame: 0,
            held: Bytes::new(),
            tap: None,
            sent: Some(Bytes::new()),
            sent_on: None,
            cursor: PlacementCursor::default(),
            desynced: false,
            // The margin is for the frame of our own join, which may have just ended.
            arrived_on: frame_at(Duration::from_micros(welcome.time), declaration.frame_rate)
                .saturating_sub(1),
            effects_polled_on: None,
        })
    }

    fn handle_message(
        &mut self,
        message: &ServerMessage,
        output: &mut Output,
    ) -> Result<Option<Vec<u8>>, Closing> {
        match *message {
            ServerMessage::Welcome(_) => self.has_snapshot = false,
            ServerMessage::Snapshot(ref snapshot) => self.handle_snapshot(snapshot)?,
            ServerMessage::Event(ref event) => self.handle_event(event, output)?,
            ServerMessage::Moved { number, frame } => self.predictor.handle_moved(number, frame),
            ServerMessage::Refused { number, .. } => self.predictor.handle_refused(number),
            ServerMessage::Notice { offset, count, hash } => {
                self.advance(offset.into(), count)?;
                if let Some(hash) = hash.filter(|_| !self.desynced) {
                    return self.check(hash, output).map_err(failed);
                }
            }
            _ => {}
        }
        Ok(None)
    }

    fn is_ready(&self) -> bool {
        self.has_snapshot
    }

    fn resume(&mut self, present: Frame, buffer: &mut SendBuffer) {
        // The new clock may be behind the old one, and the server closes a client that stamps too
        // far ahead.
        let newest = present + self.declaration.input_delay;
        self.predictor.forget_unacknowledged();
        for entry in buffer.unconfirmed() {
            if let Payload::Event { frame, action, .. } = &mut entry.payload {
                *frame = newest.min(*frame);
                self.predictor.add_own(entry.number, *frame, action.clone());
            }
        }
        (self.cursor, self.tap, self.sent, self.sent_on) = Default::default();
    }

    fn handle_sent(&mut self, number: u64, payload: Payload) {
        if let Payload::Event { frame, action, .. } = payload {
            self.predictor.add_own(number, frame, action);
        }
    }

    fn pack_input(&self, fields: &Map<String, Value>) -> Result<Bytes, SendError> {
        Ok(self.declaration.input.pack(fields)?)
    }

    fn set_input(&mut self, packed: Bytes) -> Result<(), SendError> {
        WireAction::Input(&packed).resolve(&self.declaration)?;
        let replaced = std::mem::replace(&mut self.held, packed);
        let layout = &self.declaration.input;
        let tapped =
            |sent: &Bytes| *sent != replaced && layout.has_tap([sent, &replaced, &self.held]);
        if self.tap.is_none() && self.sent.as_ref().is_some_and(tapped) {
            self.tap = Some(replaced);
        }
        Ok(())
    }

    fn has_unsent_input(&self) -> bool {
        self.tap.is_some() || self.sent.as_ref() != Some(&self.held)
    }

    fn poll_input(&mut self, present: Frame) -> Option<Payload> {
        let present = present.max(self.first_frame);
        if !self.has_unsent_input() || self.sent_on == Some(present) {
            return None;
        }
        let input = self.tap.take().unwrap_or_else(|| self.held.clone());
        (self.sent, self.sent_on) = (Some(input.clone()), Some(present));
        let window = self.window(present);
        let frame = self.cursor.place_input(window.present, &window);
        Some(Payload::Event { frame, action: Action::Input(input), index: 0 })
    }

    fn command(&mut self, present: Frame, name: &str, json: &str) -> Result<Payload, SendError> {
        let index = self.declaration.command_index(name);
        let index = index.ok_or_else(|| SendError::UnknownCommand(name.into()))?;
        let command = WireAction::Command { index: index as u32, argument: json };
        let action = command.resolve(&self.declaration)?;
        let window = self.window(present.max(self.first_frame));
        let per_frame = self.declaration.commands[index].per_frame;
        let placed = self.cursor.place_command(window.present, index, per_frame, &window);
        // Stamps stay well inside the horizon, in case our clock is ahead. The server moves any
        // excess commands to later frames.
        let latest_stamp = window.present + Frame::from(self.frame_rate / 4);
        let frame = placed.map_err(|_| SendError::Busy)?.min(latest_stamp);
        Ok(Payload::Event { frame, action, index: index as u32 })
    }

    fn watch_effects(&mut self) -> Result<(), SendError> {
        self.predictor.watch_effects(self.arrived_on);
        Ok(())
    }

    fn watches_effects(&self) -> bool {
        self.predictor.watches_effects()
    }

    fn poll_effects(&mut self, present: Frame, output: &mut Output) {
        if self.watches_effects() && self.effects_polled_on.replace(present) != Some(present) {
            // Ignore a fault here. The program sees it when it reads the state, and the room fails
            // if the frame becomes final.
            let updates = self.predictor.take_effects(present).unwrap_or_default();
            output.events.extend(updates.into_iter().map(SessionEvent::Effect));
        }
    }

    fn predictor(&mut self) -> Option<&mut Predictor<S>> {
        Some(&mut self.predictor)
    }

    fn last_rollback(&self) -> Frame {
        self.predictor.last_rollback()
    }
}

impl<S: Simulation> Rollback<S> {
    fn handle_event(&mut self, event: &WireEvent, output: &mut Output) -> Result<(), Closing> {
        let event = event.resolve(self.predictor.final_frame(), &self.declaration)?;
        if let Action::Input(packed) = &event.action {
            let (player, frame, packed) = (event.player, event.frame, packed.clone());
            output.emit(SessionEvent::Input { player, frame, packed });
        }
        self.predictor.add_remote(event);
        Ok(())
    }

    fn handle_snapshot(&mut self, wire: &WireSnapshot) -> Result<(), Closing> {
        let offset = wire.notice.checked_sub(wire.frame).ok_or(WireError::Range)?;
        let snapshot = wire.resolve(&self.declaration)?;
        let is_our_join =
            |event: &&Event| event.player == self.me && matches!(event.action, Action::Join { .. });
        self.first_frame = snapshot.events.iter().find(is_our_join).map_or(0, |it| it.frame + 1);
        (self.has_snapshot, self.desynced) = (true, false);
        self.predictor.reset(snapshot, wire.count).map_err(failed)?;
        self.advance(offset, wire.count)
    }

    /// Compares the final state with the server's hash, and returns a `Desync` if they differ.
    fn check(&mut self, hash: u32, output: &mut Output) -> Result<Option<Vec<u8>>, Fault> {
        let frame = self.predictor.final_frame();
        let game = self.predictor.final_state();
        let Some(ours) = game.hash()? else { return Ok(None) };
        self.desynced = ours != Digest::Word(hash);
        let state = self.desynced.then(|| game.save()).transpose()?;
        output.emit(SessionEvent::Checked { frame, agrees: !self.desynced });
        Ok(state.map(|state| {
            let state = if state.len() <= MAX_DESYNC_STATE_BYTES { &state } else { "" };
            ClientMessage::Desync { frame, state }.encode()
        }))
    }

    fn advance(&mut self, offset: Frame, count: u64) -> Result<(), Closing> {
        if offset > MAX_NOTICE_SECONDS * Frame::from(self.frame_rate) {
            return Err(WireError::Range.into());
        }
        self.effects_polled_on = None;
        self.predictor.handle_notice(self.predictor.final_frame() + offset, count).map_err(failed)
    }

    /// The frames that an event of ours can take: from the input delay to the future horizon,
    /// which is three half seconds ahead.
    fn window(&self, present: Frame) -> FrameWindow {
        let earliest = present + self.declaration.input_delay;
        let newest = present + 3 * Frame::from(self.frame_rate.div_ceil(2));
        FrameWindow { oldest: earliest, present: earliest, newest, frame_rate: self.frame_rate }
    }
}

fn failed(fault: Fault) -> Closing {
    Closing::new(CloseCode::Fault, fault)
}
