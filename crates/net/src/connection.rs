//! The reading half of a connection, with the limits on what it may send.

use std::cell::RefCell;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};
use std::{fmt, io};

use bytes::{Buf, Bytes};
use thinwire_rooms::websocket::{self, Incoming, Reader};
use thinwire_rooms::{
    Close, Compression, Message, Outbox, QueuedMessage, SendPermit, TokenBucket, User,
};
use tokio::io::ReadBuf;
use tokio::task::yield_now;
use tokio::time::{sleep, sleep_until, timeout};
use tracing::Span;
use tracing::field::Empty;

use crate::budget::OVERHEAD_BYTES;
use crate::datagram_link::DatagramLink;
use crate::idle::{Idle, IdleTimer};
use crate::large_messages::{Arrival, LargeMessage};
use crate::stream::Stream;
use crate::{
    BULK_BYTES, Budget, ClientAddress, Connections, Disconnect, Network, Offers,
    SENDER_BUDGET_BYTES, SocketWriter, Traffic, peer_timeout,
};

/// From this size on, messages are slowed by their bytes rather than counted as a flood.
const VOLUME_LIMITED_BYTES: usize = 1 << 10;

/// How fast large messages are read. Each counts as at least 8 KiB, so at most 2,048 a second.
const BYTES_PER_SECOND: f64 = (16 << 20) as f64;
const LEAST_CHARGE_BYTES: usize = 8 << 10;

/// In the middle of a message, a connection yields after this much decoding work, and the work is
/// charged to its volume limit.
const WORK_BYTES_PER_TURN: usize = 16 << 10;

const PROGRESS_CHECKS_PER_STALL: u32 = 4;

/// How long a closed connection's client has to read the rest of its queue and the close frame.
const LINGER: Duration = Duration::from_secs(30);

thread_local! {
    static SCRATCH: RefCell<Vec<u8>> = RefCell::new(vec![0; 64 << 10]);
}

/// A message from the client.
pub enum Received {
    /// A binary message.
    Binary(Vec<u8>),
    /// A text message.
    Text(String),
    /// A message over [`BULK_BYTES`] from a client in no room. No lobby has a use for one, so it
    /// was discarded as it arrived.
    TooLarge,
}

/// The reading half of a connection.
pub struct Connection {
    /// Its writing half.
    pub writer: SocketWriter,
    /// Where it comes from.
    pub address: ClientAddress,
    /// The parent of its log lines. The session does not enter it, since that would cost CPU for
    /// every message.
    pub span: Span,
    network: Arc<Network>,
    connections: Arc<Connections>,
    traffic: Arc<Traffic>,
    reader: Reader,
    /// Bytes from the last read that are not yet parsed.
    unread: Bytes,
    heard_at: Instant,
    idle: Option<IdleTimer>,
    flood: TokenBucket,
    volume: TokenBucket,
    budget: Budget,
    last_length: usize,
    large: Option<LargeMessage>,
    /// Whether the writer has a datagram link. It is cached here to avoid taking the writer's lock.
    has_datagrams: bool,
}

impl Connection {
    /// Runs a session on an upgraded socket, of which `early` has already been read, and then
    /// closes the socket in order.
    pub(crate) async fn run<F: Future<Output = Disconnect>>(
        network: &Arc<Network>,
        connections: Arc<Connections>,
        stream: Stream,
        early: Vec<u8>,
        address: ClientAddress,
        compression: Option<Compression>,
        session: impl FnOnce(Self) -> F,
    ) {
        let (now, policy, traffic) = (Instant::now(), &connections.policy, &connections.traffic);
        let outbox = Outbox::new(policy.pacing, websocket::FRAMING, policy.hooks);
        let writer = SocketWriter::new(
            connections.next_id(),
            address.subscriber(),
            stream,
            outbox.with_compression(compression),
            traffic.clone(),
        );
        let span = tracing::info_span!(
            "client",
            dialect = policy.protocol,
            address = network.pseudonym(address),
            user = Empty,
            id = Empty
        );
        let rate = policy.messages_per_second;
        let connection = Self {
            writer: writer.clone(),
            address,
            span: span.clone(),
            network: network.clone(),
            connections: connections.clone(),
            traffic: traffic.clone(),
            reader: Reader::new(policy.max_message_bytes)
                .announce_above(BULK_BYTES)
                .allow_compression(compression.is_some()),
            unread: early.into(),
            heard_at: now,
            idle: policy.idle_timeout.map(IdleTimer::new),
            flood: TokenBucket::new(now, rate, 10.0 * rate),
            volume: TokenBucket::new(now, BYTES_PER_SECOND, 2.0 * BYTES_PER_SECOND),
            budget: Budget::new(SENDER_BUDGET_BYTES),
            last_length: 0,
            large: None,
            has_datagrams: false,
        };
        let _listed = network.backlogs.list(writer.clone());
        let registration = connections.register(writer.clone());
        if network.stopping.is_cancelled() {
            writer.close(Close::SHUTDOWN);
        }
        let cause = tokio::select! {
            biased;
            cause = session(connection) => cause,
            cause = writer.write_while_open() => cause,
        };
        drop(registration);
        writer.with_datagrams(DatagramLink::close);
        tracing::info!(parent: &span, cause = cause.to_string(), "disconnected");
        match cause {
            Disconnect::ByServer(close) => writer.close(close),
            Disconnect::ByClient(_) => writer.close(Close::DONE),
            Disconnect::Lost(_) => return,
        }
        network.backlogs.handle_close(&writer);
        let closing = async { tokio::join!(writer.write_to_end(), discard(&writer)) };
        let _ = timeout(LINGER, closing).await;
    }

    /// The next message. Pings are answered on the way. It is cancel-safe: nothing is lost
    /// if the future is dropped.
    pub async fn receive(&mut self) -> Result<Received, Disconnect> {
        self.large.take_if(|large| matches!(large, LargeMessage::Received(_)));
        loop {
            self.pay_debt().await;
            let incoming = match self.large {
                Some(_) => Box::pin(self.continue_large_message()).await?,
                None => self.next_incoming().await?,
            };
            self.last_length = match &incoming {
                Incoming::Large(bytes) if self.writer.is_seated() => {
                    self.large = Some(LargeMessage::Waiting(*bytes));
                    continue;
                }
                Incoming::Large(_) => {
                    self.reader.skip_message();
                    continue;
                }
                Incoming::Skipped(length) => *length,
                Incoming::Binary(bytes) | Incoming::Ping(bytes) => bytes.len(),
                Incoming::Text(text) => text.len(),
                Incoming::Pong | Incoming::Close(_) => 0,
            };
            self.traffic.messages_in.inc();
            self.charge_work();
            if self.last_length < VOLUME_LIMITED_BYTES {
                self.count(1.0)?;
            } else {
                self.volume.borrow(self.heard_at, self.last_length.max(LEAST_CHARGE_BYTES) as f64);
            }
            match incoming {
                Incoming::Binary(bytes) => return Ok(Received::Binary(bytes)),
                Incoming::Text(text) => return Ok(Received::Text(text)),
                Incoming::Ping(payload) => self.send_control_frame(websocket::PONG, &payload),
                Incoming::Skipped(_) => return Ok(Received::TooLarge),
                Incoming::Pong | Incoming::Large(_) => {}
                Incoming::Close(code) => return Err(Disconnect::ByClient(code)),
            }
        }
    }

    /// Records who has logged in, for the log and for [`Connections::select`].
    pub fn identify(&self, user: &User) {
        self.span.record("user", &user.name).record("id", &user.id);
        self.connections.identify(self.writer.id(), user.clone());
    }

    /// Enables WebTransport offers, for a client that has declared support for them.
    pub fn offer_datagrams(&mut self, offers: &Arc<Offers>) {
        if offers.is_reachable_from(self.address) {
            let rate = self.connections.policy.messages_per_second;
            self.writer.add_datagrams(DatagramLink::new(
                offers.clone(),
                self.address.subscriber(),
                rate,
                self.traffic.clone(),
            ));
            self.has_datagrams = true;
        }
    }

    /// Charges `messages` to the flood limit, and fails if that exceeds it.
    pub fn count(&mut self, messages: f64) -> Result<(), Close> {
        self.flood.take(self.heard_at, messages).then_some(()).ok_or(Close::FLOOD)
    }

    /// Counts a message that was undecodable or out of place.
    pub fn ignore(&self, why: &dyn fmt::Display) {
        self.traffic.ignored.inc();
        tracing::debug!(parent: &self.span, %why, "ignored a message");
    }

    /// When the client's last bytes arrived.
    pub fn heard_at(&self) -> Instant {
        self.heard_at
    }

    /// Waits until the last message may be queued, and charges it to this client, or to `bulk` if
    /// it is large. Nothing is read meanwhile, which is how a heavy sender is slowed.
    pub async fn charge(&self, bulk: &Budget) -> SendPermit {
        match &self.large {
            Some(LargeMessage::Received(reservation)) => {
                Arc::new([bulk.acquire(self.last_length).await, reservation.clone()])
            }
            _ => self.budget.acquire(self.last_length + OVERHEAD_BYTES).await,
        }
    }

    /// Waits for `bytes` of this client's budget.
    pub async fn reserve(&self, bytes: usize) -> SendPermit {
        self.budget.acquire(bytes).await
    }

    /// Sends an answer that may be far larger than its request, and charges it to this client's
    /// budget. So the server soon stops reading a client that sends requests and reads no answers.
    pub async fn reply(&self, answer: Message) {
        let permit = self.reserve(answer.payload.len()).await;
        self.writer.send(answer, Some(permit));
    }

    /// Reserves memory for a large message, then reads up to its end or to a control frame.
    async fn continue_large_message(&mut self) -> Result<Incoming, Disconnect> {
        if let Some(LargeMessage::Waiting(bytes)) = self.large {
            let reservation =
                self.network.large_messages.reserve(self.address.subscriber(), bytes).await;
            self.heard_at = Instant::now();
            self.large = Some(LargeMessage::Arriving(Arrival::new(reservation)));
        }
        let stall = self.connections.policy.pacing.stall;
        loop {
            let check_in = stall / PROGRESS_CHECKS_PER_STALL;
            let incoming = peer_timeout(check_in, self.next_incoming()).await.ok();
            let incoming = incoming.transpose()?;
            let Some(LargeMessage::Arriving(mut arrival)) = self.large.take() else {
                unreachable!("a large message is in progress");
            };
            self.large = Some(match &incoming {
                Some(Incoming::Binary(bytes)) => arrival.finish(bytes.len()),
                Some(Incoming::Text(text)) => arrival.finish(text.len()),
                _ => {
                    arrival.check_progress(self.reader.buffered_bytes(), stall)?;
                    LargeMessage::Arriving(arrival)
                }
            });
            if let Some(incoming) = incoming {
                return Ok(incoming);
            }
        }
    }

    /// Reads the next message or frame event, yielding periodically and obeying the volume limit.
    async fn next_incoming(&mut self) -> Result<Incoming, Disconnect> {
        loop {
            if let Some(incoming) = poll_fn(|cx| self.poll_incoming(cx)).await? {
                return Ok(incoming);
            }
            self.charge_work();
            yield_now().await;
            self.pay_debt().await;
        }
    }

    fn charge_work(&mut self) {
        if let bytes @ 1.. = self.reader.take_work_bytes() {
            self.volume.borrow(self.heard_at, bytes as f64);
        }
    }

    /// Waits until the client is within its volume limit.
    async fn pay_debt(&mut self) {
        let debt = self.volume.borrow(self.heard_at, 0.0);
        if !debt.is_zero() {
            sleep_until((self.heard_at + debt).into()).await;
        }
    }

    fn send_control_frame(&self, opcode: u8, payload: &[u8]) {
        let frame = QueuedMessage::control_frame(Instant::now(), websocket::frame(opcode, payload));
        self.writer.send_if(&Arc::new(frame), |_| true);
    }

    /// Returns `None` after `WORK_BYTES_PER_TURN` of work in mid-message, so that the caller
    /// yields.
    fn poll_incoming(&mut self, cx: &mut Context) -> Poll<Result<Option<Incoming>, Disconnect>> {
        loop {
            if let Poll::Ready(message) = self.poll_datagrams(cx)? {
                return Poll::Ready(Ok(Some(Incoming::Binary(message))));
            }
            let incoming = if self.unread.is_empty() && !self.reader.is_busy() {
                match self.poll_socket(cx)? {
                    Poll::Ready(incoming) => incoming,
                    Poll::Pending => return self.poll_idle(cx).map(Err),
                }
            } else {
                // One read can bring thousands of messages, or one that inflates to megabytes, and
                // other tasks need their turn.
                ready!(tokio::task::coop::poll_proceed(cx)).made_progress();
                let mut rest = &self.unread[..];
                let incoming = self.reader.read(&mut rest)?;
                match rest.len() {
                    0 => self.unread = Bytes::new(),
                    left => self.unread.advance(self.unread.len() - left),
                }
                incoming
            };
            if self.has_datagrams
                && let Some(Incoming::Binary(message)) = &incoming
                && let Some(is_own) =
                    self.writer.with_datagrams(|link| link.handle_socket(self.heard_at, message))
                && is_own?
            {
                continue;
            }
            if incoming.is_some() || self.reader.work_bytes() >= WORK_BYTES_PER_TURN {
                return Poll::Ready(Ok(incoming));
            }
        }
    }

    /// The next message from the datagram link. None is due in the middle of a large message.
    fn poll_datagrams(&mut self, cx: &mut Context) -> Poll<Result<Vec<u8>, Close>> {
        if !self.has_datagrams || self.large.is_some() {
            return Poll::Pending;
        }
        let polled = self.writer.with_datagrams(|link| link.poll_message(cx));
        let message = ready!(polled.unwrap_or(Poll::Pending));
        self.heard_at = Instant::now();
        Poll::Ready(message)
    }

    fn poll_socket(&mut self, cx: &mut Context) -> Poll<Result<Option<Incoming>, Disconnect>> {
        SCRATCH.with_borrow_mut(|scratch| {
            let mut buffer = ReadBuf::new(scratch);
            ready!(self.writer.poll_read(cx, &mut buffer))
                .map_err(|error| Disconnect::Lost(error.kind()))?;
            let mut rest = buffer.filled();
            if rest.is_empty() {
                return Poll::Ready(Err(Disconnect::Lost(io::ErrorKind::UnexpectedEof)));
            }
            self.heard_at = Instant::now();
            self.traffic.bytes_in.inc_by(rest.len() as u64);
            let incoming = self.reader.read(&mut rest)?;
            self.unread = Bytes::copy_from_slice(rest);
            Poll::Ready(Ok(incoming))
        })
    }

    fn poll_idle(&mut self, cx: &mut Context) -> Poll<Disconnect> {
        loop {
            let Some(idle) = &mut self.idle else { return Poll::Pending };
            match ready!(idle.poll(cx, self.heard_at)) {
                Idle::Ping => self.send_control_frame(websocket::PING, &[]),
                Idle::Close => return Poll::Ready(Close::IDLE.into()),
            }
        }
    }
}

/// Reads until the client closes too. Closing a socket with unread bytes resets it, and the client
/// would lose our reason.
async fn discard(writer: &SocketWriter) {
    let read = |cx: &mut Context| {
        SCRATCH.with_borrow_mut(|scratch| {
            let mut buffer = ReadBuf::new(scratch);
            writer
                .poll_read(cx, &mut buffer)
                .map(|result| result.map_or(0, |()| buffer.filled().len()))
        })
    };
    while let length @ 1.. = poll_fn(read).await {
        sleep(Duration::from_secs_f64(length as f64 / BYTES_PER_SECOND)).await;
    }
}
