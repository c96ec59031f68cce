//! The options and the leaderboards that a game declares.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::DeclarationError;
use super::object::Object;

const MAX_CHOICES: usize = 64;
const MAX_CHOICE_BYTES: usize = 64;
const MAX_COMBINATIONS: usize = 12;

/// The values of a room's options, by name.
pub type Options = Map<String, Value>;

/// What a game takes from a room's creator, and how it ranks its users.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Features {
    /// What a creator may choose.
    pub options: OptionSchema,
    /// By name.
    pub leaderboards: BTreeMap<String, Ranking>,
}

/// How a leaderboard combines one user's scores, and which end of it is the top.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ranking {
    /// Scores add up, and the highest total leads.
    Sum,
    /// The highest score counts, and leads.
    Highest,
    /// The lowest score counts, and leads.
    Lowest,
}

/// A game's options, in the order that it declares them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OptionSchema(Vec<(String, Allowed)>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Allowed {
    /// Never empty.
    Choices(Vec<Value>),
    WholeNumbers(i32, i32),
}

/// Why a creator's options are refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct OptionsError(String);

impl Features {
    /// Reads the features from a whole declaration.
    pub fn parse(json: &str) -> Result<Self, DeclarationError> {
        Self::read(&Object::at(String::new(), &super::parse_json(json)?, false)?)
    }

    pub(super) fn read(root: &Object) -> Result<Self, DeclarationError> {
        let options =
            root.named("options", |it, name| Ok((name.into(), read_option(it, name)?)))?;
        let boards =
            root.named("leaderboards", |it, name| Ok((name.into(), read_ranking(it, name)?)))?;
        Ok(Self { options: OptionSchema(options), leaderboards: boards.into_iter().collect() })
    }
}

impl Ranking {
    /// Combines a user's `held` score with a `new` one.
    pub fn combine(self, held: f64, new: f64) -> f64 {
        match self {
            Self::Sum => held + new,
            Self::Highest => held.max(new),
            Self::Lowest => held.min(new),
        }
    }
}

impl OptionSchema {
    /// Each option's first choice, or its least number.
    pub fn defaults(&self) -> Options {
        self.0
            .iter()
            .map(|(name, allowed)| (name.clone(), allowed.samples().swap_remove(0)))
            .collect()
    }

    /// Options to try a game with, starting with the defaults. They have every choice, and the ends
    /// and the middle of every range: in all combinations, if there are few.
    pub fn samples(&self) -> Vec<Options> {
        let values: Vec<_> = self.0.iter().map(|(_, allowed)| allowed.samples()).collect();
        let combinations = values.iter().map(Vec::len).fold(1, usize::saturating_mul);
        let combines = combinations <= MAX_COMBINATIONS;
        let count =
            if combines { combinations } else { values.iter().map(Vec::len).fold(1, usize::max) };
        let sample = |mut index: usize| {
            let pick = |((name, _), values): (&(String, Allowed), &Vec<Value>)| {
                let value = values[index % values.len()].clone();
                index /= if combines { values.len() } else { 1 };
                (name.clone(), value)
            };
            self.0.iter().zip(&values).map(pick).collect()
        };
        (0..count).map(sample).collect()
    }

    /// Checks what a creator chose, and fills in the defaults. Equal options then have equal JSON.
    pub fn complete(&self, chosen: &Options) -> Result<Options, OptionsError> {
        let mut options = self.defaults();
        for (name, value) in chosen {
            let Some((_, allowed)) = self.0.iter().find(|(declared, _)| declared == name) else {
                return Err(OptionsError(format!("the game has no option named {name:?}")));
            };
            let value = allowed.find(value).ok_or_else(|| {
                OptionsError(format!("the option {name} must be {}", allowed.describe()))
            })?;
            options.insert(name.clone(), value);
        }
        Ok(options)
    }
}

impl Allowed {
    /// Never empty. The first is the default.
    fn samples(&self) -> Vec<Value> {
        match *self {
            Self::Choices(ref choices) => choices.clone(),
            Self::WholeNumbers(min, max) => {
                let mut numbers = vec![min, min.midpoint(max), max];
                numbers.dedup();
                numbers.into_iter().map(Value::from).collect()
            }
        }
    }

    /// The value as the declaration writes it, since `3` and `3.0` are one number.
    fn find(&self, value: &Value) -> Option<Value> {
        let number = value.as_f64();
        match *self {
            Self::Choices(ref choices) => (choices.iter())
                .find(|it| *it == value || (number.is_some() && it.as_f64() == number))
                .cloned(),
            Self::WholeNumbers(min, max) => number
                .filter(|n| n.fract() == 0.0 && (min.into()..=max.into()).contains(n))
                .map(|n| (n as i32).into()),
        }
    }

    fn describe(&self) -> String {
        match self {
            Self::Choices(choices) => format!("one of {}", Value::from(choices.clone())),
            Self::WholeNumbers(min, max) => format!("a whole number from {min} to {max}"),
        }
    }
}

fn read_option(options: &Object, name: &str) -> Result<Allowed, DeclarationError> {
    let is_choice = |choice: &Value| match choice {
        Value::String(text) => text.len() <= MAX_CHOICE_BYTES,
        _ => choice.is_number() || choice.is_boolean(),
    };
    match &options.entries[name] {
        Value::String(kind) if kind == "flag" => {
            Ok(Allowed::Choices(vec![false.into(), true.into()]))
        }
        Value::Array(choices) if !(1..=MAX_CHOICES).contains(&choices.len()) => {
            Err(options.error(name, format!("must have 1 to {MAX_CHOICES} choices")))
        }
        Value::Array(choices) if !choices.iter().all(is_choice) => {
            let kinds = format!("numbers, booleans or text of at most {MAX_CHOICE_BYTES} bytes");
            Err(options.error(name, format!("must have only {kinds}")))
        }
        Value::Array(choices) => Ok(Allowed::Choices(choices.clone())),
        Value::Object(entries) if entries.contains_key("range") => {
            let option = options.child(name)?;
            option.allow(&["range"])?;
            let range = serde_json::from_value(entries["range"].clone()).ok();
            let (min, max) = range.filter(|(min, max)| min <= max).ok_or_else(|| {
                option.error("range", "must be [min, max], two whole numbers in rising order")
            })?;
            Ok(Allowed::WholeNumbers(min, max))
        }
        _ => {
            Err(options.error(name, r#"must be a list of choices, "flag" or {range: [min, max]}"#))
        }
    }
}

fn read_ranking(boards: &Object, name: &str) -> Result<Ranking, DeclarationError> {
    match boards.entries[name].as_str() {
        Some("sum") => Ok(Ranking::Sum),
        Some("highest") => Ok(Ranking::Highest),
        Some("lowest") => Ok(Ranking::Lowest),
        _ => Err(boards.error(name, r#"must be "sum", "highest" or "lowest""#)),
    }
}
