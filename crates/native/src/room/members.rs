//! Comings and goings: joining, dropping, resuming, and losing a seat.

use std::time::Instant;

use subtle::ConstantTimeEq;
use thinwire_rollback::{Play, PlayerId};
use thinwire_rooms::{ClientId, Seats, Slot, User};

use super::relay::RelayPlay;
use super::seat::{Occupant, describe};
use super::{Mode, NativeRoom, Out, Role};
use crate::wire::{
    CloseCode, Closing, Gone, GoneReason, Refusal, RefusalCode, ResumeToken, RoomInfo, RoomUpdate,
    SILENCE, ServerMessage, Welcome,
};

/// Where a connection picks up the room's messages and chat.
struct Continuity {
    heard: u64,
    missed: bool,
    rewound: bool,
}

impl NativeRoom {
    pub(super) fn admit(&mut self, user: &User, role: Role, password: &str) -> Result<(), Refusal> {
        if self.draining.is_some() || self.last_player == PlayerId::MAX {
            return Err(Refusal::new(RefusalCode::Unavailable, "the room takes no more members"));
        }
        if role == Role::Creator && self.last_player == 0 {
            return Ok(());
        }
        Ok(self.roster.admit(user, password, role == Role::Spectator)?)
    }

    pub(super) fn join(
        &mut self,
        now: Instant,
        client: ClientId,
        user: User,
        role: Role,
        key: [u8; 16],
        out: &mut Out,
    ) {
        self.last_player += 1;
        let occupant = Occupant::new(self.last_player, key);
        let slot = self.roster.add(user, role == Role::Spectator, occupant);
        self.roster.attach(slot, client, out);
        self.tell_others_of(slot, out);
        if self.owner == 0 || role == Role::Creator {
            self.owner = self.last_player;
            self.tell_of_room(self.roster.present().without(slot), out);
        }
        match &mut self.mode {
            Mode::Rollback(_) if role == Role::Spectator => {}
            Mode::Rollback(play) => play.add(&mut self.roster[slot], out),
            Mode::Relay(play) => play.add(now, &self.roster[slot], out),
        }
        let continuity = Continuity { heard: self.log.serial(), missed: false, rewound: false };
        self.welcome(now, slot, continuity, out);
    }

    pub(super) fn resume(
        &mut self,
        now: Instant,
        client: ClientId,
        user: &User,
        ticket: &ResumeToken,
        out: &mut Out,
    ) -> Result<(), Refusal> {
        let slot = self.slot_of_player(ticket.player).filter(|slot| {
            let seat = &self.roster[*slot];
            seat.user.id == user.id && seat.data.key.as_bytes().ct_eq(ticket.key.as_bytes()).into()
        });
        let slot =
            slot.ok_or_else(|| Refusal::new(RefusalCode::NoSeat, "the seat is no longer held"))?;
        if self.roster[slot].client().is_some() {
            let closing = Closing::new(CloseCode::Replaced, "another connection took this seat");
            close(slot.into(), &closing, out);
            self.release(now, slot, out);
        }
        self.roster.attach(slot, client, out);
        self.tell_others_of(slot, out);

        let occupant = &self.roster[slot].data;
        for &(number, reason) in occupant.refusals.iter().filter(|it| it.0 > ticket.confirmed) {
            out.send(slot, ServerMessage::Refused { number, reason }.to_message());
        }
        let rewound = ticket.epoch != self.epoch && !self.continues.contains(&ticket.epoch);
        let continuity = match rewound {
            // The client's serials belong to a past that is gone, so it gets all that is new.
            true => Continuity { heard: self.log.start(), missed: true, rewound },
            false => {
                let heard = ticket.heard.min(self.log.serial());
                Continuity { heard, missed: heard < occupant.lost_through, rewound }
            }
        };
        self.welcome(now, slot, continuity, out);
        Ok(())
    }

    /// Keeps the seat of a connection that has ended.
    pub(super) fn hold(&mut self, now: Instant, slot: Slot, out: &mut Out) {
        self.release(now, slot, out);
        self.tell_others_of(slot, out);
    }

    /// Closes a connection, and keeps its seat only if the closing says to resume.
    pub(super) fn expel(&mut self, now: Instant, slot: Slot, closing: &Closing, out: &mut Out) {
        if self.roster[slot].client().is_some() {
            close(slot.into(), closing, out);
        }
        let reason = match closing.code {
            _ if closing.resume => return self.hold(now, slot, out),
            CloseCode::Left => GoneReason::Left,
            CloseCode::Kicked => GoneReason::Kicked,
            CloseCode::Banned => GoneReason::Banned,
            _ => GoneReason::Error,
        };
        self.free(now, slot, reason, out);
    }

    pub(super) fn expel_user(
        &mut self,
        now: Instant,
        user: &str,
        closing: &Closing,
        out: &mut Out,
    ) {
        for slot in self.roster.select(|seat| seat.user.id == user).iter() {
            self.expel(now, slot, closing, out);
        }
    }

    /// Drops silent connections, frees seats that were held in vain, and sends a relay room's acks.
    pub(super) fn sweep_seats(&mut self, now: Instant, out: &mut Out) {
        let silent = (self.roster).select(|seat| {
            seat.data.link.as_ref().is_some_and(|it| now >= it.last_heard + SILENCE)
        });
        for slot in silent.iter() {
            let closing = Closing::new(CloseCode::Silent, "nothing arrived for 10 seconds");
            self.expel(now, slot, &closing, out);
        }
        let expired = self.roster.select(|seat| seat.data.held_until.is_some_and(|end| now >= end));
        for slot in expired.iter() {
            self.free(now, slot, GoneReason::Timeout, out);
        }
        if let Mode::Relay(_) = self.mode {
            self.roster.iter_mut().for_each(|seat| RelayPlay::acknowledge(now, seat, out));
        }
    }

    pub(super) fn slot_of_player(&self, player: PlayerId) -> Option<Slot> {
        self.roster.find(|seat| seat.data.player == player)
    }

    pub(super) fn tell_of_room(&self, to: Seats, out: &mut Out) {
        out.send(
            to,
            ServerMessage::Room(RoomUpdate { room: self.info(), owner: self.owner }).to_message(),
        );
        out.relist = true;
    }

    /// Takes the connection out of a seat, and lets go of its keys.
    pub(super) fn release(&mut self, now: Instant, slot: Slot, out: &mut Out) {
        self.roster.detach(slot, out);
        let seat = &mut self.roster[slot];
        seat.data.hold(now);
        if let Mode::Rollback(play) = &mut self.mode {
            play.release(seat, out);
        }
        self.unsaved = true;
    }

    fn free(&mut self, now: Instant, slot: Slot, reason: GoneReason, out: &mut Out) {
        let mut seat = self.roster.remove(slot, out);
        match &mut self.mode {
            Mode::Rollback(play) => play.remove(&mut seat, out),
            Mode::Relay(play) => play.remove(now, &seat, out),
        }
        let player = seat.data.player;
        out.send(self.roster.present(), ServerMessage::Gone(Gone { player, reason }).to_message());
        let heir = self.roster.iter().min_by_key(|seat| (seat.spectator, seat.client().is_none()));
        if let Some(heir) = heir.filter(|_| player == self.owner) {
            self.owner = heir.data.player;
            self.tell_of_room(self.roster.present(), out);
        }
        self.unsaved = true;
    }

    fn welcome(&mut self, now: Instant, slot: Slot, continuity: Continuity, out: &mut Out) {
        let declaration = self.game.declaration();
        let batch_frames = match &declaration.play {
            Play::Relay(relay) => relay.batch,
            Play::Rollback(_) => 1,
        };
        let batches_per_second = f64::from(declaration.frame_rate) / f64::from(batch_frames);
        self.roster[slot].data.connect(now, batches_per_second);
        self.unsaved = true;

        let seat = &self.roster[slot];
        let Continuity { heard, missed, rewound } = continuity;
        let welcome = Welcome {
            room: self.info(),
            owner: self.owner,
            members: self.roster.iter().map(describe).collect(),
            player: seat.data.player,
            key: seat.data.key.clone(),
            epoch: self.epoch,
            kind: Some(self.game.kind().into()),
            declaration: self.game.json.clone(),
            source: self.game.text().source.clone(),
            seed: self.seed,
            time: self.time(now).as_micros() as u64,
            received: seat.data.received,
            heard,
            missed,
            rewound,
        };
        out.send(slot, ServerMessage::Welcome(Box::new(welcome)).to_message());
        self.log.replay(seat, heard, out);
        match &mut self.mode {
            Mode::Rollback(play) => play.follow(seat, out),
            Mode::Relay(play) => play.relay.catch_up(slot, out),
        }
    }

    fn tell_others_of(&self, slot: Slot, out: &mut Out) {
        let member = ServerMessage::Member(describe(&self.roster[slot]));
        out.send(self.roster.present().without(slot), member.to_message());
    }

    fn info(&self) -> RoomInfo {
        let policy = &self.roster.policy;
        RoomInfo {
            code: self.code.clone(),
            game: self.game.text().name.clone(),
            title: self.title.clone(),
            max_players: policy.capacity,
            password: !policy.password.is_empty(),
            locked: policy.locked,
            unlisted: self.unlisted,
        }
    }
}

/// Says why, and ends these seats' connections.
pub(super) fn close(seats: Seats, closing: &Closing, out: &mut Out) {
    out.send(seats, ServerMessage::Close(closing.clone()).to_message());
    out.close(seats, closing.frame());
}

pub(super) fn already_seated() -> Refusal {
    Refusal::new(RefusalCode::Invalid, "this connection already has a seat")
}
