//! Reads the JSON of a declaration, with errors that name the field.

use std::ops::RangeInclusive;

use serde_json::{Map, Value};

use super::DeclarationError;

/// The most entries in a table, such as input fields or commands.
const MAX_ENTRIES: usize = 64;
const MAX_NAME_BYTES: usize = 32;

pub(super) const ROOT: &str = "the declaration";

/// A JSON object that knows its path, for errors.
pub(super) struct Object<'a> {
    path: String,
    pub entries: &'a Map<String, Value>,
    strict: bool,
}

impl<'a> Object<'a> {
    pub fn at(path: String, value: &'a Value, strict: bool) -> Result<Self, DeclarationError> {
        match value {
            Value::Object(entries) => Ok(Self { path, entries, strict }),
            _ => {
                let field = if path.is_empty() { ROOT.into() } else { path };
                Err(DeclarationError { field, problem: "must be an object".into() })
            }
        }
    }

    fn path_to(&self, key: &str) -> String {
        if self.path.is_empty() { key.into() } else { format!("{}.{key}", self.path) }
    }

    pub fn error(&self, key: &str, problem: impl Into<String>) -> DeclarationError {
        DeclarationError { field: self.path_to(key), problem: problem.into() }
    }

    pub fn child(&self, key: &str) -> Result<Self, DeclarationError> {
        Self::at(self.path_to(key), &self.entries[key], self.strict)
    }

    pub fn allow(&self, keys: &[&str]) -> Result<(), DeclarationError> {
        match self.entries.keys().find(|key| self.strict && !keys.contains(&key.as_str())) {
            Some(key) => Err(self.error(key, format!("is not one of {}", keys.join(", ")))),
            None => Ok(()),
        }
    }

    pub fn integer(
        &self,
        key: &str,
        range: RangeInclusive<u32>,
    ) -> Result<Option<u32>, DeclarationError> {
        let Some(value) = self.entries.get(key) else { return Ok(None) };
        let (low, high) = range.into_inner();
        match value.as_f64() {
            Some(n) if n.fract() == 0.0 && n >= low.into() && n <= high.into() => {
                Ok(Some(n as u32))
            }
            _ => Err(self.error(key, format!("must be a whole number from {low} to {high}"))),
        }
    }

    /// Reads each entry of the table under `key`, whose keys are names that the author chose.
    pub fn named<T>(
        &self,
        key: &str,
        read: impl Fn(&Self, &str) -> Result<T, DeclarationError>,
    ) -> Result<Vec<T>, DeclarationError> {
        if !self.entries.contains_key(key) {
            return Ok(Vec::new());
        }
        let table = self.child(key)?;
        if table.entries.len() > MAX_ENTRIES {
            return Err(self.error(key, format!("has more than {MAX_ENTRIES} entries")));
        }
        let entry = |name: &String| match is_name(name) {
            true => read(&table, name),
            false => Err(table.error(name, "must be a letter, then up to 31 letters, digits or _")),
        };
        table.entries.keys().map(entry).collect()
    }
}

/// JavaScript reorders keys that look like integers, and gives `__proto__` a meaning.
fn is_name(name: &str) -> bool {
    name.len() <= MAX_NAME_BYTES
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
