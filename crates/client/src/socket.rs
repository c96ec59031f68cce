//! An open connection: its WebSocket, and the datagrams beside it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Instant;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, SinkExt, StreamExt};
use thinwire_datagram::{ClientLink, Malformed};
use thinwire_webtransport::Session;
use tokio_websockets::Message;

use crate::dial::WebSocket;
use crate::meter::Meter;
use crate::webtransport::{self, Peer};

enum Datagrams {
    Closed,
    Opening(BoxFuture<'static, Option<Session>>),
    Open(Session),
}

pub(crate) struct Socket {
    pub link: ClientLink,
    stream: WebSocket,
    /// Messages waiting for the WebSocket. The session's send window bounds the numbered ones.
    /// The others are rate limited, and a server that gets none for ten seconds ends the connection.
    unsent: VecDeque<Vec<u8>>,
    datagrams: Datagrams,
    peer: Peer,
    meter: Arc<Meter>,
}

impl Socket {
    pub fn new(stream: WebSocket, peer: Peer, meter: Arc<Meter>) -> Self {
        let (link, unsent) = Default::default();
        Self { link, stream, unsent, datagrams: Datagrams::Closed, peer, meter }
    }

    /// Whether a WebTransport session is opening, or is testing the link for packet loss.
    pub fn is_testing_link(&self) -> bool {
        matches!(self.datagrams, Datagrams::Opening(_)) || self.link.channel.is_testing()
    }

    /// Queues a message for [`write`](Self::write).
    pub fn send(&mut self, message: Vec<u8>) {
        let is_taken = self.link.send(Instant::now(), &message);
        self.unsent.extend(std::iter::from_fn(|| self.link.channel.poll_socket()));
        self.unsent.extend((!is_taken).then_some(message));
    }

    /// Writes as much as can go without blocking. Write errors are ignored: the next read reports
    /// the failure, with the server's reason if it gave one.
    pub fn write(&mut self, context: &mut Context) {
        if !self.link.wants_session() {
            self.datagrams = Datagrams::Closed;
        }
        if let Datagrams::Open(session) = &self.datagrams {
            for datagram in self.link.channel.poll_datagrams(Instant::now(), session.is_congested())
            {
                self.meter.sent.count(datagram.len());
                session.send(&datagram);
            }
        }
        self.unsent.extend(std::iter::from_fn(|| self.link.channel.poll_socket()));
        while let Poll::Ready(Ok(())) = self.stream.poll_ready_unpin(context) {
            let Some(bytes) = self.unsent.pop_front() else {
                return drop(self.stream.poll_flush_unpin(context));
            };
            let _ = self.stream.start_send_unpin(Message::binary(bytes));
        }
    }

    /// Handles one incoming frame or datagram, and returns the next message for the session, if
    /// any. An error says why the connection has ended.
    pub fn poll_read(&mut self, context: &mut Context) -> Poll<Result<Option<Bytes>, String>> {
        let broken = |cause: Malformed| format!("the connection broke: {cause}");
        if let Some(message) = self.link.channel.poll_message().map_err(broken)? {
            return Poll::Ready(Ok(Some(message.into())));
        }
        if let Poll::Ready(handled) = self.poll_datagrams(context) {
            return Poll::Ready(handled.map(|()| None).map_err(broken));
        }
        Poll::Ready(match ready!(self.stream.poll_next_unpin(context)) {
            Some(Ok(message)) if message.is_binary() => {
                let is_own = self.link.handle_socket(Instant::now(), message.as_payload());
                Ok((!is_own.map_err(broken)?).then(|| message.into_payload().into()))
            }
            Some(Ok(message)) => match message.as_close() {
                Some((_, reason)) => Err(format!("the server closed the connection: {reason}")),
                None => Ok(None),
            },
            Some(Err(cause)) => Err(format!("the connection broke: {cause}")),
            None => Err("the connection ended".into()),
        })
    }

    fn poll_datagrams(&mut self, context: &mut Context) -> Poll<Result<(), Malformed>> {
        if let Some(offer) = self.link.poll_offer() {
            self.datagrams =
                Datagrams::Opening(webtransport::open(self.peer.clone(), offer).boxed());
        }
        match &mut self.datagrams {
            Datagrams::Closed => return Poll::Pending,
            Datagrams::Opening(opening) => match ready!(opening.poll_unpin(context)) {
                Some(session) => {
                    self.datagrams = Datagrams::Open(session);
                    self.link.handle_open(Instant::now());
                }
                None => self.close_datagrams(),
            },
            Datagrams::Open(session) => match ready!(session.poll_datagram(context)) {
                Some(datagram) => {
                    self.meter.received.count(datagram.len());
                    self.link.handle_datagram(Instant::now(), &datagram)?;
                }
                None => self.close_datagrams(),
            },
        }
        Poll::Ready(Ok(()))
    }

    /// Ends the WebTransport session. Unacknowledged bytes are sent again on the WebSocket.
    pub fn close_datagrams(&mut self) {
        self.datagrams = Datagrams::Closed;
        self.link.handle_close();
    }
}
