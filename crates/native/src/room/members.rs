//! Membership: disconnecting, and losing a seat.

use std::time::Instant;

use thinwire_rollback::PlayerId;
use thinwire_rooms::{Seats, Slot};

use super::seat::{ConnectionState, describe};
use super::{NativeRoom, Out};
use crate::wire::{
    CloseCode, Closing, Gone, GoneReason, RULES_2, Refusal, RefusalCode, RoomInfo, RoomUpdate,
    SILENCE, ServerMessage, lacking,
};

impl NativeRoom {
    /// Keeps the seat of a connection that has ended.
    pub(super) fn hold(&mut self, now: Instant, slot: Slot, out: &mut Out) {
        self.detach(now, slot, out);
        self.broadcast_member(slot, out);
    }

    /// Closes a connection at its own request. The seat is freed, unless it is to `stay` held.
    pub(super) fn leave(&mut self, now: Instant, slot: Slot, stay: bool, out: &mut Out) {
        close(slot.into(), &Closing::new(CloseCode::Left, "you left"), out);
        match stay {
            true => self.hold(now, slot, out),
            false => self.free(now, slot, GoneReason::Left, out),
        }
    }

    /// Closes a connection, and keeps its seat only if the closing says to resume.
    pub(super) fn expel(&mut self, now: Instant, slot: Slot, closing: &Closing, out: &mut Out) {
        if self.roster[slot].client().is_some() {
            close(slot.into(), closing, out);
        }
        let reason = match closing.code {
            _ if closing.resume => return self.hold(now, slot, out),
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
            let cause = format!("nothing arrived for {} seconds", SILENCE.as_secs());
            let closing = Closing::new(CloseCode::Silent, cause);
            self.expel(now, slot, &closing, out);
        }
        // During a drain new connections go to another server, so a player may be unable to return.
        if self.drain.is_none() && self.wakefulness.frees_expired_seats(now) {
            for slot in self.roster.select(|seat| seat.data.is_expired(now)).iter() {
                self.free(now, slot, GoneReason::Timeout, out);
            }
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
        seat.data.hold(now + self.holds.seat);
        seat.data.away_after = self.log.serial();
        self.kind.disconnect(seat, out);
        self.unsaved = true;
    }

    pub(super) fn free(&mut self, now: Instant, slot: Slot, reason: GoneReason, out: &mut Out) {
        let seat = self.roster.remove(slot, out);
        self.kind.remove_seat(now, &seat, self.roster.present(), out);
        if let Some(frame) = self.kind.last_event_frame()
            && !seat.spectator
            && self.game.may_have_outcomes()
        {
            self.outcomes.add_departure(&seat.user.id, frame, out);
        }
        let player = seat.data.player;
        out.send(self.roster.present(), ServerMessage::Gone(Gone { player, reason }).to_message());
        let next_owner =
            self.roster.iter().min_by_key(|seat| (seat.spectator, seat.client().is_none()));
        if player == self.owner {
            self.set_owner(next_owner.map_or(0, |it| it.data.player), self.roster.present(), out);
        }
        self.unsaved = true;
    }

    /// Sets the owner, and tells the game and these seats.
    pub(super) fn set_owner(&mut self, owner: PlayerId, to: Seats, out: &mut Out) {
        self.owner = owner;
        self.send_room_update(to, out);
        if let Some(slot) = self.slot_of_player(owner) {
            self.kind.set_owner(&self.roster[slot], &self.roster, out);
        }
    }

    /// Closes the clients that lack `RULES_2`, once the rules need it. They would desync.
    pub(super) fn expel_outdated(&mut self, now: Instant, out: &mut Out) {
        if !self.kind.needs_rules_2() {
            return;
        }
        let is_outdated = |it: &ConnectionState| !it.has_rules_2;
        let outdated =
            self.roster.select(|it| it.data.connection.as_ref().is_some_and(is_outdated));
        for slot in outdated.iter() {
            self.expel(now, slot, &Closing::new(CloseCode::Version, lacking(RULES_2)), out);
        }
    }

    pub(super) fn broadcast_member(&self, slot: Slot, out: &mut Out) {
        let member = ServerMessage::Member(describe(&self.roster[slot]));
        out.send(self.roster.present().without(slot), member.to_message());
    }

    pub(super) fn info(&self) -> RoomInfo {
        let policy = &self.roster.policy;
        RoomInfo {
            code: self.code.clone(),
            game: self.game.text().name.clone(),
            title: self.title.clone(),
            max_players: policy.capacity,
            password: !policy.password.is_empty(),
            locked: policy.locked,
            unlisted: self.unlisted,
            options: self.game_options.clone(),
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
