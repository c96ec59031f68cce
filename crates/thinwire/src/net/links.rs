use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use thinwire_rooms::ClientId;

use super::SharedLink;
use crate::metrics::Traffic;

/// Every open connection of this node.
pub struct Links {
    next_id: AtomicU64,
    open: Mutex<HashMap<ClientId, SharedLink>>,
}

impl Default for Links {
    /// Ids start at random, so that those of different nodes and runs do not meet.
    fn default() -> Self {
        Self { next_id: AtomicU64::new(rand::random::<u64>() >> 1), open: Mutex::default() }
    }
}

impl Links {
    pub fn next_id(&self) -> ClientId {
        ClientId(self.next_id.fetch_add(1, Ordering::Relaxed))
    }

    pub fn find(&self, client: ClientId) -> Option<SharedLink> {
        self.open.lock().get(&client).cloned()
    }

    pub fn all(&self) -> Vec<SharedLink> {
        self.open.lock().values().cloned().collect()
    }

    pub(super) fn register(&self, link: SharedLink, traffic: Arc<Traffic>) -> Registration<'_> {
        let client = link.id;
        self.open.lock().insert(client, link);
        traffic.connections.inc();
        Registration { links: self, client, traffic }
    }
}

/// Keeps a link listed until it is dropped.
pub(super) struct Registration<'a> {
    links: &'a Links,
    client: ClientId,
    traffic: Arc<Traffic>,
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        self.links.open.lock().remove(&self.client);
        self.traffic.connections.dec();
    }
}
