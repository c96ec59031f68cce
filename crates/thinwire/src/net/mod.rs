//! Sockets: accepting them, turning them into WebSockets, and reading and writing those.
//!
//! A [`Link`] is the writing side of a client, which rooms share. A [`Connection`] is its reading
//! side, which one session owns.

mod address;
mod connection;
mod link;
mod links;
mod listener;
mod stream;
mod tls;
mod upgrade;

pub use address::{Addresses, Peer};
pub use connection::{BULK_BYTES, Connection, End, Received, SHARE_BYTES, Terms};
pub use link::{Link, SharedLink};
pub use links::Links;
pub use listener::Listener;
pub use tls::Tls;
pub use upgrade::Upgrade;
