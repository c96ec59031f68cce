//! What a seat makes of the server's messages.

use std::time::{Duration, Instant};

use thinwire_motion::dense;
use thinwire_rollback::Simulation;

use super::{Mode, Phase, Seat, by_player};
use crate::session::api::{Failure, Mail, SessionEvent};
use crate::session::pinger::Pinger;
use crate::session::prediction::Prediction;
use crate::wire::{
    Closing, Gone, GoneReason, MemberInfo, Reader, RoomUpdate, ServerMessage, Welcome, WireError,
};

impl<S: Simulation> Seat<S> {
    pub(in crate::session) fn handle_message(
        &mut self,
        now: Instant,
        message: ServerMessage,
        mail: &mut Mail,
    ) -> Result<(), Closing> {
        match message {
            ServerMessage::Welcome(welcome) => self.handle_welcome(now, *welcome, mail),
            ServerMessage::Room(update) => self.update_room(update, mail),
            ServerMessage::Member(member) => self.update_member(member, mail),
            ServerMessage::Gone(gone) => self.remove_member(gone, mail),
            ServerMessage::Pong { id, arrived, held } => {
                self.pinger.handle_pong(now, id, arrived, held)
            }
            ServerMessage::Message { serial, from, json } => {
                self.ticket.heard = serial;
                mail.tell(SessionEvent::Message { from, json: json.into() });
            }
            ServerMessage::Chat { serial, from, name, text } => {
                self.ticket.heard = serial;
                mail.tell(SessionEvent::Chat { from, name: name.into(), text: text.into() });
            }
            ServerMessage::Ack(count) => self.ledger.confirm(count),
            ServerMessage::Refused { number, reason } => {
                self.ledger.fail(number, Failure::Refused(reason), mail);
                self.predictor().into_iter().for_each(|it| it.handle_verdict(number, None));
            }
            ServerMessage::Motion(entries) => self.handle_motion(entries, mail)?,
            ServerMessage::Moved { number, frame } => {
                self.followed()?.predictor.handle_verdict(number, Some(frame));
            }
            ServerMessage::Event(event) => self.followed()?.handle_event(&event, mail)?,
            ServerMessage::Notice { offset, count, hash } => {
                self.followed()?.handle_notice(offset, count, hash, mail)?;
                self.ledger.confirm(count);
            }
            ServerMessage::Snapshot(snapshot) => {
                self.followed()?.handle_snapshot(&snapshot)?;
                self.ledger.confirm(snapshot.count);
                self.go_live(now, mail);
            }
            _ => {}
        }
        Ok(())
    }

    fn handle_welcome(&mut self, now: Instant, welcome: Welcome, mail: &mut Mail) {
        self.phase = Phase::Welcomed { missed: welcome.missed };
        (self.ticket.epoch, self.ticket.heard) = (welcome.epoch, welcome.heard);
        self.pinger = Pinger::new(now, Duration::from_micros(welcome.time));
        self.stamp = 0;
        match welcome.rewound {
            true => self.ledger.fail_after(welcome.received, Failure::Undone, mail),
            false => self.ledger.confirm(welcome.received),
        }

        // What changed during a gap is told as if it had just happened.
        let members = by_player(&welcome.members);
        let gone = self.members.keys().filter(|player| !members.contains_key(player));
        for player in gone.copied().collect::<Vec<_>>() {
            self.remove_member(Gone { player, reason: GoneReason::Unknown }, mail);
        }
        members.into_values().for_each(|member| self.update_member(member, mail));
        self.update_room(RoomUpdate { room: welcome.room, owner: welcome.owner }, mail);

        if let Mode::Relay { batcher, .. } = &mut self.mode {
            batcher.wake();
            self.go_live(now, mail);
        }
    }

    /// Ends a welcome: sends again what the server lacks, and lets play go on.
    fn go_live(&mut self, now: Instant, mail: &mut Mail) {
        let Phase::Welcomed { missed } = self.phase else { return };
        self.phase = Phase::Live;
        if !std::mem::replace(&mut self.has_joined, true) {
            return mail.tell(SessionEvent::Joined);
        }
        let (present, plays) = (self.present(now), self.require_player().is_ok());
        if let (Mode::Rollback(prediction), true) = (&mut self.mode, plays) {
            prediction.restamp(present, &mut self.ledger);
        }
        let pending: Vec<_> = self.ledger.pending().map(|entry| entry.item.clone()).collect();
        pending.iter().for_each(|item| self.transmit(item, mail));
        mail.tell(SessionEvent::Resumed { missed });
    }

    fn handle_motion(&self, entries: &[u8], mail: &mut Mail) -> Result<(), Closing> {
        let schema = self.schema().ok_or(WireError::Misplaced("a rollback room sent movement"))?;
        let mut reader = Reader(entries);
        while !reader.0.is_empty() {
            let player = reader.uint()?;
            // Where a broken batch ends is unknown, so those behind it are lost too. More will come.
            let Ok((update, length)) = dense::decode(schema, reader.0) else { break };
            reader.0 = &reader.0[length..];
            mail.tell(SessionEvent::Motion { player, update });
        }
        Ok(())
    }

    fn update_room(&mut self, update: RoomUpdate, mail: &mut Mail) {
        if self.room != update {
            self.room = update.clone();
            mail.tell(SessionEvent::Room(update));
        }
    }

    fn update_member(&mut self, member: MemberInfo, mail: &mut Mail) {
        if self.members.insert(member.player, member.clone()).as_ref() != Some(&member) {
            mail.tell(SessionEvent::Member(member));
        }
    }

    fn remove_member(&mut self, gone: Gone, mail: &mut Mail) {
        self.members.remove(&gone.player);
        mail.tell(SessionEvent::Gone(gone));
    }

    fn followed(&mut self) -> Result<&mut Prediction<S>, WireError> {
        self.prediction()
            .map_err(|_| WireError::Misplaced("a relay room sent part of a rollback game"))
    }
}
