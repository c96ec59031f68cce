//! How a seat handles the server's messages.

use std::time::{Duration, Instant};

use thinwire_native::wire::{
    Closing, Gone, GoneReason, MemberInfo, RoomUpdate, ServerMessage, Welcome,
};
use thinwire_rollback::Simulation;

use super::{Phase, Seat, by_player, report_failed};
use crate::api::{Failure, Output, SessionEvent};
use crate::pinger::Pinger;

impl<S: Simulation> Seat<S> {
    pub(crate) fn handle_message(
        &mut self,
        now: Instant,
        message: ServerMessage,
        output: &mut Output,
    ) -> Result<(), Closing> {
        if let Some(reply) = self.kind.get_mut().handle_message(&message, output)? {
            self.send_control(now, reply, output);
        }
        match message {
            ServerMessage::Welcome(welcome) => self.handle_welcome(now, *welcome, output),
            ServerMessage::Room(update) => self.update_room(update, output),
            ServerMessage::Member(member) => self.update_member(member, output),
            ServerMessage::Gone(gone) => self.remove_member(gone, output),
            ServerMessage::Pong { id, arrived, held } => {
                self.pinger.handle_pong(now, id, arrived, held)
            }
            ServerMessage::Speed(percent) => self.pinger.clock.set_speed_percent(now, percent),
            ServerMessage::Message { serial, from, json } => {
                self.resume_token.heard = serial;
                output.emit(SessionEvent::Message { from, json: json.into() });
            }
            ServerMessage::Chat { serial, from, name, text } => {
                self.resume_token.heard = serial;
                output.emit(SessionEvent::Chat { from, name: name.into(), text: text.into() });
            }
            ServerMessage::Ack(count) | ServerMessage::Notice { count, .. } => {
                self.buffer.confirm(now, count);
            }
            ServerMessage::Snapshot(snapshot) => self.buffer.confirm(now, snapshot.count),
            ServerMessage::Refused { number, reason } => {
                report_failed(self.buffer.refuse(number), Failure::Refused(reason), output);
            }
            _ => {}
        }
        if let Phase::Syncing { missed } = self.phase
            && self.kind.get().is_ready()
        {
            self.go_live(now, missed, output);
        }
        Ok(())
    }

    fn handle_welcome(&mut self, now: Instant, welcome: Welcome, output: &mut Output) {
        self.phase = Phase::Syncing { missed: welcome.missed };
        (self.resume_token.epoch, self.resume_token.heard) = (welcome.epoch, welcome.heard);
        self.pinger = Pinger::new(now, Duration::from_micros(welcome.time));
        self.stamp = 0;
        // The first ping goes before anything that is sent again, so that it waits in no queue.
        self.flush(now, output);
        match welcome.rewound {
            true => self.undone.extend(self.buffer.rewind(welcome.received)),
            false => self.buffer.confirm(now, welcome.received),
        }

        // Report what changed while we were disconnected as ordinary events.
        let members = by_player(&welcome.members);
        let gone = self.members.keys().filter(|player| !members.contains_key(player));
        for player in gone.copied().collect::<Vec<_>>() {
            self.remove_member(Gone { player, reason: GoneReason::Unknown }, output);
        }
        members.into_values().for_each(|member| self.update_member(member, output));
        self.update_room(RoomUpdate { room: welcome.room, owner: welcome.owner }, output);
    }

    /// Completes a join or a resume, and sends again what the server lacks.
    fn go_live(&mut self, now: Instant, missed: bool, output: &mut Output) {
        self.phase = Phase::Live;
        if !std::mem::replace(&mut self.has_joined, true) {
            return output.emit(SessionEvent::Joined);
        }
        if self.require_player().is_ok() {
            let present = self.present(now);
            self.kind.get_mut().resume(present, &mut self.buffer);
        }
        let pending: Vec<_> = self.buffer.unconfirmed().map(|it| it.payload.clone()).collect();
        pending.iter().for_each(|payload| self.transmit(payload, output));
        output.emit(SessionEvent::Resumed { missed });
        report_failed(self.undone.drain(..), Failure::Undone, output);
    }

    fn update_room(&mut self, update: RoomUpdate, output: &mut Output) {
        if self.room != update {
            self.room = update.clone();
            output.emit(SessionEvent::Room(update));
        }
    }

    fn update_member(&mut self, member: MemberInfo, output: &mut Output) {
        if self.members.insert(member.player, member.clone()).as_ref() != Some(&member) {
            output.emit(SessionEvent::Member(member));
        }
    }

    fn remove_member(&mut self, gone: Gone, output: &mut Output) {
        self.members.remove(&gone.player);
        output.emit(SessionEvent::Gone(gone));
    }
}
