//! The peers that this node knows, and the rooms that it has listed to them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::LocalRoom;
use crate::peer::Peer;
use crate::wire::{NodeId, PeerMessage, RoomKey, encode};

#[derive(Default)]
pub struct Membership {
    /// One lock, so that a new peer gets each room's listing and then every change to it.
    state: Mutex<State>,
    /// The nodes that a starting node need not wait for: those that have listed all their rooms,
    /// and those of another version, which never will.
    pub accounted_for: watch::Sender<HashSet<NodeId>>,
}

#[derive(Default)]
struct State {
    peers: Vec<Arc<Peer>>,
    draining: bool,
    /// Our rooms, each with its latest [`PeerMessage::Listed`].
    rooms: HashMap<RoomKey, (Arc<dyn LocalRoom>, Bytes)>,
}

impl Membership {
    pub fn peers(&self) -> Vec<Arc<Peer>> {
        self.state.lock().peers.clone()
    }

    /// Adds a peer, and sends it the listings of all our rooms.
    pub fn add_peer(&self, peer: &Arc<Peer>) {
        let mut state = self.state.lock();
        state.rooms.values().for_each(|(_, listed)| peer.send_encoded(listed));
        if state.draining {
            peer.send(&PeerMessage::Draining);
        }
        peer.send(&PeerMessage::ListComplete);
        state.peers.push(peer.clone());
    }

    pub fn remove_peer(&self, peer: &Arc<Peer>) {
        self.state.lock().peers.retain(|known| !Arc::ptr_eq(known, peer));
        self.accounted_for.send_modify(|nodes| _ = nodes.remove(&peer.id));
    }

    /// Adds a node to `accounted_for`. Returns false if it was there already.
    pub fn account_for(&self, node: NodeId) -> bool {
        self.accounted_for.send_if_modified(|nodes| nodes.insert(node))
    }

    pub fn broadcast(&self, message: &PeerMessage) {
        let message = encode(message);
        self.state.lock().peers.iter().for_each(|peer| peer.send_encoded(&message));
    }

    pub fn announce_drain(&self) {
        self.state.lock().draining = true;
        self.broadcast(&PeerMessage::Draining);
    }

    pub fn list(&self, key: RoomKey, room: Arc<dyn LocalRoom>, listed: &PeerMessage) {
        let listed = encode(listed);
        let mut state = self.state.lock();
        state.peers.iter().for_each(|peer| peer.send_encoded(&listed));
        state.rooms.insert(key, (room, listed));
    }

    pub fn unlist(&self, key: RoomKey) {
        self.state.lock().rooms.remove(&key);
        self.broadcast(&PeerMessage::Unlisted(key));
    }

    pub fn room(&self, key: RoomKey) -> Option<Arc<dyn LocalRoom>> {
        self.state.lock().rooms.get(&key).map(|(room, _)| room.clone())
    }
}
