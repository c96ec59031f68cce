//! The error of a game's rules.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Why a game cannot go on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    /// What went wrong, in words that players may see.
    pub message: String,
    /// The source file, if one is to blame.
    pub file: Option<String>,
    /// The line in that file, from 1.
    pub line: Option<u32>,
}

impl Fault {
    /// A fault with no place in the source.
    pub fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), file: None, line: None }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{file}:{line}: {}", self.message),
            (Some(file), None) => write!(f, "{file}: {}", self.message),
            (None, _) => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Fault {}
