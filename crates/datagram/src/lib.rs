//! Carries a WebSocket's messages in datagrams beside it, so that a lost packet delays them by
//! milliseconds and not by one of TCP's timeouts.
//!
//! Small messages are appended to a byte stream. A datagram has an offset in that stream, and the
//! bytes that the peer has not acknowledged. Whatever stays unacknowledged is sent on the WebSocket
//! too, and the receiver takes the copy that comes first. So each message arrives once and in
//! order, whatever becomes of the datagrams. `docs/internals/protocol.md` specifies the format.
//!
//! A [`Channel`] does that for both ends. A [`ServerLink`] decides when a connection uses
//! datagrams, and a [`ClientLink`] follows it. Nothing here touches a socket or reads a clock: the
//! server and the client each drive theirs with WebTransport.
//!
//! This crate is a part of Thinwire, and its API may change with any release.

mod channel;
mod client;
mod loss;
mod receiver;
mod sender;
mod server;
mod wire;

pub use channel::Channel;
pub use client::ClientLink;
pub use loss::DatagramCounts;
pub use server::{Mode, ServerLink};
pub use wire::{CAPABILITY, Control, Datagram, MAX_DATAGRAM_BYTES, Malformed, Offer};
