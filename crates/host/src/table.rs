//! The open rooms of one protocol, as this node knows them.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::RwLock;
use thinwire_cluster::wire::{Unreadable, decode, encode};
use thinwire_cluster::{AnswerCallback, LocalRoom, NodeId, RoomKey};
use thinwire_net::{AddressCounter, Connections, Counted};
use thinwire_rooms::{ClientId, Control, ListedRoom, Listing, SendPermit};

use crate::mailbox::RoomEvent;
use crate::{Answer, Hosting, ListChange, NodePhase, RoomHandle, RoomHost};

pub(crate) struct Entry<H: RoomHost> {
    pub listed: Arc<ListedRoom>,
    pub handle: RoomHandle<H::Room>,
    pub key: RoomKey,
    /// The node that runs it, unless this one does.
    pub remote_node: Option<NodeId>,
}

/// Counts a room against an address's share of the rooms and of the CPU.
pub(crate) struct Charge {
    pub address: IpAddr,
    pub _share: Counted,
    pub _admitted: Arc<Counted>,
}

/// The open rooms by id. Room tasks and proxies update it, and the directory reads it.
pub(crate) struct RoomTable<H: RoomHost> {
    pub hosting: Arc<Hosting>,
    pub connections: Arc<Connections>,
    pub entries: RwLock<HashMap<String, Entry<H>>>,
    pub rooms_by_address: AddressCounter,
}

impl<H: RoomHost> RoomTable<H> {
    pub fn protocol(&self) -> &'static str {
        self.connections.policy.protocol
    }

    /// Charges a room that is open already, so no limit applies.
    pub fn charge(&self, address: IpAddr) -> Charge {
        let _admitted = self.hosting.admission.count(address);
        Charge { address, _share: self.rooms_by_address.count(address), _admitted }
    }

    /// Adds a room, unless the table has a later opening of it. That happens when a node which was
    /// paused lists a room that has since moved.
    pub fn insert(&self, entry: Entry<H>) {
        self.tell_peers(&entry);
        let (listed, mut entries) = (entry.listed.clone(), self.entries.write());
        if entries.get(&listed.id).is_none_or(|known| known.key <= entry.key) {
            entries.insert(listed.id.clone(), entry);
            drop(entries);
            H::announce(&self.connections, &listed.id, ListChange::Opened(&listed.listing));
        }
    }

    /// Changes a listing. The handle tells the room apart from a later one with its id.
    pub fn update(&self, id: &str, handle: &RoomHandle<H::Room>, listing: Listing) {
        if let Some(entry) = self.entries.write().get_mut(id).filter(|it| it.handle.is(handle)) {
            if listing.slow_motion != entry.listed.listing.slow_motion
                && entry.remote_node.is_none()
            {
                self.log_speed(id, &listing);
            }
            let opened = entry.listed.opened;
            entry.listed = Arc::new(ListedRoom { id: id.to_owned(), opened, listing });
            self.tell_peers(entry);
        }
    }

    pub fn remove(&self, id: &str, handle: &RoomHandle<H::Room>) {
        let mut entries = self.entries.write();
        if entries.get(id).is_some_and(|entry| entry.handle.is(handle)) {
            entries.remove(id);
            drop(entries);
            H::announce(&self.connections, id, ListChange::Closed);
        }
    }

    /// What the node's phase asks of every room.
    pub fn phase_control(&self) -> Option<Control> {
        let has_successor = || self.hosting.cluster.as_ref().is_some_and(|it| it.has_successor());
        match self.hosting.phase() {
            NodePhase::Serving => None,
            // The clients follow their room to another node, so there is nothing to wait for.
            NodePhase::Draining if H::CLIENTS_RESUME && has_successor() => Some(Control::Shutdown),
            NodePhase::Draining => Some(Control::Drain(self.hosting.settings.drain)),
            NodePhase::Stopping => Some(Control::Shutdown),
        }
    }

    fn log_speed(&self, room: &str, Listing { game, slow_motion, .. }: &Listing) {
        let dialect = self.protocol();
        if *slow_motion {
            let cause = "its game needs more CPU than it gets";
            tracing::warn!(dialect, room, game, cause, "a room runs in slow motion");
        } else {
            tracing::info!(dialect, room, game, "a room is no longer in slow motion");
        }
    }

    fn tell_peers(&self, entry: &Entry<H>) {
        if let (Some(cluster), None) = (&self.hosting.cluster, entry.remote_node) {
            let room = Arc::new(WireAdapter::<H>(entry.handle.clone()));
            cluster.list(entry.key, self.protocol(), ListedRoom::clone(&entry.listed), room);
        }
    }
}

/// Decodes other nodes' requests for one of our rooms, and encodes its answers.
struct WireAdapter<H: RoomHost>(RoomHandle<H::Room>);

impl<H: RoomHost> LocalRoom for WireAdapter<H> {
    fn request(
        &self,
        client: ClientId,
        request: &[u8],
        permit: Option<SendPermit>,
        answer: Option<AnswerCallback<Bytes>>,
    ) -> Result<(), Unreadable> {
        let request = decode::<H::WireRequest>(request)?.into();
        let answer = answer.map(|reply| -> AnswerCallback<Answer<H>> {
            Box::new(move |answer| reply(encode(&H::WireAnswer::from(answer))))
        });
        self.0.send(RoomEvent::Request { client, request, permit, answer });
        Ok(())
    }

    fn disconnect(&self, client: ClientId) {
        self.0.send(RoomEvent::Disconnect(client));
    }
}
