//! A Noita bot's WebSocket, with its traffic counted.
//!
//! Like the app, it offers `permessage-deflate`. The WebSocket library has no extensions, so the
//! framing is done here.

use std::future::poll_fn;
use std::io;
use std::pin::pin;

use anyhow::{Context, Result, anyhow, bail, ensure};
use axum::http::Uri;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::{Buf, BytesMut};
use prost::Message as _;
use thinwire_client::dial::{Dialer, Transport};
use thinwire_noita::pb::{self, envelope::Kind, lobby_action::Lobby};
use thinwire_rooms::websocket::{
    self, BINARY, CLOSE, COMPRESSED, FLUSH_MARKER, PING, PONG, TEXT, WINDOW_BITS,
};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use zlib_rs::{Inflate, InflateFlush};

use crate::load::report::ConnectionStats;

/// The app's library sends a shorter message plain, and any other at zlib's default level.
const COMPRESSION_THRESHOLD_BYTES: usize = 1024;
const COMPRESSION_LEVEL: i32 = 6;

/// The size limits for a handshake's response, and for a message before or after inflating.
const MAX_RESPONSE_BYTES: usize = 32 << 10;
const MAX_MESSAGE_BYTES: usize = 64 << 20;

const READ_BYTES: usize = 8 << 10;
const MASKED: u8 = 0x80;
const FINAL: u8 = 0x80;

pub struct NoitaSocket {
    stream: Box<dyn Transport>,
    unread: BytesMut,
    unsent: BytesMut,
    /// None if the server has declined compression.
    inflate: Option<Inflate>,
    /// Once set, binary messages are dropped without being inflated.
    pub discards: bool,
    pub stats: ConnectionStats,
    /// The bytes read since the socket was last empty.
    burst: usize,
}

impl NoitaSocket {
    pub async fn connect(server: &Uri, path: &str, trusted_pem: Option<&[u8]>) -> Result<Self> {
        let authority = server.authority().context("the address has no host")?;
        let dialer = trusted_pem.map_or(Ok(Dialer::PLAIN), |pem| Dialer::tls(Some(pem)));
        let dialer = dialer.map_err(|error| anyhow!("--trust: {error}"))?;
        let mut stream = dialer.connect(server, |tcp| tcp).await.map_err(|it| anyhow!("{it}"))?;
        let key = BASE64_STANDARD.encode(rand::random::<[u8; 16]>());
        let request = format!(
            "GET {path} HTTP/1.1\r\nHost: {authority}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
             Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {key}\r\n\
             Sec-WebSocket-Extensions: permessage-deflate; client_max_window_bits\r\n\r\n"
        );
        stream.write_all(request.as_bytes()).await?;
        stream.flush().await?;
        let (unread, unsent, inflate, discards, stats, burst) = Default::default();
        let mut socket = Self { stream, unread, unsent, inflate, discards, stats, burst };
        while !socket.take_response()? {
            ensure!(
                socket.unread.len() < MAX_RESPONSE_BYTES,
                "the handshake's response is too long"
            );
            socket.read().await?;
        }
        Ok(socket)
    }

    pub async fn send(&mut self, envelope: Vec<u8>) -> Result<()> {
        if self.inflate.is_some() && envelope.len() >= COMPRESSION_THRESHOLD_BYTES {
            self.queue(BINARY | COMPRESSED, &websocket::deflate(COMPRESSION_LEVEL, &[], &envelope));
        } else {
            self.queue(BINARY, &envelope);
        }
        Ok(self.flush().await?)
    }

    /// The next envelope. It is cancel safe.
    pub async fn receive(&mut self) -> Result<Vec<u8>> {
        loop {
            let mut rest = &self.unread[..];
            let Some((opcode, payload)) = websocket::split_frame(&mut rest) else {
                ensure!(self.unread.len() < MAX_MESSAGE_BYTES, "a message is too large");
                self.flush().await?;
                self.read().await?;
                continue;
            };
            ensure!(self.unread[0] & FINAL != 0, "the server has sent a message in fragments");
            if self.discards && opcode & !COMPRESSED == BINARY {
                self.unread.advance(self.unread.len() - rest.len());
                continue;
            }
            let payload = match &mut self.inflate {
                Some(stream) if opcode & COMPRESSED != 0 => inflate(stream, payload)?,
                _ => payload.to_vec(),
            };
            self.unread.advance(self.unread.len() - rest.len());
            match if self.inflate.is_some() { opcode & !COMPRESSED } else { opcode } {
                BINARY => return Ok(payload),
                PING => self.queue(PONG, &payload),
                TEXT | PONG => {}
                CLOSE => {
                    let (code, reason) =
                        payload.split_first_chunk().context("closed by the server")?;
                    let (code, reason) =
                        (u16::from_be_bytes(*code), String::from_utf8_lossy(reason));
                    bail!("closed by the server: {reason} ({code})");
                }
                _ => bail!("a frame has an unknown opcode or a reserved bit"),
            }
        }
    }

    pub async fn send_request(&mut self, request: Lobby) -> Result<()> {
        let kind = Some(Kind::Lobby(pb::LobbyAction { lobby: Some(request) }));
        self.send(pb::Envelope { kind }.encode_to_vec()).await
    }

    /// Sends a request, and discards incoming messages until `answer` returns `Some`.
    pub async fn request<T>(
        &mut self,
        request: Lobby,
        answer: impl Fn(Lobby) -> Option<T>,
    ) -> Result<T> {
        self.send_request(request).await?;
        loop {
            if let Some(answer) = lobby_action(&self.receive().await?)?.and_then(&answer) {
                return Ok(answer);
            }
        }
    }

    /// Reads on until the server has closed too, since dropping unread bytes would reset the
    /// socket.
    pub async fn close(mut self) {
        self.queue(CLOSE, &1000_u16.to_be_bytes());
        while self.receive().await.is_ok() {}
    }

    /// Returns false while the handshake's response is incomplete.
    fn take_response(&mut self) -> Result<bool> {
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut response = httparse::Response::new(&mut headers);
        let httparse::Status::Complete(length) = response.parse(&self.unread)? else {
            return Ok(false);
        };
        match response.code.unwrap_or_default() {
            101 => {}
            401 => bail!("the token was refused; give the server's secret with --secret or --data"),
            404 => bail!("there is no lobby at that path; set WS_PATH as the server has it"),
            status => bail!("the server answered the handshake with status {status}"),
        }
        let is_agreed = response.headers.iter().any(|header| {
            header.name.eq_ignore_ascii_case("sec-websocket-extensions")
                && header.value.starts_with(b"permessage-deflate")
        });
        self.inflate = is_agreed.then(|| Inflate::new(false, WINDOW_BITS));
        self.unread.advance(length);
        Ok(true)
    }

    fn queue(&mut self, opcode: u8, payload: &[u8]) {
        let (mut frame, mask) = (Vec::new(), rand::random::<[u8; 4]>());
        websocket::put_header(opcode, payload.len(), &mut frame);
        frame[1] |= MASKED;
        frame.extend(mask);
        frame.extend(payload.iter().zip(mask.iter().cycle()).map(|(byte, key)| byte ^ key));
        self.stats.up.add(frame.len());
        self.unsent.extend_from_slice(&frame);
    }

    async fn flush(&mut self) -> io::Result<()> {
        self.stream.write_all_buf(&mut self.unsent).await?;
        self.stream.flush().await
    }

    async fn read(&mut self) -> Result<()> {
        self.unread.reserve(READ_BYTES);
        let mut read = pin!(self.stream.read_buf(&mut self.unread));
        let length = poll_fn(|context| {
            let length = read.as_mut().poll(context);
            if length.is_pending() {
                self.stats.down.add(std::mem::take(&mut self.burst));
            }
            length
        })
        .await?;
        ensure!(length > 0, "the connection ended");
        self.burst += length;
        Ok(())
    }
}

/// None for a game action.
pub fn lobby_action(envelope: &[u8]) -> Result<Option<Lobby>> {
    Ok(match pb::Envelope::decode(envelope)?.kind {
        Some(Kind::Lobby(action)) => action.lobby,
        _ => None,
    })
}

/// Inflates a message, which may refer back to those that `stream` has inflated before.
fn inflate(stream: &mut Inflate, payload: &[u8]) -> Result<Vec<u8>> {
    let input = [payload, &FLUSH_MARKER].concat();
    let (mut message, mut length, mut consumed) = (Vec::new(), 0, 0);
    while length == message.len() {
        ensure!(length < MAX_MESSAGE_BYTES, "a message inflates to too much");
        message.resize(2 * length + 4 * input.len(), 0);
        let before = (stream.total_in(), stream.total_out());
        (stream.decompress(&input[consumed..], &mut message[length..], InflateFlush::NoFlush))
            .map_err(|error| anyhow!("a message does not inflate: {}", error.as_str()))?;
        consumed += (stream.total_in() - before.0) as usize;
        length += (stream.total_out() - before.1) as usize;
    }
    message.truncate(length);
    Ok(message)
}
