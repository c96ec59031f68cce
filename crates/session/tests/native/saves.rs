//! Rooms that stop, in good order or not, and come back from their saves.

use serde_json::json;
use thinwire_native::wire::{
    ClientMessage, CloseCode, Op, RefusalCode, ServerMessage, Settings, Target,
};
use thinwire_native::{Role, Save, SaveError};
use thinwire_rollback::Action;
use thinwire_rooms::{Control, Drain};
use thinwire_session::{Failure, SendId, SessionEvent};

use crate::delivery::{send, values};
use crate::harness::{Net, RELAY, ROLLBACK, Server, ms};

fn fire(net: &mut Net, mark: u32) -> SendId {
    net.act(0, |session, now| session.command(now, "fire", &json!(mark))).unwrap()
}

fn fired(net: &Net) -> Vec<&str> {
    let arguments = net.server.actions(1).filter_map(|(_, action)| match action {
        Action::Command { argument, .. } => Some(&**argument),
        _ => None,
    });
    arguments.collect()
}

fn restart(net: &mut Net, in_good_order: bool) {
    net.stop_server(in_good_order);
    net.run(ms(3000));
    net.server.restore();
    net.run(ms(4000));
}

#[test]
fn a_hand_over_loses_nothing() {
    let mut net = Net::with_peers(ROLLBACK, 2);
    net.set_input(0, &[1]);
    fire(&mut net, 1);
    net.cut(1, Some(ms(500)), Some(ms(0)));
    send(&mut net, 0, Target::Others, 7);
    net.run(ms(50));
    restart(&mut net, true);
    assert_eq!(fired(&net), ["1"]);
    assert_eq!(net.server.input_on(net.server.horizon() - 1, 1), [1]);
    assert_eq!(values(&net.peers[1].events), [7]);
    for peer in &net.peers {
        assert!(peer.events.contains(&SessionEvent::Resumed { missed: false }));
        assert!(peer.wrong_states.is_empty());
    }
}

#[test]
fn a_crash_undoes_what_came_after_the_save_and_says_so() {
    let mut net = Net::with_peers(ROLLBACK, 1);
    fire(&mut net, 1);
    net.run(ms(1050));
    let id = fire(&mut net, 2);
    net.run(ms(800));
    assert_eq!((net.seat(0).unconfirmed(), fired(&net)), (0, vec!["1", "2"]));
    restart(&mut net, false);
    fire(&mut net, 3);
    net.run(ms(1000));
    assert_eq!(fired(&net), ["1", "3"]);
    let mut failures = net.take_events(0);
    failures.retain(|event| matches!(event, SessionEvent::Failed { .. }));
    assert_eq!(failures, [SessionEvent::Failed { id, failure: Failure::Undone }]);
    assert!(net.peers[0].wrong_states.is_empty());
}

#[test]
fn a_restored_room_keeps_its_join_policy_its_owner_and_its_numbering() {
    let settings = Settings { password: Some("sesame".into()), ..Settings::default() };
    let mut server = Server::with(RELAY, settings).unwrap();
    let [ann, _] = ["Ann", "Bob"].map(|name| server.join_as(name, Role::Player, "sesame").unwrap());
    server.ask(&ann, Op::Ban { player: 2 });
    server.control(Control::Shutdown);
    assert_eq!(server.close_code(&ann), Some(CloseCode::Restart));
    assert_eq!(server.resume(&ann).err(), Some(RefusalCode::Unavailable));

    server.restore();
    assert_eq!(server.join_as("Bob", Role::Player, "sesame").err(), Some(RefusalCode::Banned));
    assert_eq!(server.join_as("Cat", Role::Player, "").err(), Some(RefusalCode::Password));
    let cat = server.join_as("Cat", Role::Player, "sesame").unwrap();
    assert_eq!((cat.player, cat.welcome.owner, cat.welcome.members[0].away), (3, 1, true));
    assert_ne!(server.resume(&ann).unwrap().welcome.epoch, ann.welcome.epoch);
}

#[test]
fn a_room_saved_before_its_game_first_answered_keeps_its_events() {
    let mut server = Server::new(ROLLBACK);
    server.game_lag = ms(1000);
    let ann = server.join("Ann");
    server.control(Control::Shutdown);
    server.game_lag = ms(0);
    server.restore();
    server.resume(&ann).unwrap();
    server.wait(ms(1000));
    assert!(matches!(server.actions(ann.player).next(), Some((15, Action::Join { .. }))));
}

#[test]
fn an_idle_relay_room_is_not_saved_again() {
    let mut server = Server::new(RELAY);
    let ann = server.join("Ann");
    server.wait(ms(1100));
    assert!(server.stored.take().is_some());
    server.wait(ms(20_000));
    assert!(server.stored.is_none());
    server.send(&ann, ClientMessage::Chat("hi"));
    server.wait(ms(1000));
    assert!(server.stored.is_some());
}

#[test]
fn a_drain_warns_refuses_newcomers_and_hands_over_at_its_deadline() {
    let mut server = Server::new(ROLLBACK);
    let ann = server.join("Ann");
    let drain = Drain { grace: ms(1000), drop_dead: ms(5000), notify_interval: ms(3000) };
    server.control(Control::Drain(drain));
    assert_eq!(server.join_as("Bob", Role::Player, "").err(), Some(RefusalCode::Unavailable));
    server.wait(ms(4900));
    let warning = |message: &_| matches!(message, ServerMessage::Chat { from: 0, .. });
    assert_eq!(Vec::from_iter(server.news(&ann).iter().map(warning)), [true, true]);
    server.wait(ms(100));
    assert_eq!(server.close_code(&ann), Some(CloseCode::Restart));
    server.restore();
    assert!(!server.resume(&ann).unwrap().welcome.rewound);
}

#[test]
fn a_save_that_is_damaged_or_from_another_version_is_an_error() {
    assert!(matches!(Save::from_bytes(br#"{"version":3}"#), Err(SaveError::Version(3))));
    assert!(matches!(Save::from_bytes(br#"{"version":2}"#), Err(SaveError::Damaged(_))));
    assert!(matches!(Save::from_bytes(br#"{"version":1}"#), Err(SaveError::Damaged(_))));
    assert!(matches!(Save::from_bytes(b"\0\0"), Err(SaveError::Damaged(_))));
}
