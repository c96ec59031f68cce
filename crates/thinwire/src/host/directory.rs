//! The open rooms of one dialect.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::RwLock;
use thinwire_rooms::{Control, Listing};

use super::task::RoomTask;
use super::{Claim, Hosted, RoomHandle};
use crate::node::{Node, Phase};
use crate::store::StoreError;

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
#[derive(Debug)]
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
}

pub struct Rooms<R: Hosted> {
    entries: RwLock<HashMap<String, Entry<R>>>,
}

impl<R: Hosted> Default for Rooms<R> {
    fn default() -> Self {
        Self { entries: RwLock::default() }
    }
}

/// The sole right to open a room under an id.
pub struct Vacancy {
    node: Arc<Node>,
    id: String,
    claim: Claim,
}

impl Vacancy {
    pub fn open<R: Hosted>(self, room: R, host: R::Host) -> RoomHandle<R> {
        let Self { node, id, claim } = self;
        let (handle, mail) = RoomHandle::new(node.config.limits.bulk_bytes());
        let listed =
            Arc::new(Listed { id: id.clone(), opened: SystemTime::now(), listing: room.listing() });
        let entry = Entry { listed: listed.clone(), handle: handle.clone() };
        R::rooms(&node).entries.write().insert(id.clone(), entry);
        R::announce(&node, &id, Change::Opened(&listed.listing));
        // The order to every room may have gone out while this one was being made.
        if let Some(control) = node.standing_order(R::DIALECT) {
            handle.control(control);
        }
        let tasks = node.room_tasks.clone();
        tasks.spawn(RoomTask::new(node, id, room, handle.clone()).run(mail, host, claim));
        handle
    }
}

impl<R: Hosted> Rooms<R> {
    pub fn get(&self, id: &str) -> Option<RoomHandle<R>> {
        self.entries.read().get(id).map(|entry| entry.handle.clone())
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
        self.entries.read().values().map(|entry| entry.handle.clone()).collect()
    }

    pub async fn reserve(&self, node: &Arc<Node>, id: &str) -> Result<Vacancy, OpenError> {
        if node.phase() > Phase::Serving {
            return Err(OpenError::Draining);
        }
        if self.count() >= node.config.limits.max_rooms {
            return Err(OpenError::Limit);
        }
        let claim = node.claims.try_take(&format!("{}/{id}", R::DIALECT.name())).await?;
        Ok(Vacancy { node: node.clone(), id: id.to_owned(), claim: claim.ok_or(OpenError::Taken)? })
    }

    /// The room if it is open, and otherwise the right to open it. This waits out a room that is
    /// being opened, or saved for the last time.
    pub async fn get_or_reserve(
        &self,
        node: &Arc<Node>,
        id: &str,
    ) -> Result<Result<RoomHandle<R>, Vacancy>, OpenError> {
        for _ in 0..150 {
            if let Some(room) = self.get(id) {
                return Ok(Ok(room));
            }
            match self.reserve(node, id).await {
                Err(OpenError::Taken) => tokio::time::sleep(Duration::from_millis(20)).await,
                reserved => return reserved.map(Err),
            }
        }
        Err(OpenError::Taken)
    }

    pub(super) fn relist(&self, id: &str, listing: Listing) {
        if let Some(entry) = self.entries.write().get_mut(id) {
            entry.listed =
                Arc::new(Listed { id: id.to_owned(), opened: entry.listed.opened, listing });
        }
    }

    pub(super) fn unlist(&self, node: &Node, id: &str) {
        let removed = self.entries.write().remove(id);
        if removed.is_some() {
            R::announce(node, id, Change::Closed);
        }
    }
}

/// What can be done with a directory whatever its dialect.
pub trait AnyRooms: Send + Sync {
    fn count(&self) -> usize;

    /// Oldest first.
    fn list(&self) -> Vec<Arc<Listed>>;

    /// Gives an order to the room with this id, if this node runs it, or else to all that it runs.
    fn control(&self, id: Option<&str>, control: &Control);
}

impl<R: Hosted> AnyRooms for Rooms<R> {
    fn count(&self) -> usize {
        self.entries.read().len()
    }

    fn list(&self) -> Vec<Arc<Listed>> {
        let mut list: Vec<_> =
            self.entries.read().values().map(|entry| entry.listed.clone()).collect();
        list.sort_by_key(|listed| listed.opened);
        list
    }

    fn control(&self, id: Option<&str>, control: &Control) {
        let entries = self.entries.read();
        for (_, entry) in entries.iter().filter(|(its, _)| id.is_none_or(|id| id == *its)) {
            entry.handle.control(control.clone());
        }
    }
}
