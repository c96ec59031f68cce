//! Checks a client's `CompactPlayerFrames` in one pass, and makes entries of `sPlayerMoves` from
//! it.

use bytes::Bytes;
use thinwire_rooms::Point;

use super::wire::{self, Malformed, Value, WRONG_TYPE};

/// Thirty-two frames with ten bytes for every number come to 2,300 bytes.
const MAX_BATCH_BYTES: usize = 4096;
const MAX_FRAMES: usize = 32;
const STEPS_PER_PIXEL: f64 = 10.0;

const X_INIT: u32 = 1;
const Y_INIT: u32 = 2;
const X_DELTAS: u32 = 3;
const Y_DELTAS: u32 = 4;
const ARM_R: u32 = 5;
const ARM_SCALE_Y: u32 = 6;
const SCALE_X: u32 = 7;
const ANIM_IDX: u32 = 8;
const ANIM_VAL: u32 = 9;
const HELD_IDX: u32 = 10;
const HELD_VAL: u32 = 11;
const USER_ID: u32 = 15;

/// The field of `sPlayerMoves` that holds the entries.
const USER_FRAMES: u32 = 1;

/// A valid batch with its sender's id added, ready to be concatenated with others.
#[derive(Debug)]
pub struct Move {
    /// The `sPlayerMoves` entry for receivers who have the sender in view.
    pub whole: Bytes,
    /// The entry for all others, which holds only the first position.
    pub position: Bytes,
    /// The position in the batch's first frame, in pixels.
    pub first: Point,
    /// The position in its last frame.
    pub last: Point,
}

impl Move {
    pub(super) fn new(batch: &[u8], user_id: &str) -> Result<Self, Malformed> {
        let (first, steps) = check(batch)?;
        let mut position = [0; 10];
        for ((field, number), value) in position.chunks_mut(5).zip([X_INIT, Y_INIT]).zip(first) {
            field[0] = (number << 3 | 5) as u8;
            field[1..].copy_from_slice(&value.to_le_bytes());
        }
        let id_size = wire::nested_size(USER_ID, user_id.len());
        let size = |body: &[u8]| wire::nested_size(USER_FRAMES, body.len() + id_size);
        let mut entries = Vec::with_capacity(size(batch) + size(&position));
        for body in [batch, &position] {
            wire::open_nested(USER_FRAMES, body.len() + id_size, &mut entries);
            entries.extend_from_slice(body);
            wire::put_nested(USER_ID, user_id.as_bytes(), &mut entries);
        }
        let mut position = Bytes::from(entries);
        let whole = position.split_to(size(batch));
        let end = |axis: usize| f64::from(first[axis]) + steps[axis] as f64 / STEPS_PER_PIXEL;
        let last = [end(0), end(1), 0.0];
        Ok(Self { whole, position, first: [first[0].into(), first[1].into(), 0.0], last })
    }
}

/// The first position of a valid batch, and the sum of its deltas on each axis.
fn check(batch: &[u8]) -> Result<([f32; 2], [i64; 2]), Malformed> {
    if batch.len() > MAX_BATCH_BYTES {
        return Err(Malformed("a batch is too large"));
    }
    let (mut first, mut steps) = ([0.0; 2], [0; 2]);
    let mut counts = [0; HELD_VAL as usize + 1];
    for field in wire::fields(batch) {
        let wire::Field { number, value, .. } = field?;
        match (number, value) {
            (X_INIT | Y_INIT, Value::Float(at)) => first[(number - X_INIT) as usize] = at,
            (ARM_SCALE_Y | SCALE_X, Value::Varint(_)) => {}
            (X_INIT | Y_INIT | ARM_SCALE_Y | SCALE_X, _) => return Err(WRONG_TYPE),
            (X_DELTAS | Y_DELTAS, _) => wire::for_each_integer(value, |zigzag| {
                counts[number as usize] += 1;
                let delta = (zigzag >> 1) as i32 ^ -((zigzag & 1) as i32);
                steps[(number - X_DELTAS) as usize] += i64::from(delta);
            })?,
            (ARM_R | ANIM_IDX..=HELD_VAL, _) => {
                wire::for_each_integer(value, |_| counts[number as usize] += 1)?;
            }
            (USER_ID, _) => return Err(Malformed("a batch names its sender")),
            _ => {}
        }
    }
    let count = |number: u32| counts[number as usize];
    let frames = count(ARM_R);
    if !first.iter().all(|at| at.is_finite()) {
        Err(Malformed("a position is not finite"))
    } else if !(1..=MAX_FRAMES).contains(&frames) {
        Err(Malformed("a batch needs 1 to 32 frames"))
    } else if [count(X_DELTAS), count(Y_DELTAS)] != [frames - 1; 2]
        || count(ANIM_IDX) != count(ANIM_VAL)
        || count(HELD_IDX) != count(HELD_VAL)
    {
        Err(Malformed("a batch's lists differ in length"))
    } else {
        Ok((first, steps))
    }
}
