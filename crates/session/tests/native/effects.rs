//! Effects reach a session that watches for them, and a client that asks for snapshots.

use serde_json::{Value, json};
use thinwire_native::wire::{ClientMessage, Op, ServerMessage};
use thinwire_rollback::EffectStatus;
use thinwire_session::SessionEvent;

use crate::harness::{Member, Net, ROLLBACK, Server, ms};

fn take_effects(net: &mut Net, peer: usize) -> Vec<(EffectStatus, Value)> {
    let effects = net.take_events(peer).into_iter().filter_map(|event| match event {
        SessionEvent::Effect(update) => Some((update.status, update.effect.data)),
        _ => None,
    });
    effects.collect()
}

#[test]
fn a_session_that_never_draws_gets_its_own_effect_within_a_frame_and_each_once() {
    use EffectStatus::{Final, Predicted};
    let mut net = Net::with_peers(ROLLBACK, 3);
    for peer in [0, 1] {
        net.act(peer, |session, now| session.watch_effects(now)).unwrap();
    }
    // The command comes too late for its frame, and the server moves it.
    net.peers[0].up.delay = ms(650);
    net.act(0, |session, now| session.command(now, "fire", &json!(7))).unwrap();
    net.run(ms(37));
    assert_eq!(take_effects(&mut net, 0), [(Predicted, json!("7"))]);
    net.run(ms(3000));
    assert_eq!(take_effects(&mut net, 0), [(Final, json!("7"))]);
    assert_eq!(take_effects(&mut net, 1), [(Predicted, json!("7")), (Final, json!("7"))]);
    assert_eq!(take_effects(&mut net, 2), []);
}

/// The data of the effects that a member has been sent.
fn received(server: &mut Server, member: &Member) -> Vec<Value> {
    let effects = server.received(member.client).into_iter().filter_map(|message| match message {
        ServerMessage::Effect(json) => serde_json::from_str::<Value>(json).ok(),
        _ => None,
    });
    effects.map(|effect| effect["data"].clone()).collect()
}

#[test]
fn only_a_client_that_asks_for_snapshots_is_sent_effects_and_only_fresh_ones() {
    let mut server = Server::new(ROLLBACK);
    let mut ann = server.join("Ann");
    let mut fire = |server: &mut Server, mark: &str| {
        let present = server.present();
        server.command(&mut ann, present, 0, mark);
        server.wait(ms(100));
    };
    fire(&mut server, "1");
    let [bob, cat] = ["Bob", "Cat"].map(|name| server.join(name));
    fire(&mut server, "2");
    let poll = |server: &mut Server| {
        for _ in 0..30 {
            server.ask(&bob, Op::Snapshot);
            server.send(&cat, ClientMessage::Desync { frame: 0, state: "" });
            server.wait(ms(100));
        }
        assert_eq!(received(server, &cat), [""; 0]);
        received(server, &bob)
    };
    assert_eq!(poll(&mut server), ["2"], "the first is from before it came");

    fire(&mut server, "3");
    server.wait(ms(3000));
    fire(&mut server, "4");
    assert_eq!(poll(&mut server), ["4"], "the third went stale while it did not ask");
}

#[test]
fn a_client_that_asks_for_snapshots_gets_the_effects_of_every_frame_at_an_odd_frame_rate() {
    let mut server = Server::new(r#"{ "frameRate": 25, "commands": { "fire": {} } }"#);
    let mut ann = server.join("Ann");
    let first = server.present();
    for frame in first..first + 120 {
        if frame < first + 60 {
            server.command(&mut ann, frame, 0, &frame.to_string());
        }
        server.ask(&ann, Op::Snapshot);
        server.wait(ms(40));
    }
    let marks: Vec<_> = (first..first + 60).map(|frame| frame.to_string()).collect();
    assert_eq!(received(&mut server, &ann), marks);
}
