//! Strings as JavaScript has them: sequences of UTF-16 units, valid Unicode or not.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::sync::Arc;

use serde::Deserialize;
use serde::de::{Deserializer, Error, Visitor};
use serde_json::value::RawValue;

/// A JavaScript string, which unlike a Rust one may hold half of a surrogate pair.
///
/// The client cuts inputs to length by UTF-16 units, and plays on with its own copy. Were the
/// server to repair a split pair, the two would compute different states.
///
/// It is kept, and displayed, as a canonical JSON literal, so equal strings have equal literals.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JsString {
    literal: Arc<str>,
    units: usize,
}

impl JsString {
    /// Its length in UTF-16 units, in which all of the protocol's limits are given.
    pub fn units(&self) -> usize {
        self.units
    }

    /// The string as a JSON literal, quotes included.
    pub fn as_json(&self) -> &str {
        &self.literal
    }

    /// Reads a JSON literal such as [`as_json`](Self::as_json) gives, if it is a string.
    pub fn from_json(literal: &str) -> Option<Self> {
        Self::from_raw(serde_json::from_str(literal).ok()?)
    }

    /// The string that a JSON value holds, if it is one.
    pub(super) fn from_raw(json: &RawValue) -> Option<Self> {
        match without_escapes(json) {
            Some(text) => Some(Self { literal: json.get().into(), units: units(text) }),
            None => decode(json).map(|units| Self::from_units(&units)),
        }
    }

    /// Reads a JSON string for `deserialize_with`. It works only with `serde_json`.
    pub(super) fn deserialize_literal<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Self, D::Error> {
        Self::from_raw(<&RawValue>::deserialize(deserializer)?)
            .ok_or_else(|| D::Error::custom("expected a string"))
    }

    fn from_units(units: &[u16]) -> Self {
        let mut literal = String::with_capacity(units.len() + 2);
        literal.push('"');
        for decoded in char::decode_utf16(units.iter().copied()) {
            let written = match decoded {
                Ok(c @ ('"' | '\\')) => write!(literal, "\\{c}"),
                Ok(c @ '\0'..' ') => write!(literal, "\\u{:04x}", u32::from(c)),
                Ok(c) => literal.write_char(c),
                Err(half) => write!(literal, "\\u{:04x}", half.unpaired_surrogate()),
            };
            written.expect("writing to a string cannot fail");
        }
        literal.push('"');
        Self { literal: literal.into(), units: units.len() }
    }
}

impl Default for JsString {
    fn default() -> Self {
        Self::from_units(&[])
    }
}

impl From<&str> for JsString {
    fn from(text: &str) -> Self {
        Self::from_units(&text.encode_utf16().collect::<Vec<_>>())
    }
}

impl fmt::Display for JsString {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.literal)
    }
}

/// The string that a JSON value holds, with U+FFFD for each lone surrogate. That is safe for text
/// of which no client keeps its own copy, and it is what Node does before it hashes a password.
pub(super) fn repaired(json: &RawValue) -> Option<Cow<'_, str>> {
    let decoded = || decode(json).map(|units| String::from_utf16_lossy(&units).into());
    without_escapes(json).map(Cow::from).or_else(decoded)
}

/// The length of `text` as JavaScript counts it.
pub(super) fn units(text: &str) -> usize {
    text.encode_utf16().count()
}

/// The text of a string that has no escapes, as nearly all have. Its literal is already canonical.
fn without_escapes(json: &RawValue) -> Option<&str> {
    json.get().strip_prefix('"')?.strip_suffix('"').filter(|text| !text.contains('\\'))
}

fn decode(json: &RawValue) -> Option<Vec<u16>> {
    // Asked for bytes, serde_json encodes a lone surrogate like any other three-byte character.
    struct Wtf8;

    impl Visitor<'_> for Wtf8 {
        type Value = Vec<u16>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a string")
        }

        fn visit_bytes<E>(self, mut bytes: &[u8]) -> Result<Vec<u16>, E> {
            let mut units = Vec::with_capacity(bytes.len());
            while let Some(chunk) = bytes.utf8_chunks().next() {
                units.extend(chunk.valid().encode_utf16());
                let [_, high, low, rest @ ..] = &bytes[chunk.valid().len()..] else { break };
                units.push(0xD000 | u16::from(high & 0x3F) << 6 | u16::from(low & 0x3F));
                bytes = rest;
            }
            Ok(units)
        }
    }

    json.deserialize_bytes(Wtf8).ok()
}
