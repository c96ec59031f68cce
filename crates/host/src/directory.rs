//! Finds the open rooms of one protocol, on this node and on any others, and reserves new ones.

use std::net::IpAddr;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use thinwire_cluster::{RemoteRoom, RoomProxy};
use thinwire_net::{ClientAddress, Connections};
use thinwire_rooms::{Control, ListedRoom, Listing};
use thinwire_store::{StoreError, StoreResult};
use tokio::sync::watch;

use crate::mailbox::RoomEvent;
use crate::table::{Charge, RoomTable};
use crate::{Hosting, NewRoomPermit, NodePhase, RoomHandle, RoomHost, RoomReservation, proxy};

/// How long to wait for a room that is claimed but not open, and how often to look.
const BUSY_TIMEOUT: Duration = Duration::from_secs(3);
const BUSY_RETRY: Duration = Duration::from_millis(10);

/// The longest wait for the listing of a claimed room. It equals the lifetime of a lease, after
/// which a dead node's claims are free.
pub const LISTING_TIMEOUT: Duration = Duration::from_secs(5);
const LISTING_RETRY: Duration = Duration::from_millis(20);

/// Why a room cannot be opened. The text is for the player.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// This node is draining or stopping. Another node may open the room.
    #[error("this server is stopping and opens no more rooms")]
    Draining,
    /// It is open already, or is just being opened or closed.
    #[error("the room is busy; try again in a moment")]
    Taken,
    /// The store or the cluster failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Why no new room may be created just now. The text is for the player.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum RoomLimit {
    /// The directory is at its limit of rooms, so another room has to close first.
    #[error("this server has as many rooms as it allows")]
    Total,
    /// One that this address created has to close first.
    #[error("your address has as many rooms as this server allows")]
    Address,
    /// The running rooms need the CPU.
    #[error("this server is too busy for another room; try again later")]
    Cpu,
}

/// The result of [`RoomDirectory::find_or_reserve`].
pub enum Found<H: RoomHost> {
    /// The room is open.
    Open(RoomHandle<H::Room>),
    /// It is not, and the caller alone may open it.
    Reserved(RoomReservation<H>),
}

/// The rooms of one protocol.
pub struct RoomDirectory<H: RoomHost> {
    table: Arc<RoomTable<H>>,
    /// Each permit has a clone, so that rooms count against the limit before they open.
    pending: Arc<()>,
}

impl<H: RoomHost> RoomDirectory<H> {
    /// An empty directory, for rooms whose members on this node are among `connections`.
    pub fn new(hosting: Arc<Hosting>, connections: Arc<Connections>) -> Arc<Self> {
        let phases = hosting.phase.subscribe();
        let table = Arc::new(RoomTable {
            hosting,
            connections,
            entries: Default::default(),
            rooms_by_address: Default::default(),
        });
        let directory = Arc::new(Self { table, pending: Arc::default() });
        tokio::spawn(follow_phases(Arc::downgrade(&directory), phases));
        directory
    }

    /// The room, as far as this node has heard.
    pub fn get(&self, id: &str) -> Option<RoomHandle<H::Room>> {
        self.table.entries.read().get(id).map(|entry| entry.handle.clone())
    }

    /// Its listing, as far as this node has heard.
    pub fn listed(&self, id: &str) -> Option<Arc<ListedRoom>> {
        self.table.entries.read().get(id).map(|entry| entry.listed.clone())
    }

    /// The room, even if another node has only just opened it, and none if that node has only just
    /// closed it. Fails if that node is out of reach.
    pub async fn find(&self, id: &str) -> StoreResult<Option<RoomHandle<H::Room>>> {
        let Some(cluster) = &self.table.hosting.cluster else { return Ok(self.get(id)) };
        let listed_on = self.table.entries.read().get(id).map(|entry| entry.remote_node);
        let owner = match listed_on {
            Some(remote_node) => remote_node,
            None => cluster.leases.holder(&self.claim_name(id)).await?,
        };
        if let Some(owner) = owner {
            cluster.sync_with(owner).await?;
        }
        Ok(self.get(id))
    }

    /// A room that is known to have been claimed, although its listing may still be on the way.
    /// None if it has closed, or if its node does not list it in time.
    pub async fn find_claimed(&self, id: &str) -> StoreResult<Option<RoomHandle<H::Room>>> {
        let Some(cluster) = &self.table.hosting.cluster else { return Ok(self.get(id)) };
        let give_up = Instant::now() + LISTING_TIMEOUT;
        while self.get(id).is_none()
            && Instant::now() < give_up
            && cluster.leases.holder(&self.claim_name(id)).await?.is_some()
        {
            tokio::time::sleep(LISTING_RETRY).await;
        }
        Ok(self.get(id))
    }

    /// Any room whose listing `wanted` picks.
    pub fn find_by(&self, wanted: impl Fn(&Listing) -> bool) -> Option<RoomHandle<H::Room>> {
        let entries = self.table.entries.read();
        entries.values().find(|it| wanted(&it.listed.listing)).map(|it| it.handle.clone())
    }

    /// The rooms that this node runs.
    pub fn local(&self) -> Vec<RoomHandle<H::Room>> {
        self.local_where(|_| true)
    }

    /// Gets a permit to create a room. That may take a few seconds while the node is busy.
    pub async fn admit(&self, creator: ClientAddress) -> Result<NewRoomPermit, RoomLimit> {
        let (hosting, address) = (&self.table.hosting, creator.subscriber());
        let (share, limit) =
            (self.table.rooms_by_address.count(address), hosting.settings.rooms_per_address);
        let is_exempt = !limit.applies_to(address);
        // An exempt address, such as a load test's, is still limited in rooms with nobody
        // connected.
        if share.at_address() > limit.most
            && (!is_exempt || self.count_deserted(address) >= limit.most)
        {
            return Err(RoomLimit::Address);
        }
        let pending = self.pending.clone();
        if Arc::strong_count(&pending) - 1 + self.count() > hosting.settings.max_rooms {
            return Err(RoomLimit::Total);
        }
        let admitted = hosting.admission.admit(address, is_exempt).await.ok_or(RoomLimit::Cpu)?;
        let charge = Charge { address, _share: share, _admitted: admitted };
        Ok(NewRoomPermit { charge, _pending: pending })
    }

    /// The sole right to open a room with this id. No limit applies, so that a saved room always
    /// comes back. A new room needs [a permit](Self::admit) too.
    pub async fn reserve(&self, id: &str) -> Result<RoomReservation<H>, OpenError> {
        let hosting = &self.table.hosting;
        if hosting.phase() > NodePhase::Serving {
            return Err(OpenError::Draining);
        }
        let claim = hosting.claims.try_take(&self.claim_name(id)).await?.ok_or(OpenError::Taken)?;
        Ok(RoomReservation::new(self.table.clone(), id.into(), claim))
    }

    /// The room if it is open, and otherwise the right to open it. This waits for a room that is
    /// being opened, or is making its last save.
    pub async fn find_or_reserve(&self, id: &str) -> Result<Found<H>, OpenError> {
        let give_up = Instant::now() + BUSY_TIMEOUT;
        while Instant::now() < give_up {
            if let Some(room) = self.find(id).await? {
                return Ok(Found::Open(room));
            }
            match self.reserve(id).await {
                Err(OpenError::Taken) => tokio::time::sleep(BUSY_RETRY).await,
                reserved => return reserved.map(Found::Reserved),
            }
        }
        Err(OpenError::Taken)
    }

    /// How many of the rooms that are charged to this address have nobody connected.
    fn count_deserted(&self, creator: IpAddr) -> usize {
        let entries = self.table.entries.read();
        let created =
            entries.values().filter(|entry| entry.handle.charged_to.get() == Some(&creator));
        created.filter(|entry| !entry.listed.listing.members.iter().any(|it| it.present)).count()
    }

    fn local_where(&self, wanted: impl Fn(&str) -> bool) -> Vec<RoomHandle<H::Room>> {
        let entries = self.table.entries.read();
        let local = entries.iter().filter(|(id, entry)| entry.remote_node.is_none() && wanted(id));
        local.map(|(_, entry)| entry.handle.clone()).collect()
    }

    /// Every release must name a room's claim alike, or two nodes could both open the room.
    fn claim_name(&self, id: &str) -> String {
        format!("{}/{id}", self.table.protocol())
    }
}

/// Tells a directory's rooms of each new phase. It does not keep the directory alive, so a node
/// that fails to start leaves nothing behind.
async fn follow_phases<H: RoomHost>(
    directory: Weak<RoomDirectory<H>>,
    mut phases: watch::Receiver<NodePhase>,
) {
    while phases.changed().await.is_ok()
        && let Some(directory) = directory.upgrade()
    {
        directory.table.phase_control().inspect(|control| directory.control(None, control));
    }
}

/// What can be done with a [`RoomDirectory`] whatever its protocol.
pub trait AnyDirectory: Send + Sync {
    /// The protocol's connections on this node.
    fn connections(&self) -> &Arc<Connections>;

    /// See [`RoomHost::CLIENTS_RESUME`].
    fn clients_resume(&self) -> bool;

    /// How many rooms are open, on all nodes.
    fn count(&self) -> usize;

    /// How many of them this node runs.
    fn count_local(&self) -> usize;

    /// All rooms, oldest first.
    fn list(&self) -> Vec<Arc<ListedRoom>>;

    /// Sends `control` to the local room with this id, or to all local rooms if there is no id.
    fn control(&self, id: Option<&str>, control: &Control);

    /// Lists another node's room here, and starts its proxy.
    fn open_proxy(&self, room: RemoteRoom, listed: ListedRoom) -> Box<dyn RoomProxy>;
}

impl<H: RoomHost> AnyDirectory for RoomDirectory<H> {
    fn connections(&self) -> &Arc<Connections> {
        &self.table.connections
    }

    fn clients_resume(&self) -> bool {
        H::CLIENTS_RESUME
    }

    fn count(&self) -> usize {
        self.table.entries.read().len()
    }

    fn count_local(&self) -> usize {
        self.local().len()
    }

    fn list(&self) -> Vec<Arc<ListedRoom>> {
        let mut list: Vec<_> =
            self.table.entries.read().values().map(|entry| entry.listed.clone()).collect();
        list.sort_by(|a, b| (a.opened, &a.id).cmp(&(b.opened, &b.id)));
        list
    }

    fn control(&self, id: Option<&str>, control: &Control) {
        for room in self.local_where(|its| id.is_none_or(|id| id == its)) {
            room.send(RoomEvent::Control(control.clone()));
        }
    }

    fn open_proxy(&self, room: RemoteRoom, listed: ListedRoom) -> Box<dyn RoomProxy> {
        proxy::open(self.table.clone(), room, listed)
    }
}
