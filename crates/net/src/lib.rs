//! Sockets: accepting them, upgrading them to WebSockets, and reading and writing those.
//!
//! A [`Listener`] serves HTTP routes under the limits of a [`Network`]. A route turns an
//! [`Upgrade`] into a [`Connection`], the reading half of a client, which one session owns. Its
//! [`SocketWriter`] is the writing half, which rooms share. Each protocol keeps its clients in its
//! own [`Connections`], and nothing here knows what any of them says. An [`HttpClient`] makes the
//! server's own requests to other services.
//!
//! A connection can also take up the [`Offers`] of a [`WebTransportListener`]. Its small messages
//! then travel in datagrams while its link loses packets, which neither its session nor its room
//! notices.
//!
//! This crate is a part of the Thinwire server, and its API may change with any release.

mod address;
mod backlogs;
mod budget;
mod by_address;
mod connection;
mod connections;
mod datagram_link;
mod disconnect;
mod file_limit;
mod head_timeout;
mod http_client;
mod idle;
mod large_messages;
mod listener;
mod network;
mod offers;
mod self_signed;
mod stream;
mod threads;
mod timeout;
mod tls;
mod traffic;
mod upgrade;
mod webtransport;
mod writer;

pub use address::{ClientAddress, PerAddress};
pub use budget::{BULK_BYTES, Budget, MemoryBudget, SENDER_BUDGET_BYTES};
pub use by_address::{AddressCounter, AddressMap, Counted};
pub use connection::{Connection, Received};
pub use connections::{ConnectionPolicy, Connections};
pub use disconnect::Disconnect;
pub use file_limit::raise_file_limit;
pub use http_client::{HttpClient, SecureUrl};
pub use listener::{Endpoint, Listener};
pub use network::{CLOSE_TIMEOUT, Network, NetworkSettings};
pub use offers::{Offers, WebTransportSettings};
pub use thinwire_datagram::{CAPABILITY as DATAGRAMS, Mode as DatagramMode};
pub use threads::{ThreadClock, block_in_place, lower_thread_priority};
pub use timeout::peer_timeout;
pub use tls::{Tls, TlsError, TlsFiles};
pub use traffic::{DELAY_BOUNDS_MS, DatagramTraffic, DelayHistogram, Traffic};
pub use upgrade::Upgrade;
pub use webtransport::WebTransportListener;
pub use writer::SocketWriter;
