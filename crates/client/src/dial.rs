//! Opens WebSockets, with or without TLS.
//!
//! Thinwire's load generator shares this module. It is not part of the stable API.

use std::io;
use std::sync::Arc;

use http::Uri;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_websockets::{ClientBuilder, WebSocketStream};

/// A byte stream that can carry a WebSocket.
pub trait Transport: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Transport for T {}

/// An open WebSocket.
pub type WebSocket = WebSocketStream<Box<dyn Transport>>;

/// Why a WebSocket cannot be opened.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DialError {
    /// The named source of trusted certificates is empty.
    #[error("{0} has no certificate to trust")]
    NoCertificate(&'static str),
    /// The host has no name that a certificate could match.
    #[error(transparent)]
    Name(#[from] rustls::pki_types::InvalidDnsNameError),
    /// TCP or TLS failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The WebSocket handshake failed.
    #[error(transparent)]
    Handshake(#[from] tokio_websockets::Error),
}

/// Opens WebSockets with one choice of TLS settings.
pub struct Dialer {
    tls: Option<TlsConnector>,
    /// The certificates that `tls` trusts.
    pub(crate) roots: Option<Arc<RootCertStore>>,
}

impl Dialer {
    /// A dialer that uses no TLS.
    pub const PLAIN: Self = Self { tls: None, roots: None };

    /// A dialer that trusts the certificates in this PEM text, or else the system's.
    pub fn tls(trusted_pem: Option<&[u8]>) -> Result<Self, DialError> {
        let (source, certificates) = match trusted_pem {
            Some(pem) => ("the PEM text", CertificateDer::pem_slice_iter(pem).flatten().collect()),
            None => ("this system", rustls_native_certs::load_native_certs().certs),
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates);
        if roots.is_empty() {
            return Err(DialError::NoCertificate(source));
        }
        let roots = Arc::new(roots);
        // Name the provider: rustls panics if it has to choose in a program that links two.
        #[allow(deprecated, reason = "the other provider needs more than a C compiler to build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = (ClientConfig::builder_with_provider(provider))
            .with_safe_default_protocol_versions()
            .expect("ring supports the default versions")
            .with_root_certificates(roots.clone())
            .with_no_client_auth();
        Ok(Self { tls: Some(Arc::new(config).into()), roots: Some(roots) })
    }

    /// Opens a WebSocket at `uri`, whose scheme is ignored. `wrap` gets the TCP stream before TLS
    /// is put on top of it, so that it can count the bytes on the wire.
    pub async fn dial<T: Transport + 'static>(
        &self,
        uri: &Uri,
        wrap: impl FnOnce(TcpStream) -> T,
    ) -> Result<WebSocket, DialError> {
        let transport = self.connect(uri, wrap).await?;
        Ok(ClientBuilder::from_uri(uri.clone()).connect_on(transport).await?.0)
    }

    /// Opens the TCP or TLS stream as `dial` does, and leaves the WebSocket handshake to the
    /// caller.
    pub async fn connect<T: Transport + 'static>(
        &self,
        uri: &Uri,
        wrap: impl FnOnce(TcpStream) -> T,
    ) -> Result<Box<dyn Transport>, DialError> {
        let (host, port) = self.address(uri);
        let tcp = TcpStream::connect((host, port)).await?;
        tcp.set_nodelay(true)?;
        Ok(match &self.tls {
            Some(tls) => {
                Box::new(tls.connect(ServerName::try_from(host.to_owned())?, wrap(tcp)).await?)
            }
            None => Box::new(wrap(tcp)),
        })
    }

    /// The host, without the brackets of an IPv6 address, and the port.
    pub(crate) fn address<'a>(&self, uri: &'a Uri) -> (&'a str, u16) {
        let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
        (host, uri.port_u16().unwrap_or(if self.tls.is_some() { 443 } else { 80 }))
    }
}
