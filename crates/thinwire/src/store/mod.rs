//! What outlives the process: documents under keys, each written whole and with a revision.
//!
//! That is all the server needs, and both SQLite and a cluster's JetStream offer it. A write that
//! has returned outlives the process.

mod jetstream;
mod lock;
pub mod nats;
mod sqlite;
#[cfg(test)]
mod tests;

use jetstream::JetStream;
pub use lock::DataLock;
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use sqlite::Sqlite;

use crate::config::Config;

/// How often an update starts again because someone else wrote first.
const MAX_ATTEMPTS: usize = 64;

/// What a record is. The names are stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The server's own values: its secret, its counters, okayworld's settings.
    Meta,
    /// By name.
    Account,
    /// How many accounts an address has made.
    SignUps,
    /// By user id.
    Ban,
    /// A Noita run's statistics, by room and run.
    Stats,
    /// An okayworld instance, by name.
    World,
    /// A native room, by code.
    Room,
}

impl Kind {
    pub const ALL: [Self; 7] =
        [Self::Meta, Self::Account, Self::SignUps, Self::Ban, Self::Stats, Self::World, Self::Room];

    pub fn name(self) -> &'static str {
        match self {
            Self::Meta => "meta",
            Self::Account => "account",
            Self::SignUps => "sign-ups",
            Self::Ban => "ban",
            Self::Stats => "stats",
            Self::World => "world",
            Self::Room => "room",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Record {
    pub value: Vec<u8>,
    pub revision: u64,
}

/// What a write needs to find in order to happen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Expect {
    Anything,
    Absent,
    Revision(u64),
}

impl Expect {
    fn is_met(self, revision: Option<u64>) -> bool {
        self == Self::Anything || self == revision.map_or(Self::Absent, Self::Revision)
    }

    /// That the record is still as it was read.
    pub fn unchanged(record: Option<&Record>) -> Self {
        record.map_or(Self::Absent, |record| Self::Revision(record.revision))
    }
}

/// The store could not do it. What it held before is intact.
#[derive(Debug, Clone, thiserror::Error)]
#[error("the store failed: {0}")]
pub struct StoreError(String);

impl StoreError {
    fn contended() -> Self {
        Self::new("too many others are changing the same record")
    }

    pub fn new(cause: impl std::fmt::Display) -> Self {
        Self(cause.to_string())
    }
}

pub type Stored<T> = Result<T, StoreError>;

#[derive(Clone)]
pub enum Store {
    Sqlite(Sqlite),
    JetStream(Box<JetStream>),
}

impl Store {
    pub async fn open(config: &Config) -> anyhow::Result<Self> {
        Ok(match &config.cluster {
            None => Self::Sqlite(Sqlite::open(&config.data)?),
            Some(cluster) => {
                Self::JetStream(JetStream::open(&nats::Nats::connect(cluster).await?).await?.into())
            }
        })
    }

    /// The connection that a cluster's store is on.
    pub fn nats(&self) -> Option<&nats::Nats> {
        match self {
            Self::Sqlite(_) => None,
            Self::JetStream(store) => Some(store.nats()),
        }
    }

    pub async fn get(&self, kind: Kind, key: &str) -> Stored<Option<Record>> {
        match self {
            Self::Sqlite(store) => store.get(kind, key).await,
            Self::JetStream(store) => Box::pin(store.get(kind, key)).await,
        }
    }

    /// The new revision, or none if the record was not as expected.
    pub async fn put(
        &self,
        kind: Kind,
        key: &str,
        value: Vec<u8>,
        expect: Expect,
    ) -> Stored<Option<u64>> {
        match self {
            Self::Sqlite(store) => store.put(kind, key, value, expect).await,
            Self::JetStream(store) => Box::pin(store.put(kind, key, value, expect)).await,
        }
    }

    /// Whether there was such a record.
    pub async fn delete(&self, kind: Kind, key: &str) -> Stored<bool> {
        self.delete_if(kind, key, Expect::Anything).await
    }

    /// Whether there was such a record, and as expected.
    pub async fn delete_if(&self, kind: Kind, key: &str, expect: Expect) -> Stored<bool> {
        match self {
            Self::Sqlite(store) => store.delete(kind, key, expect).await,
            Self::JetStream(store) => Box::pin(store.delete(kind, key, expect)).await,
        }
    }

    /// In order.
    pub async fn keys(&self, kind: Kind) -> Stored<Vec<String>> {
        match self {
            Self::Sqlite(store) => store.keys(kind).await,
            Self::JetStream(store) => Box::pin(store.keys(kind)).await,
        }
    }

    /// Reads a record that is JSON.
    pub async fn read<T: DeserializeOwned>(&self, kind: Kind, key: &str) -> Stored<Option<T>> {
        self.get(kind, key).await?.map(|record| decode(kind, &record)).transpose()
    }

    /// Writes a record as JSON. Returns whether it was as expected.
    pub async fn write(
        &self,
        kind: Kind,
        key: &str,
        value: &impl Serialize,
        expect: Expect,
    ) -> Stored<bool> {
        Ok(self.put(kind, key, encode(value), expect).await?.is_some())
    }

    /// Changes a JSON record without losing anyone else's change. `change` may run more than once,
    /// and returns none to leave the record alone. The result is what was written.
    pub async fn update<T: Serialize + DeserializeOwned>(
        &self,
        kind: Kind,
        key: &str,
        change: impl Fn(Option<T>) -> Option<T>,
    ) -> Stored<Option<T>> {
        for attempt in 0..MAX_ATTEMPTS {
            let record = self.get(kind, key).await?;
            let old = record.as_ref().map(|record| decode(kind, record)).transpose()?;
            let Some(new) = change(old) else { return Ok(None) };
            if self.write(kind, key, &new, Expect::unchanged(record.as_ref())).await? {
                return Ok(Some(new));
            }
            let pause = rand::random_range(0..=4 * attempt as u64);
            tokio::time::sleep(std::time::Duration::from_millis(pause)).await;
        }
        Err(StoreError::contended())
    }

    /// The next value of a counter that starts at 1. No value is given twice, even across a crash.
    pub async fn next(&self, counter: &str) -> Stored<u64> {
        let next = self.update(Kind::Meta, counter, |last| Some(last.unwrap_or(0) + 1)).await?;
        Ok(next.expect("the change always writes"))
    }
}

/// A value as it is stored.
pub fn encode(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("records are plain data")
}

fn decode<T: DeserializeOwned>(kind: Kind, record: &Record) -> Stored<T> {
    // The parser's own message could quote a secret.
    let damaged = |_| StoreError(format!("a record of kind {} is damaged", kind.name()));
    serde_json::from_slice(&record.value).map_err(damaged)
}
