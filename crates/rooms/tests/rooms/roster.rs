//! Who may come in.

use thinwire_rooms::{JoinPolicy, JoinRefusal, MAX_SEATS, Output, Roster};

use crate::harness::user;

fn roster(capacity: u32, password: &str) -> Roster<()> {
    Roster::new(JoinPolicy { capacity, password: password.into(), locked: false })
}

#[test]
fn admitting_checks_ban_size_password_and_lock() {
    let (mut roster, ann) = (roster(1, "sesame"), user("ann"));
    assert_eq!(roster.admit(&ann, "sesame", false), Ok(()));
    roster.policy.locked = true;
    assert_eq!(roster.admit(&ann, "sesame", false), Err(JoinRefusal::Locked));
    assert_eq!(roster.admit(&ann, "sesam", false), Err(JoinRefusal::Password));
    roster.add(user("bob"), false, ());
    assert_eq!(roster.admit(&ann, "sesame", false), Err(JoinRefusal::Full));
    roster.ban("ann");
    assert_eq!(roster.admit(&ann, "sesame", false), Err(JoinRefusal::Banned));
}

#[test]
fn banning_one_user_again_and_again_lifts_no_other_ban() {
    let mut roster = roster(1, "");
    roster.ban("ann");
    (0..10_000).for_each(|_| roster.ban("bob"));
    assert_eq!(Vec::from_iter(roster.banned()), ["ann", "bob"]);
}

#[test]
fn a_held_seat_counts_until_it_is_freed() {
    let (mut roster, mut out) = (roster(1, ""), Output::<()>::default());
    let slot = roster.add(user("ann"), false, ());
    roster.detach(slot, &mut out);
    assert_eq!(roster.admit(&user("bob"), "", false), Err(JoinRefusal::Full));
    roster.remove(slot, &mut out);
    assert_eq!(roster.admit(&user("bob"), "", false), Ok(()));
}

#[test]
fn spectators_leave_room_for_every_player() {
    let mut roster = roster(6, "");
    for (spectator, seats) in [(true, MAX_SEATS - 6), (false, 6)] {
        for _ in 0..seats {
            assert_eq!(roster.admit(&user("any"), "", spectator), Ok(()));
            roster.add(user("any"), spectator, ());
        }
        assert_eq!(roster.admit(&user("any"), "", spectator), Err(JoinRefusal::Full));
    }
}
