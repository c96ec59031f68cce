//! Parses JSON one level at a time, so that deep nesting cannot overflow the stack and values
//! keep their exact text.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

/// Why a value is not the object or array that was wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ShapeError {
    WrongType,
    TooLong,
}

/// The keys and values of an object with at most `limit` of them, in order, repeats included.
pub(super) fn entries(
    json: &RawValue,
    limit: usize,
) -> Result<Vec<(Cow<'_, str>, &RawValue)>, ShapeError> {
    struct Entries(usize);

    impl<'de> Visitor<'de> for Entries {
        type Value = Vec<(Cow<'de, str>, &'de RawValue)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut entries = Vec::new();
            while let Some((key, value)) = map.next_entry()? {
                if entries.len() == self.0 {
                    return Err(A::Error::custom("too long"));
                }
                entries.push((super::js_string::repaired(key).unwrap_or_default(), value));
            }
            Ok(entries)
        }
    }

    if !json.get().starts_with('{') {
        return Err(ShapeError::WrongType);
    }
    json.deserialize_map(Entries(limit)).map_err(|_| ShapeError::TooLong)
}

/// The elements of an array with at most `limit` of them.
pub(super) fn elements(json: &RawValue, limit: usize) -> Result<Vec<&RawValue>, ShapeError> {
    struct Elements(usize);

    impl<'de> Visitor<'de> for Elements {
        type Value = Vec<&'de RawValue>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an array")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Self::Value, A::Error> {
            let mut elements = Vec::new();
            while let Some(element) = seq.next_element()? {
                if elements.len() == self.0 {
                    return Err(A::Error::custom("too long"));
                }
                elements.push(element);
            }
            Ok(elements)
        }
    }

    if !json.get().starts_with('[') {
        return Err(ShapeError::WrongType);
    }
    json.deserialize_seq(Elements(limit)).map_err(|_| ShapeError::TooLong)
}

/// The number that `json` spells, if it is whole and from 0 to `u32::MAX`.
pub(super) fn whole_number(json: &str) -> Option<u32> {
    let number: f64 = serde_json::from_str(json).ok()?;
    let whole = number as u32;
    (f64::from(whole) == number).then_some(whole)
}
