//! [`Server`] is a real room with its game, for tests that speak the wire format themselves.
//! [`Net`] joins real client sessions to one, over links that a test can slow, stall and cut, and
//! that lose packets.

mod datagrams;
mod game;
mod net;
mod outcomes;
#[path = "../../../../datagram/tests/support/pair.rs"]
mod pair;
mod server;

use std::time::Duration;

pub use game::{Checksum, RELAY, ROLLBACK};
pub use net::{Arrival, Link, Net};
pub use outcomes::{OutcomeStore, SCORED, Totals, rules_for};
pub use pair::Udp;
pub use server::{Member, Server, user};

pub const fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}
