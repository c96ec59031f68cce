//! What a client says in `Hello` that it can do.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Refusal, RefusalCode};

/// The kind of room whose state the server owns, and the capability of playing in one.
pub const ROLLBACK: &str = "rollback";
/// The kind of room in which each client owns its movement, and the capability of playing in one.
pub const RELAY: &str = "relay";
/// The capability of reading `Compressed` messages.
pub const DEFLATE: &str = "deflate";

/// The capability of running rules that use options, the owner, saved data or calls such as `emit`,
/// and of reading the events for them.
pub const RULES_2: &str = "rules2";

/// The names of what a client supports. A server ignores those that it does not know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Capabilities(BTreeSet<String>);

/// A `Hello` without capabilities is from a client that knows the first two kinds of room.
impl Default for Capabilities {
    fn default() -> Self {
        [ROLLBACK, RELAY].into_iter().collect()
    }
}

impl<S: Into<String>> FromIterator<S> for Capabilities {
    fn from_iter<I: IntoIterator<Item = S>>(names: I) -> Self {
        Self(names.into_iter().map(Into::into).collect())
    }
}

impl Capabilities {
    /// The names, in order.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    /// Whether the client has this capability.
    pub fn contains(&self, name: &str) -> bool {
        self.0.contains(name)
    }

    /// Refuses a client that lacks this capability, such as the kind of the room that it asks for.
    pub fn require(&self, name: &str) -> Result<(), Refusal> {
        if self.contains(name) { Ok(()) } else { Err(lacking(name)) }
    }
}

/// The refusal of a client that lacks this capability.
pub(crate) fn lacking(name: &str) -> Refusal {
    let message = format!("the room needs a client that supports {name:?}; upgrade this one");
    Refusal::new(RefusalCode::Unsupported, message)
}
