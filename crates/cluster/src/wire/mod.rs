//! What nodes send each other, in postcard.
//!
//! Postcard has no field names, and cannot skip what it does not know: a node that meets a new
//! variant drops the peer that sent it. So **any** change here, or to the requests, answers and
//! notices that travel inside, needs a new [`VERSION`]. Golden fixtures hold each version to that.

pub mod rooms;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use self::rooms::{WireDelivery, WireListedRoom};

/// The wire version, which is in every NATS subject. Nodes that differ in it share the store and
/// its leases, so no room has two owners, but they cannot reach each other's rooms.
pub const VERSION: u32 = 2;

/// A node's id, which is new for each run of its process.
pub type NodeId = u64;

/// One opening of a room: the revision of its claim. Of two rooms with one id, the higher key wins.
pub type RoomKey = u64;

/// A send permit that its owner's node keeps until the peer [releases](PeerMessage::Release) it.
pub type PermitId = u64;

/// Matches an [answer](PeerMessage::Answer) to its request.
pub type CallId = u64;

/// One NATS message.
#[derive(Debug, Serialize, Deserialize)]
pub enum Packet {
    /// Sent to all, so that nodes find each other. Its encoding is the same in every version, which
    /// is how a node can report one that it cannot work with.
    Hello(NodeId),
    /// A part of the channel to one node.
    Segment {
        /// Its sender.
        from: NodeId,
        /// An end that gives up on a channel starts another, with a higher number.
        session: u64,
        /// The bytes and the acknowledgement.
        segment: Segment,
    },
}

/// A range of a channel's bytes, with an acknowledgement of the other direction's.
#[derive(Debug, Serialize, Deserialize)]
pub struct Segment {
    /// How many bytes have arrived from the other direction.
    pub received: u64,
    /// Where `bytes` belong in the stream.
    pub offset: u64,
    /// Empty in a keepalive.
    pub bytes: Bytes,
}

/// One message on a channel.
#[derive(Debug, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the fields' types say what they are")]
pub enum PeerMessage {
    /// Something that every node must act on.
    Notice(Bytes),
    /// The sender's figures for the dashboard, as JSON.
    Status(Bytes),
    /// The sender runs this room, which is new or has changed.
    Listed { room: RoomKey, protocol: String, listed: WireListedRoom },
    /// All of the sender's rooms have been listed.
    ListComplete,
    /// The room takes no more members.
    Unlisted(RoomKey),
    /// Nothing more will come from this room.
    Ended(RoomKey),
    /// From a client of the sender's to a room of the receiver's.
    Request {
        room: RoomKey,
        client: u64,
        request: Bytes,
        permit: Option<PermitId>,
        call: Option<CallId>,
    },
    /// A client of the sender's has left a room of the receiver's.
    Disconnect { room: RoomKey, client: u64 },
    /// From a room of the sender's to its members on the receiver.
    Deliver { room: RoomKey, deliveries: Vec<WireDelivery>, permit: Option<PermitId> },
    /// A room's answer to a request.
    Answer { room: RoomKey, call: CallId, answer: Bytes },
    /// What came with this permit has been written to every socket, so its client may send more.
    Release(PermitId),
    /// Asks for a [`PeerMessage::SyncReply`].
    SyncRequest,
    /// Everything that the sender had queued when the request arrived has come before this.
    SyncReply,
    /// The sender opens no more rooms.
    Draining,
    /// The sender is stopping.
    Goodbye,
}

/// Bytes from another node that are not what this version expects.
#[derive(Debug, PartialEq, Eq)]
pub struct Unreadable;

/// Encodes anything that goes to another node.
pub fn encode(value: &impl Serialize) -> Bytes {
    postcard::to_allocvec(value).expect("what nodes exchange is plain data").into()
}

/// Decodes what [`encode`] made.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Unreadable> {
    postcard::from_bytes(bytes).map_err(|_| Unreadable)
}
