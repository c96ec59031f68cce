//! What a room knows of each member, and which of them the others see.
//!
//! A seat can outlast its connection in two ways. A player who drops during a run is announced as
//! gone, but may join again until the run ends. A user who connects a second time is not announced
//! at all: the new connection takes over the seat, and receives nothing of the room until it joins.
//!
//! A kept room holds the seat of everyone who drops, the host included, for as long as it lasts.
//! Nobody sees such a seat, and unless it is the host's it gives way when a newcomer needs it.
//!
//! A seat passes from one connection to another only by a takeover. An older connection's join may
//! still be on its way from another node, and must not take the seat back.

use std::sync::Arc;
use std::time::Instant;

use thinwire_rooms::{ClientId, Seat, Seats, Slot, User};

use super::run::Readiness;
use super::{NoitaRoom, Output};
use crate::pb;

#[derive(Debug)]
pub(super) struct SeatState {
    pub ready: Readiness,
    /// Whether the others have been told that this player left.
    pub dropped: bool,
    /// In a kept room, whether they have won this run or died in it for good.
    pub has_finished: bool,
    /// Whether they have opened a game since they finished.
    pub has_new_game: bool,
    /// In a kept room's run, since when they have had no connection or no open game while someone
    /// was connected.
    pub idle_since: Option<Instant>,
    /// In a kept room, the ids of the players whom their game had when they went away.
    pub players_in_game: Option<Arc<[String]>>,
    /// When this connection was last told of another's exit.
    pub heard_exit_at: Option<Instant>,
    /// Whether their app entered by creating the room, and not by joining it.
    pub has_created: bool,
    /// The connection whose leave or disconnect ends the seat. After a takeover it has not yet
    /// joined, so the roster does not know it.
    pub connection: Option<ClientId>,
}

impl SeatState {
    pub fn new(user: &User) -> Self {
        let ready = Readiness::new(&user.id, &pb::ReadyState::default());
        Self {
            ready,
            dropped: false,
            has_finished: false,
            has_new_game: false,
            idle_since: None,
            players_in_game: None,
            heard_exit_at: None,
            has_created: false,
            connection: None,
        }
    }
}

impl NoitaRoom {
    pub(super) fn seat_of(&self, user_id: &str) -> Option<Slot> {
        self.roster.find(|seat| seat.user.id == user_id)
    }

    /// Takes the connection out of a seat. Its game hears of no more leavers from here on.
    pub(super) fn detach(&mut self, slot: Slot, out: &mut Output) {
        if self.is_kept() && self.roster[slot].data.players_in_game.is_none() {
            let ids = self.shown_seats().map(|seat| seat.user.id.clone()).collect();
            self.roster[slot].data.players_in_game = Some(ids);
        }
        self.roster.detach(slot, out);
        self.relay.set_far_positions(self.far_positions());
    }

    /// Whether other members see this seat. Like the original server, a room that is not kept shows
    /// the seats that it holds.
    pub(super) fn is_shown(&self, seat: &Seat<SeatState>) -> bool {
        !seat.data.dropped || !self.is_kept()
    }

    pub(super) fn shown_seats(&self) -> impl Iterator<Item = &Seat<SeatState>> {
        self.roster.iter().filter(|seat| self.is_shown(seat))
    }

    /// The held seats that a newcomer may have.
    pub(super) fn evictable_seats(&self) -> Seats {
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
