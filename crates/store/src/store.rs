//! One interface to both stores.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::jetstream::JetStream;
use crate::nats::Nats;
use crate::retry::{MAX_ATTEMPTS, back_off};
use crate::{Expect, Record, RecordKind, Sqlite, StoreError, StoreResult, encode};

/// A handle to the store. Clones share it.
#[derive(Clone)]
pub enum Store {
    /// A single node's.
    Sqlite(Sqlite),
    /// A cluster's.
    JetStream(Box<JetStream>),
}

impl Store {
    /// Opens a cluster's store, or creates it.
    pub async fn on_nats(nats: &Nats) -> anyhow::Result<Self> {
        Ok(Self::JetStream(JetStream::open(nats).await?.into()))
    }

    /// The connection that a cluster's store is on.
    pub fn nats(&self) -> Option<&Nats> {
        match self {
            Self::Sqlite(_) => None,
            Self::JetStream(store) => Some(store.nats()),
        }
    }

    /// Whether there is such a record. It does not read all of a large one.
    pub async fn contains(&self, kind: RecordKind, key: &str) -> StoreResult<bool> {
        match self {
            Self::Sqlite(store) => store.contains(kind, key).await,
            Self::JetStream(store) => Box::pin(store.contains(kind, key)).await,
        }
    }

    /// Reads a record.
    pub async fn get(&self, kind: RecordKind, key: &str) -> StoreResult<Option<Record>> {
        match self {
            Self::Sqlite(store) => store.get(kind, key).await,
            Self::JetStream(store) => Box::pin(store.get(kind, key)).await,
        }
    }

    /// Writes a record. Returns the new revision, or none if the record was not as expected.
    pub async fn put(
        &self,
        kind: RecordKind,
        key: &str,
        value: Vec<u8>,
        expect: Expect,
    ) -> StoreResult<Option<u64>> {
        match self {
            Self::Sqlite(store) => store.put(kind, key, value, expect).await,
            Self::JetStream(store) => Box::pin(store.put(kind, key, value, expect)).await,
        }
    }

    /// Deletes a record. Returns whether there was one.
    pub async fn delete(&self, kind: RecordKind, key: &str) -> StoreResult<bool> {
        self.delete_if(kind, key, Expect::Anything).await
    }

    /// Deletes a record if it is as expected. Returns whether it did.
    pub async fn delete_if(
        &self,
        kind: RecordKind,
        key: &str,
        expect: Expect,
    ) -> StoreResult<bool> {
        match self {
            Self::Sqlite(store) => store.delete(kind, key, expect).await,
            Self::JetStream(store) => Box::pin(store.delete(kind, key, expect)).await,
        }
    }

    /// The keys of one kind, sorted.
    pub async fn keys(&self, kind: RecordKind) -> StoreResult<Vec<String>> {
        match self {
            Self::Sqlite(store) => store.keys(kind).await,
            Self::JetStream(store) => Box::pin(store.keys(kind)).await,
        }
    }

    /// Reads a record that is JSON.
    pub async fn read<T: DeserializeOwned>(
        &self,
        kind: RecordKind,
        key: &str,
    ) -> StoreResult<Option<T>> {
        self.get(kind, key).await?.map(|record| decode(kind, &record)).transpose()
    }

    /// Like [`Self::read`], but a damaged record counts as none, so that it cannot stop a search.
    pub async fn read_intact<T: DeserializeOwned>(
        &self,
        kind: RecordKind,
        key: &str,
    ) -> StoreResult<Option<T>> {
        Ok(self.get(kind, key).await?.and_then(|record| decode(kind, &record).ok()))
    }

    /// Writes a record as JSON. Returns whether it was as expected.
    pub async fn write(
        &self,
        kind: RecordKind,
        key: &str,
        value: &impl Serialize,
        expect: Expect,
    ) -> StoreResult<bool> {
        Ok(self.put(kind, key, encode(value), expect).await?.is_some())
    }

    /// Changes a JSON record without losing anyone else's change. `change` may run more than once,
    /// and returns none to leave the record alone. The result is what was written.
    pub async fn update<T: Serialize + DeserializeOwned>(
        &self,
        kind: RecordKind,
        key: &str,
        change: impl Fn(Option<T>) -> Option<T>,
    ) -> StoreResult<Option<T>> {
        for attempt in 0..MAX_ATTEMPTS {
            let record = self.get(kind, key).await?;
            let old = record.as_ref().map(|record| decode(kind, record)).transpose()?;
            let Some(new) = change(old) else { return Ok(None) };
            if self.write(kind, key, &new, Expect::unchanged(record.as_ref())).await? {
                return Ok(Some(new));
            }
            back_off(attempt).await;
        }
        Err(StoreError::contended())
    }

    /// The next value of a counter that starts at 1. No value is given twice, even across a crash.
    pub async fn next(&self, counter: &str) -> StoreResult<u64> {
        let next =
            self.update(RecordKind::Meta, counter, |last| Some(last.unwrap_or(0) + 1)).await?;
        Ok(next.expect("the change always writes"))
    }
}

fn decode<T: DeserializeOwned>(kind: RecordKind, record: &Record) -> StoreResult<T> {
    serde_json::from_slice(&record.value).map_err(|_| StoreError::damaged(kind.name()))
}
