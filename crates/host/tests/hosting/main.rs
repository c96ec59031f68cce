//! Hosting and the cluster, with a small chat protocol in place of the server's.

#[path = "../../../store/tests/support/nats.rs"]
mod nats;
#[path = "../../../net/tests/support/sockets.rs"]
mod sockets;

mod chat;
mod cluster;
mod node;
mod one_node;
