//! Opens the WebTransport session that a server offers.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::pin::Pin;
use std::sync::Arc;

use rustls::RootCertStore;
use thinwire_datagram::Offer;
use thinwire_webtransport::{Session, transport_config};
use wtransport::config::{DnsLookupFuture, DnsResolver};
use wtransport::tls::Sha256Digest;
use wtransport::tls::client::{ServerHashVerification, build_default_tls_config};
use wtransport::{ClientConfig, Endpoint};

/// The server at the other end of a WebSocket, and the certificates trusted for it.
#[derive(Clone)]
pub(crate) struct Peer {
    pub host: String,
    /// The WebSocket's peer. `host` may resolve to several servers, and only this one knows the
    /// offer.
    pub ip: IpAddr,
    /// None without TLS.
    pub roots: Option<Arc<RootCertStore>>,
}

/// Opens the offered session, or returns `None` on failure. The reason does not matter, since play
/// goes on and the server will make another offer.
pub(crate) async fn open(peer: Peer, offer: Offer) -> Option<Session> {
    let address = match &offer.host {
        None => SocketAddr::new(peer.ip, offer.port),
        Some(host) => {
            let found = tokio::net::lookup_host(format!("{host}:{}", offer.port)).await.ok()?;
            found.min_by_key(|address| address.is_ipv4() != peer.ip.is_ipv4())?
        }
    };
    let tls = match &offer.hash {
        Some(hash) => {
            let hash = Sha256Digest::new(hex::decode(hash).ok()?.try_into().ok()?);
            let pinned = Arc::new(ServerHashVerification::new([hash]));
            build_default_tls_config(RootCertStore::empty().into(), Some(pinned))
        }
        None => build_default_tls_config(peer.roots?, None),
    };
    let any: IpAddr = match address {
        SocketAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
        SocketAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
    };
    let config = (ClientConfig::builder().with_bind_address(SocketAddr::new(any, 0)))
        .with_custom_tls_and_transport(tls, transport_config())
        .dns_resolver(Resolved(address))
        .build();
    let url = format!("https://{}:{}/{}", offer.host.unwrap_or(peer.host), offer.port, offer.token);
    Endpoint::client(config).ok()?.connect(url).await.ok().map(Session::new)
}

/// A DNS resolver that resolves every name to one address.
#[derive(Debug)]
struct Resolved(SocketAddr);

impl DnsResolver for Resolved {
    fn resolve(&self, _: &str) -> Pin<Box<dyn DnsLookupFuture>> {
        Box::pin(std::future::ready(Ok(Some(self.0))))
    }
}
