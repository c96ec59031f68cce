//! Compares states: cheaply by hash, and field by field once the hashes differ.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// How much of a value or a key a [`Difference`] quotes.
const MAX_QUOTE_BYTES: usize = 120;

/// MurmurHash3's finaliser over two words. JavaScript does it with two `Math.imul`s.
pub(crate) fn mix(a: u32, b: u32) -> u32 {
    let mut x = (a ^ b).wrapping_add(0x9e37_79b9);
    x = (x ^ (x >> 16)).wrapping_mul(0x85eb_ca6b);
    x = (x ^ (x >> 13)).wrapping_mul(0xc2b2_ae35);
    x ^ (x >> 16)
}

/// Hashes a state as JavaScript sees it: numbers are doubles, and the order of keys is ignored.
pub fn hash(value: &Value) -> u32 {
    match value {
        Value::Null => 1,
        Value::Bool(flag) => 2 + u32::from(*flag),
        Value::Number(number) => {
            // Adding zero turns -0 into 0, as saving the state would.
            let bits = number.as_f64().map_or(0, |number| (number + 0.0).to_bits());
            mix(mix(4, bits as u32), (bits >> 32) as u32)
        }
        Value::String(text) => hash_text(text),
        Value::Array(items) => items.iter().map(hash).fold(6, mix),
        Value::Object(entries) => {
            let entries =
                entries.iter().map(|(key, value)| mix(mix(8, hash_text(key)), hash(value)));
            mix(7, entries.fold(0, u32::wrapping_add))
        }
    }
}

fn hash_text(text: &str) -> u32 {
    text.encode_utf16().map(u32::from).fold(5, mix)
}

/// The first place where two states differ.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Difference {
    /// The way to it, such as `state.ships.3.path[0]`.
    pub path: String,
    /// The start of what the reference has there as JSON, or `nothing`.
    pub expected: String,
    /// The same for the other state.
    pub found: String,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} should be {} but is {}", self.path, self.expected, self.found)
    }
}

/// Finds where `found` first departs from `expected`, in the order of the latter's keys. What
/// [`hash`] ignores is no difference.
pub fn first_difference(expected: &Value, found: &Value) -> Option<Difference> {
    let mut difference = compare(Some(expected), Some(found))?;
    difference.path.insert_str(0, "state");
    Some(difference)
}

fn compare(expected: Option<&Value>, found: Option<&Value>) -> Option<Difference> {
    let under = |step: String, inner: Difference| Difference { path: step + &inner.path, ..inner };
    match (expected, found) {
        (Some(Value::Object(a)), Some(Value::Object(b))) => {
            a.keys().chain(b.keys().filter(|key| !a.contains_key(*key))).find_map(|key| {
                let inner = compare(a.get(key), b.get(key))?;
                Some(under(format!(".{}", shorten(key)), inner))
            })
        }
        (Some(Value::Array(a)), Some(Value::Array(b))) => {
            (0..a.len().max(b.len())).find_map(|at| {
                let inner = compare(a.get(at), b.get(at))?;
                Some(under(format!("[{at}]"), inner))
            })
        }
        (Some(Value::Number(a)), Some(Value::Number(b))) if a.as_f64() == b.as_f64() => None,
        _ if expected == found => None,
        _ => {
            Some(Difference { path: String::new(), expected: quote(expected), found: quote(found) })
        }
    }
}

fn quote(value: Option<&Value>) -> String {
    value.map_or("nothing".into(), |value| shorten(&value.to_string()))
}

fn shorten(text: &str) -> String {
    match text.len() > MAX_QUOTE_BYTES {
        true => format!("{}…", &text[..text.floor_char_boundary(MAX_QUOTE_BYTES)]),
        false => text.into(),
    }
}
