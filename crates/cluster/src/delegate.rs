//! What the cluster needs from the rest of its node.

use bytes::Bytes;
use thinwire_rooms::{ClientId, Delivery, ListedRoom, SendPermit};

use crate::RemoteRoom;
use crate::wire::{CallId, Unreadable};

/// Takes a room's answer to one request.
pub type AnswerCallback<T> = Box<dyn FnOnce(T) + Send>;

/// The cluster's callbacks into the rest of the node. Messages from all peers are handled on one
/// task, so the methods must not block. A peer that sends something [`Unreadable`] is given up.
pub trait Delegate: Send + Sync {
    /// Acts on a notice from another node.
    fn handle_notice(&self, notice: &[u8]) -> Result<(), Unreadable>;

    /// Lists a peer's room on this node.
    fn open_proxy(
        &self,
        protocol: &str,
        room: RemoteRoom,
        listed: ListedRoom,
    ) -> Result<Box<dyn RoomProxy>, Unreadable>;

    /// This node's lease has lapsed, so other nodes may take over whatever it had claimed.
    fn handle_lease_lapse(&self);
}

/// A room that this node runs, as other nodes' clients reach it.
pub trait LocalRoom: Send + Sync {
    /// Hands it an encoded request.
    fn request(
        &self,
        client: ClientId,
        request: &[u8],
        permit: Option<SendPermit>,
        answer: Option<AnswerCallback<Bytes>>,
    ) -> Result<(), Unreadable>;

    /// Tells it that a client is gone.
    fn disconnect(&self, client: ClientId);
}

/// What stands in on this node for a peer's room. It is dropped when the room has ended or the
/// peer is given up, and must then let go of any members that it still has.
pub trait RoomProxy: Send {
    /// The room's listing has changed.
    fn relist(&self, listed: ListedRoom);

    /// The room takes no more members.
    fn unlist(&self);

    /// The peer is given up, so a request that has no answer may have been handled all the same.
    fn lose_contact(&self);

    /// Queues the room's deliveries for its members on this node.
    fn deliver(&self, deliveries: &mut dyn Iterator<Item = Delivery>, permit: Option<SendPermit>);

    /// The room has answered a request.
    fn answer(&self, call: CallId, answer: &[u8]) -> Result<(), Unreadable>;
}
