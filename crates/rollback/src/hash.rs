//! Compares states: cheaply by hash, and field by field once the hashes differ.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// How much of a value or a key a [`Difference`] quotes.
const MAX_QUOTE_BYTES: usize = 120;

/// MurmurHash3's finaliser over two words. JavaScript does it with two `Math.imul`s.
#[inline]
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
        Value::Number(number) => hash_number(number.as_f64().unwrap_or_default()),
        Value::String(text) => hash_utf16(text.encode_utf16()),
        Value::Array(items) => {
            let mut hasher = ArrayHasher::default();
            items.iter().for_each(|item| hasher.push(hash(item)));
            hasher.finish()
        }
        Value::Object(entries) => {
            let mut hasher = ObjectHasher::default();
            for (key, value) in entries {
                hasher.insert(hash_utf16(key.encode_utf16()), hash(value));
            }
            hasher.finish()
        }
    }
}

/// The [`hash`] of a finite number.
#[inline]
pub fn hash_number(number: f64) -> u32 {
    // Adding zero turns -0 into 0, as saving the state would.
    let bits = (number + 0.0).to_bits();
    mix(mix(4, bits as u32), (bits >> 32) as u32)
}

/// The [`hash`] of a string, which may have unpaired surrogates.
pub fn hash_utf16(units: impl IntoIterator<Item = u16>) -> u32 {
    units.into_iter().map(u32::from).fold(5, mix)
}

/// Computes the [`hash`] of an array from those of its items.
#[derive(Clone, Copy, Debug)]
pub struct ArrayHasher(u32);

impl Default for ArrayHasher {
    fn default() -> Self {
        Self(6)
    }
}

impl ArrayHasher {
    /// Adds the next item.
    #[inline]
    pub fn push(&mut self, item_hash: u32) {
        self.0 = mix(self.0, item_hash);
    }

    /// The array's hash.
    pub fn finish(self) -> u32 {
        self.0
    }
}

/// Computes the [`hash`] of an object from those of its keys and values.
#[derive(Clone, Copy, Debug, Default)]
pub struct ObjectHasher(u32);

impl ObjectHasher {
    /// Adds an entry. Their order does not matter.
    #[inline]
    pub fn insert(&mut self, key_hash: u32, value_hash: u32) {
        self.0 = self.0.wrapping_add(mix(mix(8, key_hash), value_hash));
    }

    /// The object's hash.
    pub fn finish(self) -> u32 {
        mix(7, self.0)
    }
}

/// The first place where two states differ.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Difference {
    /// The path to it, such as `state.ships.3.path[0]`.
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

/// Finds where `found` first departs from `expected`, in the order of the latter's keys. It ignores
/// what [`hash`] ignores.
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
