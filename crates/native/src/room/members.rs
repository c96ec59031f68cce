//! Membership: joining, disconnecting, resuming, and losing a seat.

use std::time::Instant;

use subtle::ConstantTimeEq;
use thinwire_rollback::PlayerId;
use thinwire_rooms::{ClientId, Seats, Slot, User};

use super::seat::{SeatState, describe};
use super::{NativeRoom, Out, Role};
use crate::wire::{
    Capabilities, CloseCode, Closing, DEFLATE, Gone, GoneReason, Refusal, RefusalCode, ResumeToken,
    RoomInfo, RoomUpdate, SILENCE, ServerMessage, Welcome,
};

/// A connection that is about to be welcomed: its seat, and where in the messages and chat it starts.
pub(super) struct ResumePoint {
    slot: Slot,
    /// It gets the messages after this serial.
    heard: u64,
    /// Whether some that it should have had are no longer in the log.
    missed: bool,
    /// Whether the room was restored from a save older than what the client has seen.
    rewound: bool,
}

impl NativeRoom {
    pub(super) fn admit(&mut self, user: &User, role: Role, password: &str) -> Result<(), Refusal> {
        if self.drain.is_some() || self.last_player == PlayerId::MAX {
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
    ) -> ResumePoint {
        self.last_player += 1;
        let state = SeatState::new(self.last_player, format!("{:032x}", u128::from_be_bytes(key)));
        let slot = self.roster.add(user, role == Role::Spectator, state);
        self.roster.attach(slot, client, out);
        self.broadcast_member(slot, out);
        if self.owner == 0 || role == Role::Creator {
            self.owner = self.last_player;
            self.send_room_update(self.roster.present().without(slot), out);
        }
        self.kind.add_seat(now, &self.roster[slot], out);
        ResumePoint { slot, heard: self.log.serial(), missed: false, rewound: false }
    }

    pub(super) fn resume(
        &mut self,
        now: Instant,
        client: ClientId,
        user: &User,
        token: &ResumeToken,
        out: &mut Out,
    ) -> Result<ResumePoint, Refusal> {
        let slot = self.slot_of_player(token.player).filter(|slot| {
            let seat = &self.roster[*slot];
            seat.user.id == user.id && seat.data.key.as_bytes().ct_eq(token.key.as_bytes()).into()
        });
        let slot =
            slot.ok_or_else(|| Refusal::new(RefusalCode::NoSeat, "the seat is no longer held"))?;
        if self.roster[slot].client().is_some() {
            let closing = Closing::new(CloseCode::Replaced, "another connection took this seat");
            close(slot.into(), &closing, out);
            self.detach(now, slot, out);
        }
        self.roster.attach(slot, client, out);
        self.broadcast_member(slot, out);

        let state = &self.roster[slot].data;
        for &(number, reason) in state.refusals.iter().filter(|it| it.0 > token.confirmed) {
            out.send(slot, ServerMessage::Refused { number, reason }.to_message());
        }
        let rewound = token.epoch != self.epoch && !self.lossless_epochs.contains(&token.epoch);
        Ok(match rewound {
            // The restored room reuses serials that the client has seen, so replay the whole log.
            true => ResumePoint { slot, heard: self.log.start(), missed: true, rewound },
            false => {
                let heard = token.heard.min(self.log.serial());
                ResumePoint { slot, heard, missed: heard < state.lost_through, rewound }
            }
        })
    }

    /// Keeps the seat of a connection that has ended.
    pub(super) fn hold(&mut self, now: Instant, slot: Slot, out: &mut Out) {
        self.detach(now, slot, out);
        self.broadcast_member(slot, out);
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

    /// Closes connections that have gone silent, and frees seats whose hold has expired.
    pub(super) fn sweep_seats(&mut self, now: Instant, out: &mut Out) {
        let silent = (self.roster).select(|seat| {
            seat.data.connection.as_ref().is_some_and(|it| now >= it.last_heard + SILENCE)
        });
        for slot in silent.iter() {
            let closing = Closing::new(CloseCode::Silent, "nothing arrived for 10 seconds");
            self.expel(now, slot, &closing, out);
        }
        // During a drain new connections go to another server, so a player may be unable to return.
        let expired = self.roster.select(|seat| self.drain.is_none() && seat.data.is_expired(now));
        for slot in expired.iter() {
            self.free(now, slot, GoneReason::Timeout, out);
        }
    }

    pub(super) fn slot_of_player(&self, player: PlayerId) -> Option<Slot> {
        self.roster.find(|seat| seat.data.player == player)
    }

    pub(super) fn send_room_update(&self, to: Seats, out: &mut Out) {
        out.send(
            to,
            ServerMessage::Room(RoomUpdate { room: self.info(), owner: self.owner }).to_message(),
        );
        out.relist = true;
    }

    /// Takes the connection out of a seat and starts its hold, without telling the other members.
    pub(super) fn detach(&mut self, now: Instant, slot: Slot, out: &mut Out) {
        self.roster.detach(slot, out);
        let seat = &mut self.roster[slot];
        seat.data.hold(now);
        self.kind.disconnect(seat, out);
        self.unsaved = true;
    }

    fn free(&mut self, now: Instant, slot: Slot, reason: GoneReason, out: &mut Out) {
        let seat = self.roster.remove(slot, out);
        self.kind.remove_seat(now, &seat, self.roster.present(), out);
        let player = seat.data.player;
        out.send(self.roster.present(), ServerMessage::Gone(Gone { player, reason }).to_message());
        let next_owner =
            self.roster.iter().min_by_key(|seat| (seat.spectator, seat.client().is_none()));
        if let Some(next_owner) = next_owner.filter(|_| player == self.owner) {
            self.owner = next_owner.data.player;
            self.send_room_update(self.roster.present(), out);
        }
        self.unsaved = true;
    }

    pub(super) fn welcome(
        &mut self,
        now: Instant,
        resume_point: ResumePoint,
        capabilities: &Capabilities,
        out: &mut Out,
    ) {
        let ResumePoint { slot, heard, missed, rewound } = resume_point;
        let inflates = capabilities.contains(DEFLATE);
        self.roster[slot].data.connect(now, inflates);
        self.unsaved = true;

        let seat = &self.roster[slot];
        let welcome = Welcome {
            room: self.info(),
            owner: self.owner,
            members: self.roster.iter().map(describe).collect(),
            player: seat.data.player,
            key: seat.data.key.clone(),
            epoch: self.epoch,
            kind: Some(self.game.kind().into()),
            declaration: self.game.declaration_json().clone(),
            source: self.game.text().source.clone(),
            seed: self.seed,
            time: self.kind.time(now).as_micros() as u64,
            tick: self.kind.tick(),
            received: seat.data.received,
            heard,
            missed,
            rewound,
        };
        let message = match self.game.deflated_source().filter(|_| inflates) {
            Some(source) => source.welcome(welcome),
            None => ServerMessage::Welcome(Box::new(welcome)).to_message(),
        };
        out.send(slot, message);
        self.log.replay(seat, heard, out);
        self.kind.connect(now, seat, out);
    }

    fn broadcast_member(&self, slot: Slot, out: &mut Out) {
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

/// Sends these seats the reason, and then closes their connections.
pub(super) fn close(seats: Seats, closing: &Closing, out: &mut Out) {
    out.send(seats, ServerMessage::Close(closing.clone()).to_message());
    out.close(seats, closing.frame());
}

pub(super) fn already_seated() -> Refusal {
    Refusal::new(RefusalCode::Invalid, "this connection already has a seat")
}
