//! Seats that outlast their connections, and the operator's orders.

use thinwire_noita::Request;
use thinwire_rooms::{Control, JoinRefusal, Room};

use crate::harness::{ADD_GOLD, App, Table, user};

#[test]
fn a_dropped_seat_is_held_for_the_run_and_then_freed_in_silence() {
    let (mut table, [ann, _, _, dan]) = Table::running(["ann", "bob", "cat", "dan"]);
    table.0.disconnect(dan.0);
    assert_eq!(table.heard(ann), ["SUserLeftRoom", "[SYSTEM]: dan lost their connection."]);
    assert_eq!(table.join("eve").err(), Some(JoinRefusal::Full));
    table.end(ann);
    assert!(table.heard(ann).is_empty());
    assert!(table.join("eve").is_ok());
}

#[test]
fn a_second_connection_keeps_the_seat_but_plays_only_once_it_has_joined() {
    let (mut table, [ann, bob]) = Table::running(["ann", "bob"]);
    let again = App(table.0.connect(), "ann");
    table.0.request(again.0, Request::TakeOver("ann".into())).unwrap();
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
fn the_operator_announces_kicks_and_closes() {
    let (mut table, [ann, bob]) = Table::of(["ann", "bob"]);
    table.0.control(Control::Announce("hello".into()));
    table.0.control(Control::Kick { user: "bob".into(), reason: "spam".into() });
    table.0.control(Control::Close("bye".into()));
    let [hello, kicked, notice] = ["[SYSTEM]: hello", "SUserKicked", "[SYSTEM]: bob was kicked."];
    assert_eq!(table.heard(bob), [hello, "[SYSTEM]: spam", kicked, notice]);
    assert_eq!(table.heard(ann), [hello, kicked, notice, "[SYSTEM]: bye", "SRoomDeleted"]);
}
