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
use thinwire_rooms::websocket;

use crate::head_timeout::HeadTimeout;
use crate::{ClientAddress, Connection, Connections, Counted, Disconnect, Network};

/// From RFC 6455.
const KEY_SUFFIX: &[u8] = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11";

/// A valid request for a WebSocket.
pub struct Upgrade {
    network: Arc<Network>,
    address: ClientAddress,
    pending: OnUpgrade,
    accept: String,
    /// The extensions that the client offers, as one list.
    offers: String,
    slot: Option<Counted>,
}

impl<S: Sync> FromRequestParts<S> for Upgrade {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Response> {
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
        let from_listener = "the listener adds this to every request";
        let address = *parts.extensions.get::<ClientAddress>().expect(from_listener);
        let network = parts.extensions.remove::<Arc<Network>>().expect(from_listener);
        // A direct client was counted when its socket was accepted.
        let slot = address.proxied.then(|| network.admit_proxied(address)).transpose();
        let slot = slot.map_err(|refusal| refusal.response().into_response())?;
        let proof = digest(&SHA1_FOR_LEGACY_USE_ONLY, &[key, KEY_SUFFIX].concat());
        let accept = BASE64_STANDARD.encode(proof);
        let offers = parts.headers.get_all(header::SEC_WEBSOCKET_EXTENSIONS).iter();
        let offers = offers.filter_map(|line| line.to_str().ok()).collect::<Vec<_>>().join(",");
        Ok(Self { network, address, pending, accept, offers, slot })
    }
}

impl Upgrade {
    /// Accepts, and runs `session` on the connection in a task of its own. The session is dropped
    /// wherever it is if the connection is closed from outside.
    pub fn accept<F>(
        self,
        connections: Arc<Connections>,
        session: impl FnOnce(Connection) -> F + Send + 'static,
    ) -> Response
    where
        F: Future<Output = Disconnect> + Send + 'static,
    {
        let Self { network, address, pending, accept, offers, slot } = self;
        let agreed = connections.policy.compression.then(|| websocket::negotiate(&offers));
        let (compression, extensions) = agreed.flatten().unzip();
        network.tasks.clone().spawn(async move {
            // Taking the socket back from hyper frees its buffers.
            let Some((mut stream, early)) = pending.await.ok().and_then(|upgraded| {
                let parts = upgraded.downcast::<TokioIo<HeadTimeout>>().ok()?;
                Some((parts.io.into_inner().stream, parts.read_buf.to_vec()))
            }) else {
                return;
            };
            if let Some(slot) = slot {
                stream.slot = slot;
            }
            Connection::run(&network, connections, stream, early, address, compression, session)
                .await;
        });
        let headers = [
            (header::CONNECTION, "Upgrade"),
            (header::UPGRADE, "websocket"),
            (header::SEC_WEBSOCKET_ACCEPT, &accept),
        ];
        let extensions = extensions.map(|agreed| [(header::SEC_WEBSOCKET_EXTENSIONS, agreed)]);
        (StatusCode::SWITCHING_PROTOCOLS, extensions, headers).into_response()
    }
}
