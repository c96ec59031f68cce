//! How the owner and saved data reach the rules, in snapshots and saves too.

use std::time::Duration;

use thinwire_native::wire::{self, Capabilities, Op, ServerMessage, WireAction};
use thinwire_native::{Request, Role};
use thinwire_rollback::{Action, PlayerId};
use thinwire_rooms::Control;

use crate::harness::{Member, ROLLBACK, Server};

const SETTLE: Duration = Duration::from_secs(3);

fn owner_in_rules(server: &mut Server) -> PlayerId {
    server.wait(SETTLE);
    server.history.last().unwrap().0.owner()
}

/// A room whose owner, player 3, is not its oldest player, since player 2 was away.
fn room_with_a_young_owner() -> (Server, Member) {
    let mut server = Server::new(ROLLBACK);
    let [ann, bob, cat] = ["Ann", "Bob", "Cat"].map(|name| server.join(name));
    assert_eq!(owner_in_rules(&mut server), ann.player);
    server.disconnect(bob.client);
    server.ask(&ann, Op::Leave);
    (server, cat)
}

/// The events other than joins in the snapshot of a joiner who has saved data.
fn snapshot_for(server: &mut Server, capabilities: &[&str]) -> Vec<(u32, WireAction<'static>)> {
    let mut request = server.join_request("Dan", Role::Player, "");
    if let Request::Join { saved, capabilities: supported, .. } = &mut request {
        (*saved, *supported) = (Some("{}".into()), Capabilities::from_iter(capabilities.to_vec()));
    }
    let client = server.harness.connect();
    server.request(client, request).unwrap();
    server.wait(SETTLE);
    let snapshot = server.received(client).into_iter().find_map(|message| match message {
        ServerMessage::Snapshot(snapshot) => Some(snapshot),
        _ => None,
    });
    let events = snapshot.unwrap().events.into_iter().map(|event| (event.player, event.action));
    events.filter(|(_, action)| !matches!(action, WireAction::Join { .. })).collect()
}

#[test]
fn the_rules_follow_the_rooms_owner_through_a_restart() {
    let (mut server, cat) = room_with_a_young_owner();
    assert_eq!(owner_in_rules(&mut server), cat.player);
    server.control(Control::Shutdown);
    server.restore();
    let cat = server.resume(&cat).unwrap();
    let dan = server.join("Dan");
    let first = server.horizon() as usize;
    server.wait(SETTLE);
    assert!(server.history[first..].iter().all(|(step, _)| step.owner() == cat.player));
    server.ask(&cat, Op::Leave);
    assert_eq!(owner_in_rules(&mut server), dan.player);
}

#[test]
fn an_owner_who_is_the_oldest_player_costs_no_event() {
    let mut server = Server::new(ROLLBACK);
    let [ann, bob] = ["Ann", "Bob"].map(|name| server.join(name));
    server.ask(&ann, Op::Leave);
    assert_eq!(owner_in_rules(&mut server), bob.player);
    assert!(server.actions(bob.player).all(|(_, action)| *action != Action::Owner));
}

#[test]
fn a_snapshot_has_the_owner_and_saved_data_only_for_a_client_that_reads_them() {
    let (mut server, cat) = room_with_a_young_owner();
    server.wait(SETTLE);
    let events = snapshot_for(&mut server, &[wire::ROLLBACK, wire::RULES_2]);
    assert_eq!(events, [(cat.player, WireAction::Owner), (4, WireAction::Saved("{}"))]);
    let frames: Vec<_> = server.actions(4).map(|(frame, _)| frame).collect();
    assert_eq!(frames, [frames[0]; 2], "the data comes on the frame of the join");
    assert_eq!(snapshot_for(&mut server, &[wire::ROLLBACK]), []);
}
