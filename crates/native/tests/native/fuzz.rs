//! No bytes from a peer or the store can panic a decoder, a room or a session.

use std::time::Instant;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use thinwire_native::wire::{ClientMessage, ServerMessage};
use thinwire_native::{Launch, NativeRoom, Save};
use thinwire_rooms::{Control, Room, TestHarness};

use crate::harness::{Net, RELAY, ROLLBACK, ms};

fn config(cases: u32) -> ProptestConfig {
    let (rng_seed, failure_persistence) = (RngSeed::Fixed(1), None);
    ProptestConfig { cases, rng_seed, failure_persistence, ..ProptestConfig::default() }
}

/// A plausible tag, and then pieces that often make a whole message.
fn message() -> impl Strategy<Value = Vec<u8>> {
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
        2 => prop::sample::select(texts).prop_map(|text| text.as_bytes().to_vec()),
    ];
    let tag = prop_oneof![1 => 0u8..=9, 4 => 0x10u8..=0x1d];
    (tag, vec(piece, 0..7)).prop_map(|(tag, pieces)| [vec![tag], pieces.concat()].concat())
}

fn declaration() -> impl Strategy<Value = &'static str> {
    prop::sample::select(&[ROLLBACK, RELAY][..])
}

proptest! {
    #![proptest_config(config(5000))]

    #[test]
    fn whatever_decodes_survives_being_encoded_again(bytes in message()) {
        if let Ok(message) = ClientMessage::decode(&bytes) {
            let again = message.encode();
            prop_assert_eq!(ClientMessage::decode(&again), Ok(message));
        }
        if let Ok(message) = ServerMessage::decode(&bytes) {
            let again = message.encode();
            prop_assert_eq!(ServerMessage::decode(&again), Ok(message));
        }
    }
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn no_client_harms_a_room_or_its_other_members(
        declaration in declaration(),
        messages in vec(message(), 60),
    ) {
        // Without the command that faults the game on purpose.
        let mut net = Net::with_peers(&declaration.replace("crash", "wait"), 1);
        let mut vandal = net.server.join("Vandal");
        for bytes in messages {
            net.server.play(vandal.client, bytes);
            net.run(ms(20));
            if net.server.harness.closed(vandal.client).is_some() {
                net.server.disconnect(vandal.client);
                vandal = net.server.resume(&vandal).unwrap_or_else(|_| net.server.join("Vandal"));
            }
        }
        net.run(ms(1500));
        prop_assert!(!net.server.harness.room.is_finished() && net.seat(0).is_live());
        prop_assert!(net.peers[0].wrong_states.is_empty());
    }

    #[test]
    fn a_session_plays_on_or_ends_whatever_its_server_says(
        declaration in declaration(),
        messages in vec(message(), 60),
    ) {
        let mut net = Net::with_peers(declaration, 1);
        for bytes in messages {
            if !net.seat(0).is_live() {
                prop_assert_eq!(net.peers[0].session.deadline(), None::<Instant>);
                net = Net::with_peers(declaration, 1);
            }
            net.act(0, |session, now| {
                let _ = session.set_packed_input(now, bytes[..1].to_vec().into());
                session.handle_message(now, &bytes);
                let seat = session.seat_mut().unwrap();
                let present = seat.present(now);
                seat.predictor().map(|predictor| predictor.predict(present).is_ok())
            });
        }
    }
}

/// A room's last save, with two players and an input that is not yet final.
fn save() -> impl Strategy<Value = Vec<u8>> {
    let mut net = Net::with_peers(ROLLBACK, 2);
    net.set_input(0, &[1]);
    net.run(ms(100));
    net.stop_server(true);
    Just(net.server.stored.unwrap())
}

proptest! {
    #![proptest_config(config(1000))]

    #[test]
    fn a_damaged_save_is_refused_or_its_room_runs_and_ends(
        mut stored in save(),
        edits in vec((any::<prop::sample::Index>(), prop::sample::select(&b"0129\",{"[..])), 1..3),
    ) {
        edits.into_iter().for_each(|(at, byte)| *at.get_mut(&mut stored) = byte);
        let (now, launch) = (Instant::now(), Launch { entropy: 1, record: false });
        if let Ok(room) = Save::from_bytes(&stored).and_then(|it| NativeRoom::restore(now, it, launch)) {
            let mut harness = TestHarness::new(now, room);
            harness.advance(ms(300));
            harness.control(Control::Shutdown);
            prop_assert!(harness.room.is_finished());
        }
    }
}
