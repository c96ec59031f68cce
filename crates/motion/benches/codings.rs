//! What one batch of 15 Noita frames costs in each coding, with every channel changing.

use divan::{Bencher, black_box};
use prost::Message;
use thinwire_motion::compact::{Coder, CompactPlayerFrames, Frame};
use thinwire_motion::dense;

fn main() {
    divan::main();
}

/// A jump with a swinging arm, far from the origin.
fn frames() -> Vec<Frame> {
    let frame = |index: i32| {
        let time = f64::from(index);
        Frame {
            x: 31_000.0 + 1.87 * time,
            y: 12_000.0 - 3.1 * time + 0.21 * time * time,
            arm_r: (time / 3.0).sin() * 2.0,
            arm_scale_y: time - 4.5,
            scale_x: 9.5 - time,
            anim: 5 + index / 8,
            held: index / 12,
        }
    };
    (0..15).map(frame).collect()
}

fn values() -> Vec<f64> {
    frames().iter().flat_map(Frame::values).collect()
}

fn dense_batch() -> Vec<u8> {
    let mut bytes = Vec::new();
    dense::encode(&Frame::schema(), &values(), &mut bytes).unwrap();
    bytes
}

#[divan::bench]
fn dense_encode(bencher: Bencher) {
    let (schema, values, mut out) = (Frame::schema(), values(), Vec::new());
    bencher.bench_local(|| {
        out.clear();
        dense::encode(&schema, black_box(&values), &mut out)
    });
}

#[divan::bench]
fn dense_decode(bencher: Bencher) {
    let (schema, bytes) = (Frame::schema(), dense_batch());
    bencher.bench(|| dense::decode(&schema, black_box(&bytes)));
}

#[divan::bench]
fn dense_inspect(bencher: Bencher) {
    let (schema, bytes) = (Frame::schema(), dense_batch());
    bencher.bench(|| dense::inspect(&schema, black_box(&bytes)));
}

#[divan::bench]
fn compact_encode(bencher: Bencher) {
    let frames = frames();
    bencher.bench(|| Coder::default().encode(black_box(&frames)).unwrap().encode_to_vec());
}

#[divan::bench]
fn compact_decode(bencher: Bencher) {
    let bytes = Coder::default().encode(&frames()).unwrap().encode_to_vec();
    bencher.bench(|| {
        Coder::default().decode(&CompactPlayerFrames::decode(black_box(&bytes[..])).unwrap())
    });
}
