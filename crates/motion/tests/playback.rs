//! A sender's batcher and a receiver's playback, joined by links of several kinds.

mod common;

use std::collections::VecDeque;
use std::f64::consts::PI;
use std::time::Duration;

use common::{unhex, vectors};
use serde::Deserialize;
use thinwire_motion::compact::Frame;
use thinwire_motion::dense::{self, Update};
use thinwire_motion::{Batcher, Kind, Playback, Schema};

/// A frame every 40 ms, and a batch every 200.
const FRAME_RATE: u32 = 25;
const BATCH_FRAMES: usize = 5;
const DRAW_MS: usize = 10;

fn schema() -> Schema {
    Schema::new([("x", Kind::Position(0.1)), ("aim", Kind::Angle(256)), ("item", Kind::Stable)])
        .unwrap()
}

/// Adds a frame, and cuts a batch if that has filled one.
fn add_and_cut(batcher: &mut Batcher, frame: &[f64]) -> Option<Vec<u8>> {
    batcher.add(frame).unwrap();
    if batcher.pending_frames() < batcher.batch_frames() { None } else { batcher.cut() }
}

/// Sends `path` over a link that keeps order, and returns what is drawn every 10 ms.
fn watch(
    seconds: usize,
    path: impl Fn(f64) -> [f64; 3],
    delay_ms: impl Fn(usize) -> usize,
) -> Vec<[f64; 3]> {
    let mut batcher = Batcher::new(schema(), BATCH_FRAMES).unwrap();
    let mut playback = Playback::new(schema(), FRAME_RATE);
    let mut link = VecDeque::new();
    let draw = |ms| {
        let now = Duration::from_millis(ms as u64);
        if ms % 40 == 0 {
            let batch = add_and_cut(&mut batcher, &path(ms as f64));
            link.extend(batch.map(|batch| (ms + delay_ms(ms), batch)));
        }
        while let Some((_, batch)) = link.pop_front_if(|(due, _)| *due <= ms) {
            playback.push(&dense::decode(&schema(), &batch).unwrap().0, now);
        }
        playback.sample(now).map_or([0.0; 3], |frame| frame.try_into().unwrap())
    };
    (0..seconds * 1000).step_by(DRAW_MS).map(draw).collect()
}

/// One unit in 10 ms, so that a drawn step is the speed of playback.
fn run(ms: f64) -> [f64; 3] {
    [ms / 10.0, 0.0, 0.0]
}

fn is_smooth(drawn: &[[f64; 3]], tolerance: f64) -> bool {
    drawn.windows(2).all(|pair| (pair[1][0] - pair[0][0] - 1.0).abs() <= tolerance)
}

/// How far the last drawn frame of [`run`] is behind the sender.
fn lag_ms(drawn: &[[f64; 3]]) -> f64 {
    (drawn.len() as f64 - drawn.last().unwrap()[0]) * DRAW_MS as f64
}

fn jitter(ms: usize) -> usize {
    ms / 200 * 7919 % 251
}

#[test]
fn a_steady_link_plays_evenly_and_sheds_its_cushion() {
    let drawn = watch(60, run, |_| 0);
    assert!(is_smooth(&drawn[50..], 0.11));
    assert!(lag_ms(&drawn) < 260.0, "{}", lag_ms(&drawn));
}

#[test]
fn the_cushion_grows_to_cover_jitter_and_shrinks_after_it() {
    let drawn = watch(120, run, |ms| if ms < 40_000 { jitter(ms) } else { 0 });
    assert!(is_smooth(&drawn[500..], 0.25));
    assert!(lag_ms(&drawn[..4000]) > 400.0 && lag_ms(&drawn) < 270.0);
}

#[test]
fn it_holds_through_a_stall_and_then_catches_up() {
    let drawn = watch(20, run, |ms| if ms < 5000 { 0 } else { 13_000_usize.saturating_sub(ms) });
    assert_eq!(drawn[600], drawn[1290]);
    assert!(drawn.is_sorted_by_key(|frame| frame[0]));
    assert!(lag_ms(&drawn[..1600]) < 350.0, "{}", lag_ms(&drawn[..1600]));
}

#[test]
fn a_rest_is_not_taken_for_jitter() {
    // Runs for 600 ms of every second, then for good.
    let moved = |ms: f64| (ms / 1000.0).floor() * 600.0 + (ms % 1000.0).min(600.0);
    let drawn = watch(11, |ms| run(if ms < 1e4 { moved(ms) + 4000.0 } else { ms }), |_| 0);
    assert!(lag_ms(&drawn) < 300.0, "{}", lag_ms(&drawn));
}

#[test]
fn a_teleport_is_a_jump_but_a_dash_is_not() {
    let teleport = watch(3, |ms| run(if ms < 1000.0 { ms } else { ms + 5000.0 }), |_| 0);
    assert!(!teleport.iter().any(|frame| (100.0..599.0).contains(&frame[0])));
    assert!(teleport.last().unwrap()[0] > 600.0);
    let dash = watch(3, |ms| [(ms - 1000.0).max(0.0), 0.0, 0.0], |_| 0);
    assert!(dash.windows(2).all(|pair| pair[1][0] - pair[0][0] < 12.0));
}

#[test]
fn angles_take_the_short_way_and_stables_step() {
    let flip = |ms: f64| if ms % 80.0 == 0.0 { [0.0, 3.0, 2.0] } else { [0.0, -3.0, 7.0] };
    let drawn = &watch(2, flip, |_| 0)[50..];
    assert!(drawn.iter().all(|frame| (2.98..=PI).contains(&frame[1].abs())));
    assert!(drawn.iter().any(|frame| frame[1].abs() > 3.05));
    assert!(drawn.iter().all(|frame| [2.0, 7.0].contains(&frame[2])));
}

#[test]
fn a_position_jumps_at_once_and_keeps_the_other_channels() {
    let mut playback = Playback::new(schema(), FRAME_RATE);
    assert_eq!(playback.sample(Duration::ZERO), None);
    playback.push(&Update::Frames(vec![1.0, 0.5, 3.0, 2.0, 0.5, 4.0]), Duration::ZERO);
    playback.push(&Update::Position([900.0, 0.0, 0.0]), Duration::ZERO);
    assert_eq!(playback.sample(Duration::ZERO), Some(&[900.0, 0.5, 4.0][..]));
}

#[test]
fn a_still_sender_goes_silent_until_woken() {
    let mut batcher = Batcher::new(schema(), 2).unwrap();
    let sent = |batcher: &mut Batcher, path: &[f64]| {
        path.iter().filter_map(|&x| add_and_cut(batcher, &[x, 0.0, 0.0])).count()
    };
    assert_eq!(sent(&mut batcher, &[0.0, 1.0, 1.0, 1.0]), 2);
    assert_eq!(sent(&mut batcher, &[1.0, 1.01, 0.99, 1.0]), 0);
    assert!(batcher.add(&[f64::NAN, 0.0, 0.0]).is_err());
    batcher.wake();
    assert_eq!(sent(&mut batcher, &[1.0; 6]), 1);
}

#[test]
fn the_shared_session_matches() {
    let session = &vectors("dense.json")["session"];
    let arrivals = session["arrivals"].as_array().unwrap();
    let time = |event: &serde_json::Value| Duration::from_millis(event["ms"].as_u64().unwrap());

    let mut batcher = Batcher::new(Frame::schema(), 3).unwrap();
    let frames = Vec::<Vec<f64>>::deserialize(&session["frames"]).unwrap();
    let sent = frames.iter().filter_map(|frame| add_and_cut(&mut batcher, frame));
    let (_position, batches) = arrivals.split_last().unwrap();
    assert!(sent.eq(batches.iter().map(|arrival| unhex(&arrival["hex"]))));

    let mut playback = Playback::new(Frame::schema(), 30);
    let mut arrivals = arrivals.iter().peekable();
    for sample in session["samples"].as_array().unwrap() {
        while let Some(arrival) = arrivals.next_if(|arrival| time(arrival) <= time(sample)) {
            let (update, _) = dense::decode(&Frame::schema(), &unhex(&arrival["hex"])).unwrap();
            playback.push(&update, time(arrival));
        }
        let expected = Option::<Vec<f64>>::deserialize(&sample["frame"]).unwrap();
        assert_eq!(playback.sample(time(sample)), expected.as_deref(), "at {}", sample["ms"]);
    }
}

#[test]
fn a_short_batch_is_filled_up_only_after_a_silence() {
    let mut batcher = Batcher::new(schema(), 4).unwrap();
    let mut cut_after = |xs: &[f64]| {
        xs.iter().for_each(|x| batcher.add(&[*x, 0.0, 0.0]).unwrap());
        let (update, _) = dense::decode(&schema(), &batcher.cut()?).unwrap();
        let dense::Update::Frames(values) = update else { panic!("{update:?}") };
        Some(values.into_iter().step_by(3).collect::<Vec<_>>())
    };
    assert_eq!(cut_after(&[1.0, 2.0]), Some(vec![1.0, 1.0, 1.0, 2.0]));
    assert_eq!(cut_after(&[3.0, 4.0, 4.0]), Some(vec![3.0, 4.0, 4.0]));
    assert_eq!(cut_after(&[4.0]), None);
    assert_eq!(cut_after(&[5.0]), Some(vec![4.0, 4.0, 4.0, 5.0]));
}
