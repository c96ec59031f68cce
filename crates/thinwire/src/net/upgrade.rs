//! The WebSocket handshake.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};

use super::address::Admission;
use super::stream::Stream;
use super::{Connection, End, Peer, Terms};
use crate::node::Node;

/// From RFC 6455.
const KEY_SUFFIX: &[u8] = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11";

/// A valid request for a WebSocket.
pub struct Upgrade {
    node: Arc<Node>,
    peer: Peer,
    pending: OnUpgrade,
    accept: String,
    admission: Option<Admission>,
}

impl FromRequestParts<Arc<Node>> for Upgrade {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, node: &Arc<Node>) -> Result<Self, Response> {
        let value = |name: HeaderName| parts.headers.get(name).map_or(&[][..], |v| v.as_bytes());
        let key = value(header::SEC_WEBSOCKET_KEY);
        let valid = value(header::UPGRADE).eq_ignore_ascii_case(b"websocket")
            && value(header::SEC_WEBSOCKET_VERSION) == b"13"
            && !key.is_empty();
        let Some(pending) = parts.extensions.remove::<OnUpgrade>().filter(|_| valid) else {
            let wanted = [(header::UPGRADE, "websocket"), (header::SEC_WEBSOCKET_VERSION, "13")];
            let text = "This address takes WebSocket connections.\n";
            return Err((StatusCode::UPGRADE_REQUIRED, wanted, text).into_response());
        };
        let peer =
            *parts.extensions.get::<Peer>().expect("the listener gives every request a peer");
        let admission = if peer.proxied { node.addresses.admit(peer) } else { None };
        if peer.proxied && admission.is_none() {
            node.metrics.refused_connections.inc();
            let text = "Too many connections from your address.\n";
            return Err((StatusCode::TOO_MANY_REQUESTS, text).into_response());
        }
        let proof = digest(&SHA1_FOR_LEGACY_USE_ONLY, &[key, KEY_SUFFIX].concat());
        let accept = BASE64_STANDARD.encode(proof);
        Ok(Self { node: node.clone(), peer, pending, accept, admission })
    }
}

impl Upgrade {
    /// Accepts, and runs `session` on the connection in a task of its own. The session is dropped
    /// wherever it is if the connection is closed from outside.
    pub fn accept<F>(
        self,
        terms: Terms,
        session: impl FnOnce(Connection) -> F + Send + 'static,
    ) -> Response
    where
        F: Future<Output = End> + Send + 'static,
    {
        let Self { node, peer, pending, accept, admission } = self;
        node.connections.clone().spawn(async move {
            // Taking the socket back from hyper frees its buffers.
            let Some((mut stream, early)) = pending.await.ok().and_then(|upgraded| {
                let parts = upgraded.downcast::<TokioIo<Stream>>().ok()?;
                Some((parts.io.into_inner(), parts.read_buf.to_vec()))
            }) else {
                return;
            };
            stream.admission = admission.or(stream.admission.take());
            Connection::run(node, stream, early, peer, terms, session).await;
        });
        let headers = [
            (header::CONNECTION, "Upgrade"),
            (header::UPGRADE, "websocket"),
            (header::SEC_WEBSOCKET_ACCEPT, &accept),
        ];
        (StatusCode::SWITCHING_PROTOCOLS, headers).into_response()
    }
}
