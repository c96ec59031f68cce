//! Membership: joining, leaving, and being removed.
//!
//! A seat can outlast its connection in two ways. A player who drops during a run is announced as
//! gone, but may join again until the run ends. A user who connects a second time is not announced
//! at all: the new connection takes over the seat, and receives nothing of the room until it joins.
//!
//! A kept room holds the seat of everyone who drops, the host included, for as long as it lasts. Nobody
//! sees such a seat, and unless it is the host's it gives way when a newcomer needs it.
//!
//! A seat passes from one connection to another only by a takeover. An older connection's join may
//! still be on its way from another node, and must not take the seat back.

use thinwire_rooms::{ClientId, JoinRefusal, Seat, Seats, Slot, User};

use super::run::Readiness;
use super::{NoitaRoom, Output, Refusal};
use crate::event::RoomEnd;
use crate::pb::{self, lobby_action::Lobby};
use crate::reply;

/// How many former members a room remembers, for a kick or ban that crosses their leaving.
const MAX_DEPARTED: usize = 16;

#[derive(Debug)]
pub(super) struct SeatState {
    pub ready: Readiness,
    /// Whether the others have been told that this player left.
    pub dropped: bool,
    /// In a kept room, whether they have won this run or died in it for good.
    pub has_finished: bool,
    /// Whether their app entered by creating the room, and not by joining it.
    has_created: bool,
    /// The connection whose leave or disconnect ends the seat. After a takeover it has not yet
    /// joined, so the roster does not know it.
    connection: Option<ClientId>,
}

impl SeatState {
    pub fn new(user: &User) -> Self {
        let ready = Readiness::new(&user.id, &pb::ReadyState::default());
        Self { ready, dropped: false, has_finished: false, has_created: false, connection: None }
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
        if let Some(slot) = self.seat_of(&user.id) {
            return Ok(Some(slot));
        }
        let (policy, password) = (&self.roster.policy, password.trim());
        let has_room = self.roster.iter().len() - self.yielding().len() < policy.capacity as usize;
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
        let has_created = slot == self.host && !std::mem::replace(&mut self.opened, true);
        self.host_has_buttons |= slot == self.host;
        let Seat { user: seated, data: player, .. } = &mut self.roster[slot];
        (player.connection, player.dropped, player.has_created) =
            (Some(client), false, has_created);
        if self.settings.keep_runs.is_some() {
            // The app has no bank yet. It gets one when it says that it is ready.
            player.ready = Readiness::new(&user.id, &pb::ReadyState::default());
        }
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
        self.yielding().iter().take(excess).for_each(|slot| drop(self.roster.remove(slot, out)));
        let state = SeatState::new(&user);
        self.roster.add(user, false, state)
    }

    fn announce_entry(&mut self, slot: Slot, is_back: bool, out: &mut Output) {
        let (user, others) = (&self.roster[slot].user, self.roster.present().without(slot));
        let notice = format!("{} {}.", user.name, if is_back { "is back" } else { "joined" });
        out.send(others, reply::user_joined(user));
        self.notify(others, notice, out);
    }

    fn welcome(&mut self, slot: Slot, state: pb::RoomState, out: &mut Output) {
        // Only this makes the game of a host who has started their app again the host.
        if slot == self.host && self.settings.keep_runs.is_some() {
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
        // Close before detaching. The lobby's news goes to any open connection that is in no room,
        // and this app would take another room's deletion for the end of its own.
        if self.roster[slot].client().is_some_and(|older| older != client) {
            out.close(slot, reply::SUPERSEDED);
        }
        self.detach(slot, out);
        self.roster[slot].data.connection = Some(client);
    }

    /// Fails if the app is not in the room, and so has been sent no answer.
    pub(super) fn leave(&mut self, client: ClientId, out: &mut Output) -> Result<(), Refusal> {
        self.unseated_takeovers.retain(|_, newest| *newest != client);
        let slot = self.seat_controlled_by(client).ok_or(Refusal::NotInRoom)?;
        let is_present = self.roster.present().contains(slot);
        if slot == self.host && is_present && !self.host_has_buttons {
            // A new host leaves in order to come back with the host's buttons.
            self.hold_seat(slot, Exit::Left, None, out);
        } else {
            self.unseat(slot, Exit::Left, None, out);
        }
        is_present.then_some(()).ok_or(Refusal::NotInRoom)
    }

    pub(super) fn disconnect(&mut self, client: ClientId, out: &mut Output) {
        self.unseated_takeovers.retain(|_, newest| *newest != client);
        let Some(slot) = self.seat_controlled_by(client) else { return };
        self.detach(slot, out);
        if self.settings.keep_runs.is_some() || slot != self.host && self.run.is_some() {
            self.hold_seat(slot, Exit::Disconnected, None, out);
        } else {
            self.unseat(slot, Exit::Disconnected, None, out);
        }
    }

    /// The host's kick or ban, which works only on the other members of this room, present or former.
    pub(super) fn expel(&mut self, user_id: &str, exit: Exit, out: &mut Output) {
        let seat = self.seat_of(user_id).map(|slot| &self.roster[slot]);
        let departed = || self.departed.iter().find(|user| user.id == user_id);
        let user = seat.map(|seat| &seat.user).or_else(departed).cloned();
        let (slot, is_shown) = (seat.map(|it| it.slot), seat.is_some_and(|it| self.is_shown(it)));
        let Some(user) = user.filter(|_| slot != Some(self.host)) else { return out.ignored += 1 };
        if exit == Exit::Banned {
            self.roster.ban(user_id);
            self.saves.mark_changed();
        }
        if !is_shown {
            // The host's app waits for the answer. It has removed the player already, and its game
            // would count them out twice if they did not come in again first.
            out.send(self.host, reply::user_joined(&user));
            out.send(self.host, reply::lobby(exit_action(exit, user_id).0).barrier());
        }
        // The original gives no reason, and only a kept room may differ.
        let reason = self.settings.keep_runs.map(|_| match exit {
            Exit::Banned => "The host has banned you from the room.",
            _ => "The host has removed you from the room.",
        });
        slot.inspect(|slot| self.unseat(*slot, exit, reason, out));
    }

    /// Frees a seat. Its player's app shows the reason, if one is given.
    pub(super) fn unseat(
        &mut self,
        slot: Slot,
        exit: Exit,
        reason: Option<&str>,
        out: &mut Output,
    ) {
        let is_host = slot == self.host;
        if is_host && (self.settings.keep_runs.is_none() || self.roster.iter().len() == 1) {
            return self.close_with_host(exit, reason, out);
        }
        self.announce_exit(slot, exit, reason, out);
        self.detach(slot, out);
        if self.departed.len() == MAX_DEPARTED {
            self.departed.pop_front();
        }
        self.departed.push_back(self.roster.remove(slot, out).user);
        if is_host && let Some(successor) = self.successor() {
            self.promote(successor, out);
        }
    }

    /// The reason for a host's removal is theirs alone.
    fn close_with_host(&mut self, exit: Exit, reason: Option<&str>, out: &mut Output) {
        if let Some(reason) = reason {
            out.send(self.host, reply::room_deleted(&self.id));
            self.explain(self.host, reason, out);
            self.detach(self.host, out);
        }
        let end = match exit {
            Exit::Left => RoomEnd::HostLeft,
            Exit::Disconnected => RoomEnd::HostDropped,
            Exit::Kicked | Exit::Banned => RoomEnd::HostKicked,
        };
        self.close(end, reason.map(|_| "An admin has removed the room's host."), out);
    }

    /// Takes a player out of the room, and keeps their seat for them.
    pub(super) fn hold_seat(
        &mut self,
        slot: Slot,
        exit: Exit,
        reason: Option<&str>,
        out: &mut Output,
    ) {
        self.announce_exit(slot, exit, reason, out);
        self.detach(slot, out);
        let player = &mut self.roster[slot].data;
        (player.connection, player.dropped) = (None, true);
    }

    fn detach(&mut self, slot: Slot, out: &mut Output) {
        self.roster.detach(slot, out);
        self.relay.set_far_positions(self.far_positions());
    }

    fn announce_exit(&mut self, slot: Slot, exit: Exit, reason: Option<&str>, out: &mut Output) {
        self.relay.forget(slot);
        let seat = &self.roster[slot];
        let is_news = match exit {
            Exit::Left | Exit::Disconnected => !seat.data.dropped,
            Exit::Kicked | Exit::Banned => self.is_shown(seat),
        };
        if is_news {
            let (action, what) = exit_action(exit, &seat.user.id);
            let notice = format!("{} {what}.", seat.user.name);
            out.send(self.roster.present(), reply::lobby(action).barrier());
            self.notify(self.roster.present(), notice, out);
            reason.inspect(|reason| self.explain(slot, reason, out));
        }
    }

    /// Shows a dialog in an app that has just left the room, which wipes its chat. The app still
    /// listens for the failure of the request by which it entered.
    pub(super) fn explain(&self, slot: Slot, reason: &str, out: &mut Output) {
        match self.roster[slot].data.has_created {
            true => out.send(slot, reply::create_failed(reason)),
            false => out.send(slot, reply::join_failed(reason)),
        }
    }

    fn seat_controlled_by(&self, client: ClientId) -> Option<Slot> {
        self.roster.find(|seat| seat.data.connection == Some(client))
    }

    /// The original shows joiners the seats that it holds.
    fn is_shown(&self, seat: &Seat<SeatState>) -> bool {
        !seat.data.dropped || self.settings.keep_runs.is_none()
    }

    fn shown_seats(&self) -> impl Iterator<Item = &Seat<SeatState>> {
        self.roster.iter().filter(|seat| self.is_shown(seat))
    }

    /// The held seats that a newcomer may have.
    fn yielding(&self) -> Seats {
        self.roster.select(|seat| !self.is_shown(seat)).without(self.host)
    }

    pub(super) fn state(&self, with_password: bool) -> pb::RoomState {
        let policy = &self.roster.policy;
        let users = self.shown_seats().map(|seat| pb::RoomUser {
            user_id: seat.user.id.clone(),
            name: seat.user.name.clone(),
            ready: seat.data.ready.is_ready,
            owner: seat.slot == self.host,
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

/// The message for an exit, and its words in chat.
fn exit_action(exit: Exit, user_id: &str) -> (Lobby, &'static str) {
    let id = reply::text(user_id);
    match exit {
        Exit::Left => (Lobby::SUserLeftRoom(id), "left"),
        Exit::Disconnected => (Lobby::SUserLeftRoom(id), "lost their connection"),
        Exit::Kicked => (Lobby::SUserKicked(id), "was kicked"),
        Exit::Banned => (Lobby::SUserBanned(id), "was banned"),
    }
}
