//! Names that only one holder may have at a time: a room's id, a user's login.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::store::Stored;

/// How often a waiter asks again. Waits are rare and short.
const RETRY: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Claims {
    held: Arc<Mutex<HashSet<String>>>,
}

impl Claims {
    /// None if someone else has it.
    pub async fn try_take(&self, name: &str) -> Stored<Option<Claim>> {
        let free = self.held.lock().insert(name.to_owned());
        Ok(free.then(|| Claim { name: name.to_owned(), held: self.held.clone() }))
    }

    /// Waits until it is free.
    pub async fn take(&self, name: &str) -> Stored<Claim> {
        loop {
            match self.try_take(name).await? {
                Some(claim) => return Ok(claim),
                None => tokio::time::sleep(RETRY).await,
            }
        }
    }
}

/// Held until it is dropped.
pub struct Claim {
    name: String,
    held: Arc<Mutex<HashSet<String>>>,
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.held.lock().remove(&self.name);
    }
}
