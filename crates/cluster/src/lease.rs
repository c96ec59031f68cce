//! Who holds which name, across the cluster.
//!
//! Each node renews one lease, which NATS forgets after [`LIFETIME`]. A claim names its holder's
//! lease, and is free once that is gone, so a thousand rooms take no more renewing than one. A node
//! stops trusting its lease well before NATS forgets it, and then starts a new [`Term`] with no
//! claims.
//!
//! Every release that may share a NATS account must keep these buckets and their contents as they
//! are. They are what keeps a room from having two owners during an upgrade.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::time::sleep;

use thinwire_store::nats::{BucketSpec, KvBucket, Nats, token};
use thinwire_store::retry::{MAX_ATTEMPTS, back_off};
use thinwire_store::{StoreError, StoreResult};

use crate::wire::NodeId;

const LIFETIME: Duration = Duration::from_secs(5);

/// How long a renewal is trusted, counted from when it was sent. So nodes need no synchronised
/// clocks.
const TRUSTED: Duration = Duration::from_secs(4);

pub(crate) const RENEW_EVERY: Duration = Duration::from_millis(500);

/// A lease is about 150 bytes. A tombstone that is mistaken for one only delays a takeover.
const LEASES: BucketSpec = BucketSpec {
    name: "leases",
    max_age: LIFETIME,
    wanted_bytes: 1 << 20,
    account_percent: 5,
    tombstone: b"",
};

/// A claim is about 250 bytes. A tombstone reads as a claim whose lease is gone, and so as free.
const CLAIMS: BucketSpec = BucketSpec {
    name: "claims",
    max_age: Duration::ZERO,
    wanted_bytes: 64 << 20,
    account_percent: 15,
    tombstone: b"released",
};

/// A period in which a node has held its lease without a break. Once it has lapsed, it never holds
/// again.
pub struct Term {
    pub(crate) key: String,
    until: Mutex<Instant>,
}

impl Term {
    /// Whether NATS is sure to still have the lease.
    pub fn holds(&self) -> bool {
        let until = self.until.lock();
        Instant::now() < *until
    }

    fn extend(&self, sent: Instant) {
        let mut until = self.until.lock();
        if Instant::now() < *until {
            *until = sent + TRUSTED;
        }
    }
}

/// This node's lease, and the claims of all nodes.
pub struct Leases {
    node: NodeId,
    leases: KvBucket,
    pub(crate) claims: KvBucket,
    term: Mutex<Arc<Term>>,
}

impl Leases {
    pub(crate) async fn open(nats: &Nats, node: NodeId) -> anyhow::Result<Arc<Self>> {
        let (leases, claims) = (nats.bucket(LEASES).await?, nats.bucket(CLAIMS).await?);
        let term = Mutex::new(begin(&leases, node).await?);
        Ok(Arc::new(Self { node, leases, claims, term }))
    }

    /// The latest term, which may have lapsed.
    pub fn term(&self) -> Arc<Term> {
        self.term.lock().clone()
    }

    /// Extends the term, or begins another if it has lapsed.
    pub(crate) async fn renew(&self) -> StoreResult<()> {
        let (term, sent) = (self.term(), Instant::now());
        if !term.holds() {
            *self.term.lock() = begin(&self.leases, self.node).await?;
            // This frees the old term's claims at once. If it fails, they expire by themselves.
            let _ = self.end(&term).await;
            return Ok(());
        }
        let entry = self.leases.get(&term.key).await?;
        match entry {
            Some(entry)
                if self.leases.put(&term.key, Bytes::new(), entry.sequence).await?.is_some() =>
            {
                term.extend(sent)
            }
            // An earlier renewal, which had timed out, got in between. The next one will extend the
            // term.
            Some(_) => {}
            None => *term.until.lock() = sent,
        }
        Ok(())
    }

    /// Gives up a term, and with it every claim.
    pub(crate) async fn end(&self, term: &Term) -> StoreResult<()> {
        *term.until.lock() = Instant::now();
        // A renewal that is still in flight may replace the revision that was read.
        for _ in 0..MAX_ATTEMPTS {
            let Some(entry) = self.leases.get(&term.key).await? else { return Ok(()) };
            if self.leases.delete(&term.key, entry.sequence).await? {
                return Ok(());
            }
        }
        Err(StoreError::contended())
    }

    /// The nodes that have a lease.
    pub(crate) async fn nodes(&self) -> StoreResult<Vec<NodeId>> {
        let keys = self.leases.keys("node.").await?;
        Ok(keys.iter().filter_map(|key| node_of(key)).collect())
    }

    /// The node that holds a name, if any does.
    pub async fn holder(&self, name: &str) -> StoreResult<Option<NodeId>> {
        match self.claims.get(&token(name)).await? {
            Some(claim) if self.is_live(&claim.payload).await? => {
                Ok(String::from_utf8_lossy(&claim.payload).strip_prefix("node.").and_then(node_of))
            }
            _ => Ok(None),
        }
    }

    /// Claims a name unless another node holds it. The caller makes sure that nobody else on this
    /// node does.
    pub async fn try_take(self: &Arc<Self>, name: &str) -> StoreResult<Option<Lease>> {
        let (term, key) = (self.term(), token(name));
        // A lost race does not mean that the name is held: the winner may have been a delete.
        for attempt in 0..MAX_ATTEMPTS {
            let found = self.claims.get(&key).await?;
            if !term.holds() {
                return Err(StoreError::new(
                    "this node has lost touch with NATS; try again shortly",
                ));
            }
            if let Some(claim) = &found
                && !claim.payload.starts_with(term.key.as_bytes())
                && self.is_live(&claim.payload).await?
            {
                return Ok(None);
            }
            // Create the guard before writing, so that a write whose answer is lost is released
            // too.
            let value = format!("{} {}", term.key, rand::random::<u64>());
            let (leases, term) = (self.clone(), term.clone());
            let mut lease = Lease { leases, term, key: key.clone(), value, revision: 0 };
            let expected = found.map_or(0, |claim| claim.sequence);
            if let Some(revision) =
                self.claims.put(&key, lease.value.clone().into(), expected).await?
            {
                lease.revision = revision;
                return Ok(Some(lease));
            }
            back_off(attempt).await;
        }
        Err(StoreError::contended())
    }

    /// Deletes the claims of terms that are over, which would otherwise stay until next wanted.
    pub(crate) async fn sweep(&self) -> StoreResult<()> {
        for key in self.claims.keys("").await? {
            if let Some(claim) = self.claims.get(&key).await?
                && !self.is_live(&claim.payload).await?
            {
                self.claims.delete(&key, claim.sequence).await?;
            }
        }
        Ok(())
    }

    pub(crate) async fn is_live(&self, claim: &[u8]) -> StoreResult<bool> {
        let claim = String::from_utf8_lossy(claim);
        Ok(self.leases.get(claim.split(' ').next().unwrap_or_default()).await?.is_some())
    }

    async fn release(&self, key: &str, value: &str) -> StoreResult<()> {
        if let Some(claim) = self.claims.get(key).await?.filter(|claim| claim.payload == value) {
            self.claims.delete(key, claim.sequence).await?;
        }
        Ok(())
    }
}

/// The node id in a lease's key, given without its `node.` prefix.
fn node_of(key: &str) -> Option<NodeId> {
    key.split('-').next()?.parse().ok()
}

async fn begin(leases: &KvBucket, node: NodeId) -> StoreResult<Arc<Term>> {
    let (key, sent) = (format!("node.{node}-{:016x}", rand::random::<u64>()), Instant::now());
    leases.put(&key, Bytes::new(), 0).await?;
    Ok(Arc::new(Term { key, until: Mutex::new(sent + TRUSTED) }))
}

/// A claim in the cluster, released soon after it is dropped.
pub struct Lease {
    leases: Arc<Leases>,
    /// The term in which it was taken, and with which it lapses.
    pub term: Arc<Term>,
    key: String,
    value: String,
    /// Higher than that of any earlier claim, on this name or another.
    pub revision: u64,
}

impl Drop for Lease {
    fn drop(&mut self) {
        let (leases, term) = (self.leases.clone(), self.term.clone());
        let (key, value) = (std::mem::take(&mut self.key), std::mem::take(&mut self.value));
        tokio::spawn(async move {
            while leases.release(&key, &value).await.is_err() && term.holds() {
                sleep(RENEW_EVERY).await;
            }
        });
    }
}
