use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use parking_lot::Mutex;
use thinwire_rooms::{ClientId, User};

use super::SharedLink;
use crate::metrics::Traffic;
use crate::node::Dialect;

/// Who a connection has logged in as, and since when.
pub struct Who {
    pub user: User,
    pub since: SystemTime,
}

struct Entry {
    link: SharedLink,
    dialect: Dialect,
    who: Option<Who>,
}

/// Every open connection of this node.
pub struct Links {
    next_id: AtomicU64,
    open: Mutex<HashMap<ClientId, Entry>>,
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
        self.open.lock().get(&client).map(|entry| entry.link.clone())
    }

    pub fn all(&self) -> Vec<SharedLink> {
        self.open.lock().values().map(|entry| entry.link.clone()).collect()
    }

    /// Those of one dialect, logged in or not.
    pub fn of(&self, dialect: Dialect) -> Vec<SharedLink> {
        let open = self.open.lock();
        open.values()
            .filter(|entry| entry.dialect == dialect)
            .map(|entry| entry.link.clone())
            .collect()
    }

    /// Those that have logged in and that `wanted` picks.
    pub fn select(
        &self,
        mut wanted: impl FnMut(Dialect, &Who) -> bool,
    ) -> Vec<(Dialect, SharedLink)> {
        let open = self.open.lock();
        let picked = open
            .values()
            .filter(|entry| entry.who.as_ref().is_some_and(|who| wanted(entry.dialect, who)));
        picked.map(|entry| (entry.dialect, entry.link.clone())).collect()
    }

    pub(super) fn identify(&self, client: ClientId, user: User) -> SystemTime {
        let mut open = self.open.lock();
        let since = SystemTime::now();
        open.entry(client).and_modify(|entry| entry.who = Some(Who { user, since }));
        since
    }

    pub(super) fn register(
        &self,
        link: SharedLink,
        dialect: Dialect,
        traffic: Arc<Traffic>,
    ) -> Registration<'_> {
        let client = link.id;
        self.open.lock().insert(client, Entry { link, dialect, who: None });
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
