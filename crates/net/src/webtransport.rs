//! Accepts WebTransport sessions on a UDP port, and hands each to the connection that offered it.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::SystemTime;

use rustls::server::ResolvesServerCert;
use socket2::{Domain, Socket, Type};
use thinwire_webtransport::{Session, transport_config};
use tokio::time::{Instant, sleep_until, timeout_at};
use wtransport::endpoint::{IncomingSession, endpoint_side};
use wtransport::{Endpoint, ServerConfig};

use crate::offers::{Offers, WebTransportSettings};
use crate::self_signed::SelfSigned;
use crate::tls::provider;
use crate::{AddressCounter, ClientAddress, Counted, Network, NetworkSettings, Tls};

/// The most concurrent handshakes, in all and from one address. A failed one stays counted for the
/// whole handshake timeout, which also limits the rate of failures.
const MAX_HANDSHAKES: usize = 256;
const MAX_HANDSHAKES_PER_ADDRESS: usize = 64;

/// The limit for addresses with no open offer. They are let in because a client's UDP may come from
/// another address than its WebSocket, but they must not crowd out the addresses that have one.
const MAX_HANDSHAKES_WITHOUT_OFFER: usize = MAX_HANDSHAKES / 2;

/// All sessions share the socket, and what overflows its buffer looks like a lossy link. The system
/// may grant less.
const SOCKET_BUFFER_BYTES: usize = 4 << 20;

/// A bound UDP port.
pub struct WebTransportListener {
    endpoint: Endpoint<endpoint_side::Server>,
    offers: Arc<Offers>,
}

impl WebTransportListener {
    /// Binds `address`, with the operator's certificate if that is for the public host, or else a
    /// self-signed one. No offer is made while the server `is_overloaded`.
    pub fn bind(
        address: SocketAddr,
        settings: WebTransportSettings,
        tls: Option<Arc<Tls>>,
        is_overloaded: impl Fn() -> bool + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
        // Make `[::]` dual-stack, which other systems do by default.
        if cfg!(windows) && address.is_ipv6() {
            socket.set_only_v6(false)?;
        }
        let _ = socket.set_recv_buffer_size(SOCKET_BUFFER_BYTES);
        socket.bind(&address.into())?;
        let tls =
            tls.filter(|tls| settings.public_host.as_ref().is_none_or(|host| tls.is_for(host)));
        let (certificate, self_signed): (Arc<dyn ResolvesServerCert>, _) = match tls {
            Some(tls) => (tls, None),
            None => {
                let self_signed = SelfSigned::new(SystemTime::now());
                (self_signed.clone(), Some(self_signed))
            }
        };
        let endpoint = Endpoint::server(server_config(socket, certificate))?;
        let bound = endpoint.local_addr()?;
        let offers = Offers::new(settings, bound, self_signed, Box::new(is_overloaded));
        Ok(Self { endpoint, offers })
    }

    /// Where it listens, with the real port if 0 was asked for.
    pub fn address(&self) -> SocketAddr {
        self.offers.bound
    }

    /// The offers with which connections send their clients to this port.
    pub fn offers(&self) -> Arc<Offers> {
        self.offers.clone()
    }

    /// Accepts sessions until the network stops.
    pub async fn serve(self, network: Arc<Network>) {
        let (handshakes, sessions) = <(AddressCounter, AddressCounter)>::default();
        while let Some(incoming) =
            network.stopping.run_until_cancelled(self.endpoint.accept()).await
        {
            let ip = incoming.remote_address().ip();
            let address = ClientAddress::of_socket(Some(ip), &network.settings.trusted_proxies);
            let (is_any_open, has_offer) = self.offers.are_open(address.subscriber());
            if !is_any_open {
                incoming.refuse();
                continue;
            }
            // A forged source address must not use up the share of its real owner.
            if !incoming.remote_address_validated() {
                incoming.retry();
                continue;
            }
            let [handshake, slot] =
                [&handshakes, &sessions].map(|it| it.count(address.subscriber()));
            if !is_within_limits(&network.settings, address, has_offer, &handshake, &slot) {
                network.refused_connections.inc();
                incoming.refuse();
                continue;
            }
            let deadline = Instant::now() + network.settings.handshake_timeout;
            let attached = timeout_at(deadline, attach(incoming, slot, self.offers.clone()));
            tokio::spawn(network.stopping.clone().run_until_cancelled_owned(async move {
                if let Err(error) = attached.await.unwrap_or_else(|late| Err(late.into())) {
                    tracing::debug!(%error, "a WebTransport handshake failed");
                    sleep_until(deadline).await;
                }
                drop(handshake);
            }));
        }
        // The port is free only once every QUIC connection has finished closing.
        self.endpoint.close(0_u32.into(), b"");
        self.endpoint.wait_idle().await;
    }
}

/// Sessions have the same limits as connections, but are counted separately, so that they never
/// keep a player out. Sessions from a trusted proxy count only against the totals.
fn is_within_limits(
    settings: &NetworkSettings,
    address: ClientAddress,
    has_offer: bool,
    handshake: &Counted,
    session: &Counted,
) -> bool {
    let places = if has_offer { MAX_HANDSHAKES } else { MAX_HANDSHAKES_WITHOUT_OFFER };
    let share = settings.connections_per_address;
    let is_over_share =
        handshake.at_address() > MAX_HANDSHAKES_PER_ADDRESS || session.at_address() > share.most;
    let has_share = !address.proxied && share.applies_to(address.subscriber());
    handshake.in_all() <= places
        && session.in_all() <= settings.max_connections
        && !(has_share && is_over_share)
}

/// Completes a handshake, and hands the session to its connection. As with a WebSocket, any origin
/// is accepted: the token authenticates the client.
async fn attach(
    incoming: IncomingSession,
    slot: Counted,
    offers: Arc<Offers>,
) -> anyhow::Result<()> {
    let request = incoming.await?;
    let Some(connection) = offers.redeem(request.path().trim_start_matches('/')) else {
        request.not_found().await;
        anyhow::bail!("its token is not that of an open offer");
    };
    // If the connection has ended meanwhile, this drops the session.
    let _ = connection.send((Session::new(request.accept().await?), slot));
    Ok(())
}

fn server_config(socket: Socket, certificate: Arc<dyn ResolvesServerCert>) -> ServerConfig {
    let mut tls = rustls::ServerConfig::builder_with_provider(provider().into())
        .with_protocol_versions(&[&rustls::version::TLS13])
        .expect("ring supports TLS 1.3")
        .with_no_client_auth()
        .with_cert_resolver(certificate);
    tls.alpn_protocols = vec![wtransport::tls::WEBTRANSPORT_ALPN.into()];
    let builder = ServerConfig::builder().with_bind_socket(socket.into());
    let mut config = builder.with_custom_tls_and_transport(tls, transport_config()).build();
    config.quic_config_mut().max_incoming(MAX_HANDSHAKES).incoming_buffer_size(16 << 10);
    config
}
