//! The one-pass checks against prost's decoder, and the room against any bytes.

use std::cell::Cell;
use std::ops::Range;

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use prost::Message;
use thinwire_motion::compact::{Coder, CompactPlayerFrames};
use thinwire_noita::pb::{self, lobby_action::Lobby};
use thinwire_noita::{Inbound, LOBBY_ACTION, Request};
use thinwire_rooms::Room;

use crate::harness::{MOVE, PlayerMoves, Table, batch, game, game_action, lobby, nested, seeded};

/// `ClientPlayerUpdate`. The server's message has the same fields, one number up.
#[derive(Clone, PartialEq, Message)]
struct Health {
    #[prost(float, optional, tag = "1")]
    current: Option<f32>,
    #[prost(float, optional, tag = "2")]
    most: Option<f32>,
    #[prost(bytes, optional, tag = "3")]
    location: Option<Vec<u8>>,
    #[prost(uint64, optional, tag = "4")]
    sampo: Option<u64>,
}

#[derive(Clone, PartialEq, Message)]
struct SignedHealth {
    #[prost(string, tag = "1")]
    user_id: String,
    #[prost(float, optional, tag = "2")]
    current: Option<f32>,
    #[prost(float, optional, tag = "3")]
    most: Option<f32>,
    #[prost(bytes, optional, tag = "4")]
    location: Option<Vec<u8>>,
    #[prost(uint64, optional, tag = "5")]
    sampo: Option<u64>,
}

/// The body of what another player gets for this game action, if the server takes it.
fn relayed(action: u32, body: &[u8]) -> Option<Vec<u8>> {
    let (mut table, [ann, bob]) = Table::running(["ann", "bob"]);
    table.send(ann, &game(action, body));
    table.received(bob).first().map(|envelope| game_action(envelope).unwrap().1.to_vec())
}

/// Batches that are sound, or just not: a list one too long, a position that is not finite.
fn batches() -> impl Strategy<Value = CompactPlayerFrames> {
    let list =
        |length: usize| prop_oneof![15 => vec(any::<i32>(), length), 1 => vec(0..9, length + 1)];
    let at =
        || option::of(prop_oneof![15 => -1e5_f32..1e5, 1 => select(&[f32::NAN, f32::INFINITY])]);
    (0..34_usize, 0..3_usize).prop_flat_map(move |(steps, changes)| {
        let (frames, stable) = (list(steps + 1), [(); 4].map(|()| list(changes)));
        let parts = ([at(), at()], [list(steps), list(steps)], frames, any::<i32>(), stable);
        parts.prop_map(|([x_init, y_init], [x_deltas, y_deltas], arm_r, signs, stable)| {
            let [anim_idx, anim_val, held_idx, held_val] = stable;
            CompactPlayerFrames {
                x_init,
                y_init,
                x_deltas,
                y_deltas,
                arm_r,
                arm_scale_y: Some(signs),
                scale_x: None,
                anim_idx,
                anim_val,
                held_idx,
                held_val,
                user_id: None,
            }
        })
    })
}

/// Inserts, removes or changes a few bytes. Most changes keep a byte's top bit, and so the length
/// of its varint, which leaves the message readable more often.
fn damaged(
    sound: impl Strategy<Value = Vec<u8>>,
    edits: Range<usize>,
) -> impl Strategy<Value = Vec<u8>> {
    (sound, vec((0..6, any::<Index>(), any::<u8>()), edits)).prop_map(|(mut bytes, edits)| {
        for (kind, place, byte) in edits {
            let place = place.index(bytes.len() + 1);
            if let (3.., Some(old)) = (kind, bytes.get_mut(place)) {
                *old ^= (byte & 0x7f).max(1);
            } else {
                let end = bytes.len().min(place + usize::from(kind != 0));
                bytes.splice(place..end, (kind != 1).then_some(byte));
            }
        }
        bytes
    })
}

/// Well-formed protobuf with small field numbers, which gets further than random bytes do.
fn messages() -> impl Strategy<Value = Vec<u8>> {
    let field = prop_oneof![
        (1..8_u8, 0..6_u8).prop_map(|(number, value)| vec![number << 3, value]),
        (1..8_u8, any::<[u8; 4]>()).prop_map(|(n, float)| [&[n << 3 | 5], &float[..]].concat()),
        select(&["ann", "bob", "cat", "/endrun", ""]).prop_map(|text| nested(1, text.as_bytes())),
    ];
    let flat = vec(field, 0..3).prop_map(|fields| fields.concat());
    flat.prop_recursive(3, 8, 2, |inner| {
        vec((1..6_u32, inner), 1..3)
            .prop_map(|fields| fields.iter().flat_map(|(n, body)| nested(*n, body)).collect())
    })
}

/// Valid `ClientPlayerUpdate`s, with any of their fields left out.
fn healths() -> impl Strategy<Value = Vec<u8>> {
    let float = || option::of(prop_oneof![Just(0.0), any::<f32>()]);
    (float(), float(), option::of(vec(any::<u8>(), 0..6)), option::of(0..2_u64)).prop_map(
        |(current, most, location, sampo)| {
            Health { current, most, location, sampo }.encode_to_vec()
        },
    )
}

fn envelopes() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![
        4 => (0..21_u32, messages()).prop_map(|(half, body)| game(2 * half + 1, &body)),
        4 => (1..34_u32, messages()).prop_map(|(n, body)| nested(LOBBY_ACTION, &nested(n, &body))),
        2 => damaged(vec(-2e3..2e3, 1..4).prop_map(|xs| game(MOVE, &batch(&xs))), 0..3),
        1 => Just(lobby(Lobby::CStartRun(pb::Start::default()))),
        1 => vec(any::<u8>(), 0..30),
    ]
}

#[test]
fn a_batch_cannot_name_its_sender_however_the_tag_is_written() {
    let tags: [&[u8]; 5] = [
        &[0x7a],
        &[0xfa, 0x00],
        &[0xfa, 0x80, 0x80, 0x80, 0x00],
        // The app's decoder cuts these to 32 bits.
        &[0xfa, 0x80, 0x80, 0x80, 0x10],
        &[0xfa, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x01],
    ];
    assert!(relayed(MOVE, &batch(&[0.0])).is_some());
    for tag in tags {
        assert_eq!(relayed(MOVE, &[&batch(&[0.0]), tag, b"\x03cat"].concat()), None, "{tag:x?}");
    }
}

#[test]
fn thirty_two_flags_may_take_five_bytes_or_ten_and_no_width_between() {
    for width in 5..=10 {
        let last = if width == 5 { 0x0f } else { 0x01 };
        let body = [batch(&[0.0; 32]), vec![6 << 3], vec![0xff; width - 1], vec![last]].concat();
        assert_eq!(relayed(MOVE, &body).is_some(), [5, 10].contains(&width), "{width} bytes");
    }
}

#[test]
fn a_lobby_message_has_a_size_limit() {
    let ready = |mods| lobby(Lobby::CReadyState(pb::ReadyState { mods, ..Default::default() }));
    let parse = |count| Inbound::parse(&ready(vec!["m".repeat(62); count]), "ann");
    assert!(matches!(parse(1000), Ok(Inbound::Room(Request::Ready(_)))));
    assert!(parse(1100).is_err());
}

// Each property test counts the inputs that got past validation, since only those test much.

#[test]
fn a_batch_is_taken_just_if_it_decodes() {
    let accepted = Cell::new(0);
    proptest!(seeded(500), |(sent in batches())| {
        let taken = relayed(MOVE, &sent.encode_to_vec()).is_some();
        accepted.update(|count| count + u32::from(taken));
        prop_assert_eq!(taken, Coder::default().decode(&sent).is_ok());
    });
    assert!((150..=400).contains(&accepted.get()), "{} of 500 were accepted", accepted.get());
}

#[test]
fn a_damaged_batch_arrives_as_prost_reads_it_or_not_at_all() {
    let arrived = Cell::new(0);
    proptest!(seeded(500), |(bytes in damaged(batches().prop_map(|it| it.encode_to_vec()), 1..3))| {
        if let Some(moves) = relayed(MOVE, &bytes) {
            arrived.update(|count| count + 1);
            let sent = CompactPlayerFrames::decode(&bytes[..]).unwrap();
            prop_assert!(Coder::default().decode(&sent).is_ok() && sent.user_id.is_none());
            let signed = CompactPlayerFrames { user_id: Some("ann".into()), ..sent };
            prop_assert_eq!(PlayerMoves::decode(&moves[..]).unwrap().user_frames, [signed]);
        }
    });
    assert!((75..=400).contains(&arrived.get()), "{} of 500 arrived", arrived.get());
}

#[test]
fn patched_tags_give_the_server_message_that_decoding_and_encoding_would() {
    let patched = Cell::new(0);
    proptest!(seeded(500), |(bytes in damaged(prop_oneof![1 => messages(), 2 => healths()], 0..3))| {
        if let Some(relayed) = relayed(3, &bytes) {
            let sent = Health::decode(&bytes[..]).unwrap();
            patched.update(|count| count + u32::from(sent != Health::default()));
            let Health { current, most, location, sampo } = sent;
            let signed = SignedHealth { user_id: "ann".into(), current, most, location, sampo };
            // Compared as bytes, since a NaN equals nothing.
            let relayed = SignedHealth::decode(&relayed[..]).unwrap();
            prop_assert_eq!(relayed.encode_to_vec(), signed.encode_to_vec());
        }
    });
    assert!(
        (100..=400).contains(&patched.get()),
        "{} of 500 arrived with a field to patch",
        patched.get()
    );
}

#[test]
fn no_bytes_panic_a_room_or_make_it_say_what_does_not_decode() {
    let handled = Cell::new(0);
    proptest!(seeded(500), |(steps in vec((0..3_usize, 0..12, envelopes()), 0..30))| {
        let (mut table, mut apps) = Table::running(["ann", "bob", "cat"]);
        for (who, chance, envelope) in steps {
            if chance == 0 {
                table.0.disconnect(apps[who].0);
                apps[who].0 = table.0.connect();
            }
            if table.0.room.is_finished() {
                break;
            }
            if chance == 1 {
                apps[who] = table.join(apps[who].1).unwrap_or(apps[who]);
            }
            let reached_room = table.send(apps[who], &envelope);
            handled.update(|count| count + u32::from(reached_room));
            prop_assert!(table.0.room.listing().members.len() <= 3);
        }
        for app in apps {
            table.heard(app);
        }
    });
    assert!(handled.get() >= 1000, "only {} envelopes reached a room", handled.get());
}
