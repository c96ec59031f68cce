//! How a member leaves, drops or is removed, and what they and the others are told then.

use std::sync::Arc;
use std::time::{Duration, Instant};

use thinwire_rooms::{ClientId, Seat, Slot, User};

use super::{NoitaRoom, Output, Refusal};
use crate::event::RoomEnd;
use crate::pb::lobby_action::Lobby;
use crate::reply;

/// How many former members a room remembers.
const MAX_DEPARTED: usize = 16;

/// The longest round trip assumed when deciding whether a leave raced with another player's.
const ROUND_TRIP: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Exit {
    Left,
    Disconnected,
    Kicked,
    Banned,
}

/// What a room needs to know of someone who has left: for a kick or ban that races with their
/// leaving, and in case they come back with their game still open.
#[derive(Debug)]
pub(super) struct FormerMember {
    pub user: User,
    pub players_in_game: Option<Arc<[String]>>,
}

impl NoitaRoom {
    /// Fails if the app is not in the room, and so has been sent no answer.
    pub(super) fn leave(
        &mut self,
        now: Instant,
        client: ClientId,
        out: &mut Output,
    ) -> Result<(), Refusal> {
        self.unseated_takeovers.retain(|_, newest| *newest != client);
        let slot = self.seat_controlled_by(client).ok_or(Refusal::NotInRoom)?;
        let is_present = self.roster.present().contains(slot);
        // The app takes the first `sUserLeftRoom` as its answer. If that is another player's, it
        // spins until a dialog appears. Only a kept room sends one, since the original server does
        // not.
        let may_be_stuck = self.is_kept()
            && self.roster[slot].data.heard_exit_at.is_some_and(|at| now < at + ROUND_TRIP);
        let reason = (may_be_stuck && slot != self.host).then_some("You have left the room.");
        // Hold the seat in two cases. A new host leaves only to come back with the host's buttons.
        // A user who is not present is only entering another room, and must not lose this one's
        // bank.
        let wants_buttons = slot == self.host && !self.host_has_buttons;
        if self.is_kept() && (wants_buttons || !is_present) {
            self.hold_seat(now, slot, Exit::Left, None, out);
        } else {
            self.unseat(now, slot, Exit::Left, reason, out);
        }
        is_present.then_some(()).ok_or(Refusal::NotInRoom)
    }

    pub(super) fn disconnect(&mut self, now: Instant, client: ClientId, out: &mut Output) {
        self.unseated_takeovers.retain(|_, newest| *newest != client);
        let Some(slot) = self.seat_controlled_by(client) else { return };
        self.detach(slot, out);
        if self.is_kept() || slot != self.host && self.run.is_some() {
            self.hold_seat(now, slot, Exit::Disconnected, None, out);
        } else {
            self.unseat(now, slot, Exit::Disconnected, None, out);
        }
    }

    /// Handles the host's kick or ban. It works only on other members of this room, current or
    /// former.
    pub(super) fn expel(&mut self, now: Instant, user_id: &str, exit: Exit, out: &mut Output) {
        let seat = self.seat_of(user_id).map(|slot| &self.roster[slot]);
        let departed = || self.departed.iter().map(|it| &it.user).find(|user| user.id == user_id);
        let user = seat.map(|seat| &seat.user).or_else(departed).cloned();
        let (slot, is_shown) = (seat.map(|it| it.slot), seat.is_some_and(|it| self.is_shown(it)));
        let Some(user) = user.filter(|_| slot != Some(self.host)) else { return out.ignored += 1 };
        if exit == Exit::Banned {
            self.roster.ban(user_id);
            self.saves.mark_changed();
        }
        if !is_shown {
            // The host's app waits for the answer. It has already removed the player, so send a
            // join first, or its game would subtract them twice.
            out.send(self.host, reply::user_joined(&user.id, &user.name));
            out.send(self.host, reply::lobby(exit_action(exit, user_id).0).barrier());
        }
        // Only a kept room gives a reason, since the original server gives none.
        let reason = self.settings.keep_runs.map(|_| match exit {
            Exit::Banned => "The host has banned you from the room.",
            _ => "The host has removed you from the room.",
        });
        slot.inspect(|slot| self.unseat(now, *slot, exit, reason, out));
    }

    /// Frees a seat. Its player's app shows the reason, if one is given.
    pub(super) fn unseat(
        &mut self,
        now: Instant,
        slot: Slot,
        exit: Exit,
        reason: Option<&str>,
        out: &mut Output,
    ) {
        let is_host = slot == self.host;
        if is_host && (!self.is_kept() || self.roster.iter().len() == 1) {
            return self.close_with_host(exit, reason, out);
        }
        self.announce_exit(now, slot, exit, reason, out);
        self.detach(slot, out);
        self.free_seat(slot, out);
        if is_host && let Some(successor) = self.successor() {
            self.promote(now, successor, out);
        }
    }

    /// Removes a seat that has no connection, and remembers its player in case they come back.
    pub(super) fn free_seat(&mut self, slot: Slot, out: &mut Output) {
        if self.departed.len() == MAX_DEPARTED {
            self.departed.pop_front();
        }
        let Seat { user, data, .. } = self.roster.remove(slot, out);
        self.departed.push_back(FormerMember { user, players_in_game: data.players_in_game });
    }

    /// Closes the room because its host is gone. Only the host is shown `reason`.
    fn close_with_host(&mut self, exit: Exit, reason: Option<&str>, out: &mut Output) {
        if let Some(reason) = reason {
            out.send(self.host, reply::room_deleted(&self.id));
            self.show_dialog(self.host, reason, out);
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
        now: Instant,
        slot: Slot,
        exit: Exit,
        reason: Option<&str>,
        out: &mut Output,
    ) {
        self.announce_exit(now, slot, exit, reason, out);
        self.detach(slot, out);
        let player = &mut self.roster[slot].data;
        (player.connection, player.dropped) = (None, true);
    }

    fn announce_exit(
        &mut self,
        now: Instant,
        slot: Slot,
        exit: Exit,
        reason: Option<&str>,
        out: &mut Output,
    ) {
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
            reason.inspect(|reason| self.show_dialog(slot, reason, out));
            self.roster.iter_mut().for_each(|seat| seat.data.heard_exit_at = Some(now));
        }
    }

    /// Shows a dialog in an app that has just left the room, which wipes its chat. The app still
    /// listens for the failure of the request by which it entered.
    pub(super) fn show_dialog(&self, slot: Slot, reason: &str, out: &mut Output) {
        match self.roster[slot].data.has_created {
            true => out.send(slot, reply::create_failed(reason)),
            false => out.send(slot, reply::join_failed(reason)),
        }
    }

    fn seat_controlled_by(&self, client: ClientId) -> Option<Slot> {
        self.roster.find(|seat| seat.data.connection == Some(client))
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
