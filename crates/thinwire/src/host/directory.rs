//! The open rooms of one dialect, on this node and on any others.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::RwLock;
use serde::{Deserialize, Serialize};
use thinwire_rooms::{Control, Listing};

use super::{Hosted, RoomHandle, Vacancy};
use crate::cluster::RoomKey;
use crate::node::{Node, Phase};
use crate::store::{StoreError, Stored};

/// How long to wait for a room that is claimed but not listed, and how often to look.
const BUSY_PATIENCE: Duration = Duration::from_secs(3);
const LISTING_ATTEMPTS: usize = 50;
const PAUSE: Duration = Duration::from_millis(10);

/// Why a room cannot be opened. The text is for the player.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("this server is stopping and opens no more rooms")]
    Draining,
    #[error("this server has as many rooms as it allows")]
    Limit,
    /// It is open already, or is just being opened or closed.
    #[error("the room is busy; try again in a moment")]
    Taken,
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// A room in a list.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Listed {
    pub id: String,
    pub opened: SystemTime,
    pub listing: Listing,
}

#[derive(Clone, Copy)]
pub enum Change<'a> {
    Opened(&'a Listing),
    Closed,
}

struct Entry<R: Hosted> {
    listed: Arc<Listed>,
    handle: RoomHandle<R>,
    key: RoomKey,
    /// Whether this node runs it.
    own: bool,
}

pub struct Rooms<R: Hosted> {
    entries: RwLock<HashMap<String, Entry<R>>>,
    /// Each [`Vacancy`] has a clone, so that rooms count against the limit before they open.
    vacancies: Arc<()>,
}

impl<R: Hosted> Default for Rooms<R> {
    fn default() -> Self {
        Self { entries: RwLock::default(), vacancies: Arc::default() }
    }
}

impl<R: Hosted> Rooms<R> {
    pub fn get(&self, id: &str) -> Option<RoomHandle<R>> {
        self.entries.read().get(id).map(|entry| entry.handle.clone())
    }

    /// The room, even if another node has only just opened it. Fails if it is out of reach.
    pub async fn locate(&self, node: &Node, id: &str) -> Stored<Option<RoomHandle<R>>> {
        let own = self.entries.read().get(id).is_some_and(|entry| entry.own);
        if let Some(cluster) = node.cluster.as_ref().filter(|_| !own) {
            cluster.catch_up().await?;
            // The creator can hear of a room before its listing has left their node.
            for _ in 0..LISTING_ATTEMPTS {
                if self.get(id).is_some() || !cluster.leases.is_held(&Self::claim_name(id)).await? {
                    break;
                }
                tokio::time::sleep(PAUSE).await;
            }
        }
        Ok(self.get(id))
    }

    /// Any room that `wanted` picks.
    pub fn find(&self, wanted: impl Fn(&Listing) -> bool) -> Option<RoomHandle<R>> {
        let entries = self.entries.read();
        entries
            .values()
            .find(|entry| wanted(&entry.listed.listing))
            .map(|entry| entry.handle.clone())
    }

    /// The rooms that this node runs.
    pub fn own(&self) -> Vec<RoomHandle<R>> {
        let entries = self.entries.read();
        entries.values().filter(|entry| entry.own).map(|entry| entry.handle.clone()).collect()
    }

    pub async fn reserve(&self, node: &Arc<Node>, id: &str) -> Result<Vacancy, OpenError> {
        if node.phase() > Phase::Serving {
            return Err(OpenError::Draining);
        }
        let counted = self.vacancies.clone();
        if Arc::strong_count(&counted) - 1 + self.count() > node.config.limits.max_rooms {
            return Err(OpenError::Limit);
        }
        let claim = node.claims.try_take(&Self::claim_name(id)).await?;
        Ok(Vacancy {
            node: node.clone(),
            id: id.to_owned(),
            claim: claim.ok_or(OpenError::Taken)?,
            _counted: counted,
        })
    }

    /// The room if it is open, and otherwise the right to open it. This waits out a room that is
    /// being opened, or saved for the last time.
    pub async fn get_or_reserve(
        &self,
        node: &Arc<Node>,
        id: &str,
    ) -> Result<Result<RoomHandle<R>, Vacancy>, OpenError> {
        let give_up = Instant::now() + BUSY_PATIENCE;
        while Instant::now() < give_up {
            if let Some(room) = self.locate(node, id).await? {
                return Ok(Ok(room));
            }
            match self.reserve(node, id).await {
                Err(OpenError::Taken) => tokio::time::sleep(PAUSE).await,
                reserved => return reserved.map(Err),
            }
        }
        Err(OpenError::Taken)
    }

    pub(super) fn list_own(
        &self,
        node: &Node,
        key: RoomKey,
        listed: Listed,
        handle: RoomHandle<R>,
    ) {
        node.cluster.as_ref().inspect(|cluster| cluster.list(key, &listed, &handle));
        self.insert(node, Entry { listed: listed.into(), handle, key, own: true });
    }

    pub fn list_remote(&self, node: &Node, key: RoomKey, listed: Listed, handle: RoomHandle<R>) {
        self.insert(node, Entry { listed: listed.into(), handle, key, own: false });
    }

    /// The handle tells a room from a later one with its id.
    pub fn relist(&self, node: &Node, id: &str, handle: &RoomHandle<R>, listing: Listing) {
        if let Some(entry) =
            self.entries.write().get_mut(id).filter(|entry| entry.handle.is(handle))
        {
            entry.listed =
                Arc::new(Listed { id: id.to_owned(), opened: entry.listed.opened, listing });
            if let (Some(cluster), true) = (&node.cluster, entry.own) {
                cluster.list(entry.key, &entry.listed, handle);
            }
        }
    }

    pub fn unlist(&self, node: &Node, id: &str, handle: &RoomHandle<R>) {
        let mut entries = self.entries.write();
        if entries.get(id).is_some_and(|entry| entry.handle.is(handle)) {
            entries.remove(id);
            drop(entries);
            R::announce(node, id, Change::Closed);
        }
    }

    fn claim_name(id: &str) -> String {
        format!("{}/{id}", R::DIALECT.name())
    }

    /// A node that has been paused may still list a room which has since moved.
    fn insert(&self, node: &Node, entry: Entry<R>) {
        let (listed, mut entries) = (entry.listed.clone(), self.entries.write());
        if entries.get(&listed.id).is_none_or(|known| known.key <= entry.key) {
            entries.insert(listed.id.clone(), entry);
            drop(entries);
            R::announce(node, &listed.id, Change::Opened(&listed.listing));
        }
    }
}

/// What can be done with a directory whatever its dialect.
pub trait AnyRooms: Send + Sync {
    fn count(&self) -> usize;

    /// How many this node runs.
    fn count_own(&self) -> usize;

    /// Oldest first.
    fn list(&self) -> Vec<Arc<Listed>>;

    /// Gives an order to the room with this id, if this node runs it, or else to all that it runs.
    fn control(&self, id: Option<&str>, control: &Control);
}

impl<R: Hosted> AnyRooms for Rooms<R> {
    fn count(&self) -> usize {
        self.entries.read().len()
    }

    fn count_own(&self) -> usize {
        self.entries.read().values().filter(|entry| entry.own).count()
    }

    fn list(&self) -> Vec<Arc<Listed>> {
        let mut list: Vec<_> =
            self.entries.read().values().map(|entry| entry.listed.clone()).collect();
        list.sort_by_key(|listed| listed.opened);
        list
    }

    fn control(&self, id: Option<&str>, control: &Control) {
        let entries = self.entries.read();
        for (_, entry) in
            entries.iter().filter(|(its, entry)| entry.own && id.is_none_or(|id| id == *its))
        {
            entry.handle.control(control.clone());
        }
    }
}
