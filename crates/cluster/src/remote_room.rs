//! Sends requests to a room on another node.

use std::sync::Arc;

use bytes::Bytes;
use thinwire_rooms::{ClientId, SendPermit};

use crate::peer::Peer;
use crate::wire::{CallId, NodeId, PeerMessage, RoomKey};

/// A room that a peer runs. What is sent after the peer has been given up is dropped.
pub struct RemoteRoom {
    pub(crate) peer: Arc<Peer>,
    pub(crate) key: RoomKey,
}

impl RemoteRoom {
    /// Which opening of the room this is.
    pub fn key(&self) -> RoomKey {
        self.key
    }

    /// The node that runs it.
    pub fn node(&self) -> NodeId {
        self.peer.id
    }

    /// Passes on a client's request. If it has a `call`, its answer goes to the room's proxy.
    pub fn request(
        &self,
        ClientId(client): ClientId,
        request: Bytes,
        permit: Option<SendPermit>,
        call: Option<CallId>,
    ) {
        let permit = permit.and_then(|permit| self.peer.export_permit(permit));
        self.peer.send(&PeerMessage::Request { room: self.key, client, request, permit, call });
    }

    /// Tells the room that a client is gone.
    pub fn disconnect(&self, ClientId(client): ClientId) {
        self.peer.send(&PeerMessage::Disconnect { room: self.key, client });
    }
}
