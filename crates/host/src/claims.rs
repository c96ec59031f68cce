//! Names that only one holder may have at a time: a room's id, a user's login.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use thinwire_cluster::{Cluster, Lease, RoomKey, Term};
use thinwire_store::StoreResult;

/// How often a waiter polls for a name. Waits are rare and short.
const RETRY: Duration = Duration::from_millis(20);

type Held = Arc<Mutex<HashSet<String>>>;

/// Locks by name, which hold across the cluster if there is one.
pub struct Claims {
    held: Held,
    cluster: Option<Arc<Cluster>>,
}

impl Claims {
    pub(crate) fn new(cluster: Option<Arc<Cluster>>) -> Self {
        Self { held: Held::default(), cluster }
    }

    /// Takes a name, unless someone else has it.
    pub async fn try_take(&self, name: &str) -> StoreResult<Option<Claim>> {
        let Some(mut claim) = self.try_take_local(name) else { return Ok(None) };
        let Some(cluster) = &self.cluster else { return Ok(Some(claim)) };
        claim.lease = cluster.leases.try_take(name).await?;
        Ok(claim.lease.is_some().then_some(claim))
    }

    /// Waits until the name is free, and until this node has heard what its earlier holders did.
    pub async fn take(&self, name: &str) -> StoreResult<Claim> {
        loop {
            if let Some(claim) = self.try_take(name).await? {
                if let Some(cluster) = &self.cluster {
                    cluster.sync_with_all().await;
                }
                return Ok(claim);
            }
            tokio::time::sleep(RETRY).await;
        }
    }

    /// Waits until nobody on this node has the name. Other nodes may have it at the same time.
    pub async fn take_local(&self, name: &str) -> Claim {
        loop {
            if let Some(claim) = self.try_take_local(name) {
                return claim;
            }
            tokio::time::sleep(RETRY).await;
        }
    }

    fn try_take_local(&self, name: &str) -> Option<Claim> {
        let is_free = self.held.lock().insert(name.to_owned());
        is_free.then(|| Claim { name: name.to_owned(), held: self.held.clone(), lease: None })
    }
}

/// Held until it is dropped, or in a cluster until this node's lease lapses.
pub struct Claim {
    name: String,
    held: Held,
    lease: Option<Lease>,
}

impl Claim {
    /// A fence that tells whether this claim is still held.
    pub fn fence(&self) -> Fence {
        Fence(self.lease.as_ref().map(|lease| lease.term.clone()))
    }

    /// The claim's revision, which identifies one opening of a room. It is 0 on a single node.
    pub(crate) fn key(&self) -> RoomKey {
        self.lease.as_ref().map_or(0, |lease| lease.revision)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.held.lock().remove(&self.name);
    }
}

/// Says whether claims are still certain to be this node's, so that it may act on them.
#[derive(Clone)]
pub struct Fence(Option<Arc<Term>>);

impl Fence {
    /// Whether the claims are still this node's. On a single node they always are.
    pub fn holds(&self) -> bool {
        self.0.as_ref().is_none_or(|term| term.holds())
    }

    /// Whether another node could ever take the claims over.
    pub fn can_lapse(&self) -> bool {
        self.0.is_some()
    }
}
