//! Chooses the rooms that a quick match tries.

use std::sync::Arc;

use thinwire_rooms::ListedRoom;

/// How many rooms with a free seat a match tries before it makes a new one.
const MAX_CANDIDATES: usize = 8;

/// The ids of the rooms that a stranger may join to play `game` with these `rules`, best first.
///
/// The oldest room comes first, so that rooms fill up one at a time. A room that plays other rules
/// gets no newcomers, and so ends when its players have left.
pub fn candidates<'a>(rooms: &'a [Arc<ListedRoom>], game: &str, rules: &str) -> Vec<&'a str> {
    let is_candidate = |ListedRoom { listing, .. }: &ListedRoom| {
        listing.game == game
            && listing.rules.as_deref() == Some(rules)
            && !(listing.unlisted || listing.locked || listing.protected)
            && listing.players() < listing.capacity
    };
    let mut open: Vec<_> = rooms.iter().filter(|room| is_candidate(room)).collect();
    open.sort_by_key(|room| (room.opened, &room.id));
    open.into_iter().take(MAX_CANDIDATES).map(|room| room.id.as_str()).collect()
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

    fn member(present: bool, spectator: bool) -> Member {
        Member { id: "1".into(), name: "Ann".into(), present, spectator }
    }

    #[test]
    fn the_oldest_rooms_come_first_and_only_a_few_are_tried() {
        let rooms: Vec<_> = (0..20).map(|n| room(&n.to_string(), 100 - n, |_| {})).collect();
        let tried = ["19", "18", "17", "16", "15", "14", "13", "12"];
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
        ];
        assert_eq!(candidates(&rooms, "ball", "new"), [""; 0]);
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
