//! Small values that any node may replace by compare-and-swap.
//!
//! A decision that must come out the same on every node is made here, and not from the lists of
//! rooms, which lag. A register is an entry in the bucket of claims. Like a claim, its value starts
//! with its writer's lease key, so a node of any release sweeps it once that lease has ended.

use serde::Serialize;
use serde::de::DeserializeOwned;
use thinwire_store::nats::token;
use thinwire_store::{StoreError, StoreResult};

use crate::Leases;
use crate::wire::{VERSION, decode, encode};

/// One named value, encoded like a message between nodes. Its key includes the wire version, so
/// nodes of different versions never share a register.
pub struct Register<'a> {
    leases: &'a Leases,
    key: String,
}

impl Leases {
    /// The register of this name.
    pub fn register(&self, name: &str) -> Register<'_> {
        Register { leases: self, key: token(&format!("register/v{VERSION}/{name}")) }
    }
}

impl Register<'_> {
    /// The value and its revision, which is 0 if there is none.
    pub async fn read<T: DeserializeOwned>(&self) -> StoreResult<(Option<T>, u64)> {
        let Some(entry) = self.leases.claims.get(&self.key).await? else { return Ok((None, 0)) };
        let bytes = entry.payload.splitn(2, |byte| *byte == b' ').nth(1).unwrap_or_default();
        let value = decode(bytes).map_err(|_| StoreError::damaged("register"))?;
        Ok((Some(value), entry.sequence))
    }

    /// Whether the node that wrote the present value still has that lease, and so may act on it.
    pub async fn has_live_writer(&self) -> StoreResult<bool> {
        match self.leases.claims.get(&self.key).await? {
            Some(entry) => self.leases.is_live(&entry.payload).await,
            None => Ok(false),
        }
    }

    /// Writes if it is still at this revision. Returns the new one, which is higher than all
    /// before.
    pub async fn swap(&self, revision: u64, value: &impl Serialize) -> StoreResult<Option<u64>> {
        let lease = format!("{} ", self.leases.term().key);
        let payload = [lease.as_bytes(), &encode(value)].concat();
        self.leases.claims.put(&self.key, payload.into(), revision).await
    }

    /// Deletes the value if it is still at this revision. Returns whether it did.
    pub async fn clear(&self, revision: u64) -> StoreResult<bool> {
        self.leases.claims.delete(&self.key, revision).await
    }
}
