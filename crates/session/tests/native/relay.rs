//! Movement in a relay room, from one real session to the others.

use thinwire_motion::dense::Update;
use thinwire_native::wire::{ClientMessage, CloseCode, Op, ServerMessage};
use thinwire_rollback::PlayerId;
use thinwire_session::{SendError, SessionEvent};

use crate::harness::{Link, Net, RELAY, Server, ms};

/// Sends one batch that runs along these `x`, and lets it arrive.
fn walk(net: &mut Net, peer: usize, xs: [f64; 3]) {
    xs.iter()
        .for_each(|x| net.act(peer, |session, now| session.push_motion(now, &[*x, 0.0])).unwrap());
    net.run(ms(300));
}

fn whole(player: PlayerId, [a, b, c]: [f64; 3]) -> (PlayerId, Update) {
    (player, Update::Frames(vec![a, 0.0, b, 0.0, c, 0.0]))
}

fn seen(net: &mut Net, peer: usize) -> Vec<(PlayerId, Update)> {
    let motion = |event| match event {
        SessionEvent::Motion { player, update } => Some((player, update)),
        _ => None,
    };
    net.take_events(peer).into_iter().filter_map(motion).collect()
}

#[test]
fn those_in_view_get_frames_and_the_others_a_position() {
    let mut net = Net::with_peers(RELAY, 3);
    walk(&mut net, 1, [300.0; 3]);
    walk(&mut net, 2, [5000.0; 3]);
    (0..3).for_each(|peer| drop(net.take_events(peer)));
    walk(&mut net, 0, [1.0, 2.0, 3.5]);
    assert_eq!(seen(&mut net, 1), [whole(1, [1.0, 2.0, 3.5])]);
    assert_eq!(seen(&mut net, 2), [(1, Update::Position([3.5, 0.0, 0.0]))]);
    assert_eq!(seen(&mut net, 0), []);
}

#[test]
fn a_teleport_in_mid_batch_brings_the_latest_batch_of_whoever_is_there() {
    let mut net = Net::with_peers(RELAY, 2);
    walk(&mut net, 1, [5000.0; 3]);
    walk(&mut net, 0, [1.0, 2.0, 2.0]);
    net.take_events(1);
    walk(&mut net, 1, [5000.1, 10.0, 10.0]);
    assert_eq!(seen(&mut net, 1), [whole(1, [1.0, 2.0, 2.0])]);
}

#[test]
fn a_joiner_gets_the_latest_batch_of_everyone_still_there() {
    let mut net = Net::with_peers(RELAY, 3);
    walk(&mut net, 0, [1.0, 2.0, 3.0]);
    walk(&mut net, 0, [4.0, 5.0, 5.0]);
    walk(&mut net, 1, [9000.0; 3]);
    walk(&mut net, 2, [7.0; 3]);
    net.act(2, |session, now| session.request(now, Op::Leave)).unwrap();
    net.run(ms(100));
    let joiner = net.add(Link::default(), Link::default(), false);
    net.run(ms(100));
    assert_eq!(seen(&mut net, joiner), [whole(1, [4.0, 5.0, 5.0]), whole(2, [9000.0; 3])]);
}

#[test]
fn a_player_who_stands_is_silent_until_a_resume() {
    let mut net = Net::with_peers(RELAY, 2);
    (0..5).for_each(|_| walk(&mut net, 0, [1.0; 3]));
    assert_eq!(seen(&mut net, 1).len(), 1);

    net.cut(0, Some(ms(500)), Some(ms(500)));
    walk(&mut net, 0, [8.0; 3]);
    net.run(ms(1000));
    (0..5).for_each(|_| walk(&mut net, 0, [8.0; 3]));
    assert_eq!(seen(&mut net, 1), [whole(1, [8.0; 3])]);
}

#[test]
fn a_value_that_cannot_travel_is_an_error_that_names_its_channel() {
    let mut net = Net::with_peers(RELAY, 1);
    for y in [f64::NAN, f64::INFINITY, 1e300] {
        let error = net.act(0, |session, now| session.push_motion(now, &[0.0, y])).unwrap_err();
        assert!(matches!(error, SendError::Motion(_)));
        assert!(
            error.to_string().split(|c: char| !c.is_alphabetic()).any(|it| it == "y"),
            "{error}"
        );
    }
}

#[test]
fn a_batch_that_does_not_decode_reaches_nobody() {
    let mut server = Server::new(RELAY);
    let (ann, bob) = (server.join("Ann"), server.join("Bob"));
    server.send(&bob, ClientMessage::Batch(&[0xff]));
    assert_eq!(server.close_code(&bob), Some(CloseCode::Malformed));
    server.wait(ms(300));
    assert!(matches!(server.news(&ann)[..], [ServerMessage::Member(_), ServerMessage::Gone(_)]));
}

#[test]
fn batches_beyond_the_rate_are_dropped() {
    let mut net = Net::with_peers(RELAY, 2);
    (0..3 * 150).for_each(|x| net.act(0, |it, now| it.push_motion(now, &[x.into(), 0.0])).unwrap());
    net.run(ms(300));
    assert_eq!((seen(&mut net, 1).len(), net.server.harness.ignored), (100, 50));
}
