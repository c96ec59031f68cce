//! A Noita bot's WebSocket, with its traffic counted.

use std::future::poll_fn;

use anyhow::{Context, Result, anyhow, bail};
use axum::http::Uri;
use futures_util::{SinkExt, StreamExt};
use prost::Message as _;
use thinwire_client::dial::{DialError, Dialer, WebSocket};
use thinwire_noita::pb::{self, envelope::Kind, lobby_action::Lobby};
use tokio_websockets::upgrade::Error::DidNotSwitchProtocols;
use tokio_websockets::{Error, Message, Payload};

use crate::load::report::ConnectionStats;

const MASK_BYTES: usize = 4;

pub struct NoitaSocket {
    stream: WebSocket,
    pub stats: ConnectionStats,
    /// The bytes read since the socket was last empty.
    burst: usize,
}

impl NoitaSocket {
    pub async fn connect(server: &Uri, path: &str, trusted_pem: Option<&[u8]>) -> Result<Self> {
        let authority = server.authority().context("the address has no host")?;
        let uri = format!("ws://{authority}{path}").parse()?;
        let dialer = trusted_pem.map_or(Ok(Dialer::PLAIN), |pem| Dialer::tls(Some(pem)));
        match dialer.map_err(|error| anyhow!("--trust: {error}"))?.dial(&uri, |tcp| tcp).await {
            Ok(stream) => Ok(Self { stream, stats: ConnectionStats::default(), burst: 0 }),
            Err(DialError::Handshake(Error::Upgrade(DidNotSwitchProtocols(401)))) => {
                bail!("the token was refused; give the server's secret with --secret or --data")
            }
            Err(DialError::Handshake(Error::Upgrade(DidNotSwitchProtocols(404)))) => {
                bail!("there is no lobby at that path; set WS_PATH as the server has it")
            }
            Err(error) => bail!("{error}"),
        }
    }

    pub async fn send(&mut self, envelope: Vec<u8>) -> Result<()> {
        self.stats.up.add(framed_size(envelope.len()) + MASK_BYTES);
        Ok(self.stream.send(Message::binary(envelope)).await?)
    }

    /// The next envelope. It is cancel safe.
    pub async fn receive(&mut self) -> Result<Payload> {
        loop {
            let next = poll_fn(|context| {
                let next = self.stream.poll_next_unpin(context);
                if next.is_pending() {
                    self.stats.down.add(std::mem::take(&mut self.burst));
                }
                next
            });
            let message = next.await.context("the connection ended")??;
            self.burst += framed_size(message.as_payload().len());
            if let Some((code, reason)) = message.as_close() {
                bail!("closed by the server: {reason} ({})", u16::from(code));
            } else if message.is_binary() {
                return Ok(message.into_payload());
            }
        }
    }

    /// Sends a request, and discards incoming messages until `answer` returns `Some`.
    pub async fn request<T>(
        &mut self,
        request: Lobby,
        answer: impl Fn(Lobby) -> Option<T>,
    ) -> Result<T> {
        let kind = Some(Kind::Lobby(pb::LobbyAction { lobby: Some(request) }));
        self.send(pb::Envelope { kind }.encode_to_vec()).await?;
        loop {
            if let Some(Kind::Lobby(action)) = pb::Envelope::decode(&*self.receive().await?)?.kind
                && let Some(answer) = action.lobby.and_then(&answer)
            {
                return Ok(answer);
            }
        }
    }

    pub async fn close(mut self) {
        let _ = self.stream.close().await;
    }
}

fn framed_size(payload_bytes: usize) -> usize {
    payload_bytes
        + match payload_bytes {
            0..126 => 2,
            126..65536 => 4,
            _ => 10,
        }
}
