//! Several nodes as one server, on NATS. A single node uses none of this.
//!
//! JetStream decides which node runs a room ([`Leases`]). That node lists the room to all others,
//! each of which opens a [`RoomProxy`] for it. Requests and deliveries travel as [`wire`] messages,
//! on one reliable channel for each pair of nodes.
//!
//! Requests, answers and notices are opaque bytes here. Start at [`Cluster`], and at [`Delegate`]
//! for what it needs from the rest of the node.
//!
//! This crate is a part of the Thinwire server, and its API may change with any release.

mod channel;
mod cluster;
mod delegate;
mod dispatcher;
mod lease;
mod membership;
mod peer;
mod register;
mod remote_fanout;
mod remote_room;
mod transport;
pub mod wire;

pub use cluster::Cluster;
pub use delegate::{AnswerCallback, Delegate, LocalRoom, RoomProxy};
pub use lease::{Lease, Leases, Term};
pub use register::Register;
pub use remote_fanout::RemoteFanout;
pub use remote_room::RemoteRoom;
pub use wire::{NodeId, RoomKey};
