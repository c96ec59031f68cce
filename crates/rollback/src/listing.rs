//! What a game shows of a room in lists.

use std::fmt;

use serde_json::Value;

use crate::Fault;

/// The largest listing, as JSON. It is small because a list of rooms carries hundreds.
const MAX_BYTES: usize = 512;

/// What a game's `listing` gave, checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GameListing(Value);

impl GameListing {
    /// Checks a value that `listing` gave.
    pub fn new(value: Value) -> Result<Self, Fault> {
        let bytes = value.to_string().len();
        let problem = match &value {
            _ if bytes > MAX_BYTES => format!("gave {bytes} bytes, and the limit is {MAX_BYTES}"),
            Value::Object(fields) => match fields.get("open") {
                None | Some(Value::Bool(_)) => return Ok(Self(value)),
                Some(open) => format!("gave {open} for `open`, which must be true or false"),
            },
            other => format!("gave {other}, and must give an object"),
        };
        Err(Fault::new(format!("`listing` {problem}")))
    }

    /// Whether quick matches may put strangers into the room.
    pub fn is_open(&self) -> bool {
        self.0.get("open") != Some(&Value::Bool(false))
    }
}

/// It is written as JSON.
impl fmt::Display for GameListing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
