//! Accepts sockets and speaks HTTP on them.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tower_service::Service;

use crate::stream::{Io, Stream};
use crate::{CLOSE_TIMEOUT, ClientAddress, Network};

/// Enough for everyone to reconnect at once after a restart.
const BACKLOG: u32 = 4096;

/// The most that a request's line and headers may take.
const MAX_HEAD_BYTES: usize = 32 << 10;

/// An address to listen on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Endpoint {
    /// A TCP port.
    Tcp(SocketAddr),
    /// A unix socket.
    Unix(PathBuf),
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Tcp(address) => address.fmt(f),
            Self::Unix(path) => path.display().fmt(f),
        }
    }
}

/// A bound socket.
pub enum Listener {
    /// A TCP port.
    Tcp(TcpListener),
    /// A unix socket.
    #[cfg(unix)]
    Unix(unix::Listener),
}

impl Listener {
    /// Binds and listens. Connections wait in the kernel until [`Listener::serve`].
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

    /// Serves `routes` until the network stops.
    pub async fn serve(self, network: Arc<Network>, tls: Option<TlsAcceptor>, routes: Router) {
        while let Some(accepted) = network.stopping.run_until_cancelled(self.accept()).await {
            match accepted {
                Ok((io, ip)) => {
                    let address = ClientAddress::of_socket(ip, &network.settings.trusted_proxies);
                    let (tls, routes) = (tls.clone(), routes.clone());
                    network.tasks.spawn(serve_socket(network.clone(), io, address, tls, routes));
                }
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                // Usually the process is out of file descriptors. Open connections are unaffected.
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
    network: Arc<Network>,
    mut io: Box<dyn Io>,
    address: ClientAddress,
    tls: Option<TlsAcceptor>,
    routes: Router,
) {
    let time_limit = network.settings.handshake_timeout;
    // A proxy's clients are counted when they ask for a WebSocket, by the address that it reports.
    let slot = if address.proxied { None } else { network.admit(address) };
    if !address.proxied && slot.is_none() {
        if tls.is_none() {
            let refusal = b"HTTP/1.1 429 Too Many Connections\r\ncontent-length: 0\r\n\r\n";
            let _ = timeout(time_limit, io.write_all(refusal)).await;
        }
        return;
    }
    if let Some(tls) = tls {
        let handshake = timeout(time_limit, tls.accept(io));
        let Some(outcome) = network.stopping.run_until_cancelled(handshake).await else { return };
        match outcome.unwrap_or_else(|late| Err(late.into())) {
            Ok(secured) => io = Box::new(secured),
            Err(error) => return tracing::debug!(%error, "a TLS handshake failed"),
        }
    }
    let service = service_fn(|mut request: hyper::Request<hyper::body::Incoming>| {
        let address = address.forwarded(request.headers(), &network.settings.trusted_proxies);
        request.extensions_mut().insert(address);
        request.extensions_mut().insert(network.clone());
        routes.clone().call(request)
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(time_limit)
        .max_buf_size(MAX_HEAD_BYTES)
        .serve_connection(TokioIo::new(Stream { io, slot }), service)
        .with_upgrades();
    let mut connection = pin!(connection);
    let mut outcome = network.stopping.run_until_cancelled(connection.as_mut()).await;
    if outcome.is_none() {
        // This closes an idle connection at once. A request in progress still gets its answer,
        // which matters most to the one that asked for the stop.
        connection.as_mut().graceful_shutdown();
        outcome = timeout(CLOSE_TIMEOUT, connection).await.ok();
    }
    if let Some(Err(error)) = outcome {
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
