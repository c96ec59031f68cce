//! Accepts sockets and speaks HTTP on them.

use std::io::ErrorKind::{ConnectionAborted, ConnectionReset};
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

use crate::head_timeout::HeadTimeout;
use crate::stream::{Io, Stream};
use crate::{CLOSE_TIMEOUT, ClientAddress, Counted, Network};

/// The length of the accept queue: enough for everyone to reconnect at once after a restart.
const BACKLOG: u32 = 4096;

/// The most that a request's line and headers may take.
const MAX_HEAD_BYTES: usize = 32 << 10;

/// How long an idle HTTP connection stays open. It should outlast the other side's own limit: that
/// is a minute in nginx and in Amazon's load balancers, and ten in Google's.
const KEEP_ALIVE: Duration = Duration::from_secs(75);
const KEEP_ALIVE_FOR_PROXIES: Duration = Duration::from_secs(620);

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
                // On Windows this option would share a port that is in use, and a restart needs
                // none.
                socket.set_reuseaddr(cfg!(unix))?;
                // Make `[::]` dual-stack, which other systems do by default.
                if cfg!(windows) && address.is_ipv6() {
                    socket2::SockRef::from(&socket).set_only_v6(false)?;
                }
                socket.bind(*address)?;
                socket.listen(BACKLOG).map(Self::Tcp)
            }
            #[cfg(unix)]
            Endpoint::Unix(path) => unix::Listener::bind(path).map(Self::Unix),
            #[cfg(not(unix))]
            Endpoint::Unix(_) => Err(io::Error::new(
                io::ErrorKind::Unsupported,
                "unix sockets are not supported on Windows; use --listen",
            )),
        }
    }

    /// Its TCP address, with the real port if 0 was asked for.
    pub fn address(&self) -> Option<SocketAddr> {
        match self {
            Self::Tcp(listener) => listener.local_addr().ok(),
            #[cfg(unix)]
            Self::Unix(_) => None,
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
                // The client gave up while it waited. Windows reports that as a reset.
                Err(error) if matches!(error.kind(), ConnectionAborted | ConnectionReset) => {}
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

/// Sets TCP options. That fails only on a dead socket, which the first read will report.
fn tune(socket: &TcpStream) {
    // The outbox does its own batching, so Nagle's algorithm would only add delay.
    let _ = socket.set_nodelay(true);
    // A backlog belongs in the outbox, where stale movement can be replaced and progress seen.
    #[cfg(target_os = "linux")]
    let _ = socket2::SockRef::from(socket).set_tcp_notsent_lowat(128 << 10);
}

/// How long an idle HTTP connection stays open. Browsers open several each, so an address past half
/// of its limit gets a short keep-alive. Otherwise idle connections could use up the rest.
fn keep_alive(network: &Network, address: ClientAddress, slot: &Counted) -> Duration {
    if address.proxied {
        KEEP_ALIVE_FOR_PROXIES
    } else if slot.at_address() <= network.settings.connections_per_address.most.div_ceil(2) {
        KEEP_ALIVE
    } else {
        network.settings.handshake_timeout
    }
}

async fn serve_socket(
    network: Arc<Network>,
    mut io: Box<dyn Io>,
    address: ClientAddress,
    tls: Option<TlsAcceptor>,
    routes: Router,
) {
    let time_limit = network.settings.handshake_timeout;
    let slot = match network.admit_socket(address) {
        Ok(slot) => slot,
        Err(_) if tls.is_some() => return,
        Err(refusal) => {
            let (status, text) = refusal.response();
            let response =
                format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n{text}", text.len());
            return drop(timeout(time_limit, io.write_all(response.as_bytes())).await);
        }
    };
    let keep_alive = keep_alive(&network, address, &slot).max(time_limit);
    if let Some(tls) = tls {
        let handshake = timeout(time_limit, tls.accept(io));
        let Some(outcome) = network.stopping.run_until_cancelled(handshake).await else { return };
        match outcome.unwrap_or_else(|late| Err(late.into())) {
            Ok(secured) => io = Box::new(secured),
            Err(error) => return tracing::debug!(%error, "a TLS handshake failed"),
        }
    }
    let (stream, phase) = HeadTimeout::new(Stream { io, slot }, time_limit);
    let service = service_fn(|mut request: hyper::Request<hyper::body::Incoming>| {
        let address = address.forwarded(request.headers(), &network.settings.trusted_proxies);
        request.extensions_mut().insert(address);
        request.extensions_mut().insert(network.clone());
        phase.head_arrived();
        let (response, phase) = (routes.clone().call(request), phase.clone());
        async move { response.await.inspect(|_| phase.answered()) }
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(keep_alive)
        .max_buf_size(MAX_HEAD_BYTES)
        .serve_connection(TokioIo::new(stream), service)
        .with_upgrades();
    let mut connection = pin!(connection);
    let mut outcome = network.stopping.run_until_cancelled(connection.as_mut()).await;
    if outcome.is_none() {
        // This closes an idle connection at once. A request in progress still gets its answer,
        // which matters most when that request is what stopped the server.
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
