//! A small web server on loopback, for commands that hand work to a browser.

use std::convert::Infallible;
use std::io;
use std::io::ErrorKind::{ConnectionAborted, ConnectionReset};
use std::net::{Ipv4Addr, SocketAddr};

use axum::Router;
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tower_service::Service;

pub struct LocalServer {
    listener: TcpListener,
    address: SocketAddr,
}

impl LocalServer {
    /// Listens on 127.0.0.1. Port 0 picks a free port.
    pub async fn bind(port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        Ok(Self { address: listener.local_addr()?, listener })
    }

    /// The server's base URL, without a trailing slash.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub async fn serve(self, routes: Router) -> io::Result<Infallible> {
        let routes = routes.layer(middleware::from_fn(refuse_other_hosts));
        loop {
            let (socket, _) = match self.listener.accept().await {
                // Windows and macOS report a client that gave up while it waited.
                Err(error) if matches!(error.kind(), ConnectionAborted | ConnectionReset) => {
                    continue;
                }
                accepted => accepted?,
            };
            let routes = routes.clone();
            let service = service_fn(move |request| routes.clone().call(request));
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
        }
    }
}

/// Prevents DNS rebinding: a site could point its own name at loopback, and then read our pages.
async fn refuse_other_hosts(request: Request, next: Next) -> Response {
    let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok());
    match host.and_then(|host| host.split(':').next()) {
        Some("127.0.0.1" | "localhost") => next.run(request).await,
        _ => (StatusCode::FORBIDDEN, "this page is served only as 127.0.0.1 or localhost")
            .into_response(),
    }
}
