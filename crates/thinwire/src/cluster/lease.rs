//! Who holds which name, across the cluster.
//!
//! Each node renews one lease, which NATS forgets after [`LIFETIME`]. A claim names its holder's
//! lease, and is free once that is gone, so a thousand rooms take no more renewing than one. A node
//! stops trusting its lease well before NATS forgets it, and then starts a new [`Term`] with no claims.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::time::sleep;

use super::NodeId;
use crate::store::nats::{Bucket, Nats, token};
use crate::store::{StoreError, Stored};

const LIFETIME: Duration = Duration::from_secs(5);

/// How long a renewal is trusted, from when it was sent. No two clocks need agree on the time.
const TRUSTED: Duration = Duration::from_secs(4);

pub const RENEW_EVERY: Duration = Duration::from_millis(500);

/// One unbroken tenure of a lease. Once it has lapsed, it never holds again.
pub struct Term {
    key: String,
    until: Mutex<Instant>,
}

impl Term {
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

pub struct Leases {
    node: NodeId,
    leases: Bucket,
    claims: Bucket,
    term: Mutex<Arc<Term>>,
}

impl Leases {
    pub async fn open(nats: &Nats, node: NodeId) -> anyhow::Result<Arc<Self>> {
        let (leases, claims) =
            (nats.bucket("leases", LIFETIME).await?, nats.bucket("claims", Duration::ZERO).await?);
        let term = Mutex::new(begin(&leases, node).await?);
        Ok(Arc::new(Self { node, leases, claims, term }))
    }

    pub fn term(&self) -> Arc<Term> {
        self.term.lock().clone()
    }

    /// Extends the term, or begins another if it has lapsed.
    pub async fn renew(&self) -> Stored<()> {
        let (term, sent) = (self.term(), Instant::now());
        if !term.holds() {
            *self.term.lock() = begin(&self.leases, self.node).await?;
            // The old term's claims are free at once if this works, and soon anyway.
            let _ = self.end(&term).await;
            return Ok(());
        }
        let entry = self.leases.get(&term.key).await?;
        match entry {
            Some(entry) if self.leases.put(&term.key, "", entry.sequence).await?.is_some() => {
                term.extend(sent)
            }
            // A renewal that was thought lost has just arrived.
            Some(_) => {}
            None => *term.until.lock() = sent,
        }
        Ok(())
    }

    /// Gives up a term, and with it every claim.
    pub async fn end(&self, term: &Term) -> Stored<()> {
        *term.until.lock() = Instant::now();
        if let Some(entry) = self.leases.get(&term.key).await? {
            self.leases.delete(entry.sequence).await?;
        }
        Ok(())
    }

    /// The nodes that have a lease.
    pub async fn nodes(&self) -> Stored<Vec<NodeId>> {
        let keys = self.leases.keys("node.").await?;
        Ok(keys.iter().filter_map(|key| key.split('-').next()?.parse().ok()).collect())
    }

    pub async fn is_held(&self, name: &str) -> Stored<bool> {
        match self.claims.get(&token(name)).await? {
            Some(claim) => self.is_live(&claim.payload).await,
            None => Ok(false),
        }
    }

    /// The caller makes sure that nobody else on this node has the name.
    pub async fn try_take(self: &Arc<Self>, name: &str) -> Stored<Option<Lease>> {
        let (term, key) = (self.term(), token(name));
        let found = self.claims.get(&key).await?;
        if !term.holds() {
            return Err(StoreError::new("this node has lost touch with NATS; try again shortly"));
        }
        if let Some(claim) = &found
            && !claim.payload.starts_with(term.key.as_bytes())
            && self.is_live(&claim.payload).await?
        {
            return Ok(None);
        }
        // It is made first, so that a write whose answer never comes is undone too.
        let value = format!("{} {}", term.key, rand::random::<u64>());
        let mut lease = Lease { leases: self.clone(), term, key, value, revision: 0 };
        let written = self
            .claims
            .put(&lease.key, lease.value.clone(), found.map_or(0, |claim| claim.sequence))
            .await?;
        lease.revision = written.unwrap_or(0);
        Ok(written.map(|_| lease))
    }

    /// Deletes the claims of terms that are over, which would otherwise stay until next wanted.
    pub async fn sweep(&self) -> Stored<()> {
        for key in self.claims.keys("").await? {
            if let Some(claim) = self.claims.get(&key).await?
                && !self.is_live(&claim.payload).await?
            {
                self.claims.delete(claim.sequence).await?;
            }
        }
        Ok(())
    }

    async fn is_live(&self, claim: &[u8]) -> Stored<bool> {
        let claim = String::from_utf8_lossy(claim);
        Ok(self.leases.get(claim.split(' ').next().unwrap_or_default()).await?.is_some())
    }

    async fn release(&self, key: &str, value: &str) -> Stored<()> {
        if let Some(claim) = self.claims.get(key).await?.filter(|claim| claim.payload == value) {
            self.claims.delete(claim.sequence).await?;
        }
        Ok(())
    }
}

async fn begin(leases: &Bucket, node: NodeId) -> Stored<Arc<Term>> {
    let (key, sent) = (format!("node.{node}-{:016x}", rand::random::<u64>()), Instant::now());
    leases.put(&key, "", 0).await?;
    Ok(Arc::new(Term { key, until: Mutex::new(sent + TRUSTED) }))
}

/// A claim in the cluster, released soon after it is dropped.
pub struct Lease {
    leases: Arc<Leases>,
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
