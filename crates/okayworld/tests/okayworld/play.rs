//! Logins, inputs, commands and notices: who is told what, when, and in which order.

use serde_json::{Value, json};
use thinwire_okayworld::{EntryError, Settings};

use crate::harness::{Table, command, input, kinds, world};

#[test]
fn a_login_gets_the_time_and_then_the_state_with_its_own_connect() {
    let mut table = Table::new();
    let ann = table.join("ann", 7);
    table.wait(4);
    let connect = json!({ "k": "c", "c": 7, "u": "ann", "d": "red", "f": 16 });
    let start = json!({
        "k": "S", "p": "diary", "c": 7, "x": {}, "g": "", "f": 1, "e": [connect],
        "r": 30, "l": 1024, "m": 5,
    });
    assert_eq!(table.read(ann), [json!({ "k": "W", "t": 533 }), start]);

    table.join("bob", 8);
    let connect = json!({ "k": "c", "c": 8, "u": "bob", "d": "red", "f": 16 });
    assert_eq!(table.read_kind(ann, "c"), [connect]);
}

#[test]
fn the_first_time_is_read_halfway_through_the_password_check() {
    for (millis, time) in [(80, 493), (2000, -467)] {
        let mut table = Table::new();
        let ann = table.login("ann", millis).unwrap();
        assert_eq!(table.read(ann), [json!({ "k": "W", "t": time })]);
    }
}

#[test]
fn a_waiting_login_hears_nothing_and_may_not_play() {
    let (mut table, ann, _) = Table::pair();
    let [cat, dan] = ["cat", "dan"].map(|name| table.login(name, 0).unwrap());
    table.send(ann, json!([input(16, "a"), { "k": "g", "m": "hi" }]));
    table.wait(7000);
    assert_eq!(kinds(&table.read(cat)), "W");
    table.enter(cat, 3).unwrap();
    assert_eq!(kinds(&table.read(cat)), "S");
    assert_eq!(table.enter(cat, 4), Err(EntryError::OutOfTurn));

    table.send(dan, input(230, ""));
    assert_eq!(table.error(dan), "log in and wait for `S` before you play or chat");
}

#[test]
fn a_late_joiner_gets_the_horizon_and_every_later_event_unchanged_ones_too() {
    let (mut table, ann, bob) = Table::pair();
    table.send(ann, json!([input(19, "a"), input(20, "a"), input(21, "a")]));
    table.send(bob, command(20, "fire", 1));
    table.wait_for_horizon(20);
    let cat = table.join("cat", 3);
    let start = table.read_kind(cat, "S").remove(0);
    assert_eq!((&start["f"], &start["g"]), (&json!(20), &json!("+ann +bob ")));
    assert_eq!(start["x"], json!({ "1": { "u": "ann", "i": "a" }, "2": { "u": "bob", "i": "" } }));
    let events = json!([
        { "k": "f", "c": 1, "f": 20, "i": "a" },
        { "k": "o", "c": 2, "f": 20, "o": "fire", "a": "", "s": 1 },
        { "k": "f", "c": 1, "f": 21, "i": "a" },
        { "k": "c", "c": 3, "f": 35, "u": "cat", "d": "red" },
    ]);
    assert_eq!(start["e"], events);
}

#[test]
fn no_notice_is_older_than_the_state_of_someone_who_joined_a_lagging_game() {
    let (mut table, ann, _) = Table::pair();
    table.stuck = true;
    table.wait_for_horizon(35);
    let cat = table.join("cat", 3);
    table.send(ann, input(40, "a"));
    assert_eq!(table.read_kind(cat, "W").len(), 1);
    table.stuck = false;
    table.wait_for_horizon(55);
    let messages = table.read(cat);
    assert_eq!(kinds(&messages), "SF");
    assert_eq!((&messages[0]["f"], &messages[1]["f"]), (&json!(30), &json!(45)));
    assert_eq!(kinds(messages[0]["e"].as_array().unwrap()), "fc");
}

#[test]
fn an_input_reaches_the_others_only_if_it_changed_and_the_first_always_has() {
    let (mut table, ann, bob) = Table::pair();
    table.send(ann, json!([input(16, ""), input(17, ""), input(18, "a"), input(19, "a")]));
    table.send(ann, r#"{"k":"f","f":20,"i":"\u0061"}"#);
    table.wait(260);
    let relayed = |frame, input| json!({ "k": "f", "c": 1, "f": frame, "i": input });
    assert_eq!(table.read(bob), [relayed(16, ""), relayed(18, "a")]);
    let echoed: Vec<_> = table.read(ann).iter().map(|echo| echo["f"].clone()).collect();
    assert_eq!(echoed, [16, 17, 18, 19, 20]);
}

#[test]
fn an_unchanged_input_is_echoed_lazily_with_the_time_halfway_through_its_wait() {
    let (mut table, ann, _) = Table::pair();
    table.send(ann, input(16, "a"));
    assert_eq!(table.read(ann), [json!({ "k": "f", "c": 1, "f": 16, "i": "a", "t": 543 })]);
    table.wait(50);
    table.send(ann, input(17, "a"));
    table.wait(199);
    assert_eq!(table.read(ann), [] as [Value; 0]);
    table.wait(1);
    assert_eq!(table.read(ann)[0]["t"], 593 + 200 / 2);
}

#[test]
fn an_echo_comes_before_the_notice_that_passes_its_frame() {
    let (mut table, ann, _) = Table::pair();
    table.send(ann, input(16, ""));
    table.wait_for_horizon(29);
    table.read(ann);
    table.send(ann, input(29, ""));
    table.wait(500);
    assert_eq!(kinds(&table.read(ann)), "fF");
}

#[test]
fn relaying_does_not_wait_for_the_game() {
    let (mut table, ann, bob) = Table::pair();
    table.stuck = true;
    table.wait(1000);
    table.send(ann, input(46, "a"));
    assert_eq!(kinds(&table.read(bob)), "f");
}

#[test]
fn a_command_goes_to_everyone_with_its_serial_as_a_number() {
    let (mut table, ann, bob) = Table::pair();
    table.send(ann, json!({ "k": "o", "f": 16, "o": "fire", "a": "high", "s": "01" }));
    let sent = json!({ "k": "o", "c": 1, "f": 16, "o": "fire", "a": "high", "s": 1 });
    assert_eq!([table.read(ann), table.read(bob)], [[sent.clone()], [sent]]);
}

#[test]
fn a_late_event_is_dropped_without_an_answer_or_a_trace() {
    let (mut table, ann, bob) = Table::pair();
    table.send(ann, input(16, "a"));
    table.wait_for_horizon(25);
    table.read(ann);
    table.read(bob);
    table.send(ann, json!([command(24, "fire", 1), input(24, "b"), input(23, "b")]));
    assert_eq!((table.read(ann), table.harness.closed(ann)), (vec![], None));
    table.send(ann, input(25, "b"));
    assert_eq!(table.read(bob), [json!({ "k": "f", "c": 1, "f": 25, "i": "b" })]);
}

#[test]
fn going_back_is_an_error_even_behind_the_horizon() {
    let (mut table, ann, _) = Table::pair();
    table.send(ann, input(20, ""));
    table.wait_for_horizon(40);
    table.send(ann, input(20, ""));
    assert_eq!(table.error(ann), "frame 20 is out of order: the lowest allowed is 21");
}

#[test]
fn breaking_a_rule_closes_that_client_only() {
    let fire = |frame, serial| command(frame, "fire", serial);
    let long = |length| json!({ "k": "o", "f": 16, "o": "fire", "s": 1, "a": "x".repeat(length) });
    for (accepted, refused, error) in [
        (json!([]), input(15, ""), "frame 15 is out of order: the lowest allowed is 16"),
        (input(20, ""), fire(20, 1), "frame 20 is out of order: the lowest allowed is 21"),
        (fire(20, 1), input(19, ""), "frame 19 is out of order: the lowest allowed is 20"),
        (input(61, ""), input(62, ""), "frame 62 is too far ahead: the highest allowed is 61"),
        (fire(61, 1), fire(62, 1), "frame 62 is too far ahead: the highest allowed is 61"),
        (fire(16, 2), fire(16, 2), "the serials of a frame's commands must rise"),
        (json!([fire(16, 1), fire(16, 2)]), fire(16, 3), "too many commands in one frame"),
        (json!([]), command(16, "constructor", 1), "the playset has no such command"),
        (json!([]), command(16, "__proto__", 1), "the playset has no such command"),
        (input(16, "😀😀"), input(17, "😀😀a"), "an input may have at most 4 characters"),
        (long(1000), long(1001), "an argument may have at most 1000 characters"),
    ] {
        let (mut table, ann, bob) = Table::pair();
        table.send(ann, accepted);
        assert_eq!(table.harness.closed(ann), None, "before {error}");
        table.wait(4);
        table.read(bob);
        table.send(ann, refused);
        assert_eq!(table.error(ann), error);
        assert_eq!((kinds(&table.read(bob)), table.harness.closed(bob)), ("d".into(), None));
    }
}

#[test]
fn serials_and_limits_start_again_with_each_frame() {
    let (mut table, ann, bob) = Table::pair();
    for frame in [16, 17] {
        table.send(ann, json!([command(frame, "fire", 1), command(frame, "fire", 11)]));
    }
    table.send(ann, json!([input(17, ""), command(18, "fire", 1)]));
    assert_eq!(table.read_kind(bob, "o").len(), 5);
}

#[test]
fn a_command_without_a_limit_is_still_bounded() {
    let (mut table, ann, _) = Table::pair();
    for serial in 1..100 {
        table.send(
            ann,
            json!({ "k": "o", "f": 16, "o": "spam", "s": serial, "a": "x".repeat(999) }),
        );
    }
    assert_eq!(table.error(ann), "too many commands in one frame");
}

#[test]
fn half_a_surrogate_pair_is_relayed_as_it_came() {
    let (mut table, ann, bob) = Table::pair();
    table.send(ann, r#"{"k":"f","f":16,"i":"abc\uD83D"}"#);
    assert_eq!(table.harness.received(bob), [br#"{"c":1,"f":16,"k":"f","i":"abc\ud83d"}"#]);
    table.wait(1000);
    assert_eq!(table.saves[0].controllers[&1].input.as_json(), r#""abc\ud83d""#);
}

#[test]
fn the_game_gets_connects_by_name_and_commands_by_serial_with_ties_as_they_arrived() {
    let mut table = Table::new();
    // In UTF-16 the emoji sorts before U+FFFF, and in UTF-8 after it.
    let names = ["\u{ffff}", "😀", "ann", "Zed"];
    let clients: Vec<_> = (1..).zip(names).map(|(id, name)| table.join(name, id)).collect();
    for (at, serial) in [(2, 11), (3, 2), (0, 11), (1, 2)] {
        table.send(clients[at], command(16, "fire", serial));
    }
    [2, 0].into_iter().for_each(|at| table.disconnect(clients[at]));
    table.wait(1000);
    assert_eq!(table.saves[0].state(), "\"+Zed +ann +😀 +\u{ffff} 4:2 2:2 3:11 1:11 -3 -1 \"");
}

#[test]
fn notices_come_at_their_intervals_with_the_hash_of_exactly_their_frame() {
    let notices = |settings, millis| {
        let mut table = Table::with(world(r#""""#), settings);
        let ann = table.join("ann", 1);
        table.wait(millis);
        table.read_kind(ann, "F")
    };
    let plain = |frame| json!({ "k": "F", "f": frame });
    let hashed = |frame: u32| json!({ "k": "F", "f": frame, "h": frame - 1 });
    let expected: Vec<_> = (1..10).map(|n| plain(15 * n)).chain([hashed(150)]).collect();
    assert_eq!(notices(Settings::default(), 5300), expected);

    let settings =
        Settings { frame_broadcast_interval: 20, hash_sync_interval: 25, ..Settings::default() };
    assert_eq!(notices(settings, 1900), [plain(20), hashed(25), plain(40), hashed(50)]);
}
