//! What a game's frames consist of.

use std::f64::consts::TAU;

use serde_json::{Value, json};

use crate::error::EncodeError;

/// The most frames in a batch, in either coding.
pub const MAX_FRAMES: usize = 32;

/// The values of a schema's position channels, in order. Axes that it lacks are zero.
pub type Position = [f64; 3];

/// The most channels in a schema. It bounds a batch's size and the work of checking one.
pub const MAX_CHANNELS: usize = 32;

/// The furthest a position lies from zero, in steps of its precision: 107 million units at 0.1.
pub(crate) const MAX_POSITION_STEPS: i64 = (1 << 30) - 1;

const MAX_AXES: usize = size_of::<Position>() / size_of::<f64>();
const MAX_NAME_BYTES: usize = 64;

/// How one value of a frame behaves, and so how it is coded and played back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// A coordinate, rounded to a multiple of this precision.
    Position(f64),
    /// Radians, rounded to one of this many steps round the circle. It decodes within -π to π.
    Angle(u32),
    /// One bit: set when the value is positive. It decodes as 1 or 0.
    Flag,
    /// A 32-bit signed integer that seldom changes.
    Stable,
}

/// One named value of a frame.
#[derive(Clone, Debug, PartialEq)]
pub struct Channel {
    /// The key in the game's `motion` declaration.
    pub name: String,
    /// How it is coded.
    pub kind: Kind,
}

/// A game's channels, in order. A frame is one `f64` for each.
#[derive(Clone, Debug, PartialEq)]
pub struct Schema {
    channels: Vec<Channel>,
}

/// A `motion` declaration that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {problem}")]
pub struct SchemaError {
    /// The path of the field at fault, such as `motion.x`.
    pub field: String,
    /// What it has to be instead.
    pub problem: &'static str,
}

impl SchemaError {
    fn whole(problem: &'static str) -> Self {
        Self { field: "motion".into(), problem }
    }

    fn channel(name: &str, problem: &'static str) -> Self {
        Self { field: format!("motion.{}", name.escape_debug()), problem }
    }
}

impl Schema {
    /// Builds a schema from names and kinds. Position channels are the axes, in order.
    pub fn new<'a>(
        channels: impl IntoIterator<Item = (&'a str, Kind)>,
    ) -> Result<Self, SchemaError> {
        let mut schema = Self { channels: Vec::new() };
        for (name, kind) in channels {
            schema
                .check_channel(name, kind)
                .map_err(|problem| SchemaError::channel(name, problem))?;
            schema.channels.push(Channel { name: name.into(), kind });
        }
        if !(1..=MAX_CHANNELS).contains(&schema.channels.len()) {
            return Err(SchemaError::whole("must have 1 to 32 channels"));
        }
        Ok(schema)
    }

    /// Reads the value of a game's `motion` field, such as
    /// `{"x": {"position": 0.1}, "aim": {"angle": 128}, "ducks": "flag", "weapon": "stable"}`.
    pub fn from_json(declaration: &Value) -> Result<Self, SchemaError> {
        let fields = declaration.as_object().ok_or_else(|| {
            SchemaError::whole("must be an object, such as { x: { position: 0.1 } }")
        })?;
        let channels = fields.iter().map(|(name, kind)| match Kind::from_json(kind) {
            Ok(kind) => Ok((name.as_str(), kind)),
            Err(problem) => Err(SchemaError::channel(name, problem)),
        });
        Self::new(channels.collect::<Result<Vec<_>, _>>()?)
    }

    /// The declaration that [`Schema::from_json`] reads back.
    pub fn to_json(&self) -> Value {
        self.channels.iter().map(|channel| (channel.name.clone(), channel.kind.to_json())).collect()
    }

    /// The channels, in the order of a frame's values.
    pub fn channels(&self) -> &[Channel] {
        &self.channels
    }

    /// The index and precision of each position channel.
    pub(crate) fn axes(&self) -> impl Iterator<Item = (usize, f64)> {
        self.channels.iter().enumerate().filter_map(|(index, channel)| match channel.kind {
            Kind::Position(precision) => Some((index, precision)),
            _ => None,
        })
    }

    fn check_channel(&self, name: &str, kind: Kind) -> Result<(), &'static str> {
        // JavaScript would move a name like "0" to the front of an object, and so change the order.
        let starts_well = name.starts_with(|first: char| first.is_ascii_alphabetic());
        let is_word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !starts_well || !is_word || name.len() > MAX_NAME_BYTES {
            return Err("a name is a letter, then up to 63 letters, digits or underscores");
        }
        if self.channels.iter().any(|channel| channel.name == name) {
            return Err("is declared twice");
        }
        match kind {
            Kind::Position(precision) if !(1e-9..=1e9).contains(&precision) => Err(BAD_PRECISION),
            Kind::Position(_) if self.axes().count() == MAX_AXES => {
                Err("at most three channels can be positions")
            }
            Kind::Angle(steps) if !(2..=65_536).contains(&steps) => Err(BAD_STEPS),
            _ => Ok(()),
        }
    }
}

const BAD_KIND: &str = r#"must be "flag", "stable", { position: PRECISION } or { angle: STEPS }"#;
const BAD_PRECISION: &str = "position must be a precision from 1e-9 to 1e9, such as 0.1";
const BAD_STEPS: &str = "angle must be a whole number of steps from 2 to 65536";

impl Kind {
    fn from_json(value: &Value) -> Result<Self, &'static str> {
        match value {
            Value::String(word) if word == "flag" => Ok(Self::Flag),
            Value::String(word) if word == "stable" => Ok(Self::Stable),
            Value::Object(fields) if fields.len() == 1 => {
                if let Some(precision) = fields.get("position") {
                    return precision.as_f64().map(Self::Position).ok_or(BAD_PRECISION);
                }
                let steps = fields.get("angle").ok_or(BAD_KIND)?.as_f64();
                // The cast saturates, to a number that the range check then refuses.
                let whole = steps.filter(|steps| steps.fract() == 0.0);
                whole.map(|steps| Self::Angle(steps as u32)).ok_or(BAD_STEPS)
            }
            _ => Err(BAD_KIND),
        }
    }

    fn to_json(self) -> Value {
        match self {
            Self::Position(precision) => json!({ "position": precision }),
            Self::Angle(steps) => json!({ "angle": steps }),
            Self::Flag => json!("flag"),
            Self::Stable => json!("stable"),
        }
    }

    /// The number that a value is multiplied by to count it in steps.
    ///
    /// Decoding divides by it, since 3 / 10 is 0.3 where 3 * 0.1 is not.
    pub(crate) fn scale(self) -> f64 {
        match self {
            Self::Position(precision) => 1.0 / precision,
            Self::Angle(steps) => f64::from(steps) / TAU,
            Self::Flag | Self::Stable => 1.0,
        }
    }
}

impl Channel {
    /// Rounds a value to the integer that is sent. `scale` is [`Kind::scale`], computed by the
    /// caller so that it can be reused.
    #[inline]
    pub(crate) fn quantize(&self, value: f64, scale: f64) -> Result<i64, EncodeError> {
        /// Beyond this, JavaScript cannot count in whole steps.
        const MAX_EXACT: u64 = (1 << 53) - 1;

        let rounded = || floor(value * scale + 0.5);
        let integer = match self.kind {
            _ if !value.is_finite() => None,
            Kind::Position(_) => {
                Some(rounded()).filter(|n| n.unsigned_abs() <= MAX_POSITION_STEPS as u64)
            }
            Kind::Angle(steps) => {
                Some(rounded()).filter(|n| n.unsigned_abs() <= MAX_EXACT).map(|n| wrap(n, steps))
            }
            Kind::Flag => Some(i64::from(value > 0.0)),
            Kind::Stable => (f64::from(value as i32) == value).then_some(value as i64),
        };
        integer.ok_or_else(|| EncodeError::value(&self.name, value))
    }
}

/// Saturates, so an overflow is out of every range. `f64::floor` is a slow call on plain x86-64.
#[inline]
fn floor(value: f64) -> i64 {
    let whole = value as i64;
    whole.saturating_sub(i64::from(whole as f64 > value))
}

/// The integer nearest zero that is equal to `turn` on a circle of `steps`. A tie is negative.
#[inline]
pub(crate) fn wrap(turn: i64, steps: u32) -> i64 {
    let (steps, half) = (i64::from(steps), i64::from(steps / 2));
    if (-half..steps - half).contains(&turn) {
        turn
    } else {
        (turn + half).rem_euclid(steps) - half
    }
}
