//! Membership: joining, leaving, and being removed.
//!
//! A seat can outlast its connection in two ways. A player who drops during a run is announced as
//! gone, but may join again until the run ends. A user who connects a second time is not announced
//! at all: the new connection takes over the seat, and receives nothing of the room until it joins.
//!
//! A seat passes from one connection to another only by a takeover. An older connection's join may
//! still be on its way from another node, and must not take the seat back.

use thinwire_rooms::{ClientId, JoinRefusal, Slot, User};

use super::run::Readiness;
use super::{NoitaRoom, OWNER, Output};
use crate::pb::{self, lobby_action::Lobby};
use crate::reply;

#[derive(Debug)]
pub(super) struct SeatState {
    pub ready: Readiness,
    /// Whether the others have been told that this player left.
    pub dropped: bool,
    /// The connection whose leave or disconnect ends the seat. After a takeover it has not yet
    /// joined, so the roster does not know it.
    connection: Option<ClientId>,
}

impl SeatState {
    pub fn new(user: &User) -> Self {
        let ready = Readiness::new(&user.id, &pb::ReadyState::default());
        Self { ready, dropped: false, connection: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Exit {
    Left,
    Disconnected,
    Kicked,
    Banned,
}

impl NoitaRoom {
    pub(super) fn seat_of(&self, user_id: &str) -> Option<Slot> {
        self.roster.find(|seat| seat.user.id == user_id)
    }

    /// Checks that a user may join, and returns their seat if they already have one. Someone with
    /// a seat is let in whatever the join policy says.
    pub(super) fn admit(&self, user: &User, password: &str) -> Result<Option<Slot>, JoinRefusal> {
        match self.seat_of(&user.id) {
            Some(slot) => Ok(Some(slot)),
            None => self.roster.admit(user, password.trim(), false).map(|()| None),
        }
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
        let joined = pb::UserJoined { user_id: user.id.clone(), name: user.name.clone() };
        let slot = held.unwrap_or_else(|| {
            let state = SeatState::new(&user);
            self.roster.add(user, false, state)
        });
        self.roster.attach(slot, client, out);
        self.relay.set_far_positions(self.far_positions());
        self.relay.forget(slot);
        let player = &mut self.roster[slot].data;
        (player.connection, player.dropped) = (Some(client), false);

        // The password may have changed while the seat was held, and must not leak to its user.
        let state = self.state(slot == OWNER || password.trim() == self.roster.policy.password);
        if slot == OWNER && !std::mem::replace(&mut self.opened, true) {
            out.send(slot, reply::lobby(Lobby::SRoomCreated(state)).barrier());
            return Ok(());
        }
        let others = self.roster.present().without(slot);
        let notice =
            format!("{} {}.", joined.name, if held.is_some() { "is back" } else { "joined" });
        out.send(others, reply::lobby(Lobby::SUserJoinedRoom(joined)).barrier());
        self.notify(others, notice, out);
        out.send(slot, reply::lobby(Lobby::SJoinRoomSuccess(state)).barrier());
        out.send(slot, self.flags.clone());
        for seat in self.roster.iter().filter(|seat| seat.slot != slot) {
            out.send(slot, seat.data.ready.message.clone());
        }
        Ok(())
    }

    pub(super) fn take_over(&mut self, client: ClientId, user_id: &str, out: &mut Output) {
        let Some(slot) = self.seat_of(user_id) else {
            self.unseated_takeovers.insert(user_id.to_owned(), client);
            return;
        };
        // Close before detaching. The lobby's news goes to any open connection that is in no room,
        // and this app would take another room's deletion for the end of its own.
        if self.roster[slot].client().is_some_and(|older| older != client) {
            out.close(slot, reply::SUPERSEDED);
        }
        self.detach(slot, out);
        self.roster[slot].data.connection = Some(client);
    }

    pub(super) fn leave(&mut self, client: ClientId, out: &mut Output) {
        self.unseated_takeovers.retain(|_, newest| *newest != client);
        if let Some(slot) = self.seat_controlled_by(client) {
            self.unseat(slot, Exit::Left, out);
        }
    }

    pub(super) fn disconnect(&mut self, client: ClientId, out: &mut Output) {
        self.unseated_takeovers.retain(|_, newest| *newest != client);
        let Some(slot) = self.seat_controlled_by(client) else { return };
        self.detach(slot, out);
        if slot == OWNER || self.run.is_none() {
            return self.unseat(slot, Exit::Disconnected, out);
        }
        self.announce_exit(slot, Exit::Disconnected, out);
        let player = &mut self.roster[slot].data;
        (player.connection, player.dropped) = (None, true);
    }

    /// The owner's kick or ban, which works only on the other members of this room.
    pub(super) fn expel(&mut self, user_id: &str, exit: Exit, out: &mut Output) {
        let Some(slot) = self.seat_of(user_id).filter(|slot| *slot != OWNER) else {
            return out.ignored += 1;
        };
        if exit == Exit::Banned {
            self.roster.ban(user_id);
        }
        self.unseat(slot, exit, out);
    }

    pub(super) fn unseat(&mut self, slot: Slot, exit: Exit, out: &mut Output) {
        if slot == OWNER {
            return self.delete(out);
        }
        self.announce_exit(slot, exit, out);
        self.detach(slot, out);
        self.roster.remove(slot, out);
    }

    fn detach(&mut self, slot: Slot, out: &mut Output) {
        self.roster.detach(slot, out);
        self.relay.set_far_positions(self.far_positions());
    }

    fn announce_exit(&mut self, slot: Slot, exit: Exit, out: &mut Output) {
        self.relay.forget(slot);
        let seat = &self.roster[slot];
        let id = reply::text(&seat.user.id);
        let (action, what) = match exit {
            Exit::Left | Exit::Disconnected if seat.data.dropped => return,
            Exit::Left => (Lobby::SUserLeftRoom(id), "left"),
            Exit::Disconnected => (Lobby::SUserLeftRoom(id), "lost their connection"),
            Exit::Kicked => (Lobby::SUserKicked(id), "was kicked"),
            Exit::Banned => (Lobby::SUserBanned(id), "was banned"),
        };
        let notice = format!("{} {what}.", seat.user.name);
        out.send(self.roster.present(), reply::lobby(action).barrier());
        self.notify(self.roster.present(), notice, out);
    }

    fn seat_controlled_by(&self, client: ClientId) -> Option<Slot> {
        self.roster.find(|seat| seat.data.connection == Some(client))
    }

    fn state(&self, with_password: bool) -> pb::RoomState {
        let policy = &self.roster.policy;
        let users = self.roster.iter().map(|seat| pb::RoomUser {
            user_id: seat.user.id.clone(),
            name: seat.user.name.clone(),
            ready: seat.data.ready.is_ready,
            owner: seat.slot == OWNER,
        });
        pb::RoomState {
            id: self.id.clone(),
            name: self.name.clone(),
            gamemode: self.gamemode,
            max_users: policy.capacity,
            password: if with_password { policy.password.clone() } else { String::new() },
            locked: policy.locked,
            users: users.collect(),
        }
    }
}
