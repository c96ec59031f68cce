//! How a user gets a seat or gets it back, and what their app is told then.

use thinwire_rooms::{ClientId, JoinRefusal, Seat, Slot, User};

use super::members::SeatState;
use super::run::Readiness;
use super::{NoitaRoom, Output};
use crate::pb::{self, lobby_action::Lobby};
use crate::reply;

impl NoitaRoom {
    /// Checks that a user may join, and returns their seat if they already have one. Someone with
    /// a seat is let in whatever the join policy says.
    pub(super) fn admit(&self, user: &User, password: &str) -> Result<Option<Slot>, JoinRefusal> {
        if let Some(slot) = self.seat_of(&user.id) {
            return Ok(Some(slot));
        }
        let (policy, password) = (&self.roster.policy, password.trim());
        let has_room =
            self.roster.iter().len() - self.evictable_seats().len() < policy.capacity as usize;
        match self.roster.admit(user, password, false) {
            Err(JoinRefusal::Full) if has_room => policy.check(password)?,
            admitted => admitted?,
        }
        Ok(None)
    }

    pub(super) fn join(
        &mut self,
        client: ClientId,
        user: User,
        password: &str,
        out: &mut Output,
    ) -> Result<(), JoinRefusal> {
        let held = self.admit(&user, password)?;
        let newest = match held {
            Some(slot) => self.roster[slot].data.connection,
            None => self.unseated_takeovers.get(&user.id).copied(),
        };
        if newest.is_some_and(|newest| newest != client) {
            out.ignored += 1;
            return Ok(());
        }
        self.unseated_takeovers.remove(&user.id);
        let slot = held.unwrap_or_else(|| self.add_seat(user.clone(), out));
        self.roster.attach(slot, client, out);
        self.relay.set_far_positions(self.far_positions());
        self.relay.forget(slot);
        let has_created = slot == self.host && !std::mem::replace(&mut self.has_told_creator, true);
        self.host_has_buttons |= slot == self.host;
        let Seat { user: seated, data: player, .. } = &mut self.roster[slot];
        (player.connection, player.dropped, player.has_created) =
            (Some(client), false, has_created);
        if self.settings.keep_runs.is_some() {
            // The app has no bank yet. It gets one when it says that it is ready.
            player.ready = Readiness::new(&user.id, &pb::ReadyState::default());
        }
        (player.idle_since, player.heard_exit_at) = (None, None);
        *seated = user;

        // The password may have changed while the seat was held, and must not leak to its user.
        let state = self.state(slot == self.host || password.trim() == self.roster.policy.password);
        if has_created {
            out.send(slot, reply::lobby(Lobby::SRoomCreated(state)).barrier());
        } else {
            self.announce_entry(slot, held.is_some(), out);
            self.welcome(slot, state, out);
        }
        Ok(())
    }

    fn add_seat(&mut self, user: User, out: &mut Output) -> Slot {
        let excess =
            (self.roster.iter().len() + 1).saturating_sub(self.roster.policy.capacity as _);
        self.evictable_seats().iter().take(excess).for_each(|slot| self.free_seat(slot, out));
        let former = self.departed.iter().position(|it| it.user.id == user.id);
        let players_in_game = former.and_then(|index| self.departed.remove(index)?.players_in_game);
        let state = SeatState { players_in_game, ..SeatState::new(&user) };
        self.roster.add(user, false, state)
    }

    fn announce_entry(&mut self, slot: Slot, is_back: bool, out: &mut Output) {
        let (user, others) = (&self.roster[slot].user, self.roster.present().without(slot));
        let notice = format!("{} {}.", user.name, if is_back { "is back" } else { "joined" });
        out.send(others, reply::user_joined(&user.id, &user.name));
        self.notify(others, notice, out);
    }

    fn welcome(&mut self, slot: Slot, state: pb::RoomState, out: &mut Output) {
        // After a host restarts their app, only `sRoomCreated` makes their game the host again.
        if slot == self.host && self.is_kept() {
            out.send(slot, reply::lobby(Lobby::SRoomCreated(state.clone())).barrier());
        }
        out.send(slot, reply::lobby(Lobby::SJoinRoomSuccess(state)).barrier());
        out.send(slot, self.flags.message.clone());
        for seat in self.shown_seats().filter(|seat| seat.slot != slot) {
            out.send(slot, seat.data.ready.message.clone());
        }
    }

    pub(super) fn take_over(&mut self, client: ClientId, user_id: &str, out: &mut Output) {
        let Some(slot) = self.seat_of(user_id) else {
            self.unseated_takeovers.insert(user_id.to_owned(), client);
            return;
        };
        // Close before detaching. The lobby's broadcasts go to any open connection that is in no
        // room, and this app would take another room's deletion for the end of its own.
        if self.roster[slot].client().is_some_and(|older| older != client) {
            out.close(slot, reply::SUPERSEDED);
        }
        self.detach(slot, out);
        self.roster[slot].data.connection = Some(client);
    }

    /// Tells a returning player's game who has left meanwhile, since the last boss waits for every
    /// player that the host's game lists. Each leave is preceded by a join, so that the player
    /// count stays right in a game that never knew them.
    pub(super) fn report_missed_exits(&mut self, slot: Slot, out: &mut Output) {
        let Some(ids) = self.roster[slot].data.players_in_game.take() else { return };
        for id in ids.iter().filter(|id| !self.shown_seats().any(|seat| seat.user.id == **id)) {
            out.send(slot, reply::user_joined(id, id));
            out.send(slot, reply::lobby(Lobby::SUserLeftRoom(reply::text(id))).barrier());
        }
    }
}
