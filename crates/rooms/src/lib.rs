//! What every kind of room shares: membership, interest, and paced delivery with backpressure.
//!
//! A [`Room`] takes events and the time, and yields [`Delivery`] steps. A [`Fanout`] applies those
//! to each member's [`Outbox`], which decides when to write and what shares the write. Nothing
//! here touches a socket or reads a clock: the server does both, and [`Stage`] fakes both in tests.
//!
//! This crate is a part of the Thinwire server, and its API may change with any release.

mod bucket;
mod buffer;
mod fanout;
mod message;
mod outbox;
mod relay;
mod room;
mod roster;
mod seats;
mod stage;
pub mod websocket;

pub use bucket::Bucket;
pub use buffer::transient_buffer;
pub use fanout::{Fanout, Port, earliest};
pub use message::{Class, Close, Framing, Message, Movement, Parcel, Receipt};
pub use outbox::{Flushed, Outbox, Pacing, Taken, Tally};
pub use relay::{Batch, Point, Relay};
pub use room::{ClientId, Control, Delivery, Drain, Listing, Member, Output, Room, User};
pub use roster::{Door, Refusal, Roster, Seat};
pub use seats::{MAX_SEATS, Seats, Slot};
pub use stage::Stage;
