//! Where a server is, and how to open a WebSocket to it.

use std::sync::Arc;

use http::Uri;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_websockets::{ClientBuilder, WebSocketStream};

use crate::meter::{Meter, Metered};

pub(crate) trait Transport: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Transport for T {}

pub(crate) type WebSocket = WebSocketStream<Box<dyn Transport>>;

pub(crate) struct Endpoint {
    uri: Uri,
    host: String,
    port: u16,
    tls: Option<TlsConnector>,
}

impl Endpoint {
    /// Reads a server's URL. Its path is where a proxy serves it, and may be empty.
    pub fn new(url: &str, trusted_pem: Option<&[u8]>) -> Result<Self, String> {
        let wrong = || format!("{url:?} is not a URL such as ws://127.0.0.1:4444");
        let given: Uri = url.parse().map_err(|_| wrong())?;
        let (scheme, default_port) = match given.scheme_str() {
            Some("ws" | "http") => ("ws", 80),
            Some("wss" | "https") => ("wss", 443),
            _ => return Err(wrong()),
        };
        let authority = given.authority().ok_or_else(wrong)?;
        let base = given.path().trim_end_matches('/');
        let base = base.strip_suffix("/play").unwrap_or(base);
        let tls = match (scheme, trusted_pem) {
            ("wss", pem) => Some(connector(pem)?),
            (_, None) => None,
            (_, Some(_)) => return Err(format!("{url} does not use TLS, so has no certificate")),
        };
        Ok(Self {
            uri: format!("{scheme}://{authority}{base}/play").parse().map_err(|_| wrong())?,
            host: authority.host().trim_matches(['[', ']']).into(),
            port: authority.port_u16().unwrap_or(default_port),
            tls,
        })
    }

    /// Opens a WebSocket whose traffic `meter` counts, or says why it cannot.
    pub async fn open(self: Arc<Self>, meter: Arc<Meter>) -> Result<WebSocket, String> {
        let opened = self.try_open(meter).await;
        opened.map_err(|cause| format!("cannot connect to {}: {cause}", self.uri))
    }

    async fn try_open(&self, meter: Arc<Meter>) -> Result<WebSocket, Box<dyn std::error::Error>> {
        let tcp = TcpStream::connect((self.host.as_str(), self.port)).await?;
        tcp.set_nodelay(true)?;
        let tcp = Metered::new(tcp, meter);
        let transport: Box<dyn Transport> = match &self.tls {
            Some(tls) => {
                let name = ServerName::try_from(self.host.clone())?;
                Box::new(tls.connect(name, tcp).await?)
            }
            None => Box::new(tcp),
        };
        Ok(ClientBuilder::from_uri(self.uri.clone()).connect_on(transport).await?.0)
    }
}

fn connector(trusted_pem: Option<&[u8]>) -> Result<TlsConnector, String> {
    let certificates = match trusted_pem {
        Some(pem) => CertificateDer::pem_slice_iter(pem).flatten().collect(),
        None => rustls_native_certs::load_native_certs().certs,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    if roots.is_empty() {
        let source = if trusted_pem.is_some() { "the PEM text" } else { "this system" };
        return Err(format!("{source} has no certificate to trust"));
    }
    // A program that links a second provider would make rustls's own choice panic.
    #[allow(deprecated, reason = "the other provider needs more than a C compiler to build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = (ClientConfig::builder_with_provider(provider))
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions")
        .with_root_certificates(roots)
        .with_no_client_auth();
    Ok(Arc::new(config).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_socket_under_any_form_of_url() {
        for (url, uri, host, port) in [
            ("ws://127.0.0.1:4444", "ws://127.0.0.1:4444/play", "127.0.0.1", 4444),
            ("http://example.org/", "ws://example.org/play", "example.org", 80),
            ("ws://[::1]:9/behind/proxy/play", "ws://[::1]:9/behind/proxy/play", "::1", 9),
        ] {
            let found = Endpoint::new(url, None).unwrap();
            assert_eq!((&*found.uri.to_string(), &*found.host, found.port), (uri, host, port));
        }
    }

    #[test]
    fn names_what_is_wrong_with_an_address() {
        let problem = |url, pem| Endpoint::new(url, pem).err().unwrap();
        assert!(problem("localhost:4444", None).contains("is not a URL"));
        assert!(problem("ftp://example.org", None).contains("is not a URL"));
        assert!(problem("wss://example.org", Some(b"text")).contains("no certificate to trust"));
        assert!(problem("ws://example.org", Some(b"text")).contains("does not use TLS"));
    }
}
