//! The names of the protocols.

use serde::{Deserialize, Serialize};

/// A protocol that the server speaks. Flags, metrics and the admin API call it a *dialect*.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    /// Noita Together's.
    Noita,
    /// okayworld's.
    Okayworld,
    /// Thinwire's own.
    Native,
}

impl Protocol {
    /// All of them.
    pub const ALL: [Self; 3] = [Self::Noita, Self::Okayworld, Self::Native];

    /// Its name in logs, metrics and claims, and between nodes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Noita => "noita",
            Self::Okayworld => "okayworld",
            Self::Native => "native",
        }
    }

    /// The protocol with this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|protocol| protocol.name() == name)
    }
}
