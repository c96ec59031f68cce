//! A record that is stored once, however many other records refer to it.

use tokio::sync::Mutex;

use crate::{Expect, RecordKind, Store, StoreResult};

/// An immutable record whose key is a hash of its value, such as a game's rules.
pub struct SharedRecord {
    kind: RecordKind,
    key: String,
    /// Makes the value. The lock keeps many rooms that open at once from each uploading it.
    encode: Mutex<Box<dyn Fn() -> Vec<u8> + Send + Sync>>,
}

impl SharedRecord {
    /// `encode` is called only when the record has to be written.
    pub fn new(
        kind: RecordKind,
        key: String,
        encode: impl Fn() -> Vec<u8> + Send + Sync + 'static,
    ) -> Self {
        Self { kind, key, encode: Mutex::new(Box::new(encode)) }
    }

    /// Writes it unless the store has it.
    pub async fn ensure(&self, store: &Store) -> StoreResult<()> {
        let encode = self.encode.lock().await;
        if !store.contains(self.kind, &self.key).await? {
            store.put(self.kind, &self.key, encode(), Expect::Absent).await?;
        }
        Ok(())
    }
}
