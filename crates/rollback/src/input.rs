//! Packs a player's input into a few bytes for the wire.
//!
//! Each field is quantised to one of a fixed number of *levels*. A field is *at rest* when it is
//! false, or as near to zero as its range allows. That level packs as zero bits.

use std::f64::consts::TAU;

use bytes::Bytes;
use serde_json::{Map, Value};

/// The fields of a game's input, in their order on the wire.
#[derive(Clone, Debug, PartialEq)]
pub struct InputLayout {
    fields: Vec<(String, FieldKind)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum FieldKind {
    Flag,
    Angle { steps: u32 },
    Range { min: f64, max: f64, steps: u32 },
}

/// Why an input cannot be packed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InputError {
    /// The declaration has no field of this name.
    #[error("the game declares no input named {0}")]
    Unknown(String),
    /// The value is of the wrong type, is not finite, or is out of range.
    #[error("the input {field} must be {expected}")]
    Value {
        /// The field's name.
        field: String,
        /// What it takes.
        expected: String,
    },
}

impl InputLayout {
    pub(crate) fn new(fields: Vec<(String, FieldKind)>) -> Self {
        Self { fields }
    }

    /// The fields' names.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|(name, _)| name.as_str())
    }

    /// Packs an input. Fields that it leaves out are at rest.
    pub fn pack(&self, input: &Map<String, Value>) -> Result<Bytes, InputError> {
        if let Some(key) = input.keys().find(|key| self.names().all(|name| name != *key)) {
            return Err(InputError::Unknown(key.clone()));
        }
        let level = |(name, kind): &(String, FieldKind)| match input.get(name) {
            None => Ok(kind.rest()),
            Some(value) => kind.level(value).ok_or_else(|| InputError::Value {
                field: name.clone(),
                expected: kind.expected(),
            }),
        };
        Ok(self.pack_levels(self.fields.iter().map(level).collect::<Result<Vec<_>, _>>()?))
    }

    /// An input for a bot or a test. `choose` is given each field's number of levels, and picks
    /// one.
    pub fn arbitrary(&self, mut choose: impl FnMut(u32) -> u32) -> Bytes {
        self.pack_levels(self.fields.iter().map(|(_, kind)| choose(kind.levels()) % kind.levels()))
    }

    /// Every field's value. It reads any bytes; [`Self::accepts`] says whether they are well
    /// formed.
    pub fn unpack(&self, packed: &[u8]) -> Map<String, Value> {
        self.names().map(String::from).zip(self.values(packed)).collect()
    }

    /// Like [`Self::unpack`], but without the [names](Self::names). Each value is a boolean or a
    /// number.
    pub fn values(&self, packed: &[u8]) -> impl Iterator<Item = Value> {
        self.fields.iter().zip(self.levels(packed)).map(|((_, kind), level)| kind.value(level))
    }

    /// Whether these bytes are what packing some input gives.
    pub fn accepts(&self, packed: &[u8]) -> bool {
        self.pack_levels(self.levels(packed)) == packed
    }

    /// Whether some flag changes from the first input to the second, and back in the third.
    pub fn has_tap(&self, inputs: [&[u8]; 3]) -> bool {
        let [before, during, after] = inputs.map(|packed| self.levels(packed));
        let changes = before.zip(during).zip(after).map(|((a, b), c)| a != b && b != c);
        self.fields.iter().zip(changes).any(|((_, kind), taps)| taps && *kind == FieldKind::Flag)
    }

    fn pack_levels(&self, levels: impl IntoIterator<Item = u32>) -> Bytes {
        let mut packed = Vec::new();
        let mut position = 0;
        for ((_, kind), level) in self.fields.iter().zip(levels) {
            let code = (level + kind.levels() - kind.rest()) % kind.levels();
            // Bytes are added only for set bits, so there are no trailing zero bytes.
            for bit in (0..kind.bits()).filter(|bit| code >> bit & 1 == 1) {
                packed.resize((position + bit) / 8 + 1, 0);
                packed[(position + bit) / 8] |= 1 << ((position + bit) % 8);
            }
            position += kind.bits();
        }
        packed.into()
    }

    fn levels(&self, packed: &[u8]) -> impl Iterator<Item = u32> {
        let bit = |at: usize| u32::from(packed.get(at / 8).map_or(0, |byte| byte >> (at % 8) & 1));
        self.fields.iter().scan(0, move |position, (_, kind)| {
            let code: u32 = (0..kind.bits()).map(|index| bit(*position + index) << index).sum();
            *position += kind.bits();
            Some((code + kind.rest()) % kind.levels())
        })
    }
}

impl FieldKind {
    fn levels(self) -> u32 {
        match self {
            Self::Flag => 2,
            Self::Angle { steps } => steps,
            Self::Range { steps, .. } => steps + 1,
        }
    }

    fn bits(self) -> usize {
        self.levels().next_power_of_two().trailing_zeros() as usize
    }

    fn rest(self) -> u32 {
        match self {
            Self::Flag | Self::Angle { .. } => 0,
            Self::Range { min, max, steps } => range_level(0f64.clamp(min, max), min, max, steps),
        }
    }

    fn level(self, value: &Value) -> Option<u32> {
        match self {
            Self::Flag => value.as_bool().map(u32::from),
            Self::Angle { steps } => {
                let turns = (value.as_f64()? / TAU * f64::from(steps) + 0.5).floor();
                turns.is_finite().then(|| turns.rem_euclid(steps.into()) as u32)
            }
            Self::Range { min, max, steps } => (value.as_f64())
                .filter(|value| (min..=max).contains(value))
                .map(|value| range_level(value, min, max, steps)),
        }
    }

    fn value(self, level: u32) -> Value {
        let number = match self {
            Self::Flag => return Value::Bool(level == 1),
            Self::Angle { steps } => f64::from(level) * TAU / f64::from(steps),
            Self::Range { min, max, steps } => {
                min + (max - min) * f64::from(level) / f64::from(steps)
            }
        };
        // Whole numbers stay integers, so that rules in Rust may read them into an integer type.
        let integer = number as i32;
        if f64::from(integer) == number { integer.into() } else { number.into() }
    }

    fn expected(self) -> String {
        match self {
            Self::Flag => "true or false".into(),
            Self::Angle { .. } => "a finite number of radians".into(),
            Self::Range { min, max, .. } => format!("a number from {min} to {max}"),
        }
    }
}

fn range_level(value: f64, min: f64, max: f64, steps: u32) -> u32 {
    ((value - min) / (max - min) * f64::from(steps) + 0.5).floor() as u32
}
