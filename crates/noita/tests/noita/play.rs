//! Movement and game messages during a run.

use std::time::Duration;

use thinwire_noita::pb::{self, lobby_action::Lobby};
use thinwire_noita::{Effect, Request};

use crate::harness::{ADD_GOLD, App, CHAT, Table, nested};

#[test]
fn movement_that_shares_a_write_is_one_message_with_far_players_as_positions() {
    let (mut table, [ann, bob, cat, dan]) = Table::running(["ann", "bob", "cat", "dan"]);
    table.walk(ann, &[0.0]);
    table.walk(bob, &[10.0]);
    table.walk(bob, &[400.0, 401.0]);
    table.act(cat, ADD_GOLD, &[8, 1]);
    table.walk(cat, &[5000.0, 5001.0]);
    table.walk(dan, &[-400.0; 32]);
    assert_eq!(table.heard(ann), ["bob@10x1", "bob@400x2 cat@5000 dan@-400x32", "action 14"]);
    assert_eq!(table.0.stats(ann.0).trimmed_bytes, 14);
}

#[test]
fn a_batch_is_seen_where_it_starts_and_its_sender_looks_from_where_it_ends() {
    let (mut table, [ann, bob]) = Table::running(["ann", "bob"]);
    table.walk(ann, &[0.0]);
    table.walk(bob, &[9000.0, 9001.0]);
    table.hush(&[ann, bob]);
    table.walk(ann, &[0.0, 1.0, 9000.0]);
    assert_eq!(table.heard(ann), ["bob@9000x2"]);
    assert_eq!(table.heard(bob), ["ann@0"]);
}

#[test]
fn the_end_of_a_run_forgets_where_everyone_was() {
    let (mut table, [ann, bob]) = Table::running(["ann", "bob"]);
    table.walk(ann, &[0.0]);
    table.walk(bob, &[9000.0]);
    table.end(ann);
    table.start(ann);
    table.hush(&[ann, bob]);
    table.walk(ann, &[9000.0]);
    table.walk(ann, &[-9000.0]);
    assert!(table.heard(ann).is_empty());
    assert_eq!(table.heard(bob), ["ann@9000x1", "ann@-9000x1"]);
}

#[test]
fn movement_stays_between_its_senders_join_and_leave_and_within_its_run() {
    let (mut table, [ann, bob]) = Table::running(["ann", "bob"]);
    table.walk(ann, &[1.0]);
    table.walk(ann, &[2.0]);
    let cat = table.join("cat").unwrap();
    table.walk(cat, &[3.0]);
    table.ask(cat, Lobby::CLeaveRoom(pb::Text::default()));
    table.walk(cat, &[4.0]);
    table.start(ann);
    table.walk(ann, &[5.0]);
    let expected = [
        "ann@1x1",
        "ann@2x1",
        "SUserJoinedRoom",
        "cat@3x1",
        "[SYSTEM]: cat joined.",
        "SUserLeftRoom",
        "[SYSTEM]: cat left.",
        "SHostStart",
        "ann@5x1",
    ];
    assert_eq!(table.heard(bob), expected);
    assert_eq!((table.0.stats(bob.0).replaced, table.0.ignored), (0, 1));
}

#[test]
fn each_kind_of_message_waits_as_long_as_its_class() {
    let (health, mod_event, death, bank) = (3, 35, 29, 7);
    let waits = [(health, 250), (mod_event, 50), (death, 50), (bank, 4), (ADD_GOLD, 4), (CHAT, 4)];
    for (action, wait) in waits {
        let (mut table, [ann, bob]) = Table::running(["ann", "bob"]);
        table.walk(ann, &[0.0]);
        table.0.stats(bob.0);
        table.act(ann, action, &if action == CHAT { nested(1, b"hi") } else { Vec::new() });
        assert_eq!(table.received(bob).len(), 2);
        assert_eq!(table.0.stats(bob.0).waited, Duration::from_millis(wait), "action {action}");
    }
}

#[test]
fn chat_is_limited_by_characters_and_its_sender_is_told() {
    let (mut table, [ann, bob]) = Table::of(["ann", "bob"]);
    for length in [2000, 2001, 100_000] {
        table.act(bob, CHAT, &nested(1, "é".repeat(length).as_bytes()));
    }
    assert_eq!(table.heard(ann), [format!("bob: {}", "é".repeat(2000))]);
    assert_eq!(table.heard(bob), ["[SYSTEM]: Not sent: chat is limited to 2000 characters."; 2]);
}

#[test]
fn a_runs_statistics_are_handed_over_to_be_stored() {
    let (mut table, [ann, bob]) = Table::running(["ann", "bob"]);
    let (pickup, death, penalty, steve) = (21, 29, 37, 39);
    for (action, body) in [
        (steve, vec![]),
        (death, vec![8, 0]),
        (penalty, vec![8, 3]),
        (death, vec![8, 1, 16, 0]),
        (pickup, nested(2, &[8, 0])),
    ] {
        table.act(bob, action, &body);
    }
    table.act(ann, pickup, &nested(1, &[]));
    table.end(ann);
    let [Effect::Log(_), Effect::Log(_), Effect::Store(stats)] = &table.0.effects[..] else {
        panic!("{:?}", table.0.effects)
    };
    let counts: Vec<_> = stats.rows.iter().map(|r| (&*r.name, r.counts)).collect();
    assert_eq!(counts, [("ann", [0, 0, 0, 1, 0]), ("bob", [1, 2, 1, 0, 1])]);

    table.hush(&[bob]);
    table.0.report(thinwire_noita::Report::Stats(None));
    assert_eq!(table.heard(bob), ["[SYSTEM]: The server could not store this run's statistics."]);
}

#[test]
fn in_a_crowded_room_far_positions_go_once_a_second_and_the_last_arrives() {
    let ids = ["ann", "bob", "2", "3", "4", "5", "6", "7", "8", "9", "a", "b", "c", "d", "e", "f"];
    let (mut table, apps @ [ann, bob, ..]) = Table::running(ids);
    table.walk(ann, &[0.0]);
    table.walk(bob, &[100.0, 101.0]);
    table.hush(&apps);

    // Each look takes a quarter of a second, and the first round is half a second away.
    let mut heard = Vec::new();
    for x in [9000.0, 9001.0, 9002.0, 9003.0] {
        table.walk(bob, &[x]);
        heard.push(table.heard(ann).join(" "));
    }
    heard.extend((0..8).map(|_| table.heard(ann).join(" ")));
    assert_eq!(heard[..6], ["bob@9000", "bob@9001", "", "", "", "bob@9003"]);
    assert_eq!((heard[6..].concat(), table.0.deadline()), (String::new(), None));

    // A position that is still deferred must not follow the whole batch into view.
    table.walk(bob, &[9004.0, 9005.0]);
    table.walk(ann, &[9000.0]);
    table.0.advance(std::time::Duration::from_secs(2));
    assert_eq!(table.heard(ann), ["bob@9004x2"]);
}

#[test]
fn far_positions_go_with_each_batch_again_once_the_room_is_less_crowded() {
    let exits: [fn(&mut Table, App); 3] = [
        |table, app| table.0.disconnect(app.0),
        |table, app| table.0.request(app.0, Request::Leave).unwrap(),
        |table, app| {
            let again = table.0.connect();
            table.0.request(again, Request::TakeOver(app.1.into())).unwrap();
        },
    ];
    let ids = ["ann", "bob", "2", "3", "4", "5", "6", "7", "8", "9", "a", "b", "c", "d", "e", "f"];
    for exit in exits {
        let (mut table, [ann, bob, .., last]) = Table::running(ids);
        exit(&mut table, last);
        table.walk(ann, &[0.0]);
        table.walk(bob, &[9000.0]);
        table.hush(&[ann]);
        table.walk(bob, &[9001.0]);
        assert_eq!(table.heard(ann), ["bob@9001"]);
    }
}
