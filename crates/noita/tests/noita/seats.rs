//! Seats that outlast their connections, and the operator's orders.

use thinwire_noita::pb::{self, lobby_action::Lobby};
use thinwire_noita::{Event, Refusal, Request, RoomEnd, RunEnd, SUPERSEDED};
use thinwire_rooms::{Control, JoinRefusal, Room};

use crate::harness::{ADD_GOLD, App, Table, user};

#[test]
fn a_dropped_seat_is_held_for_the_run_and_then_freed_in_silence() {
    let (mut table, [ann, _, _, dan]) = Table::running(["ann", "bob", "cat", "dan"]);
    table.0.disconnect(dan.0);
    assert_eq!(table.heard(ann), ["SUserLeftRoom", "[SYSTEM]: dan lost their connection."]);
    assert_eq!(table.join("eve").err(), Some(JoinRefusal::Full.into()));
    table.end(ann);
    assert!(table.heard(ann).is_empty());
    assert!(table.join("eve").is_ok());
}

#[test]
fn a_second_connection_keeps_the_seat_but_plays_only_once_it_has_joined() {
    let (mut table, [ann, bob]) = Table::running(["ann", "bob"]);
    let again = App(table.0.connect(), "ann");
    table.0.request(again.0, Request::TakeOver("ann".into())).unwrap();
    assert_eq!(table.0.closed(ann.0), Some(SUPERSEDED));
    table.0.disconnect(ann.0);
    table.act(again, ADD_GOLD, &[8, 1]);
    assert!(table.heard(bob).is_empty());
    assert_eq!(table.0.ignored, 1);

    table.0.disconnect(again.0);
    assert_eq!(table.heard(bob), ["SRoomDeleted"]);
    assert!(table.0.room.is_finished());
}

#[test]
fn a_late_join_from_a_connection_that_was_replaced_does_not_take_the_seat_back() {
    let (mut table, [ann, _]) = Table::running(["ann", "bob"]);
    let again = table.0.connect();
    table.0.request(again, Request::TakeOver("ann".into())).unwrap();
    for client in [again, ann.0] {
        table.0.request(client, Request::Join(user("ann"), String::new())).unwrap();
    }
    table.0.disconnect(ann.0);
    assert!(!table.0.room.is_finished());
}

#[test]
fn nor_does_a_first_join_that_the_takeover_has_overtaken() {
    for old_is_first in [true, false] {
        let (mut table, [ann]) = Table::of(["ann"]);
        let (old, new) = (table.0.connect(), table.0.connect());
        table.0.request(new, Request::TakeOver("bob".into())).unwrap();
        for client in if old_is_first { [old, new] } else { [new, old] } {
            table.0.request(client, Request::Join(user("bob"), String::new())).unwrap();
        }
        table.0.disconnect(old);
        assert_eq!(table.heard(ann), ["SUserJoinedRoom", "[SYSTEM]: bob joined."]);
        assert_eq!(table.heard(App(new, "bob"))[0], "SJoinRoomSuccess");
    }
}

#[test]
fn a_takeover_that_found_no_seat_keeps_nobody_out_once_it_has_left_or_ended() {
    let (mut table, _) = Table::of(["ann"]);
    let (left, ended) = (table.0.connect(), table.0.connect());
    table.0.request(left, Request::TakeOver("bob".into())).unwrap();
    table.0.request(ended, Request::TakeOver("cat".into())).unwrap();
    assert_eq!(table.0.request(left, Request::Leave), Err(Refusal::NotInRoom));
    table.0.disconnect(ended);
    for id in ["bob", "cat"] {
        let app = table.join(id).unwrap();
        assert_eq!(table.heard(app)[0], "SJoinRoomSuccess");
    }
}

#[test]
fn the_operator_announces_kicks_and_closes() {
    let (mut table, [ann, bob]) = Table::of(["ann", "bob"]);
    table.0.control(Control::Announce("hello".into()));
    table.0.control(Control::Kick { user: "bob".into(), reason: "spam".into() });
    table.0.control(Control::Close("bye".into()));
    let [hello, kicked, notice] = ["[SYSTEM]: hello", "SUserKicked", "[SYSTEM]: bob was kicked."];
    assert_eq!(table.heard(bob), [hello, "[SYSTEM]: spam", kicked, notice, "SJoinRoomFailed"]);
    let closed = ["[SYSTEM]: bye", "SRoomDeleted", "SRoomCreateFailed"];
    assert_eq!(table.heard(ann), [[hello, kicked, notice], closed].concat());
}

#[test]
fn the_reason_for_removing_a_host_reaches_only_the_host() {
    let (mut table, [ann, bob]) = Table::running(["ann", "bob"]);
    table.0.control(Control::Kick { user: "ann".into(), reason: "spam".into() });
    let text = |text: &str| pb::Text { text: text.into() };
    let deleted = Lobby::SRoomDeleted(text("id"));
    assert_eq!(table.lobby_actions(ann), [deleted.clone(), Lobby::SRoomCreateFailed(text("spam"))]);
    let removed = Lobby::SJoinRoomFailed(text("An admin has removed the room's host."));
    assert_eq!(table.lobby_actions(bob), [deleted, removed]);
    let ends = [Event::RunEnded(RunEnd::RoomClosed), Event::Closed(RoomEnd::HostKicked)];
    assert_eq!(table.log()[1..], ends);
}

#[test]
fn a_kick_or_ban_that_crosses_a_leave_is_answered_and_the_ban_holds() {
    let (mut table, [ann, bob, cat]) = Table::of(["ann", "bob", "cat"]);
    table.0.request(bob.0, Request::Leave).unwrap();
    table.hush(&[ann, cat]);
    table.ask(ann, Lobby::CKickUser(pb::Text { text: "bob".into() }));
    table.ask(ann, Lobby::CBanUser(pb::Text { text: "bob".into() }));
    assert_eq!(
        table.heard(ann),
        ["SUserJoinedRoom", "SUserKicked", "SUserJoinedRoom", "SUserBanned"]
    );
    assert!(table.heard(cat).is_empty());
    assert_eq!(table.join("bob").err(), Some(JoinRefusal::Banned.into()));
}
