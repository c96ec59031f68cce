//! Versioned records, and how they are changed by compare-and-swap.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use thinwire_store::retry::{MAX_ATTEMPTS, back_off};
use thinwire_store::{Expect, RecordKind, Store, StoreError, encode};

/// The version of every JSON record in this crate.
const VERSION: u32 = 1;

/// Why a record could not be read or changed.
#[derive(Debug, Clone, thiserror::Error)]
pub enum RecordError {
    /// Trying again may work, perhaps only on a node of a later release.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// It does not decode, and never will.
    #[error("a record of kind {} is damaged", .0.name())]
    Damaged(RecordKind),
}

pub type RecordResult<T> = Result<T, RecordError>;

impl RecordError {
    pub(crate) fn later_version(kind: RecordKind) -> Self {
        StoreError::new(format!("a newer Thinwire wrote a record of kind {}", kind.name())).into()
    }
}

#[derive(Serialize)]
struct Versioned<'a, T> {
    version: u32,
    #[serde(flatten)]
    body: &'a T,
}

pub fn to_bytes(body: &impl Serialize) -> Vec<u8> {
    encode(&Versioned { version: VERSION, body })
}

pub fn from_bytes<T: DeserializeOwned>(kind: RecordKind, bytes: &[u8]) -> RecordResult<T> {
    #[derive(Deserialize)]
    struct Header {
        version: u32,
    }
    let damaged = |_| RecordError::Damaged(kind);
    match serde_json::from_slice::<Header>(bytes).map_err(damaged)?.version {
        VERSION => serde_json::from_slice(bytes).map_err(damaged),
        _ => Err(RecordError::later_version(kind)),
    }
}

/// A record, and the condition for a write that replaces just that value.
pub async fn read<T: DeserializeOwned>(
    store: &Store,
    kind: RecordKind,
    key: &str,
) -> RecordResult<(Option<T>, Expect)> {
    let record = store.get(kind, key).await?;
    let value = record.as_ref().map(|record| from_bytes(kind, &record.value)).transpose()?;
    Ok((value, Expect::unchanged(record.as_ref())))
}

/// Changes a record if there is one, and `change` returns true. Returns whether it wrote.
pub async fn update<T: Serialize + DeserializeOwned>(
    store: &Store,
    kind: RecordKind,
    key: &str,
    change: impl Fn(&mut T) -> bool,
) -> RecordResult<bool> {
    for attempt in 0..MAX_ATTEMPTS {
        let (Some(mut value), unchanged) = read(store, kind, key).await? else { return Ok(false) };
        if !change(&mut value) {
            return Ok(false);
        }
        if store.put(kind, key, to_bytes(&value), unchanged).await?.is_some() {
            return Ok(true);
        }
        back_off(attempt).await;
    }
    Err(StoreError::contended().into())
}
