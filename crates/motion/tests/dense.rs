//! The dense coding: shared vectors, error bounds, bad values and garbage.

mod common;

use std::f64::consts::{PI, TAU};

use common::{seeded, unhex, vectors};
use proptest::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};
use thinwire_motion::dense::{self, Update};
use thinwire_motion::{DecodeError, EncodeError, Kind, Position, Schema};

fn schema() -> Schema {
    Schema::from_json(&json!({
        "item": "stable", "x": { "position": 0.1 }, "aim": { "angle": 100 },
        "y": { "position": 0.001 }, "ducks": "flag", "z": { "position": 4 },
    }))
    .unwrap()
}

fn encode(schema: &Schema, frames: &[f64]) -> Vec<u8> {
    let mut bytes = Vec::new();
    dense::encode(schema, frames, &mut bytes).unwrap();
    bytes
}

fn flat(frames: &Value) -> Vec<f64> {
    Vec::<Vec<f64>>::deserialize(frames).unwrap().concat()
}

fn position(frame: &[f64]) -> Position {
    [frame[1], frame[3], frame[5]]
}

#[test]
fn shared_vectors_match() {
    let vectors = vectors("dense.json");
    let cases = |key: &str| {
        let list = vectors[key].as_array().unwrap();
        assert!(!list.is_empty());
        list.iter().map(|case| {
            let schema = &vectors["schemas"][case["schema"].as_str().unwrap()];
            (case, Schema::from_json(schema).unwrap(), unhex(&case["hex"]))
        })
    };
    for (case, schema, bytes) in cases("batches") {
        assert_eq!(encode(&schema, &flat(&case["frames"])), bytes, "{}", case["name"]);
        let decoded = Update::Frames(flat(&case["decoded"]));
        assert_eq!(dense::decode(&schema, &bytes), Ok((decoded, bytes.len())), "{}", case["name"]);
    }
    for (case, schema, bytes) in cases("positions") {
        let (mut position, mut out) = (Position::default(), Vec::new());
        let given = Vec::<f64>::deserialize(&case["position"]).unwrap();
        position[..given.len()].copy_from_slice(&given);
        dense::encode_position(&schema, position, &mut out).unwrap();
        assert_eq!(out, bytes, "{}", case["name"]);
        assert_eq!(dense::decode(&schema, &bytes), Ok((Update::Position(position), bytes.len())));
        assert_eq!(dense::inspect(&schema, &bytes), Err(DecodeError::Malformed));
    }
    for (case, schema, bytes) in cases("invalid") {
        assert!(dense::decode(&schema, &bytes).is_err(), "{}", case["name"]);
    }
}

#[test]
fn a_bad_value_names_its_channel_and_writes_nothing() {
    let cases = [
        (0, 0.5, "channel item cannot carry 0.5"),
        (0, 2_147_483_648.0, "channel item cannot carry 2147483648.0"),
        (1, f64::NAN, "channel x cannot carry NaN"),
        (1, -107_374_182.4, "channel x cannot carry -107374182.4"),
        (2, 1e300, "channel aim cannot carry 1e300"),
        (4, f64::INFINITY, "channel ducks cannot carry inf"),
        (5, f64::MIN, "channel z cannot carry -1.7976931348623157e308"),
    ];
    for (channel, value, message) in cases {
        let (mut frames, mut out) = ([1000.0; 18], vec![7]);
        frames[12 + channel] = value;
        assert_eq!(dense::encode(&schema(), &frames, &mut out).unwrap_err().to_string(), message);
        assert_eq!(out, [7]);
    }
}

#[test]
fn a_batch_is_one_to_32_whole_frames() {
    let encode = |values| dense::encode(&schema(), &vec![0.0; values], &mut Vec::new());
    assert_eq!(encode(0), Err(EncodeError::FrameCount(0)));
    assert_eq!(encode(33 * 6), Err(EncodeError::FrameCount(33)));
    assert_eq!(encode(7), Err(EncodeError::Shape { values: 7, channels: 6 }));
}

#[test]
fn a_wrong_declaration_names_its_field() {
    let axis = json!({ "position": 1 });
    let crowded: Value = (0..33).map(|index| (format!("f{index}"), json!("flag"))).collect();
    let cases = [
        (json!([]), "motion", "an object"),
        (json!({}), "motion", "1 to 32"),
        (crowded, "motion", "1 to 32"),
        (json!({ "x": "position" }), "motion.x", "{ position: PRECISION }"),
        (json!({ "x": { "position": 1, "angle": 8 } }), "motion.x", "{ angle: STEPS }"),
        (json!({ "x": { "position": 0 } }), "motion.x", "precision"),
        (json!({ "x": { "position": "fine" } }), "motion.x", "precision"),
        (json!({ "aim": { "angle": 2.5 } }), "motion.aim", "whole number"),
        (json!({ "aim": { "angle": -8 } }), "motion.aim", "whole number"),
        (json!({ "0": "flag" }), "motion.0", "a letter"),
        (json!({ "__proto__": "flag" }), "motion.__proto__", "a letter"),
        (json!({ "x": axis, "y": axis, "z": axis, "w": axis }), "motion.w", "three"),
    ];
    for (declaration, field, hint) in cases {
        let error = Schema::from_json(&declaration).unwrap_err();
        assert!(error.field == field && error.problem.contains(hint), "{declaration}: {error}");
    }
    assert!(Schema::new([("a", Kind::Flag), ("a", Kind::Stable)]).is_err());
    assert_eq!(Schema::from_json(&schema().to_json()), Ok(schema()));
}

prop_compose! {
    fn frame()(
        item in prop_oneof![0..2_i32, any::<i32>()],
        x in prop_oneof![-1.0..1.0, -1e8..1e8, Just(107_374_182.3), Just(-107_374_182.3)],
        aim in -20.0..20.0, y in -1e6..1e6, ducks: bool, z in 0.0..5.0,
    ) -> [f64; 6] {
        [f64::from(item), x, aim, y, f64::from(ducks), z]
    }
}

fn frames() -> impl Strategy<Value = Vec<f64>> {
    prop::collection::vec(frame(), 1..=32).prop_map(|frames| frames.concat())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn errors_stay_within_half_a_step(sent in frames()) {
        let (Update::Frames(got), _) = dense::decode(&schema(), &encode(&schema(), &sent))? else {
            panic!("a batch decodes as frames");
        };
        prop_assert_eq!(got.len(), sent.len());
        for (got, sent) in got.chunks(6).zip(sent.chunks(6)) {
            prop_assert_eq!((got[0], got[4]), (sent[0], sent[4]));
            for (channel, bound) in [(1, 0.05), (3, 0.0005), (5, 2.0)] {
                prop_assert!((got[channel] - sent[channel]).abs() <= bound + 1e-7);
            }
            let miss = (got[2] - sent[2] + PI).rem_euclid(TAU) - PI;
            prop_assert!(miss.abs() <= PI / 100.0 + 1e-9 && got[2].abs() <= PI + 1e-9);
        }
    }

    #[test]
    fn a_batch_marks_its_own_end(sent in frames(), behind: Vec<u8>) {
        let batch = encode(&schema(), &sent);
        let joined = [batch.clone(), behind].concat();
        prop_assert_eq!(dense::decode(&schema(), &joined)?, dense::decode(&schema(), &batch)?);
        prop_assert_eq!(dense::inspect(&schema(), &joined)?.len, batch.len());
        let cut = &batch[..batch.len() - 1];
        prop_assert_eq!(dense::inspect(&schema(), cut), Err(DecodeError::Truncated));
    }

    /// Whatever a server lets through, every receiver can decode, and could have sent itself.
    #[test]
    fn inspect_and_decode_agree_on_damaged_batches(
        sent in frames(), flips in prop::collection::vec(any::<usize>(), 0..3), noise: Vec<u8>,
    ) {
        let mut damaged = encode(&schema(), &sent);
        for flip in flips {
            let at = flip / 8 % damaged.len();
            damaged[at] ^= 1 << (flip % 8);
        }
        for bytes in [damaged, noise] {
            match (dense::inspect(&schema(), &bytes), dense::decode(&schema(), &bytes)) {
                (Ok(summary), Ok((Update::Frames(frames), len))) => {
                    prop_assert!(len == summary.len && len <= bytes.len());
                    prop_assert_eq!(frames.len(), summary.frames * 6);
                    prop_assert_eq!(summary.first, position(&frames));
                    prop_assert_eq!(summary.last, position(&frames[frames.len() - 6..]));
                    dense::encode(&schema(), &frames, &mut Vec::new())?;
                    dense::encode_position(&schema(), summary.last, &mut Vec::new())?;
                }
                (Err(_), Err(_) | Ok((Update::Position(_), _))) => {}
                disagreement => panic!("{disagreement:?}"),
            }
        }
    }
}
