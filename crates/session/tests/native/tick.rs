//! A relay room's tick: what waits for it, what it never waits for, and how sessions keep to it.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use thinwire_motion::Schema;
use thinwire_motion::dense::{self, Update};
use thinwire_native::wire::{ClientMessage, CloseCode, Op, ServerMessage, Settings, Target};
use thinwire_native::{NativeRoom, StartOptions};
use thinwire_rollback::PlayerId;
use thinwire_rooms::TestHarness;
use thinwire_session::SessionEvent;

use crate::harness::{Link, Member, Net, RELAY, ROLLBACK, Server, ms};

const FRAME: Duration = Duration::from_nanos(33_333_333);
const FAR: f64 = 5000.0;

fn game(batch: u32) -> String {
    RELAY.replace("\"batch\": 3", &format!("\"batch\": {batch}"))
}

fn schema() -> Schema {
    let declaration: serde_json::Value = RELAY.parse().unwrap();
    Schema::from_json(&declaration["motion"]).unwrap()
}

/// A room that ticks twice a second, and members whose messages the test writes.
struct Room {
    server: Server,
    /// The number and the time of the next tick.
    tick: (u64, Instant),
}

impl Room {
    fn of<const N: usize>() -> (Self, [Member; N]) {
        let mut server = Server::new(&game(15));
        let opened = server.harness.now;
        let members = std::array::from_fn(|index| server.join(&index.to_string()));
        let first: &Member = &members[0];
        let phase = Duration::from_micros(first.welcome.tick.unwrap().phase.into());
        let mut room = Self { server, tick: (0, opened + phase) };
        room.pass_tick();
        room.pass_tick();
        members.iter().for_each(|member| drop(room.server.received(member.client)));
        members.iter().for_each(|member| _ = room.writes(member));
        (room, members)
    }

    fn go_to_before_tick(&mut self, early: Duration) {
        self.server.advance_to(self.tick.1 - early);
    }

    fn pass_tick(&mut self) {
        self.server.advance_to(self.tick.1.max(self.server.harness.now));
        self.tick = (self.tick.0 + 1, self.tick.1 + ms(500));
    }

    /// Sends a batch of one frame, for a tick or as a released client would.
    fn stand(&mut self, member: &Member, tick: Option<u64>, x: f64) {
        let batch = &mut Vec::new();
        dense::encode(&schema(), &[x, 0.0], batch).unwrap();
        let message = match tick {
            Some(tick) => ClientMessage::Tick { number: tick as u8 % 128, ping: None, batch },
            None => ClientMessage::Batch(batch),
        };
        self.server.send(member, message);
    }

    fn stand_in_time(&mut self, member: &Member, x: f64) {
        self.stand(member, Some(self.tick.0), x);
    }

    /// The `x` of each update that has reached a member. A bare position is in brackets.
    fn seen(&mut self, member: &Member) -> String {
        let mut seen = Vec::new();
        for message in self.server.received(member.client) {
            let ServerMessage::Motion(mut entries) = message else { continue };
            while let [_player, rest @ ..] = entries {
                let (update, length) = dense::decode(&schema(), rest).unwrap();
                seen.push(match update {
                    Update::Frames(values) => format!("{}", values[0]),
                    Update::Position([x, ..]) => format!("({x})"),
                });
                entries = &rest[length..];
            }
        }
        seen.join(" ")
    }

    fn writes(&self, member: &Member) -> u64 {
        self.server.harness.stats(member.client).writes
    }
}

#[test]
fn batches_and_pongs_wait_for_their_tick_and_share_one_write() {
    let (mut room, [ann, bob, cat]) = Room::of();
    room.go_to_before_tick(ms(30));
    room.stand_in_time(&ann, 1.0);
    room.go_to_before_tick(ms(5));
    room.stand_in_time(&bob, 2.0);
    let ping = ClientMessage::Tick { number: room.tick.0 as u8, ping: Some(9), batch: &[] };
    room.server.send(&cat, ping);
    room.go_to_before_tick(Duration::from_micros(1));
    assert_eq!(room.writes(&cat), 0);
    room.pass_tick();
    assert_eq!(room.writes(&cat), 1);
    let received = room.server.received(cat.client);
    let [ServerMessage::Motion(_), ServerMessage::Pong { id: 9, held, .. }] = received[..] else {
        panic!("{received:?}");
    };
    assert_eq!((held, room.seen(&ann), room.seen(&bob)), (ms(5), "2".into(), "1".into()));
}

#[test]
fn a_released_late_or_lying_sender_is_paced_and_does_not_move_the_tick() {
    for offset in [None, Some(-1), Some(1), Some(64)] {
        let (mut room, [ann, bob, odd]) = Room::of();
        room.go_to_before_tick(ms(10));
        room.stand_in_time(&ann, 1.0);
        room.stand(&odd, offset.map(|offset| room.tick.0.strict_add_signed(offset)), 2.0);
        assert_eq!(room.seen(&bob), "2", "{offset:?}");
        room.pass_tick();
        assert_eq!(room.seen(&bob), "1", "{offset:?}");
    }
}

#[test]
fn a_batch_that_just_misses_its_tick_waits_only_the_paced_delay() {
    let (mut room, [ann, bob, late]) = Room::of();
    let tick = room.tick.0;
    room.stand_in_time(&ann, 1.0);
    room.pass_tick();
    room.server.wait(ms(1));
    room.stand(&late, Some(tick), 2.0);
    room.server.wait(ms(49));
    assert_eq!(room.seen(&bob), "1 2");
}

#[test]
fn a_senders_batches_keep_their_order_and_only_one_is_held() {
    let (mut room, [ann, bob]) = Room::of();
    room.go_to_before_tick(ms(200));
    room.stand_in_time(&ann, 1.0);
    room.stand_in_time(&ann, 2.0);
    assert_eq!(room.seen(&bob), "1");
    room.stand(&ann, None, 3.0);
    room.pass_tick();
    assert_eq!(room.seen(&bob), "2 3");
}

#[test]
fn a_held_batch_goes_before_its_sender_is_gone() {
    let (mut room, [ann, bob]) = Room::of();
    room.stand_in_time(&ann, 1.0);
    room.server.ask(&ann, Op::Leave);
    room.pass_tick();
    let received = room.server.received(bob.client);
    assert!(matches!(received[..2], [ServerMessage::Motion(_), ServerMessage::Gone(_)]));
}

#[test]
fn a_held_ping_is_not_answered_on_another_connection() {
    let (mut room, [ann]) = Room::of();
    let ping = ClientMessage::Tick { number: room.tick.0 as u8, ping: Some(9), batch: &[] };
    room.server.send(&ann, ping);
    let ann = room.server.resume(&ann).unwrap();
    room.pass_tick();
    assert_eq!(room.server.received(ann.client), []);
}

#[test]
fn coming_into_view_brings_only_the_newest_batch() {
    let (mut room, [ann, bob]) = Room::of();
    for (anns, bobs) in [(0.0, FAR), (FAR, 5001.0)] {
        room.seen(&ann);
        room.stand_in_time(&ann, anns);
        room.stand_in_time(&bob, bobs);
        room.pass_tick();
    }
    assert_eq!(room.seen(&ann), "5001");
}

#[test]
fn far_positions_go_at_once_on_leaving_the_view_and_then_once_a_second_while_they_change() {
    let (mut room, [ann, bob]) = Room::of();
    room.stand_in_time(&bob, 0.0);
    let mut seen = Vec::new();
    for x in [0.0, FAR, 5001.0, 5002.0, 5003.0, 5004.0, 5005.0, 5005.0, 5005.0, 5005.0, 5005.0] {
        room.stand_in_time(&ann, x);
        room.pass_tick();
        seen.push(room.seen(&bob));
    }
    assert_eq!(seen, ["0", "(5000)", "(5001)", "", "(5003)", "", "(5005)", "", "", "", ""]);
}

#[test]
fn a_deferred_position_does_not_follow_the_whole_batch() {
    let (mut room, [ann, bob]) = Room::of();
    for (member, x) in [(&bob, 0.0), (&ann, FAR), (&ann, 5001.0), (&bob, FAR)] {
        room.stand(member, None, x);
    }
    room.server.wait(ms(2000));
    assert_eq!(room.seen(&bob), "(5000) 5001");
}

#[test]
fn acknowledgements_share_the_ticks_write() {
    let (mut room, [ann, bob]) = Room::of();
    for x in 0..8 {
        room.server
            .send(&bob, ClientMessage::Message { to: Target::Player(ann.player), json: "1" });
        room.stand_in_time(&ann, x.into());
        room.pass_tick();
    }
    let received = room.server.received(bob.client);
    let acks = received.iter().filter(|it| matches!(it, ServerMessage::Ack(_))).count();
    assert_eq!((acks, room.writes(&bob)), (4, 8));
}

#[test]
fn empty_messages_for_a_tick_are_a_flood_and_a_rollback_room_takes_none() {
    let empty = || ClientMessage::Tick { number: 0, ping: None, batch: &[] };
    for (game, count, code) in [(RELAY, 101, CloseCode::Flood), (ROLLBACK, 1, CloseCode::Malformed)]
    {
        let mut server = Server::new(game);
        let (_ann, bob) = (server.join("Ann"), server.join("Bob"));
        (0..count).for_each(|_| server.send(&bob, empty()));
        assert_eq!(server.close_code(&bob), Some(code));
    }
}

/// Every peer walks a step a frame, each on a beat of its own. Returns the writes to peer 0, and all
/// the steps that it saw of each player.
fn walk(net: &mut Net, frames: std::ops::Range<u32>) -> (u64, Vec<(PlayerId, f64)>) {
    let peers = net.peers.len();
    net.server.harness.stats(net.client(0));
    net.take_events(0);
    for frame in frames {
        for peer in 0..peers {
            let x = f64::from(frame) / 10.0;
            net.act(peer, |session, now| session.push_motion(now, &[x, 0.0])).unwrap();
            net.act(peer, |session, now| session.handle_timeout(now));
            net.run(FRAME / peers as u32);
        }
    }
    let mut steps = Vec::new();
    for event in net.take_events(0) {
        if let SessionEvent::Motion { player, update: Update::Frames(values) } = event {
            steps.extend(values.iter().step_by(2).map(|x| (player, (x * 10.0).round())));
        }
    }
    (net.server.harness.stats(net.client(0)).writes, steps)
}

fn assert_no_step_is_missing(net: &Net, steps: &[(PlayerId, f64)], at_least: usize) {
    for player in 1..=net.peers.len() as PlayerId {
        let own: Vec<_> = steps.iter().filter(|it| it.0 == player).map(|it| it.1).collect();
        assert!(own.windows(2).all(|pair| pair[1] == pair[0] + 1.0), "{own:?}");
        assert!(own.is_empty() || own.len() >= at_least, "{own:?}");
    }
    assert!(steps.len() >= at_least * (net.peers.len() - 1));
}

#[test]
fn sessions_on_unlike_links_cost_one_write_a_tick_for_any_batch() {
    for (batch, ticks) in [(1, 240), (3, 160), (15, 32), (32, 15)] {
        let mut net = Net::new(&game(batch), 0);
        for peer in 0..8 {
            let link = |millis| Link { delay: ms(millis), ..Link::default() };
            net.add(link(5 + 23 * peer), link(100 - 11 * peer), false);
            net.peers[peer as usize].speed = 1.0 + (peer as f64 - 4.0) * 2e-5;
        }
        net.run(ms(2000));
        walk(&mut net, 0..90);
        let (writes, steps) = walk(&mut net, 90..570);
        assert!(writes.abs_diff(ticks) <= 1, "{writes} writes with a batch of {batch}");
        assert_no_step_is_missing(&net, &steps, 440);
    }
}

#[test]
fn sessions_allow_for_jitter_and_follow_a_link_that_slows() {
    let mut net = Net::new(&game(15), 0);
    let link = Link { delay: ms(30), jitter: ms(20), ..Link::default() };
    (0..8).for_each(|_| _ = net.add(link, link, false));
    net.run(ms(2000));
    walk(&mut net, 0..300);
    let (writes, _) = walk(&mut net, 300..1200);
    assert!(writes <= 70, "{writes} writes in 60 ticks");

    net.peers[1].up.delay = ms(200);
    let (writes, steps) = walk(&mut net, 1200..1650);
    assert!(writes > 33, "{writes} writes in 30 ticks");
    assert_no_step_is_missing(&net, &steps, 420);
    let (writes, _) = walk(&mut net, 1650..2550);
    assert!(writes <= 70, "{writes} writes in 60 ticks");
}

#[test]
fn a_session_is_back_in_step_after_a_restart() {
    let mut net = Net::with_peers(&game(15), 3);
    walk(&mut net, 0..100);
    net.stop_server(true);
    net.run(ms(777));
    net.server.restore();
    net.run(ms(3000));
    walk(&mut net, 100..160);
    let (writes, steps) = walk(&mut net, 160..460);
    assert!(writes.abs_diff(20) <= 1, "{writes} writes in 20 ticks");
    assert_no_step_is_missing(&net, &steps, 280);
}

/// The `x` that ends each batch which has reached peer 0.
fn ends(net: &mut Net) -> Vec<f64> {
    let end = |event| match event {
        SessionEvent::Motion { update: Update::Frames(values), .. } => {
            values.iter().rev().nth(1).copied()
        }
        _ => None,
    };
    net.take_events(0).into_iter().filter_map(end).collect()
}

#[test]
fn the_last_frame_arrives_after_an_outage_and_before_a_leave() {
    let mut net = Net::with_peers(&game(15), 2);
    net.cut(1, Some(ms(500)), Some(ms(500)));
    net.act(1, |session, now| session.push_motion(now, &[1.0, 0.0])).unwrap();
    net.run(ms(3000));
    assert_eq!(ends(&mut net), [1.0]);
    net.act(1, |session, now| session.push_motion(now, &[2.0, 0.0])).unwrap();
    net.act(1, |session, now| session.request(now, Op::Leave)).unwrap();
    net.run(ms(100));
    assert_eq!(ends(&mut net), [2.0]);
}

#[test]
fn a_batch_that_is_pushed_at_once_leaves_at_once_at_every_phase() {
    for phase in (0..500).step_by(10) {
        let mut net = Net::with_peers(&game(15), 2);
        net.run(ms(phase));
        net.peers[1].has_timer = false;
        let before = net.peers[1].sent.len();
        for x in 1..=15 {
            net.act(1, |session, now| session.push_motion(now, &[x.into(), 0.0])).unwrap();
        }
        assert!(net.peers[1].sent.len() > before, "it waits at a phase of {phase} ms");
        net.run(ms(600));
        assert_eq!(ends(&mut net), [15.0], "at a phase of {phase} ms");
    }
}

#[test]
fn a_game_that_has_no_timer_keeps_in_step_at_every_phase() {
    for phase in 0..33 {
        let mut net = Net::with_peers(&game(15), 3);
        net.run(ms(phase));
        net.peers[1].has_timer = false;
        walk(&mut net, 0..150);
        let (writes, steps) = walk(&mut net, 150..450);
        assert!(writes.abs_diff(20) <= 1, "{writes} writes in 20 ticks, at a phase of {phase} ms");
        assert_no_step_is_missing(&net, &steps, 280);
    }
}

#[test]
fn rooms_that_open_at_any_moment_are_spread_over_shared_slots() {
    let (game, origin) = (Server::new(&game(15)).harness.room.game().clone(), Instant::now());
    let slots = (0..200).map(|n: u32| {
        let now = origin + Duration::from_micros(7919) * n;
        let entropy = u64::from(n).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let options = StartOptions::new(origin, entropy);
        let room = NativeRoom::new(
            now,
            "CODE".into(),
            game.clone(),
            Settings::default(),
            &Default::default(),
            options,
        );
        let mut server = Server::new(RELAY);
        server.harness = TestHarness::new(now, room.unwrap());
        let phase = server.join("Ann").welcome.tick.unwrap().phase;
        ((now - origin).as_micros() + u128::from(phase)) % 500_000
    });
    assert_eq!(BTreeSet::from_iter(slots), (0..20).map(|slot| slot * 25_000).collect());
}

#[test]
fn a_welcome_with_a_tick_of_no_frames_ends_the_session() {
    let mut net = Net::with_peers(RELAY, 1);
    let mut welcome = net.server.join("Ann").welcome;
    welcome.tick.as_mut().unwrap().frames = 0;
    let bytes = ServerMessage::Welcome(Box::new(welcome)).encode();
    net.act(0, |session, now| session.handle_message(now, &bytes));
    assert_eq!(net.peers[0].session.deadline(), None);
}
