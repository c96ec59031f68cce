//! What nodes say to each other.
//!
//! Nodes of two releases meet in an upgrade, and postcard has no field names. So these types and
//! those inside them only ever gain variants, at the end. Anything more needs a new [`VERSION`].

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use thinwire_rooms::{ClientId, Delivery};

use super::channel::Segment;
use super::{NodeId, RoomKey};
use crate::host::Listed;
use crate::node::{Dialect, Notice};

/// It is a part of every subject, so nodes that differ in it share the store but no rooms.
pub const VERSION: u32 = 1;

/// One NATS message.
#[derive(Serialize, Deserialize)]
pub enum Packet {
    /// To all, so that nodes find each other.
    Hello(NodeId),
    /// To one node. Whichever end gives up on a channel starts another with a higher `session`.
    Segment { from: NodeId, session: u64, segment: Segment },
    /// To itself. Once it arrives, so has all that NATS had for this node before.
    Marker(u64),
}

/// Something that its sender keeps until it is [settled](Post::Settled).
pub type Ticket = u64;

/// One message on a channel.
#[derive(Serialize, Deserialize)]
pub enum Post {
    Notice(Notice),
    /// The sender's figures for the dashboard, as JSON.
    Status(Bytes),
    /// The sender runs this room, which is new or has changed.
    Listed(RoomKey, Dialect, Listed),
    /// All of the sender's rooms have been listed.
    Introduced,
    Unlisted(RoomKey),
    /// Nothing more will come from this room.
    Ended(RoomKey),
    /// From a client of the sender's to a room of the receiver's.
    Request {
        room: RoomKey,
        client: ClientId,
        request: Bytes,
        permit: Option<Ticket>,
        question: Option<u64>,
    },
    Disconnect(RoomKey, ClientId),
    /// From a room of the sender's to its members on the receiver.
    Deliver {
        room: RoomKey,
        deliveries: Vec<Delivery>,
        permit: Option<Ticket>,
    },
    Answer {
        room: RoomKey,
        question: u64,
        answer: Bytes,
    },
    /// What came with this permit has been written to every socket, so its client may send more.
    Settled(Ticket),
    /// The sender opens no more rooms.
    Retiring,
    /// The sender is stopping.
    Goodbye,
}

pub fn encode(value: &impl Serialize) -> Bytes {
    postcard::to_allocvec(value).expect("what nodes exchange is plain data").into()
}
