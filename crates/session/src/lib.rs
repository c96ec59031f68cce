//! The client's end of the native protocol, with no socket and no clock.
//!
//! A [`Session`] takes what its socket does and the time, and yields [`Transmit`]s and
//! [`SessionEvent`]s. The messages and the server's end are in `thinwire-native`, and this crate's
//! tests run the two ends together.
//!
//! This crate is a part of Thinwire. Only what `thinwire-client` exports from it is kept
//! compatible, and the rest may change with any release.

mod api;
mod kind;
mod pinger;
mod rate_limit;
mod seat;
mod send_buffer;
mod session;
mod uplink;

pub use api::{Failure, Loader, SendError, SendId, SessionEvent, Transmit};
pub use seat::Seat;
pub use session::Session;
