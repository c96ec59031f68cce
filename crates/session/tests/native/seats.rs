//! A seat belongs to a user, and a room sleeps while they are all away.

use std::time::Duration;

use thinwire_native::Role;
use thinwire_native::wire::{
    ClientMessage, CloseCode, Op, RefusalCode, ServerMessage, Settings, Target,
};
use thinwire_rollback::{Action, Holds};
use thinwire_rooms::{Control, Room};

use crate::harness::{Member, RELAY, ROLLBACK, Server, ms};

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

fn declaring(base: &str, keys: &str) -> Server {
    Server::new(&base.replacen('{', &format!("{{{keys},"), 1))
}

fn two_seats(declaration: &str) -> Server {
    Server::with(declaration, Settings { max_players: Some(2), ..Settings::default() }).unwrap()
}

fn names(server: &Server) -> Vec<String> {
    server.harness.room.listing().members.into_iter().map(|member| member.name).collect()
}

fn drop_out(server: &mut Server, name: &str) -> Member {
    let member = server.join(name);
    server.disconnect(member.client);
    member
}

fn restart(server: &mut Server) {
    server.control(Control::Shutdown);
    server.advance_to(server.harness.now + seconds(3600));
    server.restore();
}

#[test]
fn a_join_gets_the_held_seat_back_in_a_full_locked_room_with_a_password() {
    let mut server = two_seats(ROLLBACK);
    let (mut ann, bob) = (server.join("Ann"), server.join("Bob"));
    let (password, locked) = (Some("sesame".into()), Some(true));
    server.ask(&ann, Op::Configure(Settings { password, locked, ..Settings::default() }));
    server.command(&mut ann, 15, 0, "");
    server.disconnect(ann.client);
    server.wait(seconds(5));

    let mut back = server.join("Ann");
    assert_eq!((back.player, back.welcome.owner), (ann.player, ann.player));
    assert_eq!(back.welcome.received, 0, "a new client counts from the start");
    let news = server.news(&bob).pop();
    assert!(matches!(news, Some(ServerMessage::Member(it)) if !it.away && it.rejoins == 1));
    let present = server.present();
    server.command(&mut back, present, 0, "");
    server.wait(seconds(1));
    let actions: Vec<_> = server.actions(ann.player).map(|(_, action)| action).collect();
    assert!(matches!(
        actions[..],
        [Action::Join { .. }, Action::Command { .. }, Action::Command { .. }]
    ));
    assert_eq!(server.resume(&ann).err(), Some(RefusalCode::NoSeat), "its count is of no use now");
}

#[test]
fn only_the_key_takes_a_seat_that_has_a_connection() {
    let mut server = Server::new(RELAY);
    let (first, second) = (server.join("Ann"), server.join("Ann"));
    assert_ne!(first.player, second.player);
    server.disconnect(second.client);
    assert_eq!(server.reload(&first).unwrap().player, first.player);
    assert_eq!(server.close_code(&first), Some(CloseCode::Replaced));
}

#[test]
fn a_held_seat_goes_to_no_other_user_and_no_other_role() {
    let mut server = Server::new(RELAY);
    let ann = drop_out(&mut server, "Ann");
    assert_eq!(server.join_as("Bob", Role::Returning, "").err(), Some(RefusalCode::NoSeat));
    assert_ne!(server.join_as("Ann", Role::Spectator, "").unwrap().player, ann.player);
    assert_eq!(server.join_as("Ann", Role::Returning, "").unwrap().player, ann.player);
}

#[test]
fn a_reclaimed_seat_gets_what_was_sent_while_it_was_away_and_nothing_older() {
    let mut server = Server::new(RELAY);
    let (ann, bob) = (server.join("Ann"), server.join("Bob"));
    let message = |json| ClientMessage::Message { to: Target::Player(ann.player), json };
    server.send(&bob, message("1"));
    server.disconnect(ann.client);
    server.send(&bob, message("2"));
    restart(&mut server);
    let mut greeting = server.join("Ann").greeting;
    greeting.retain(|it| matches!(it, ServerMessage::Message { .. }));
    assert_eq!(greeting, [ServerMessage::Message { serial: 2, from: bob.player, json: "2" }]);
}

#[test]
fn a_cancel_frees_a_new_seat_and_holds_a_reclaimed_one_again() {
    let mut server = Server::new(RELAY);
    drop_out(&mut server, "Ann");
    for name in ["Ann", "Bob"] {
        let member = server.join(name);
        server.ask(&member, Op::Cancel);
        assert_eq!(server.close_code(&member), Some(CloseCode::Left));
    }
    assert_eq!(names(&server), ["Ann"]);
}

#[test]
fn a_deserted_room_leaves_the_lists_after_the_hold_and_ends_after_ten_minutes() {
    for declaration in [RELAY, ROLLBACK] {
        let mut server = Server::new(declaration);
        drop_out(&mut server, "Ann");
        server.wait(seconds(29));
        assert!(!server.harness.room.listing().unlisted && !server.is_game_loaded);
        server.wait(seconds(2));
        assert!(server.harness.room.listing().unlisted);
        assert!(server.deadline().unwrap() > server.harness.now + seconds(60), "it sleeps");
        server.wait(seconds(568));
        assert!(!server.harness.room.is_finished());
        server.wait(seconds(2));
        assert!(server.harness.room.is_finished() && server.stored.is_none());
    }
}

#[test]
fn those_who_slept_have_a_whole_hold_to_follow_whoever_wakes_the_room() {
    let mut server = Server::new(ROLLBACK);
    let ann = server.join("Ann");
    drop_out(&mut server, "Cat");
    server.disconnect(ann.client);
    server.wait(seconds(500));
    server.join("Bob");
    assert!(!server.harness.room.listing().unlisted);
    server.wait(seconds(29));
    assert_eq!(server.resume(&ann).unwrap().welcome.owner, ann.player);
    assert_eq!(names(&server), ["Ann", "Cat", "Bob"]);
    server.wait(seconds(2));
    assert_eq!(names(&server), ["Ann", "Bob"]);
    server.wait(seconds(600));
    assert!(!server.harness.room.is_finished());
}

#[test]
fn the_owner_of_a_private_room_has_two_minutes_to_follow_a_quick_friend() {
    let settings = Settings { unlisted: Some(true), ..Settings::default() };
    let mut server = Server::with(RELAY, settings).unwrap();
    drop_out(&mut server, "Ann");
    server.wait(seconds(5));
    server.join("Bob");
    server.wait(seconds(119));
    assert_eq!(names(&server), ["Ann", "Bob"]);
    server.wait(seconds(2));
    assert_eq!(names(&server), ["Bob"]);
}

#[test]
fn an_expired_seat_gives_way_only_to_a_newcomer_who_is_let_in() {
    let password = Some("sesame".into());
    let settings = Settings { max_players: Some(1), password, ..Settings::default() };
    let mut server = Server::with(RELAY, settings).unwrap();
    let ann = server.join_as("Ann", Role::Creator, "").unwrap();
    server.disconnect(ann.client);
    assert_eq!(server.join_as("Bob", Role::Player, "sesame").err(), Some(RefusalCode::Full));
    server.wait(seconds(31));
    assert_eq!(server.join_as("Bob", Role::Player, "guess").err(), Some(RefusalCode::Password));
    assert_eq!(names(&server), ["Ann"]);
    let bob = server.join_as("Bob", Role::Player, "sesame").unwrap();
    assert_eq!((names(&server), bob.welcome.owner), (vec!["Bob".into()], bob.player));
}

#[test]
fn a_game_declares_its_holds() {
    let mut server = declaring(ROLLBACK, r#""holdSeat":600,"keepEmpty":86400"#);
    let ann = server.join("Ann");
    assert_eq!(ann.welcome.hold, Some(86_400));
    drop_out(&mut server, "Bob");
    server.wait(seconds(599));
    assert_eq!(names(&server), ["Ann", "Bob"]);
    server.wait(seconds(2));
    assert_eq!(names(&server), ["Ann"]);
    server.disconnect(ann.client);
    server.wait(seconds(86_399));
    assert_eq!(server.join("Ann").player, ann.player);
}

#[test]
fn the_operator_limits_the_holds() {
    let mut server = declaring(RELAY, r#""holdSeat":600,"keepEmpty":86400"#);
    server.max_holds = Holds { seat: seconds(40), empty_room: seconds(50) };
    server.join("Ann");
    restart(&mut server);
    server.wait(seconds(41));
    assert!(server.harness.room.listing().unlisted && !server.harness.room.is_finished());
    server.wait(seconds(10));
    assert!(server.harness.room.is_finished());
}

#[test]
fn a_sleep_goes_on_across_restarts_and_their_downtime_does_not_count() {
    let mut server = Server::new(ROLLBACK);
    drop_out(&mut server, "Ann");
    for _ in 0..2 {
        server.wait(seconds(250));
        restart(&mut server);
        assert!(server.harness.room.listing().unlisted);
    }
    server.wait(seconds(99));
    assert!(!server.harness.room.is_finished());
    server.wait(seconds(2));
    assert!(server.harness.room.is_finished());
}

#[test]
fn a_crash_gives_back_at_most_a_quarter_of_the_sleep() {
    let mut server = Server::new(RELAY);
    drop_out(&mut server, "Ann");
    server.wait(seconds(450));
    server.restore();
    server.wait(seconds(150));
    assert!(!server.harness.room.is_finished());
    server.wait(seconds(150));
    assert!(server.harness.room.is_finished());
}

#[test]
fn a_game_with_no_holds_still_survives_a_restart() {
    let mut server = declaring(RELAY, r#""holdSeat":0,"keepEmpty":0"#);
    let (ann, bob) = (server.join("Ann"), server.join("Bob"));
    restart(&mut server);
    server.wait(seconds(10));
    let ann = server.resume(&ann).unwrap();
    server.wait(seconds(10));
    let bob = server.resume(&bob).unwrap();
    [ann, bob].iter().for_each(|member| server.disconnect(member.client));
    server.wait(ms(1001));
    assert!(server.harness.room.is_finished());
}
