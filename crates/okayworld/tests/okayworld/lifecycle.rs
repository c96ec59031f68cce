//! Leaving, suspension, saving, faults and shutdown.

use std::time::Duration;

use serde_json::json;
use thinwire_okayworld::{EntryError, Request, SavedController, Settings, World, WorldError};
use thinwire_rooms::{ClientId, Control, Drain, MAX_SEATS, Room};

use crate::harness::{Table, command, input, world};

#[test]
fn a_disconnect_comes_at_the_present_or_after_the_last_event() {
    for (sent, frame) in [(json!([]), 16), (input(30, ""), 31), (command(30, "fire", 1), 30)] {
        let (mut table, ann, bob) = Table::pair();
        table.send(ann, sent);
        table.disconnect(ann);
        assert_eq!(table.read_kind(bob, "d"), [json!({ "k": "d", "c": 1, "f": frame })]);
        table.wait_for_horizon(frame);
        assert!(table.released.is_empty());
        table.wait_for_horizon(frame + 1);
        assert_eq!(table.released, [1]);
    }
}

#[test]
fn someone_who_leaves_before_their_state_never_was_in_the_game() {
    let (mut table, ann, _) = Table::pair();
    table.stuck = true;
    table.wait(100);
    let cat = table.join("cat", 3);
    table.disconnect(cat);
    table.stuck = false;
    table.wait(10);
    assert_eq!((table.read(ann), table.released), (vec![], vec![3]));
}

#[test]
fn an_idle_instance_saves_and_ends_and_the_next_goes_on_from_its_time() {
    let mut table = Table::new();
    let ann = table.join("ann", 1);
    table.disconnect(ann);
    table.wait_for_horizon(16);
    assert!(!table.harness.room.is_finished(), "the `d` is pending");
    table.wait(60_000);
    assert!(table.harness.room.is_finished() && table.harness.room.deadline().is_none());
    assert_eq!(table.login("bob", 0), Err(EntryError::Closing));
    let [saved] = &table.saves[..] else { panic!("{:?}", table.saves) };
    assert_eq!((saved.frame, saved.state(), saved.controllers.len()), (17, r#""+ann -1 ""#, 0));

    let mut next = Table::with(saved.clone(), Settings::default());
    next.wait(3000);
    let bob = next.login("bob", 0).unwrap();
    assert_eq!(next.read(bob)[0]["t"], (17 + 15) * 1000 / 30);
}

#[test]
fn a_login_restarts_an_instance_that_is_about_to_end() {
    let mut table = Table::new();
    let ann = table.join("ann", 1);
    table.disconnect(ann);
    table.stuck = true;
    table.wait(1000);
    let bob = table.join("bob", 2);
    table.stuck = false;
    let start = table.read_kind(bob, "S").remove(0);
    assert_eq!((&start["f"], &start["g"]), (&json!(17), &json!("+ann -1 ")));
    table.wait(1000);
    assert_eq!(table.read_kind(bob, "F").len(), 2);
}

#[test]
fn an_instance_that_nobody_logs_in_to_ends_without_running_or_saving() {
    let mut table = Table::new();
    table.harness.advance(Duration::from_secs(5));
    assert!(table.harness.room.is_finished() && table.harness.effects.is_empty());
}

#[test]
fn a_world_is_saved_each_second_in_which_it_changed() {
    let (mut table, ann, _) = Table::pair();
    table.send(ann, command(40, "fire", 1));
    table.wait_for_horizon(125);
    table.send(ann, command(130, "fire", 1));
    table.wait_for_horizon(200);
    assert_eq!(table.saves.iter().map(|world| world.frame).collect::<Vec<_>>(), [30, 60, 150]);
    assert_eq!(
        table.saves[0].controllers[&2],
        SavedController { user: "bob".into(), input: "".into() }
    );
}

#[test]
fn the_controllers_of_a_saved_world_disconnect_on_its_first_frame() {
    let mut saved = world(r#""""#);
    saved.controllers.insert(4, SavedController { user: "ann".into(), input: "up".into() });
    let mut table = Table::with(saved, Settings::default());
    let ann = table.join("ann", 5);
    let start = table.read_kind(ann, "S").remove(0);
    assert_eq!(start["x"], json!({ "4": { "u": "ann", "i": "up" } }));
    assert_eq!(start["e"][0], json!({ "k": "d", "c": 4, "f": 1 }));
    table.wait(1000);
    assert_eq!((table.saves[0].state(), &table.released[..]), (r#""-4 +ann ""#, &[][..]));
}

#[test]
fn a_handwritten_state_goes_out_as_the_game_serializes_it() {
    let mut table = Table::with(world(r#"{ "ships": [] }"#), Settings::default());
    let ann = table.join("ann", 1);
    let start = table.read_kind(ann, "S").remove(0);
    assert_eq!((&start["f"], &start["g"]), (&json!(1), &json!("handwritten ")));
}

#[test]
fn a_very_old_world_counts_from_the_first_frame_again() {
    let mut old = world(r#""""#);
    old.frame = u32::MAX.into();
    let mut table = Table::with(old, Settings::default());
    let ann = table.join("ann", 1);
    assert_eq!(table.read_kind(ann, "S")[0]["f"], 1);
}

#[test]
fn the_stored_form_is_fixed_and_a_later_version_is_refused() {
    let stored = r#"{"version":1,"playset":"a\"b","frame":9,"seats":{"4":{"user":"ann","input":"\ud83d"}},"state":"\ude00"}"#;
    assert_eq!(World::decode(stored.as_bytes()).unwrap().encode(), stored.as_bytes());
    assert!(matches!(World::decode(br#"{"version":2}"#), Err(WorldError::Version(2))));
    assert!(matches!(World::decode(&stored.as_bytes()[..50]), Err(WorldError::Damaged(_))));
}

#[test]
fn a_shutdown_tells_everyone_and_saves_every_accepted_event() {
    for (control, reason) in [
        (Control::Shutdown, "the server is shutting down"),
        (Control::Close("lunch".into()), "lunch"),
    ] {
        let (mut table, ann, bob) = Table::pair();
        let cat = table.login("cat", 0).unwrap();
        table.send(ann, command(60, "fire", 1));
        table.harness.control(control);
        assert_eq!(table.login("dan", 0), Err(EntryError::Closing));
        assert_eq!([ann, bob, cat].map(|client| table.error(client)), [reason; 3]);
        assert!(table.harness.room.is_finished());
        let [saved] = &table.saves[..] else { panic!("{:?}", table.saves) };
        assert_eq!((saved.state(), saved.controllers.len()), (r#""+ann +bob -2 1:1 -1 ""#, 0));
        assert_eq!(table.released, [1, 2]);
    }
}

#[test]
fn a_dirty_shutdown_yields_a_copy_and_no_save() {
    let (mut table, ann, _) = Table::pair();
    table.wait_for_horizon(20);
    table.request(ClientId(0), Request::Abandon("cheats".into())).unwrap();
    assert_eq!(table.error(ann), "cheats");
    assert!(table.harness.room.is_finished() && table.saves.is_empty());
    let [copy] = &table.dumps[..] else { panic!("{:?}", table.dumps) };
    assert_eq!((copy.frame, copy.state(), copy.controllers.len()), (20, r#""+ann +bob ""#, 2));
}

#[test]
fn a_drain_warns_and_then_shuts_down() {
    let (mut table, ann, _) = Table::pair();
    let time = Duration::from_secs(3);
    let drain = Control::Drain(Drain { grace: time, drop_dead: time, notify_interval: time });
    table.harness.control(drain.clone());
    assert_eq!(table.read_kind(ann, "g")[0]["m"], "The server will stop within 3 seconds.");
    table.wait(2990);
    // A second order does not start the time again.
    table.harness.control(drain);
    assert_eq!(table.harness.closed(ann), None);
    table.wait(10);
    assert_eq!(table.error(ann), "the server is shutting down");
    assert!(table.saves.last().unwrap().controllers.is_empty());
}

#[test]
fn a_failing_game_closes_its_instance_and_leaves_the_last_save() {
    let (mut table, ann, bob) = Table::pair();
    table.send(ann, command(40, "fail", 1));
    table.wait(3000);
    assert_eq!([ann, bob].map(|client| table.error(client)), ["the game has stopped: boom"; 2]);
    assert!(table.harness.room.is_finished());
    assert_eq!((table.faults.len(), table.saves.len(), table.released), (1, 1, vec![1, 2]));
}

#[test]
fn a_game_that_does_not_answer_stops_the_clock_and_closes_nobody() {
    let (mut table, ann, _) = Table::pair();
    table.stuck = true;
    table.wait(10_000);
    table.send(ann, input(100, ""));
    assert_eq!((table.harness.closed(ann), table.faults.len()), (None, 0));
    assert!(table.harness.room.listing().slow_motion);
}

#[test]
fn the_frames_that_a_pause_has_missed_are_run_so_that_no_client_is_ahead() {
    let (mut table, ann, bob) = Table::pair();
    table.harness.now += Duration::from_secs(30);
    table.send(ann, input(915, "left"));
    table.wait(1000);
    assert_eq!(table.harness.closed(ann), None);
    assert_eq!(table.read_kind(bob, "f")[0]["i"], "left");
}

#[test]
fn a_kick_removes_that_user_only() {
    let (mut table, ann, bob) = Table::pair();
    table.harness.control(Control::Kick { user: "id-ann".into(), reason: "rude".into() });
    assert_eq!(table.error(ann), "rude");
    assert_eq!(table.read_kind(bob, "d").len(), 1);
    let listing = table.harness.room.listing();
    assert_eq!((&*listing.name, &*listing.game, listing.players()), ("den", "diary", 1));
}

#[test]
fn a_full_instance_refuses_a_login() {
    let mut table = Table::new();
    (0..MAX_SEATS).for_each(|n| assert!(table.login(&format!("p{n}"), 0).is_ok()));
    assert_eq!(table.login("late", 0), Err(EntryError::Full));
}
