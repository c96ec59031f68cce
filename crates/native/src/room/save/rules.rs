//! The record that holds one version of a game. It is stored once, under the game's hash.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{SaveError, read_version};
use crate::game::GameText;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct SavedRules {
    version: u32,
    declaration: Arc<str>,
    source: Option<Arc<str>>,
}

impl GameText {
    /// The record to store under [`GameText::hash`]. Like the hash, it leaves out the name.
    pub fn rules_to_bytes(&self) -> Vec<u8> {
        let (declaration, source) = (self.declaration.clone(), self.source.clone());
        serde_json::to_vec(&SavedRules { version: VERSION, declaration, source })
            .expect("strings serialize")
    }

    /// Reads what [`GameText::rules_to_bytes`] wrote, as the game of this name.
    pub fn from_rules(name: &str, bytes: &[u8]) -> Result<Self, SaveError> {
        match read_version(bytes)? {
            VERSION => {
                let SavedRules { declaration, source, .. } = serde_json::from_slice(bytes)?;
                Ok(Self { name: name.into(), declaration, source })
            }
            version => Err(SaveError::Version(version)),
        }
    }
}
