//! Chooses the rooms that a quick match tries, and decides who opens a new one.
//!
//! The list only suggests rooms: each room admits or refuses for itself. In a cluster, a register
//! holds the code of the last room that a match has opened. A match opens another only if it has
//! seen that one, and then wins the compare-and-swap that replaces it.

use std::cmp::Reverse;
use std::sync::Arc;

use thinwire_catalog::GameVersion;
use thinwire_cluster::Register;
use thinwire_host::{AnyDirectory, Claim};
use thinwire_rollback::{Options, hash};
use thinwire_rooms::ListedRoom;
use thinwire_store::StoreResult;

use super::NativeService;

/// How many rooms that seem to have a free seat a match tries before it makes a new one.
const MAX_CANDIDATES: usize = 32;

/// How many of a user's own rooms a match asks for a held seat.
const MAX_OWN_ROOMS: usize = 4;

/// Sets of options are hashed onto this many registers for each game. That bounds their number,
/// since a register is kept for as long as its writer's lease.
const REGISTERS_PER_GAME: u32 = 64;

/// One client's search for a room.
pub struct Search<'a> {
    service: &'a NativeService,
    game: &'a GameVersion,
    /// The options that a room must have, as they are listed.
    wanted: Option<&'a str>,
    /// The name of the lock and the register, shared by all searches that might open the same room.
    name: String,
    tried: Vec<String>,
}

/// While it is held, no other match on this node opens a room for the same game.
pub struct Turn<'a> {
    /// The register, and its revision from before the list was last looked at.
    last_room: Option<(Register<'a>, u64)>,
    _claim: Claim,
}

impl<'a> Search<'a> {
    /// If it finds no room, it will open one with the options `fallback`.
    pub fn new(
        service: &'a NativeService,
        game: &'a GameVersion,
        wanted: Option<&'a str>,
        fallback: &Options,
    ) -> Self {
        let register = hash(&fallback.clone().into()) % REGISTERS_PER_GAME;
        let name = format!("match/{}/{}/{register}", game.name(), game.spec.hash());
        Self { service, game, wanted, name, tried: Vec::new() }
    }

    /// The code of the next room to ask for a seat. It never gives the same room twice.
    pub fn next_room(&mut self) -> Option<String> {
        let mut rooms = self.service.rooms.list();
        rooms.retain(|room| self.wanted.is_none_or(|options| room.listing.options == options));
        let code = best(&rooms, self.game.name(), self.game.spec.hash(), &self.tried)?;
        self.tried.push(code.into());
        Some(code.into())
    }

    /// Waits until no other match on this node is opening a room for the same game. Those who wait
    /// then fill that room one by one.
    pub async fn take_turn(&self) -> Turn<'a> {
        Turn { last_room: None, _claim: self.service.hosting.claims.take_local(&self.name).await }
    }

    /// Waits until the list has the last room that a match on any node has opened.
    pub async fn catch_up(&self, turn: &mut Turn<'a>) -> StoreResult<()> {
        let NativeService { hosting, rooms, .. } = self.service;
        let Some(cluster) = &hosting.cluster else { return Ok(()) };
        // Rooms that were created by hand are in no register, and older ones may have a seat again.
        cluster.sync_with_all().await;
        let register = cluster.leases.register(&self.name);
        let (code, revision) = register.read::<String>().await?;
        if let Some(code) = code {
            rooms.find_claimed(&code).await?;
        }
        turn.last_room = Some((register, revision));
        Ok(())
    }
}

impl Turn<'_> {
    /// Whether the caller may open the room whose code it has reserved. If not, another node has
    /// opened one meanwhile, and the search goes on.
    pub async fn win(&self, code: &str) -> StoreResult<bool> {
        let Some((register, revision)) = &self.last_room else { return Ok(true) };
        Ok(register.swap(*revision, &code).await?.is_some())
    }
}

/// The ids of the rooms of `game` in which the user plays, the newest first. Those where they seem
/// to be connected come last: the list may not yet show that they have dropped.
pub fn rooms_to_return_to(rooms: &[Arc<ListedRoom>], game: &str, user: &str) -> Vec<String> {
    let mut own: Vec<_> = (rooms.iter().filter(|room| room.listing.game == game))
        .filter_map(|room| {
            let seats = room.listing.members.iter().filter(|it| it.id == user && !it.spectator);
            Some((seats.map(|seat| seat.present).min()?, Reverse(room.opened), &room.id))
        })
        .collect();
    own.sort_unstable();
    own.into_iter().take(MAX_OWN_ROOMS).map(|(.., id)| id.clone()).collect()
}

/// The id of the best room that a stranger may join to play `game` with these `rules`, and has not
/// `tried`.
///
/// The oldest room comes first, so that rooms fill up one at a time. A room that plays other rules
/// gets no newcomers, and so ends when its players have left.
fn best<'a>(
    rooms: &'a [Arc<ListedRoom>],
    game: &str,
    rules: &str,
    tried: &[String],
) -> Option<&'a str> {
    let is_candidate = |ListedRoom { listing, .. }: &ListedRoom| {
        listing.game == game
            && listing.rules.as_deref() == Some(rules)
            && !(listing.unlisted || listing.locked || listing.protected)
            && !listing.closed_to_matches
            && listing.players() < listing.capacity
    };
    // A tried room that has since filled up is no candidate, so it does not count towards the
    // limit.
    let (refused, open): (Vec<_>, Vec<_>) =
        rooms.iter().filter(|room| is_candidate(room)).partition(|room| tried.contains(&room.id));
    let oldest = open.into_iter().min_by_key(|room| (room.opened, &room.id));
    oldest.filter(|_| refused.len() < MAX_CANDIDATES).map(|room| room.id.as_str())
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use thinwire_rooms::{Listing, Member};

    use super::*;

    /// An open room of two seats that plays `ball` with the rules `new`, but for `change`.
    fn room(id: &str, opened_s: u64, change: impl FnOnce(&mut Listing)) -> Arc<ListedRoom> {
        let (game, rules) = ("ball".into(), Some("new".into()));
        let mut listing = Listing { game, rules, capacity: 2, ..Listing::default() };
        change(&mut listing);
        let opened = UNIX_EPOCH + Duration::from_secs(opened_s);
        Arc::new(ListedRoom { id: id.into(), opened, listing })
    }

    /// The rooms that a match tries, in order, if each refuses it.
    fn candidates(rooms: &[Arc<ListedRoom>], game: &str, rules: &str) -> Vec<String> {
        let mut tried = Vec::new();
        while let Some(code) = best(rooms, game, rules, &tried) {
            tried.push(code.into());
        }
        tried
    }

    fn member(present: bool, spectator: bool) -> Member {
        Member { id: "1".into(), name: "Ann".into(), present, spectator, is_owner: false }
    }

    #[test]
    fn the_oldest_rooms_come_first_and_only_a_few_are_tried() {
        let rooms: Vec<_> = (0..50).map(|n| room(&n.to_string(), 100 - n, |_| {})).collect();
        let tried: Vec<_> = (0..50).rev().take(MAX_CANDIDATES).map(|n| n.to_string()).collect();
        assert_eq!(candidates(&rooms, "ball", "new"), tried);
    }

    #[test]
    fn the_rules_decide_and_not_when_a_room_opened() {
        let rooms = [
            room("restored just now", 9, |it| it.rules = Some("old".into())),
            room("opened before this node reloaded", 1, |_| {}),
            room("a copy under another name", 2, |it| it.game = "copy".into()),
        ];
        assert_eq!(candidates(&rooms, "ball", "new"), ["opened before this node reloaded"]);
    }

    #[test]
    fn a_room_that_is_closed_to_strangers_is_passed_over() {
        let rooms = [
            room("unlisted", 1, |it| it.unlisted = true),
            room("locked", 2, |it| it.locked = true),
            room("password", 3, |it| it.protected = true),
            room("playing", 4, |it| it.closed_to_matches = true),
        ];
        assert_eq!(candidates(&rooms, "ball", "new"), [""; 0]);
    }

    #[test]
    fn a_user_returns_to_the_newest_room_that_they_dropped_from() {
        let rooms = [
            room("older", 1, |it| it.members = vec![member(true, false), member(false, false)]),
            room("private", 2, |it| (it.unlisted, it.members) = (true, vec![member(false, false)])),
            room("connected", 3, |it| it.members = vec![member(true, false)]),
            room("watched", 4, |it| it.members = vec![member(false, true)]),
            room("other game", 5, |it| {
                (it.game, it.members) = ("tag".into(), vec![member(false, false)])
            }),
        ];
        assert_eq!(rooms_to_return_to(&rooms, "ball", "1"), ["private", "older", "connected"]);
        assert_eq!(rooms_to_return_to(&rooms, "ball", "2"), [""; 0]);
    }

    #[test]
    fn a_held_seat_is_taken_and_a_spectator_takes_none() {
        let rooms = [
            room("held", 1, |it| it.members = vec![member(true, false), member(false, false)]),
            room("watched", 2, |it| it.members = vec![member(true, false), member(true, true)]),
        ];
        assert_eq!(candidates(&rooms, "ball", "new"), ["watched"]);
    }
}
