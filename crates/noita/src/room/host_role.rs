//! The host's role in a kept room: it waits for a host who has dropped, and can pass to another
//! player.
//!
//! An app tracks being the host in two places. Its *game* is the host from an `sRoomCreated` until
//! it leaves the room, and the last boss needs such a game. Its *window* shows the host's buttons
//! if the reply to its join said so. So a new host's game is promoted at once, but they must rejoin
//! to get the buttons, and a former host must leave the room to stop being one.

use std::time::{Duration, Instant};

use thinwire_rooms::{Seat, Slot};

use super::leaving::Exit;
use super::members::SeatState;
use super::{Effect, NoitaRoom, Output};
use crate::event::Event;
use crate::pb::lobby_action::Lobby;
use crate::reply;

/// Five seconds after its game opens, an app replays what it queued before. Flags from before a
/// promotion would then demote the game again.
const REPEAT_FLAGS_AFTER: Duration = Duration::from_secs(10);

impl NoitaRoom {
    /// Passes the role on once the host has been away for `grace`. That time counts only while
    /// another player is connected, so the first to return to an empty room is not promoted at
    /// once.
    pub(super) fn watch_host(&mut self, now: Instant, grace: Duration, out: &mut Output) {
        let present = self.roster.present();
        if self.repeat_flags_at.take_if(|due| *due <= now).is_some() && present.contains(self.host)
        {
            out.send(self.host, self.flags.message.clone());
        }
        if present.is_empty() || present.contains(self.host) {
            self.hand_over_at = None;
        } else if self.hand_over_at.is_none() {
            self.hand_over_at = Some(now + grace);
            let (host, grace) = (&self.roster[self.host].user.name, reply::in_words(grace));
            let notice = format!(
                "The host, {host}, is away. Play on: unless they are back in {grace}, another player becomes the host."
            );
            self.notify(present, notice, out);
        } else if self.hand_over_at.take_if(|due| *due <= now).is_some()
            && let Some(successor) = self.successor()
        {
            self.promote(now, successor, out);
        }
    }

    /// The next host: the earliest arrival whose game is open, or else the earliest who is
    /// connected, or else the earliest whose seat is held.
    pub(super) fn successor(&self) -> Option<Slot> {
        let rank = |seat: &&Seat<SeatState>| (seat.client().is_none(), !seat.data.ready.is_ready);
        self.roster.iter().min_by_key(rank).map(|seat| seat.slot)
    }

    /// Handles the host's `/host NAME`. The name may start with `@`, after which the app completes
    /// names. A user id picks one of several players with the same name.
    pub(super) fn hand_over_to_named(&mut self, now: Instant, typed: &str, out: &mut Output) {
        let wanted = as_typed(typed.trim().trim_start_matches('@'));
        let others = self.roster.present().without(self.host);
        let others: Vec<_> = self.roster.iter().filter(|seat| others.contains(seat.slot)).collect();
        let with_id = others.iter().find(|seat| seat.user.id == wanted);
        let named: Vec<_> =
            others.iter().filter(|seat| as_typed(&seat.user.name) == wanted).collect();
        let notice = match (with_id, named.as_slice()) {
            (Some(seat), _) | (None, &[seat]) => return self.hand_over(now, seat.slot, out),
            (None, []) => "Type /host and the name of another player in this room.".to_owned(),
            (None, several) => {
                let ids: Vec<_> = several.iter().map(|seat| seat.user.id.as_str()).collect();
                let ids = ids.join(", ");
                format!("Several have that name. Type /host and an id. In order of arrival: {ids}.")
            }
        };
        self.notify(self.host.into(), notice, out);
    }

    /// Makes this user the host, on an admin's order.
    pub(super) fn hand_over_to_user(&mut self, now: Instant, user_id: &str, out: &mut Output) {
        let is_eligible = |slot: &Slot| {
            self.is_kept() && self.roster.present().without(self.host).contains(*slot)
        };
        match self.seat_of(user_id).filter(is_eligible) {
            Some(slot) => self.hand_over(now, slot, out),
            None => out.ignored += 1,
        }
    }

    fn hand_over(&mut self, now: Instant, successor: Slot, out: &mut Output) {
        if self.roster.present().contains(self.host) {
            let name = &self.roster[successor].user.name;
            let reason = format!("{name} is the host now. Join the room again to play on.");
            self.hold_seat(now, self.host, Exit::Left, Some(&reason), out);
        }
        self.promote(now, successor, out);
    }

    pub(super) fn promote(&mut self, now: Instant, slot: Slot, out: &mut Output) {
        (self.host, self.host_has_buttons, self.hand_over_at) = (slot, false, None);
        let (present, name) = (self.roster.present(), self.roster[slot].user.name.clone());
        self.notify(present.without(slot), format!("{name} is the host now."), out);
        if present.contains(slot) {
            out.send(slot, reply::lobby(Lobby::SRoomCreated(self.state(true))).barrier());
            out.send(slot, self.flags.message.clone());
            self.repeat_flags_at = Some(now + REPEAT_FLAGS_AFTER);
            let notice = "You are the host now, and can type /endrun or /host NAME. \
                For the host's buttons, leave the room and join it again.";
            self.notify(slot.into(), notice.to_owned(), out);
        }
        out.relist = true;
        out.effects.push(Effect::Log(Event::HostChanged(name)));
    }
}

/// A name as a player would type it: in lower case, and with fullwidth characters turned back into
/// ASCII. Login uses those to make a name such as `C++` safe.
fn as_typed(name: &str) -> String {
    let narrow = |wide: char| match wide {
        '！'..='～' => char::from((wide as u32 - '！' as u32) as u8 + b'!'),
        other => other,
    };
    name.to_lowercase().chars().map(narrow).collect()
}
