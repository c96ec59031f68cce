//! The compact coding against the app's own library, and its error bounds.

mod common;

use std::f64::consts::{PI, TAU};

use common::{seeded, unhex, vectors};
use proptest::prelude::*;
use prost::Message;
use serde::Deserialize;
use thinwire_motion::compact::{Coder, CompactPlayerFrames, Frame};
use thinwire_motion::{DecodeError, EncodeError};

fn decode(coder: Coder, bytes: &[u8]) -> Vec<Frame> {
    coder.decode(&CompactPlayerFrames::decode(bytes).unwrap()).unwrap()
}

fn frames(list: &serde_json::Value) -> Vec<Frame> {
    Vec::deserialize(list).unwrap()
}

#[test]
fn golden_vectors_match_byte_for_byte() {
    let vectors = vectors("compact-frames.json");
    assert_eq!(vectors.as_array().unwrap().len(), 150);
    for vector in vectors.as_array().unwrap() {
        let (name, bytes) = (&vector["name"], unhex(&vector["hex"]));
        let batch = Coder::default().encode(&frames(&vector["frames"])).unwrap();
        assert_eq!(batch.encode_to_vec(), bytes, "{name}");
        assert_eq!(decode(Coder::default(), &bytes), frames(&vector["decoded"]), "{name}");
        if let Some(short) = vector.get("hexProtobufjs725") {
            assert_eq!(decode(Coder::default(), &unhex(short)), frames(&vector["decoded"]));
        }
    }
}

#[test]
fn refuses_what_it_cannot_carry() {
    let encode = |frames: &[Frame]| Coder::default().encode(frames).unwrap_err();
    assert_eq!(encode(&[]), EncodeError::FrameCount(0));
    assert_eq!(encode(&[Frame::default(); 33]), EncodeError::FrameCount(33));
    let lost = Frame { arm_r: f64::NAN, ..Frame::default() };
    assert_eq!(encode(&[lost]).to_string(), "channel armR cannot carry NaN");
    let far = Frame { y: 1e39, ..Frame::default() };
    assert_eq!(encode(&[far]).to_string(), "channel y cannot carry 1e39");
    assert!(
        Coder::new(10, 1).is_none() && Coder::new(1, 0).is_none() && Coder::new(1, 5).is_none()
    );
}

#[test]
fn refuses_lists_that_disagree() {
    let faults: [fn(&mut CompactPlayerFrames); 6] = [
        |batch| batch.arm_r.clear(),
        |batch| batch.x_deltas.push(0),
        |batch| batch.y_deltas.clear(),
        |batch| batch.anim_idx.push(1),
        |batch| batch.held_val.push(1),
        |batch| batch.x_init = Some(f32::NAN),
    ];
    for fault in faults {
        let mut batch = Coder::default().encode(&[Frame::default(); 3]).unwrap();
        fault(&mut batch);
        assert_eq!(Coder::default().decode(&batch), Err(DecodeError::Malformed));
    }
}

prop_compose! {
    /// Positions are float32, as they are in the game.
    fn frame()(
        x in -5e4_f32..5e4, y in -5e4_f32..5e4, arm_r in -PI..=PI,
        signs: [bool; 2], anim: i32, held in 0..3,
    ) -> Frame {
        let [arm_scale_y, scale_x] = signs.map(|is_set| if is_set { 1.0 } else { -1.0 });
        Frame { x: x.into(), y: y.into(), arm_r, arm_scale_y, scale_x, anim, held }
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn errors_stay_within_the_precision(
        sent in prop::collection::vec(frame(), 1..=32), digits in 0..=4_u32, bytes in 1..=4_u32,
    ) {
        let coder = Coder::new(digits, bytes).unwrap();
        let got = decode(coder, &coder.encode(&sent).unwrap().encode_to_vec());
        let position_bound = 0.5 / f64::from(10_u32.pow(digits)) + 1e-9;
        let angle_bound = (TAU + 1.0) / f64::from(128_u32.pow(bytes)) + 1e-12;
        prop_assert_eq!(got.len(), sent.len());
        for (got, sent) in got.iter().zip(&sent) {
            prop_assert!((got.x - sent.x).abs() <= position_bound);
            prop_assert!((got.y - sent.y).abs() <= position_bound);
            prop_assert!((got.arm_r - sent.arm_r).abs() <= angle_bound);
            prop_assert_eq!(&got.values()[3..], &sent.values()[3..]);
        }
    }
}
