//! Tests of listeners and connections, on loopback.

mod connections;
#[path = "../support/sockets.rs"]
mod sockets;
mod stopping;
mod webtransport;
