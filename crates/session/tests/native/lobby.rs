//! Who may enter a room, who runs it, and how they leave.

use thinwire_native::Role;
use thinwire_native::wire::{
    ClientMessage, CloseCode, Gone, GoneReason, Op, RefusalCode, Rejection, ResumeToken,
    ServerMessage, Settings, Target,
};
use thinwire_rooms::{Control, Room};

use crate::harness::{Member, RELAY, ROLLBACK, Server, ms};

fn refusal(server: &mut Server, member: &Member, op: Op) -> Option<RefusalCode> {
    server.ask(member, op);
    match server.news(member).pop() {
        Some(ServerMessage::Refusal(refusal)) => Some(refusal.code),
        _ => None,
    }
}

fn gone(member: &Member, reason: GoneReason) -> ServerMessage<'static> {
    ServerMessage::Gone(Gone { player: member.player, reason })
}

#[test]
fn a_joiner_learns_of_everyone_and_everyone_of_them() {
    let mut server = Server::new(RELAY);
    let (ann, bob) = (server.join("Ann"), server.join("Bob"));
    let names: Vec<_> = bob.welcome.members.iter().map(|it| (it.player, &*it.name)).collect();
    assert_eq!((names, bob.welcome.owner), (vec![(1, "Ann"), (2, "Bob")], ann.player));
    assert_eq!(server.news(&ann), [ServerMessage::Member(bob.welcome.members[1].clone())]);
    assert_ne!(ann.welcome.key, bob.welcome.key);
}

#[test]
fn the_door_checks_the_password_the_lock_and_the_seats() {
    let password = Some("sesame".into());
    let settings = Settings { password, max_players: Some(2), ..Settings::default() };
    let mut server = Server::with(RELAY, settings).unwrap();
    let ann = server.join_as("Ann", Role::Creator, "").unwrap();
    assert!(ann.welcome.room.password && !format!("{:?}", ann.welcome).contains("sesame"));
    for role in [Role::Player, Role::Spectator, Role::Creator] {
        assert_eq!(server.join_as("Bob", role, "guess").err(), Some(RefusalCode::Password));
    }

    let lock = |locked| Op::Configure(Settings { locked: Some(locked), ..Settings::default() });
    server.ask(&ann, lock(true));
    assert_eq!(server.join_as("Bob", Role::Player, "sesame").err(), Some(RefusalCode::Locked));
    server.ask(&ann, lock(false));
    server.join_as("Bob", Role::Player, "sesame").unwrap();
    assert_eq!(server.join_as("Cat", Role::Player, "sesame").err(), Some(RefusalCode::Full));
    server.join_as("Cat", Role::Spectator, "sesame").unwrap();
}

#[test]
fn wrong_settings_are_refused_whole() {
    let mut server = Server::new(RELAY);
    let ann = server.join("Ann");
    let locked = Settings { locked: Some(true), ..Settings::default() };
    for settings in [
        Settings { title: Some("x".repeat(65)), ..locked.clone() },
        Settings { title: Some("two\nlines".into()), ..locked.clone() },
        Settings { password: Some("x".repeat(129)), ..locked.clone() },
        Settings { max_players: Some(0), ..locked.clone() },
        Settings { max_players: Some(9), ..locked.clone() },
    ] {
        assert_eq!(Server::with(RELAY, settings.clone()).err().unwrap().code, RefusalCode::Invalid);
        assert_eq!(refusal(&mut server, &ann, Op::Configure(settings)), Some(RefusalCode::Invalid));
    }
    assert!(!server.harness.room.listing().locked);
}

#[test]
fn only_the_owner_runs_the_room() {
    let mut server = Server::new(RELAY);
    let (ann, bob) = (server.join("Ann"), server.join("Bob"));
    for op in [Op::Kick { player: 1 }, Op::Ban { player: 1 }, Op::Configure(Settings::default())] {
        assert_eq!(refusal(&mut server, &bob, op), Some(RefusalCode::NotOwner));
    }
    for op in [Op::Kick { player: 1 }, Op::Ban { player: 9 }, Op::List { game: None }] {
        assert_eq!(refusal(&mut server, &ann, op), Some(RefusalCode::Invalid));
    }
}

#[test]
fn the_kicked_may_return_with_a_new_id_and_the_banned_may_not() {
    let mut server = Server::new(RELAY);
    let (ann, bob) = (server.join("Ann"), server.join("Bob"));
    server.ask(&ann, Op::Kick { player: bob.player });
    assert_eq!(server.close_code(&bob), Some(CloseCode::Kicked));
    assert_eq!(server.news(&ann).pop(), Some(gone(&bob, GoneReason::Kicked)));
    assert_eq!(server.resume(&bob).err(), Some(RefusalCode::NoSeat));

    let seats = [server.join("Bob"), server.join("Bob")];
    assert_eq!(seats[0].player, 3);
    server.ask(&ann, Op::Ban { player: 3 });
    seats.iter().for_each(|seat| assert_eq!(server.close_code(seat), Some(CloseCode::Banned)));
    assert_eq!(server.join_as("Bob", Role::Spectator, "").err(), Some(RefusalCode::Banned));
}

#[test]
fn the_longest_seated_connected_player_inherits_the_room() {
    let mut server = Server::new(RELAY);
    let ann = server.join("Ann");
    let watcher = server.join_as("Wes", Role::Spectator, "").unwrap();
    let (away, cat, _) = (server.join("Bob"), server.join("Cat"), server.join("Dan"));
    server.disconnect(away.client);
    server.ask(&ann, Op::Leave);
    assert_eq!(server.close_code(&ann), Some(CloseCode::Left));
    let update = server.news(&watcher).pop();
    assert!(matches!(update, Some(ServerMessage::Room(update)) if update.owner == cat.player));
    assert_eq!(refusal(&mut server, &cat, Op::Kick { player: away.player }), None);
}

#[test]
fn a_spectator_follows_the_game_and_may_only_chat() {
    let mut server = Server::new(ROLLBACK);
    let mut ann = server.join("Ann");
    let watcher = server.join_as("Wes", Role::Spectator, "").unwrap();
    server.input(&mut ann, 15, &[1]);
    server.send(&watcher, ClientMessage::Chat("go"));
    let news = server.news(&watcher);
    assert!(matches!(news[..], [ServerMessage::Event(_), ServerMessage::Chat { name: "Wes", .. }]));
    server.wait(ms(1000));
    assert_eq!(server.actions(watcher.player).count(), 0);

    for message in [
        ClientMessage::Input { stamp: 50, input: &[1] },
        ClientMessage::Command { stamp: 50, index: 0, argument: "" },
        ClientMessage::Message { to: Target::Others, json: "1" },
    ] {
        let watcher = server.join_as("Wes", Role::Spectator, "").unwrap();
        server.send(&watcher, message);
        assert_eq!(server.close_code(&watcher), Some(CloseCode::Malformed));
    }
}

#[test]
fn chat_reaches_everyone_until_it_comes_too_fast() {
    let mut server = Server::new(RELAY);
    let (ann, bob) = (server.join("Ann"), server.join("Bob"));
    (0..11).for_each(|_| server.send(&bob, ClientMessage::Chat("hi")));
    server.control(Control::Announce("hush".into()));
    let line = |serial| ServerMessage::Chat { serial, from: 2, name: "Bob", text: "hi" };
    let mut expected: Vec<_> = (1..=10).map(line).collect();
    expected.push(ServerMessage::Chat { serial: 11, from: 0, name: "", text: "hush" });
    assert_eq!(server.news(&ann)[1..], expected);
    expected.insert(10, ServerMessage::Refused { number: 11, reason: Rejection::TooFast });
    assert_eq!(server.news(&bob), expected);
}

#[test]
fn a_dropped_seat_is_held_for_thirty_seconds_in_a_full_and_locked_room() {
    let settings = Settings { max_players: Some(2), ..Settings::default() };
    let mut server = Server::with(ROLLBACK, settings).unwrap();
    let (ann, bob) = (server.join("Ann"), server.join("Bob"));
    server.disconnect(bob.client);
    assert!(matches!(server.news(&ann).pop(), Some(ServerMessage::Member(it)) if it.away));
    assert_eq!(server.join_as("Cat", Role::Player, "").err(), Some(RefusalCode::Full));
    server.ask(&ann, Op::Configure(Settings { locked: Some(true), ..Settings::default() }));
    server.wait(ms(29_900));
    let back = server.resume(&bob).unwrap();
    assert_eq!(back.player, bob.player);

    server.disconnect(back.client);
    server.wait(ms(31_000));
    assert_eq!(server.news(&ann).pop(), Some(gone(&bob, GoneReason::Timeout)));
    assert_eq!(server.resume(&bob).err(), Some(RefusalCode::NoSeat));
}

#[test]
fn a_resume_needs_the_key_and_the_user_and_replaces_the_old_connection() {
    let mut server = Server::new(RELAY);
    let ann = server.join("Ann");
    let guessed = ResumeToken { key: "0".repeat(32), ..ann.token() };
    assert_eq!(server.resume_with("Ann", guessed).err(), Some(RefusalCode::NoSeat));
    assert_eq!(server.resume_with("Eve", ann.token()).err(), Some(RefusalCode::NoSeat));
    assert_eq!(server.close_code(&ann), None);

    let again = server.resume(&ann).unwrap();
    assert_eq!(server.close_code(&ann), Some(CloseCode::Replaced));
    server.send(&ann, ClientMessage::Chat("from the old connection"));
    server.disconnect(ann.client);
    assert_eq!(server.news(&again), []);
}

#[test]
fn a_silent_connection_is_closed_and_its_seat_held() {
    let mut server = Server::new(RELAY);
    let ann = server.join("Ann");
    server.advance_to(server.harness.now + ms(11_000));
    assert_eq!(server.close_code(&ann), Some(CloseCode::Silent));
    server.resume(&ann).unwrap();
}

#[test]
fn a_room_ends_with_its_last_seat_or_if_nobody_comes() {
    let mut unused = Server::new(ROLLBACK);
    unused.wait(ms(11_000));
    assert!(unused.harness.room.is_finished());

    let mut server = Server::new(ROLLBACK);
    let ann = server.join("Ann");
    server.wait(ms(1100));
    assert!(server.stored.is_some());
    server.ask(&ann, Op::Leave);
    assert!(server.harness.room.is_finished() && server.stored.is_none());
}

#[test]
fn a_malformed_message_closes_only_its_own_connection() {
    let deep = format!("{}{}", "[".repeat(33), "]".repeat(33));
    let message = |json| ClientMessage::Message { to: Target::Others, json }.encode();
    let command = |index, argument| ClientMessage::Command { stamp: 15, index, argument }.encode();
    for (declaration, bytes, cause) in [
        (ROLLBACK, vec![], "cut short"),
        (ROLLBACK, vec![0x7f], "tag 0x7f"),
        (ROLLBACK, vec![0x10, 1, 1], "after its end"),
        (ROLLBACK, vec![0x11, 30, 1, 0], "does not fit"),
        (ROLLBACK, vec![0x11, 1], "before frame 0"),
        (ROLLBACK, vec![0x13, 0xff], "no batches"),
        (ROLLBACK, vec![0x15, 0xff], "UTF-8"),
        (ROLLBACK, command(3, ""), "no such command"),
        (ROLLBACK, command(1, "123456789"), "over 8 bytes"),
        (ROLLBACK, command(0, "1e999"), "JSON"),
        (RELAY, command(0, ""), "no inputs"),
        (RELAY, message(&deep), "32 levels"),
        (RELAY, message(r#""\ud800""#), "JSON"),
        (RELAY, message(&"1".repeat(16_385)), "over 16384 bytes"),
        (RELAY, b"\x02{\"op\":\"dance\"}".to_vec(), "JSON"),
    ] {
        let mut server = Server::new(declaration);
        let (ann, bob) = (server.join("Ann"), server.join("Bob"));
        server.play(bob.client, bytes);
        let Some(ServerMessage::Close(closing)) = server.news(&bob).pop() else {
            panic!("{cause}")
        };
        assert!(
            closing.code == CloseCode::Malformed && closing.message.contains(cause),
            "{closing}"
        );
        assert_eq!(server.news(&ann).pop(), Some(gone(&bob, GoneReason::Error)));
    }
}
