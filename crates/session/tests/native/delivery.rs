//! Messages and chat take effect once across broken connections, or their sender is told.

use serde_json::json;
use thinwire_native::wire::{ClientMessage, CloseCode, Op, Rejection, ServerMessage, Target};
use thinwire_session::{Failure, SendError, SendId, SessionEvent};

use crate::harness::{Net, RELAY, Server, ms};

pub fn send(net: &mut Net, peer: usize, to: Target, value: u32) -> SendId {
    net.act(peer, |session, now| session.send(now, to, &json!(value))).unwrap()
}

pub fn values(events: &[SessionEvent]) -> Vec<u32> {
    let value = |event: &SessionEvent| match event {
        SessionEvent::Message { json, .. } => json.parse().ok(),
        _ => None,
    };
    events.iter().filter_map(value).collect()
}

#[test]
fn a_message_goes_to_all_others_to_one_or_to_the_owner() {
    let mut net = Net::with_peers(RELAY, 3);
    send(&mut net, 1, Target::Others, 1);
    send(&mut net, 1, Target::Player(3), 2);
    send(&mut net, 1, Target::Owner, 3);
    let id = send(&mut net, 1, Target::Player(9), 4);
    net.run(ms(1200));
    assert_eq!([0, 2].map(|peer| values(&net.peers[peer].events)), [[1, 3], [1, 2]]);
    let failure = Failure::Refused(Rejection::NoPlayer);
    assert_eq!(net.take_events(1), [SessionEvent::Failed { id, failure }]);
    assert_eq!(net.seat(1).unconfirmed(), 0);
}

#[test]
fn a_message_for_player_0_is_refused_and_does_not_reach_the_owner() {
    let mut net = Net::with_peers(RELAY, 2);
    assert!(net.act(1, |session, now| session.send(now, Target::Player(0), &json!(1))).is_err());
    net.run(ms(1200));
    assert!(values(&net.peers[0].events).is_empty());
}

#[test]
fn each_message_arrives_once_whichever_end_was_cut() {
    for cut in [0, 1] {
        let mut net = Net::with_peers(RELAY, 2);
        for value in 0..100 {
            send(&mut net, 0, Target::Others, value);
            net.run(ms(9));
            if value == 30 {
                net.cut(cut, Some(ms(200)), None);
            }
        }
        net.run(ms(1000));
        assert!(net.peers[cut].events.contains(&SessionEvent::Resumed { missed: false }));
        assert_eq!(values(&net.take_events(1)), Vec::from_iter(0..100));
    }
}

#[test]
fn a_member_who_was_away_for_more_than_the_room_keeps_is_told() {
    let mut net = Net::with_peers(RELAY, 2);
    net.cut(1, Some(ms(1000)), Some(ms(0)));
    let large = json!("x".repeat(16_000));
    for _ in 0..70 {
        net.act(0, |session, now| session.send(now, Target::Others, &large)).unwrap();
    }
    send(&mut net, 0, Target::Others, 7);
    net.run(ms(2000));
    let events = net.take_events(1);
    assert!(events.contains(&SessionEvent::Resumed { missed: true }));
    assert_eq!(values(&events), [7]);
}

#[test]
fn what_changed_during_a_gap_is_told_on_return() {
    let mut net = Net::with_peers(RELAY, 3);
    net.cut(1, Some(ms(500)), Some(ms(0)));
    net.act(0, |session, now| session.request(now, Op::Leave)).unwrap();
    net.run(ms(1000));
    use SessionEvent::{Gone, Interrupted, Resumed, Room};
    assert!(matches!(net.take_events(1)[..], [Interrupted(_), Gone(_), Room(_), Resumed { .. }]));
    assert_eq!((net.seat(1).owner(), net.seat(1).members().len()), (3, 2));
}

#[test]
fn a_session_that_loses_its_seat_reports_what_was_unconfirmed() {
    let mut net = Net::with_peers(RELAY, 2);
    net.cut(1, Some(ms(500)), Some(ms(0)));
    let id = send(&mut net, 1, Target::Others, 1);
    net.act(0, |session, now| session.request(now, Op::Kick { player: 2 })).unwrap();
    net.run(ms(1000));
    let events = net.take_events(1);
    assert_eq!(events[1], SessionEvent::Failed { id, failure: Failure::Unconfirmed });
    assert!(matches!(&events[2..], [SessionEvent::Ended(why)] if why.code == CloseCode::Lost));
    assert_eq!(net.act(1, |session, now| session.chat(now, "hello?")), Err(SendError::NoSeat));
}

#[test]
fn a_session_backs_off_and_gives_up_when_its_room_would_have_ended() {
    let mut net = Net::with_peers(RELAY, 1);
    net.stop_server(false);
    net.run(ms(599_000));
    assert!(matches!(net.take_events(0)[..], [SessionEvent::Interrupted(_)]));
    assert!((300..=605).contains(&net.connection_count()), "attempts are a second or two apart");
    net.run(ms(4000));
    assert!(matches!(net.take_events(0)[..], [SessionEvent::Ended(_)]));
}

#[test]
fn a_session_stops_its_program_before_the_server_would_close_it() {
    let mut net = Net::with_peers(RELAY, 2);
    let mut accepted = Vec::new();
    for value in 0..20_000 {
        match net.act(0, |session, now| session.send(now, Target::Others, &json!(value))) {
            Ok(_) => accepted.push(value),
            Err(error) => assert_eq!(error, SendError::Busy),
        }
        if value % 100 == 0 {
            net.run(ms(50));
        }
    }
    net.run(ms(200));
    assert_eq!(net.take_events(0), []);
    assert!(accepted.len() > 1500 && values(&net.take_events(1)) == accepted);
}

#[test]
fn a_pong_tells_how_long_it_was_held() {
    let mut server = Server::new(RELAY);
    let ann = server.join("Ann");
    server.send(&ann, ClientMessage::Ping(5));
    server.wait(ms(300));
    let pong = ServerMessage::Pong { id: 5, arrived: ms(4), held: ms(246) };
    assert_eq!(server.received(ann.client), [pong]);
}
