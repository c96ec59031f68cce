//! Accepts sockets and speaks HTTP on them.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tower_service::Service;

use super::Peer;
use super::stream::{Io, Stream};
use crate::config::Endpoint;
use crate::node::Node;

/// Enough for everyone to reconnect at once after a restart.
const BACKLOG: u32 = 4096;

/// The most that a request's line and headers may take.
const MAX_HEAD_BYTES: usize = 32 << 10;

pub enum Listener {
    Tcp(TcpListener),
    #[cfg(unix)]
    Unix(unix::Listener),
}

impl Listener {
    pub fn bind(endpoint: &Endpoint) -> io::Result<Self> {
        match endpoint {
            Endpoint::Tcp(address) => {
                let socket =
                    if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
                socket.set_reuseaddr(cfg!(unix))?;
                socket.bind(*address)?;
                socket.listen(BACKLOG).map(Self::Tcp)
            }
            #[cfg(unix)]
            Endpoint::Unix(path) => unix::Listener::bind(path).map(Self::Unix),
            #[cfg(not(unix))]
            Endpoint::Unix(_) => Err(io::ErrorKind::Unsupported.into()),
        }
    }

    /// Where to reach it from this machine, with the real port if 0 was asked for.
    pub fn url(&self, tls: bool) -> io::Result<String> {
        match self {
            Self::Tcp(listener) => {
                let (scheme, mut address) =
                    (if tls { "https" } else { "http" }, listener.local_addr()?);
                match address.ip() {
                    IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
                    IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
                    _ => {}
                }
                Ok(format!("{scheme}://{address}"))
            }
            #[cfg(unix)]
            Self::Unix(listener) => Ok(format!("unix:{}", listener.path.display())),
        }
    }

    /// Serves `routes` until the node stops.
    pub async fn serve(self, node: Arc<Node>, tls: Option<TlsAcceptor>, routes: Router) {
        while let Some(accepted) = node.stopping.run_until_cancelled(self.accept()).await {
            match accepted {
                Ok((io, address)) => {
                    let peer = node.addresses.socket_peer(address);
                    tokio::spawn(serve_socket(node.clone(), io, peer, tls.clone(), routes.clone()));
                }
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                // Usually the process is out of file descriptors. Those who are in play on.
                Err(error) => {
                    tracing::error!(%error, "cannot accept connections; is `ulimit -n` too low?");
                    sleep(Duration::from_millis(500)).await;
                }
            }
        }
    }

    async fn accept(&self) -> io::Result<(Box<dyn Io>, Option<IpAddr>)> {
        match self {
            Self::Tcp(listener) => {
                let (socket, address) = listener.accept().await?;
                tune(&socket);
                Ok((Box::new(socket), Some(address.ip())))
            }
            #[cfg(unix)]
            Self::Unix(listener) => Ok((Box::new(listener.inner.accept().await?.0), None)),
        }
    }
}

/// These fail only on a socket that is already dead, which the first read will show.
fn tune(socket: &TcpStream) {
    // The outbox has already decided what shares a packet.
    let _ = socket.set_nodelay(true);
    // A backlog belongs in the outbox, where stale movement can be replaced and progress seen.
    #[cfg(target_os = "linux")]
    let _ = socket2::SockRef::from(socket).set_tcp_notsent_lowat(128 << 10);
}

async fn serve_socket(
    node: Arc<Node>,
    mut io: Box<dyn Io>,
    peer: Peer,
    tls: Option<TlsAcceptor>,
    routes: Router,
) {
    // A proxy's clients are counted when they ask for a WebSocket, by the address that it reports.
    let admission = if peer.proxied { None } else { node.addresses.admit(peer) };
    let patience = node.config.limits.handshake;
    if !peer.proxied && admission.is_none() {
        node.metrics.refused_connections.inc();
        if tls.is_none() {
            let refusal = b"HTTP/1.1 429 Too Many Connections\r\ncontent-length: 0\r\n\r\n";
            let _ = timeout(patience, io.write_all(refusal)).await;
        }
        return;
    }
    if let Some(tls) = tls {
        match timeout(patience, tls.accept(io)).await.unwrap_or_else(|late| Err(late.into())) {
            Ok(secured) => io = Box::new(secured),
            Err(error) => return tracing::debug!(%error, "a TLS handshake failed"),
        }
    }
    let service = service_fn(|mut request: hyper::Request<hyper::body::Incoming>| {
        let peer = node.addresses.request_peer(peer, request.headers());
        request.extensions_mut().insert(peer);
        routes.clone().call(request)
    });
    let served = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(patience)
        .max_buf_size(MAX_HEAD_BYTES)
        .serve_connection(TokioIo::new(Stream { io, admission }), service)
        .with_upgrades();
    if let Some(Err(error)) = node.stopping.run_until_cancelled(served).await {
        tracing::debug!(%error, "an HTTP connection failed");
    }
}

#[cfg(unix)]
mod unix {
    use std::io;
    use std::os::unix::fs::FileTypeExt;
    use std::path::{Path, PathBuf};

    /// A unix socket that removes its file when it closes.
    pub struct Listener {
        pub inner: tokio::net::UnixListener,
        pub path: PathBuf,
    }

    impl Listener {
        /// Takes over the file of a server that was killed, but not of one that still answers.
        pub fn bind(path: &Path) -> io::Result<Self> {
            let is_socket = path.metadata().is_ok_and(|file| file.file_type().is_socket());
            if is_socket && std::os::unix::net::UnixStream::connect(path).is_err() {
                std::fs::remove_file(path)?;
            }
            Ok(Self { inner: tokio::net::UnixListener::bind(path)?, path: path.to_owned() })
        }
    }

    impl Drop for Listener {
        fn drop(&mut self) {
            let _ = std::fs::remove_file(&self.path);
        }
    }
}
