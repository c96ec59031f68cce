//! No bytes from a peer or the store can panic a decoder, a room or a session.
//!
//! Bytes that are refused at once test little, so each test also asserts how often its input got
//! past the first check.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::time::Instant;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use thinwire_motion::{Schema, dense};
use thinwire_native::wire::{ClientMessage, Op, ServerMessage, Settings, Target};
use thinwire_native::{NativeRoom, Save, StartOptions};
use thinwire_rooms::{Control, Room, TestHarness};

use crate::harness::{Net, RELAY, ROLLBACK, Server, ms};

fn config(cases: u32) -> ProptestConfig {
    let (rng_seed, failure_persistence) = (RngSeed::Fixed(1), None);
    ProptestConfig { cases, rng_seed, failure_persistence, ..ProptestConfig::default() }
}

/// Counts how often a test's input reaches the branch that the test is about.
#[derive(Default)]
struct Share {
    reached: Cell<u32>,
    total: Cell<u32>,
}

impl Share {
    fn count(&self, reached: bool) {
        self.reached.set(self.reached.get() + u32::from(reached));
        self.total.set(self.total.get() + 1);
    }

    /// The upper bound keeps the refusals tested too.
    #[track_caller]
    fn assert_percent(&self, expected: std::ops::RangeInclusive<u32>) {
        let percent = 100 * self.reached.get() / self.total.get();
        assert!(expected.contains(&percent), "{percent}% of the inputs reached the branch");
    }
}

/// A plausible tag, and then pieces that sometimes make a whole message.
fn assembled() -> impl Strategy<Value = Vec<u8>> {
    let texts = &[
        "{}",
        "[1]",
        r#"{"op":"snapshot"}"#,
        r#"{"op":"kick","player":2}"#,
        r#"{"op":"configure","maxPlayers":1}"#,
        r#"{"player":1,"reason":"left"}"#,
        r#"{"world":{"sum":1}}"#,
    ][..];
    let largest_uint = vec![0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x0f];
    let piece = prop_oneof![
        8 => vec(0u8..4, 1),
        3 => vec(any::<u8>(), 1..3),
        1 => Just(largest_uint),
        1 => Just(vec![0xff, 0xff, 0xff, 0xff, 0x0f]),
        2 => select(texts).prop_map(|text| text.as_bytes().to_vec()),
    ];
    let tag = prop_oneof![1 => 0u8..=9, 4 => 0x10u8..=0x1d];
    (tag, vec(piece, 0..7)).prop_map(|(tag, pieces)| [vec![tag], pieces.concat()].concat())
}

/// Assembled messages, and valid ones from the corpus with up to two bytes overwritten.
fn messages_like(corpus: Vec<Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
    let byte = prop_oneof![0u8..4, b'0'..=b'9', any::<u8>()];
    let edited =
        (select(corpus), vec((any::<Index>(), byte), 0..3)).prop_map(|(mut bytes, edits)| {
            edits.into_iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = byte);
            bytes
        });
    prop_oneof![1 => assembled(), 2 => edited]
}

/// A valid message of each type that a client sends.
fn client_corpus() -> Vec<Vec<u8>> {
    let settings = Settings { title: Some("Den".into()), ..Settings::default() };
    let messages = [
        ClientMessage::Request(Op::Snapshot),
        ClientMessage::Request(Op::Configure(settings)),
        ClientMessage::Ping(1),
        ClientMessage::Input { stamp: 1, input: &[1] },
        ClientMessage::Command { stamp: 1, index: 1, argument: "[1]" },
        ClientMessage::Message { to: Target::Others, json: "[1]" },
        ClientMessage::Message { to: Target::Player(9), json: "{}" },
        ClientMessage::Chat("hello"),
        ClientMessage::Desync { frame: 30, state: r#"{"world":{"sum":1}}"# },
    ];
    let hello = b"\x01\x01{\"guest\":\"Ann\"}".to_vec();
    let batch = ClientMessage::Batch(&batch()).encode();
    let tick = ClientMessage::Tick { number: 1, ping: Some(0), batch: &self::batch() }.encode();
    messages.iter().map(ClientMessage::encode).chain([hello, batch, tick]).collect()
}

/// A batch of movement that fits [`RELAY`].
fn batch() -> Vec<u8> {
    let declaration: serde_json::Value = serde_json::from_str(RELAY).unwrap();
    let (schema, mut batch) = (Schema::from_json(&declaration["motion"]).unwrap(), Vec::new());
    dense::encode(&schema, &[1.0, 2.0, 3.0, 4.0], &mut batch).unwrap();
    batch
}

/// All that a room of each kind sends two members who send the client corpus.
fn server_corpus() -> Vec<Vec<u8>> {
    let mut corpus = BTreeSet::new();
    for declaration in [ROLLBACK, RELAY] {
        let mut server = Server::new(declaration);
        let [ann, mut bob] = ["Ann", "Bob"].map(|name| server.join(name));
        corpus.extend(ann.greeting.iter().map(ServerMessage::encode));
        for bytes in client_corpus() {
            server.play(bob.client, bytes);
            server.wait(ms(300));
            corpus.extend([ann.client, bob.client].map(|it| server.harness.received(it)).concat());
            if server.harness.closed(bob.client).is_some() {
                bob = server.join("Bob");
            }
        }
    }
    corpus.into_iter().collect()
}

fn declaration() -> impl Strategy<Value = &'static str> {
    select(&[ROLLBACK, RELAY][..])
}

#[test]
fn whatever_decodes_as_a_client_message_survives_being_encoded_again() {
    let (decoded, tags) = (Share::default(), RefCell::new(BTreeSet::new()));
    proptest!(config(10_000), |(bytes in messages_like(client_corpus()))| {
        let message = ClientMessage::decode(&bytes);
        decoded.count(message.is_ok());
        if let Ok(message) = message {
            tags.borrow_mut().insert(bytes[0]);
            let again = message.encode();
            prop_assert_eq!(ClientMessage::decode(&again), Ok(message));
        }
    });
    decoded.assert_percent(35..=80);
    assert!(tags.borrow().len() >= 9, "some type of message never decoded: {tags:x?}");
}

#[test]
fn whatever_decodes_as_a_server_message_survives_being_encoded_again() {
    let (decoded, tags) = (Share::default(), RefCell::new(BTreeSet::new()));
    proptest!(config(10_000), |(bytes in messages_like(server_corpus()))| {
        let message = ServerMessage::decode(&bytes);
        // Any bytes with an unknown tag decode, so those prove nothing.
        let known = !matches!(message, Err(_) | Ok(ServerMessage::Unknown(_)));
        decoded.count(known);
        tags.borrow_mut().extend(known.then_some(bytes[0]));
        if let Ok(message) = message {
            let again = message.encode();
            prop_assert_eq!(ServerMessage::decode(&again), Ok(message));
        }
    });
    decoded.assert_percent(35..=80);
    // Of the 21 types, a room never sends the lobby's two, nor `Room` to these members.
    assert!(tags.borrow().len() >= 18, "some type of message never decoded: {tags:x?}");
}

#[test]
fn no_client_harms_a_room_or_its_other_members() {
    let accepted = Share::default();
    let messages = vec(messages_like(client_corpus()), 60);
    proptest!(config(60), |(declaration in declaration(), messages in messages)| {
        // Without the command that faults the game on purpose.
        let mut net = Net::with_peers(&declaration.replace("crash", "wait"), 1);
        let mut vandal = net.server.join("Vandal");
        for bytes in messages {
            net.server.play(vandal.client, bytes);
            net.run(ms(20));
            let closed = net.server.harness.closed(vandal.client).is_some();
            accepted.count(!closed);
            if closed {
                net.server.disconnect(vandal.client);
                vandal = net.server.resume(&vandal).unwrap_or_else(|_| net.server.join("Vandal"));
            }
        }
        net.run(ms(1500));
        prop_assert!(!net.server.harness.room.is_finished() && net.seat(0).is_live());
        prop_assert!(net.peers[0].wrong_states.is_empty());
    });
    accepted.assert_percent(18..=80);
}

#[test]
fn a_session_plays_on_or_ends_whatever_its_server_says() {
    let played_on = Share::default();
    let messages = vec(messages_like(server_corpus()), 60);
    proptest!(config(60), |(declaration in declaration(), messages in messages)| {
        let mut net = Net::with_peers(declaration, 1);
        for bytes in messages {
            net.act(0, |session, now| {
                let _ = session.set_packed_input(now, bytes[..1].to_vec().into());
                session.handle_message(now, &bytes);
                let seat = session.seat_mut().unwrap();
                let present = seat.present(now);
                seat.predictor().map(|predictor| predictor.predict(present).is_ok())
            });
            played_on.count(net.seat(0).is_live());
            if !net.seat(0).is_live() {
                // After a welcome it waits for a snapshot. Otherwise it has ended.
                if !matches!(ServerMessage::decode(&bytes), Ok(ServerMessage::Welcome(_))) {
                    prop_assert_eq!(net.peers[0].session.deadline(), None::<Instant>);
                }
                net = Net::with_peers(declaration, 1);
            }
        }
    });
    played_on.assert_percent(20..=80);
}

#[test]
fn a_damaged_save_is_refused_or_its_room_runs_and_ends() {
    // A room's last save, with two players and an input that is not yet final.
    let mut net = Net::with_peers(ROLLBACK, 2);
    net.set_input(0, &[1]);
    net.run(ms(100));
    net.stop_server(true);
    let (sound, game) = (net.server.stored.unwrap(), net.server.harness.room.game());

    // Most edits break the JSON or a field's name. One digit for another leaves it readable.
    let digits = Vec::from_iter((0..sound.len()).filter(|at| sound[*at].is_ascii_digit()));
    let edit = prop_oneof![
        1 => (0..sound.len(), select(&b"0129\",{"[..])),
        3 => (select(digits), b'0'..=b'9'),
    ];
    let restored = Share::default();
    proptest!(config(1000), |(edits in vec(edit, 1..3))| {
        let mut stored = sound.clone();
        edits.into_iter().for_each(|(at, byte)| stored[at] = byte);
        let now = Instant::now();
        let options = StartOptions::new(now, 1);
        let room = Save::from_bytes(&stored)
            .and_then(|save| NativeRoom::restore(now, save, game.clone(), options));
        restored.count(room.is_ok() && stored != sound);
        if let Ok(room) = room {
            let mut harness = TestHarness::new(now, room);
            harness.advance(ms(300));
            harness.control(Control::Shutdown);
            prop_assert!(harness.room.is_finished());
        }
    });
    restored.assert_percent(30..=80);
}
