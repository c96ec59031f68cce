//! What all listeners and connections of one process share.

use std::sync::Arc;
use std::time::Duration;

use ipnet::IpNet;
use prometheus_client::metrics::counter::Counter;
use ring::hmac;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::address::{AddressSlot, AddressTable};
use crate::{ClientAddress, PerAddress};

/// How long a stop waits for HTTP answers and clients' last messages to be sent.
pub const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

/// The limits that apply before a connection's protocol is known.
#[derive(Clone)]
pub struct NetworkSettings {
    /// The proxies whose `X-Forwarded-For` is believed.
    pub trusted_proxies: Vec<IpNet>,
    /// The most connections from one address.
    pub connections_per_address: PerAddress,
    /// The time allowed for a TLS handshake, or for a request's headers.
    pub handshake_timeout: Duration,
}

/// The process's sockets, taken together.
pub struct Network {
    /// Cancel it to close the listeners, and each HTTP connection once its request is answered or
    /// [`CLOSE_TIMEOUT`] has passed.
    pub stopping: CancellationToken,
    /// The tasks of listeners, and of HTTP and WebSocket connections.
    pub tasks: TaskTracker,
    /// Connections that were refused because their address had too many.
    pub refused_connections: Counter,
    pub(crate) settings: NetworkSettings,
    addresses: AddressTable,
    log_key: hmac::Key,
}

impl Network {
    /// A network with no listeners yet.
    pub fn new(settings: NetworkSettings) -> Arc<Self> {
        Arc::new(Self {
            stopping: CancellationToken::new(),
            tasks: TaskTracker::new(),
            refused_connections: Counter::default(),
            addresses: AddressTable::new(settings.connections_per_address),
            settings,
            log_key: hmac::Key::new(hmac::HMAC_SHA256, &rand::random::<[u8; 32]>()),
        })
    }

    /// What logs show in place of an address. It is the same only within one run of the server.
    pub fn pseudonym(&self, address: ClientAddress) -> String {
        let tag = hmac::sign(&self.log_key, address.ip.to_string().as_bytes());
        hex::encode(&tag.as_ref()[..5])
    }

    /// Counts one more connection, or a refusal if its address has too many.
    pub(crate) fn admit(&self, address: ClientAddress) -> Option<AddressSlot> {
        let slot = self.addresses.take_slot(address);
        if slot.is_none() {
            self.refused_connections.inc();
        }
        slot
    }
}
