//! What the game has saved for its users, which they bring when they join again.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use thinwire_rollback::{Frame, MAX_SAVED_BYTES, Outcomes};

/// Each user's data as a JSON object. A user with nothing has no entry.
#[derive(Clone, Debug, Default)]
pub struct SavedData(BTreeMap<String, Arc<str>>);

impl SavedData {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn of(&self, user: &str) -> Option<Arc<str>> {
        self.0.get(user).cloned()
    }

    /// Applies the calls of `save` that one frame made.
    pub fn apply(&mut self, frame: Frame, outcomes: Outcomes) -> Result<()> {
        for (user, changes) in outcomes.users.into_iter().filter(|(_, it)| !it.saved.is_empty()) {
            let held = self.0.remove(&user);
            let mut data: serde_json::Map<_, _> =
                serde_json::from_str(held.as_deref().unwrap_or("{}"))?;
            data.extend(changes.saved);
            data.retain(|_, value| !value.is_null());
            let json = serde_json::to_string(&data)?;
            ensure!(
                json.len() <= MAX_SAVED_BYTES,
                "`save` on frame {frame}: with what was saved before, a user's data takes {} bytes \
                 as JSON, and the limit is {MAX_SAVED_BYTES}",
                json.len()
            );
            if !data.is_empty() {
                self.0.insert(user, json.into());
            }
        }
        Ok(())
    }
}
