//! Noita Together's `CompactPlayerFrames`, byte for byte as its own library writes it.
//!
//! It uses the four channel kinds, each in a protobuf field or two: `x` and `y` are positions,
//! `armR` is an angle, the two scales are flags, and `anim` and `held` are stable.

use std::f64::consts::{PI, TAU};

use serde::de::{Error, Unexpected};
use serde::{Deserialize, Deserializer};

use crate::error::{DecodeError, EncodeError};
use crate::schema::{Kind, MAX_FRAMES, Schema};

/// One frame of a Noita player.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Frame {
    /// Pixels to the right.
    pub x: f64,
    /// Pixels down.
    pub y: f64,
    /// The arm's angle in radians.
    pub arm_r: f64,
    /// Only its sign is sent: it decodes as 1 or -1.
    pub arm_scale_y: f64,
    /// Only its sign is sent: it decodes as 1 or -1.
    pub scale_x: f64,
    /// The animation that is playing.
    #[serde(deserialize_with = "whole_number")]
    pub anim: i32,
    /// The inventory slot in hand.
    #[serde(deserialize_with = "whole_number")]
    pub held: i32,
}

/// JSON does not tell integers from floats, so `2.0` and `-0` are integers too.
fn whole_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i32, D::Error> {
    let number = f64::deserialize(deserializer)?;
    if f64::from(number as i32) != number {
        return Err(Error::invalid_value(Unexpected::Float(number), &"a 32-bit integer"));
    }
    Ok(number as i32)
}

impl Frame {
    /// These seven channels for the dense coding, at 0.1 pixels and 128 angle steps.
    pub fn schema() -> Schema {
        Schema::new([
            ("x", Kind::Position(0.1)),
            ("y", Kind::Position(0.1)),
            ("armR", Kind::Angle(128)),
            ("armScaleY", Kind::Flag),
            ("scaleX", Kind::Flag),
            ("anim", Kind::Stable),
            ("held", Kind::Stable),
        ])
        .expect("the names are words and the kinds are in range")
    }

    /// This frame as values of [`Frame::schema`].
    pub fn values(&self) -> [f64; 7] {
        let Self { x, y, arm_r, arm_scale_y, scale_x, anim, held } = *self;
        [x, y, arm_r, arm_scale_y, scale_x, anim.into(), held.into()]
    }
}

/// The protobuf message. Use [`prost::Message`] to write and read its bytes.
///
/// Its scalars have explicit presence, because the app's library writes zeros too.
#[derive(Clone, PartialEq, prost::Message)]
pub struct CompactPlayerFrames {
    /// The first frame's `x`.
    #[prost(float, optional, tag = "1")]
    pub x_init: Option<f32>,
    /// The first frame's `y`.
    #[prost(float, optional, tag = "2")]
    pub y_init: Option<f32>,
    /// Each later frame's `x`, in steps from the rounded one before.
    #[prost(sint32, repeated, tag = "3")]
    pub x_deltas: Vec<i32>,
    /// Each later frame's `y`, in steps from the rounded one before.
    #[prost(sint32, repeated, tag = "4")]
    pub y_deltas: Vec<i32>,
    /// Each frame's angle. Their count is the frame count.
    #[prost(int32, repeated, tag = "5")]
    pub arm_r: Vec<i32>,
    /// Bit i is set when frame i's `armScaleY` is positive.
    #[prost(int32, optional, tag = "6")]
    pub arm_scale_y: Option<i32>,
    /// Bit i is set when frame i's `scaleX` is positive.
    #[prost(int32, optional, tag = "7")]
    pub scale_x: Option<i32>,
    /// The frames on which `anim` changes, starting from 0.
    #[prost(int32, repeated, tag = "8")]
    pub anim_idx: Vec<i32>,
    /// What `anim` changes to.
    #[prost(int32, repeated, tag = "9")]
    pub anim_val: Vec<i32>,
    /// The frames on which `held` changes, starting from 0.
    #[prost(int32, repeated, tag = "10")]
    pub held_idx: Vec<i32>,
    /// What `held` changes to.
    #[prost(int32, repeated, tag = "11")]
    pub held_val: Vec<i32>,
    /// The sender. Only a server sets it.
    #[prost(string, optional, tag = "15")]
    pub user_id: Option<String>,
}

/// An encoder and decoder at one precision. The default is the app's: one digit and one byte.
#[derive(Clone, Copy, Debug)]
pub struct Coder {
    steps_per_pixel: f64,
    angle_steps: f64,
}

/// The radians that the angle's steps are spread over. The extra one is the library's.
const ANGLE_SPAN: f64 = TAU + 1.0;

impl Default for Coder {
    fn default() -> Self {
        Self { steps_per_pixel: 10.0, angle_steps: 128.0 }
    }
}

impl Coder {
    /// Keeps 0 to 9 decimal digits of a position, and spends 1 to 4 bytes on an angle.
    /// There is no coder outside those ranges.
    pub fn new(position_digits: u32, angle_bytes: u32) -> Option<Self> {
        (position_digits <= 9 && (1..=4).contains(&angle_bytes)).then(|| Self {
            steps_per_pixel: 10_u32.pow(position_digits).into(),
            angle_steps: 128_u32.pow(angle_bytes).into(),
        })
    }

    /// Encodes 1 to 32 frames. A step too large for 32 bits wraps, as it does in the library.
    pub fn encode(&self, frames: &[Frame]) -> Result<CompactPlayerFrames, EncodeError> {
        if !(1..=MAX_FRAMES).contains(&frames.len()) {
            return Err(EncodeError::FrameCount(frames.len()));
        }
        for frame in frames {
            // A number too large for a float32 would be an infinity on the wire.
            let mut named = ["x", "y", "armR", "armScaleY", "scaleX"].iter().zip(frame.values());
            if let Some((name, value)) = named.find(|(_, value)| !(*value as f32).is_finite()) {
                return Err(EncodeError::value(name, value));
            }
        }
        let angle = |frame: &Frame| to_int32((frame.arm_r + PI) * self.angle_steps / ANGLE_SPAN);
        let (anim_idx, anim_val) = changes(frames, |frame| frame.anim);
        let (held_idx, held_val) = changes(frames, |frame| frame.held);
        Ok(CompactPlayerFrames {
            x_init: Some(frames[0].x as f32),
            y_init: Some(frames[0].y as f32),
            x_deltas: self.deltas(frames, |frame| frame.x),
            y_deltas: self.deltas(frames, |frame| frame.y),
            arm_r: frames.iter().map(angle).collect(),
            arm_scale_y: Some(signs(frames, |frame| frame.arm_scale_y)),
            scale_x: Some(signs(frames, |frame| frame.scale_x)),
            anim_idx,
            anim_val,
            held_idx,
            held_val,
            user_id: None,
        })
    }

    /// Decodes a whole batch. One cut down to a position has no frames, and is an error here.
    pub fn decode(&self, batch: &CompactPlayerFrames) -> Result<Vec<Frame>, DecodeError> {
        let count = batch.arm_r.len();
        let mut x = f64::from(batch.x_init.unwrap_or_default());
        let mut y = f64::from(batch.y_init.unwrap_or_default());
        let is_valid = (1..=MAX_FRAMES).contains(&count)
            && x.is_finite()
            && y.is_finite()
            && batch.x_deltas.len() == count - 1
            && batch.y_deltas.len() == count - 1
            && batch.anim_idx.len() == batch.anim_val.len()
            && batch.held_idx.len() == batch.held_val.len();
        if !is_valid {
            return Err(DecodeError::Malformed);
        }
        let sign = |bits: Option<i32>, index| f64::from((bits.unwrap_or(0) >> index & 1) * 2 - 1);
        let stables =
            levels(&batch.anim_idx, &batch.anim_val).zip(levels(&batch.held_idx, &batch.held_val));
        let frames = (0..count).zip(stables).map(|(index, (anim, held))| {
            if let Some(previous) = index.checked_sub(1) {
                x += f64::from(batch.x_deltas[previous]) / self.steps_per_pixel;
                y += f64::from(batch.y_deltas[previous]) / self.steps_per_pixel;
            }
            Frame {
                x,
                y,
                arm_r: f64::from(batch.arm_r[index]) * ANGLE_SPAN / self.angle_steps - PI,
                arm_scale_y: sign(batch.arm_scale_y, index),
                scale_x: sign(batch.scale_x, index),
                anim,
                held,
            }
        });
        Ok(frames.collect())
    }

    /// Each step starts from where the decoder will be, so rounding errors never add up.
    fn deltas(&self, frames: &[Frame], axis: impl Fn(&Frame) -> f64) -> Vec<i32> {
        let mut decoded = axis(&frames[0]);
        let step = |frame| {
            let delta = round_half_up((axis(frame) - decoded) * self.steps_per_pixel);
            decoded += delta / self.steps_per_pixel;
            to_int32(delta)
        };
        frames[1..].iter().map(step).collect()
    }
}

fn signs(frames: &[Frame], flag: impl Fn(&Frame) -> f64) -> i32 {
    frames.iter().rev().fold(0, |bits, frame| bits << 1 | i32::from(flag(frame) > 0.0))
}

/// The indices and new values of a stable channel's changes.
fn changes(frames: &[Frame], stable: impl Fn(&Frame) -> i32) -> (Vec<i32>, Vec<i32>) {
    let mut level = 0;
    let values = (0..).zip(frames.iter().map(stable));
    values.filter(|&(_, value)| std::mem::replace(&mut level, value) != value).unzip()
}

/// A stable channel's value on each frame, without end.
fn levels(indices: &[i32], values: &[i32]) -> impl Iterator<Item = i32> {
    let mut changes = indices.iter().zip(values).peekable();
    (0..).scan(0, move |level, frame| {
        if let Some((_, &value)) = changes.next_if(|&(&index, _)| index == frame) {
            *level = value;
        }
        Some(*level)
    })
}

/// JavaScript's `Math.round`. Adding a half first would round 0.49999999999999994 up.
fn round_half_up(value: f64) -> f64 {
    let floor = value.floor();
    if value - floor >= 0.5 { floor + 1.0 } else { floor }
}

/// JavaScript's `value | 0`, which wraps where a cast saturates.
fn to_int32(value: f64) -> i32 {
    const MODULUS: f64 = (1_u64 << 32) as f64;
    (if value.abs() < MODULUS { value } else { value % MODULUS }) as i64 as i32
}
