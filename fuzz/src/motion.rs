//! Whatever a server lets through of either coding, every receiver can decode.

use prost::Message;
use thinwire_motion::Schema;
use thinwire_motion::compact::{Coder, CompactPlayerFrames};
use thinwire_motion::dense::{self, Update};
use thinwire_noita::Inbound;

use crate::input::{all_bytes, bytes, join, split, vectors};
use crate::noita::{PLAYER_MOVE, game_action};

/// The server checks a batch without decoding it, so the decoder is a second opinion.
pub fn check_compact(input: &[u8]) {
    let decoded = CompactPlayerFrames::decode(input).ok();
    let frames = decoded.and_then(|batch| Coder::default().decode(&batch).ok());
    let is_relayed = Inbound::parse(&game_action(PLAYER_MOVE, input), "ann").is_ok();
    let Some(frames) = frames else { return assert!(!is_relayed) };
    assert!(frames.iter().flat_map(|frame| frame.values()).all(f64::is_finite));
    if let Ok(again) = Coder::default().encode(&frames) {
        let discrete = |frames: &[_]| -> Vec<_> {
            let values = frames.iter().map(thinwire_motion::compact::Frame::values);
            values.map(|[_, _, _, discrete @ ..]| discrete).collect()
        };
        assert_eq!(discrete(&Coder::default().decode(&again).unwrap()), discrete(&frames));
    }
}

pub fn compact_seeds() -> Vec<Vec<u8>> {
    all_bytes(&vectors("compact-frames.json"))
}

/// An input is a schema's JSON and then an update.
pub fn check_dense(input: &[u8]) {
    let (schema, bytes) = split(input);
    let Ok(schema) = serde_json::from_slice(schema) else { return };
    let Ok(schema) = Schema::from_json(&schema) else { return };
    assert_eq!(Schema::from_json(&schema.to_json()).as_ref(), Ok(&schema));
    match (dense::inspect(&schema, bytes), dense::decode(&schema, bytes)) {
        (Ok(summary), Ok((Update::Frames(frames), len))) => {
            assert!(len == summary.len && len <= bytes.len());
            assert_eq!(frames.len(), summary.frames * schema.channels().len());
            assert!(frames.iter().all(|value| value.is_finite()));

            let mut again = Vec::new();
            dense::encode(&schema, &frames, &mut again).unwrap();
            assert_eq!(dense::decode(&schema, &again), Ok((Update::Frames(frames), again.len())));

            let mut cut_down = Vec::new();
            dense::encode_position(&schema, summary.last, &mut cut_down).unwrap();
            assert_eq!(
                dense::decode(&schema, &cut_down).unwrap().0,
                Update::Position(summary.last)
            );
        }
        (Err(_), Err(_) | Ok((Update::Position(_), _))) => {}
        disagreement => panic!("{disagreement:?}"),
    }
}

pub fn dense_seeds() -> Vec<Vec<u8>> {
    let vectors = vectors("dense.json");
    let seed = |batch: &serde_json::Value| {
        let schema = &vectors["schemas"][batch["schema"].as_str().unwrap()];
        join(&[schema.to_string().into_bytes(), bytes(batch)])
    };
    vectors["batches"].as_array().unwrap().iter().map(seed).collect()
}
