//! What every kind of room shares: membership, interest, and paced delivery with backpressure.
//!
//! A [`Room`] takes events and the time, and yields [`Delivery`] steps. A [`Fanout`] applies those
//! to each member's [`Outbox`], which decides when to write and what shares the write. Nothing here
//! touches a socket or reads a clock: the server does both, and [`TestHarness`] fakes both in
//! tests.
//!
//! This crate is a part of the Thinwire server, and its API may change with any release.

mod buffer;
mod compression;
mod drain;
mod fanout;
mod harness;
mod message;
mod outbox;
mod relay;
mod room;
mod roster;
mod seats;
mod token_bucket;
pub mod websocket;

pub use buffer::transient_buffer;
pub use drain::{DrainStep, DrainTimer};
pub use fanout::{Fanout, Recipient, earliest};
pub use harness::TestHarness;
pub use message::{
    Class, Close, Compression, Format, Framing, Message, Movement, QueuedMessage, SendPermit,
    WriteHooks,
};
pub use outbox::{Outbox, Pacing, SocketWrite, WriteOutcome, WriteStats};
pub use relay::{Batch, FarPositions, Point, Relay};
pub use room::{
    ClientId, Control, Delivery, Drain, ListedRoom, Listing, Member, Output, Room, User,
};
pub use roster::{JoinPolicy, JoinRefusal, Roster, Seat};
pub use seats::{MAX_SEATS, Seats, Slot};
pub use token_bucket::TokenBucket;
