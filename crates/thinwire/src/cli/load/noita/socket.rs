//! An app's WebSocket, with its traffic counted.

use std::future::poll_fn;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use axum::http::Uri;
use futures_util::{SinkExt, StreamExt};
use prost::Message as _;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use thinwire_noita::pb::{self, envelope::Kind, lobby_action::Lobby};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_util::either::Either;
use tokio_websockets::upgrade::Error::DidNotSwitchProtocols;
use tokio_websockets::{ClientBuilder, Error, Message, Payload, WebSocketStream};

use crate::cli::load::report::Traffic;

const MASK_BYTES: usize = 4;

pub struct Socket {
    stream: WebSocketStream<Either<TcpStream, Box<TlsStream<TcpStream>>>>,
    pub traffic: Traffic,
    /// The bytes read since the socket was last empty.
    burst: usize,
}

impl Socket {
    pub async fn connect(server: &Uri, path: &str, trusted_pem: Option<&[u8]>) -> Result<Self> {
        let authority = server.authority().context("the address has no host")?;
        let host = authority.host().trim_matches(['[', ']']);
        let port = authority.port_u16().unwrap_or(if trusted_pem.is_some() { 443 } else { 80 });
        let tcp = TcpStream::connect((host, port)).await?;
        tcp.set_nodelay(true)?;
        let io = match trusted_pem {
            Some(pem) => {
                let name = host.to_owned().try_into()?;
                Either::Right(Box::new(connector(pem)?.connect(name, tcp).await?))
            }
            None => Either::Left(tcp),
        };
        let builder = ClientBuilder::new().uri(&format!("ws://{authority}{path}"))?;
        match builder.connect_on(io).await {
            Ok((stream, _)) => Ok(Self { stream, traffic: Traffic::default(), burst: 0 }),
            Err(Error::Upgrade(DidNotSwitchProtocols(401))) => {
                bail!("the token was refused; give the server's secret with --secret or --data")
            }
            Err(Error::Upgrade(DidNotSwitchProtocols(404))) => {
                bail!("there is no lobby at that path; set WS_PATH as the server has it")
            }
            Err(error) => bail!("{error}"),
        }
    }

    pub async fn send(&mut self, envelope: Vec<u8>) -> Result<()> {
        self.traffic.up.add(framed_size(envelope.len()) + MASK_BYTES);
        Ok(self.stream.send(Message::binary(envelope)).await?)
    }

    /// The next envelope. It is cancel safe.
    pub async fn receive(&mut self) -> Result<Payload> {
        loop {
            let next = poll_fn(|context| {
                let next = self.stream.poll_next_unpin(context);
                if next.is_pending() {
                    self.traffic.down.add(std::mem::take(&mut self.burst));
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

    /// Sends a request, and passes over all that arrives until `answer` picks something.
    pub async fn ask<T>(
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

fn connector(trusted_pem: &[u8]) -> Result<TlsConnector> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(trusted_pem).flatten());
    ensure!(!roots.is_empty(), "the file of --trust holds no PEM certificate");
    #[allow(deprecated, reason = "the other provider needs more than a C compiler to build")]
    let provider = rustls::crypto::ring::default_provider().into();
    let config =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(Arc::new(config.with_root_certificates(roots).with_no_client_auth()).into())
}

fn framed_size(payload_bytes: usize) -> usize {
    payload_bytes
        + match payload_bytes {
            0..126 => 2,
            126..65536 => 4,
            _ => 10,
        }
}
