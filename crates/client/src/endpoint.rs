//! The address of a server's WebSocket.

use std::io::ErrorKind;
use std::sync::Arc;

use http::Uri;
use tokio::net::TcpStream;

use crate::dial::Dialer;
use crate::meter::{Meter, Metered};
use crate::socket::Socket;
use crate::webtransport::Peer;

pub(crate) struct Endpoint {
    uri: Uri,
    dialer: Dialer,
}

impl Endpoint {
    /// Parses a server's URL. Its path is the prefix under which a proxy serves it, if any.
    pub fn new(url: &str, trusted_pem: Option<&[u8]>) -> Result<Self, String> {
        let wrong = || format!("{url:?} is not a URL such as ws://127.0.0.1:4444");
        let given: Uri = url.parse().map_err(|_| wrong())?;
        let scheme = match given.scheme_str() {
            Some("ws" | "http") => "ws",
            Some("wss" | "https") => "wss",
            _ => return Err(wrong()),
        };
        let authority = given.authority().ok_or_else(wrong)?;
        let base = given.path().trim_end_matches('/');
        let base = base.strip_suffix("/play").unwrap_or(base);
        let dialer = match (scheme, trusted_pem) {
            ("wss", pem) => Dialer::tls(pem).map_err(|error| error.to_string())?,
            (_, None) => Dialer::PLAIN,
            (_, Some(_)) => return Err(format!("{url} does not use TLS, so has no certificate")),
        };
        let uri = format!("{scheme}://{authority}{base}/play").parse().map_err(|_| wrong())?;
        Ok(Self { uri, dialer })
    }

    /// Opens a WebSocket whose traffic `meter` counts, or says why it cannot.
    pub async fn open(self: Arc<Self>, meter: Arc<Meter>) -> Result<Socket, String> {
        let mut address = Err(ErrorKind::NotConnected.into());
        let wrap = |tcp: TcpStream| {
            address = tcp.peer_addr();
            Metered::new(tcp, meter.clone())
        };
        let opened = self.dialer.dial(&self.uri, wrap).await;
        let (stream, ip) = (opened.and_then(|stream| Ok((stream, address?.ip()))))
            .map_err(|cause| format!("cannot connect to {}: {cause}", self.uri))?;
        let host = self.uri.host().unwrap_or_default().into();
        Ok(Socket::new(stream, Peer { host, ip, roots: self.dialer.roots.clone() }, meter))
    }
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
            assert_eq!(found.uri.to_string(), uri);
            assert_eq!(found.dialer.address(&found.uri), (host, port));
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
