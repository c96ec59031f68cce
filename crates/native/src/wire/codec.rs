//! The few types that all messages are made of.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::VERSION;

/// The largest integer that JavaScript holds exactly.
const MAX_UINT: u64 = (1 << 53) - 1;

/// The `op` of each kind of request.
const OPS: [&str; 12] = [
    "list",
    "leaderboard",
    "create",
    "join",
    "match",
    "resume",
    "leave",
    "cancel",
    "kick",
    "ban",
    "configure",
    "snapshot",
];

/// Why a message cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WireError {
    /// The client or the server needs an upgrade.
    #[error("the server speaks version {VERSION} of the protocol, and the client version {0}")]
    Version(u64),
    /// The first byte is no client's tag.
    #[error("no message has the tag {0:#04x}")]
    Tag(u8),
    /// It ends in the middle of a field.
    #[error("a message is cut short")]
    Truncated,
    /// It goes on after its last field.
    #[error("a message has bytes after its end")]
    Trailing,
    /// A number is too large for its field.
    #[error("a number is out of range")]
    Range,
    /// Text is not UTF-8.
    #[error("text is not UTF-8")]
    Text,
    /// A field is over its limit.
    #[error("{0} is over {1} bytes")]
    TooLong(&'static str, usize),
    /// The end of a `Compressed` is not one whole zlib stream.
    #[error("compressed data is damaged")]
    Deflate,
    /// JSON is nested too deeply.
    #[error("JSON is nested over 32 levels deep")]
    TooDeep,
    /// JSON does not parse, or lacks a key.
    #[error("JSON is wrong: {0}")]
    Json(String),
    /// It is well formed, but makes no sense here.
    #[error("{0}")]
    Misplaced(&'static str),
}

impl WireError {
    /// Says why `text` is not a `T` without quoting its values, which may be long or a password.
    pub(super) fn json<T: DeserializeOwned>(text: &[u8]) -> Self {
        Self::Json(match serde_json::from_slice(text) {
            // The texts of syntax errors are fixed.
            Err(error) => error.to_string(),
            // Other errors quote the offending value, so parse a blanked copy and report its error.
            Ok(mut value) => {
                blank_out(&mut value);
                let error = serde_json::from_value::<T>(value).err();
                error.map_or("a value is out of range".into(), |error| error.to_string())
            }
        })
    }
}

/// Blanks every string and number, except a known `op`, which decides what other fields a request
/// needs.
fn blank_out(value: &mut Value) {
    match value {
        Value::String(text) => text.clear(),
        Value::Number(number) => *number = 0.into(),
        Value::Array(items) => items.iter_mut().for_each(blank_out),
        Value::Object(entries) => {
            for (key, value) in entries {
                if key != "op" || value.as_str().is_none_or(|op| !OPS.contains(&op)) {
                    blank_out(value);
                }
            }
        }
        Value::Null | Value::Bool(_) => {}
    }
}

/// Reads fields off the front of a message.
pub(crate) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn byte(&mut self) -> Result<u8, WireError> {
        self.0.split_off_first().copied().ok_or(WireError::Truncated)
    }

    pub fn uint<T: TryFrom<u64>>(&mut self) -> Result<T, WireError> {
        let mut value = 0;
        for shift in (0..56).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 && value <= MAX_UINT {
                return value.try_into().map_err(|_| WireError::Range);
            }
        }
        Err(WireError::Range)
    }

    pub fn int(&mut self) -> Result<i64, WireError> {
        let zigzag: i64 = self.uint()?;
        Ok((zigzag >> 1) ^ -(zigzag & 1))
    }

    pub fn micros(&mut self) -> Result<Duration, WireError> {
        self.uint().map(Duration::from_micros)
    }

    pub fn blob(&mut self) -> Result<&'a [u8], WireError> {
        let length: usize = self.uint()?;
        self.0.split_off(..length).ok_or(WireError::Truncated)
    }

    pub fn blob_text(&mut self) -> Result<&'a str, WireError> {
        Reader(self.blob()?).text()
    }

    pub fn rest(&mut self) -> &'a [u8] {
        std::mem::take(&mut self.0)
    }

    pub fn text(&mut self) -> Result<&'a str, WireError> {
        str::from_utf8(self.rest()).map_err(|_| WireError::Text)
    }

    pub fn json<T: DeserializeOwned>(&mut self) -> Result<T, WireError> {
        let text = self.rest();
        serde_json::from_slice(text).map_err(|_| WireError::json::<T>(text))
    }

    /// Reads a count and then that many items. Nothing is preallocated, so a false count is cheap.
    pub fn list<T>(
        &mut self,
        item: impl Fn(&mut Self) -> Result<T, WireError>,
    ) -> Result<Vec<T>, WireError> {
        (0..self.uint::<u64>()?).map(|_| item(self)).collect()
    }

    /// Checks the size of what is left.
    pub fn at_most(&mut self, bytes: usize, what: &'static str) -> Result<&mut Self, WireError> {
        if self.0.len() > bytes { Err(WireError::TooLong(what, bytes)) } else { Ok(self) }
    }
}

/// Builds a message, field by field.
#[derive(Default)]
#[must_use]
pub(crate) struct Writer(pub Vec<u8>);

impl Writer {
    pub fn tag(tag: u8) -> Self {
        // Nearly all messages fit, so they take one allocation.
        Self(Vec::with_capacity(16)).rest([tag])
    }

    pub fn uint(mut self, value: impl Into<u64>) -> Self {
        let mut value = value.into();
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.rest([value as u8])
    }

    pub fn int(self, value: i64) -> Self {
        self.uint(((value << 1) ^ (value >> 63)) as u64)
    }

    pub fn micros(self, time: Duration) -> Self {
        self.uint(time.as_micros() as u64)
    }

    pub fn blob(self, bytes: impl AsRef<[u8]>) -> Self {
        self.uint(bytes.as_ref().len() as u64).rest(bytes)
    }

    pub fn rest(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.0.extend_from_slice(bytes.as_ref());
        self
    }

    pub fn json(mut self, value: &impl Serialize) -> Self {
        serde_json::to_writer(&mut self.0, value).expect("our types have only string keys");
        self
    }

    pub fn list<T>(self, items: &[T], item: impl Fn(Self, &T) -> Self) -> Self {
        items.iter().fold(self.uint(items.len() as u64), item)
    }

    pub fn finish(self) -> Vec<u8> {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::Op;

    #[test]
    fn a_json_error_names_its_cause_and_quotes_no_value() {
        for (json, cause) in [
            (r#"{"op":"join","password":"hunter2"}"#, "missing field `room`"),
            (r#"{"op":"join","room":"R","password":2222}"#, "expected a string"),
            (r#"{"op":"kick","player":"hunter2"}"#, "expected u32"),
            (r#"{"op":"kick","player":-2222}"#, "out of range"),
            (r#"{"op":"hunter2"}"#, "expected one of `list`"),
            (r#"{"op":"join","password":"hunter2"#, "EOF"),
        ] {
            let error = Reader(json.as_bytes()).json::<Op>().unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
            assert!(!error.contains("hunter2") && !error.contains("2222"), "{error}");
        }
    }

    #[test]
    fn the_list_of_ops_is_whole() {
        let error = Reader(br#"{"op":""}"#).json::<Op>().unwrap_err().to_string();
        assert!(error.ends_with(&format!("one of `{}`", OPS.join("`, `"))), "{error}");
    }
}
