//! What all listeners and connections of one process share.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use ipnet::IpNet;
use prometheus_client::metrics::counter::Counter;
use ring::hmac;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::backlogs::Backlogs;
use crate::large_messages::LargeMessages;
use crate::{AddressCounter, ClientAddress, Counted, MemoryBudget, PerAddress};

/// How long a stop waits for HTTP answers and clients' last messages to be sent.
pub const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

/// The limits that apply to connections of any protocol.
#[derive(Clone)]
pub struct NetworkSettings {
    /// The proxies whose `X-Forwarded-For` is believed.
    pub trusted_proxies: Vec<IpNet>,
    /// The most connections in all.
    pub max_connections: usize,
    /// The most connections from one address.
    pub connections_per_address: PerAddress,
    /// The time allowed for a TLS handshake, or for a request's headers.
    pub handshake_timeout: Duration,
    /// For messages over [`BULK_BYTES`](crate::BULK_BYTES), by their sender's address.
    pub large_messages: MemoryBudget,
    /// For what is queued behind full sockets, by their reader's address.
    pub backlogs: MemoryBudget,
}

/// Which limit a connection would exceed.
#[derive(Clone, Copy)]
pub(crate) enum TooMany {
    InAll,
    FromAddress,
}

impl TooMany {
    pub fn response(self) -> (StatusCode, &'static str) {
        match self {
            Self::InAll => {
                (StatusCode::SERVICE_UNAVAILABLE, "This server has too many connections.\n")
            }
            Self::FromAddress => {
                (StatusCode::TOO_MANY_REQUESTS, "Too many connections from your address.\n")
            }
        }
    }
}

/// The process's sockets, taken together.
pub struct Network {
    /// Cancel it to close the listeners, and each HTTP connection once its request is answered or
    /// [`CLOSE_TIMEOUT`] has passed.
    pub stopping: CancellationToken,
    /// The tasks of listeners, and of HTTP and WebSocket connections.
    pub tasks: TaskTracker,
    /// Connections that were refused because the server or their address had too many.
    pub refused_connections: Counter,
    pub(crate) settings: NetworkSettings,
    pub(crate) large_messages: LargeMessages,
    pub(crate) backlogs: Arc<Backlogs>,
    sockets: AddressCounter,
    log_key: hmac::Key,
}

impl Network {
    /// A network with no listeners yet.
    pub fn new(settings: NetworkSettings) -> Arc<Self> {
        Arc::new(Self {
            stopping: CancellationToken::new(),
            tasks: TaskTracker::new(),
            refused_connections: Counter::default(),
            large_messages: LargeMessages::new(settings.large_messages),
            backlogs: Backlogs::start(settings.backlogs),
            sockets: AddressCounter::default(),
            settings,
            log_key: hmac::Key::new(hmac::HMAC_SHA256, &rand::random::<[u8; 32]>()),
        })
    }

    /// What logs show in place of an address. It is the same only within one run of the server.
    pub fn pseudonym(&self, address: ClientAddress) -> String {
        let tag = hmac::sign(&self.log_key, address.ip.to_string().as_bytes());
        hex::encode(&tag.as_ref()[..5])
    }

    /// Counts a socket that was just accepted. A trusted proxy's counts only against the total.
    pub(crate) fn admit_socket(&self, address: ClientAddress) -> Result<Counted, TooMany> {
        // Count a proxy's sockets under a placeholder address. Its clients are counted by their own
        // addresses, and one of those may equal the proxy's.
        let key = if address.proxied { Ipv4Addr::UNSPECIFIED.into() } else { address.subscriber() };
        let slot = self.sockets.count(key);
        if slot.in_all() > self.settings.max_connections {
            self.refused_connections.inc();
            return Err(TooMany::InAll);
        }
        if address.proxied { Ok(slot) } else { self.check_share(address, slot) }
    }

    /// Counts a WebSocket by the address that its proxy reports. This replaces its socket's count.
    pub(crate) fn admit_proxied(&self, address: ClientAddress) -> Result<Counted, TooMany> {
        self.check_share(address, self.sockets.count(address.subscriber()))
    }

    fn check_share(&self, address: ClientAddress, slot: Counted) -> Result<Counted, TooMany> {
        let limit = self.settings.connections_per_address;
        if slot.at_address() > limit.most && limit.applies_to(address.subscriber()) {
            self.refused_connections.inc();
            return Err(TooMany::FromAddress);
        }
        Ok(slot)
    }
}
