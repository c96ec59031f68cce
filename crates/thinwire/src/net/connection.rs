//! The reading side of a client, with the limits on what it may send.

use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant, SystemTime};
use std::{fmt, io};

use bytes::{Buf, Bytes};
use thinwire_rooms::websocket::{self, Incoming, Reader};
use thinwire_rooms::{
    Close, Message, Outbox, Pacing, QueuedMessage, SendPermit, TokenBucket, User, WriteHooks,
};
use tokio::io::ReadBuf;
use tokio::sync::Semaphore;
use tokio::time::{Sleep, sleep, sleep_until, timeout};
use tracing::Span;
use tracing::field::Empty;

use super::stream::Stream;
use super::{Link, Peer, SharedLink};
use crate::metrics::Traffic;
use crate::node::{Dialect, Node};

/// How much of one sender's messages may be queued anywhere before it is no longer read.
pub const SHARE_BYTES: usize = 256 << 10;

/// A message above this size is charged to its room's allowance for large messages instead.
pub const BULK_BYTES: usize = 64 << 10;

/// What a queued message costs beyond its bytes: its allocations, and the sender's id.
const OVERHEAD_BYTES: usize = 128;

const _: () = assert!(BULK_BYTES + OVERHEAD_BYTES <= SHARE_BYTES);

/// From this size on, messages are slowed by their bytes rather than counted as a flood.
const LARGE_BYTES: usize = 1 << 10;

/// How fast large messages are read. Each counts as at least 8 KiB, so at most 2,048 a second.
const BYTES_PER_SECOND: f64 = (16 << 20) as f64;
const LEAST_CHARGE_BYTES: usize = 8 << 10;

/// How long a closed connection has to take the rest of its queue and its close frame.
const LINGER: Duration = Duration::from_secs(30);

thread_local! {
    static SCRATCH: RefCell<Vec<u8>> = RefCell::new(vec![0; 64 << 10]);
}

/// What a dialect asks of its connections.
#[derive(Debug, Clone, Copy)]
pub struct Terms {
    pub dialect: Dialect,
    pub framing: WriteHooks,
    pub max_message_bytes: usize,
    /// A client that sends no byte for this long is closed. It is pinged halfway.
    pub idle: Option<Duration>,
    /// How long a client may take next to nothing, while heavy senders wait for it unread.
    pub stall: Duration,
}

/// Why a connection ended.
#[derive(Debug)]
pub enum End {
    /// We closed it.
    Closed(Close),
    /// The client did, with this code.
    Left(Option<u16>),
    Lost(io::ErrorKind),
}

impl From<Close> for End {
    fn from(close: Close) -> Self {
        Self::Closed(close)
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Closed(close) => write!(f, "closed by the server: {close}"),
            Self::Left(code) => write!(f, "closed by the client ({})", code.unwrap_or(1005)),
            Self::Lost(kind) => write!(f, "connection lost: {kind}"),
        }
    }
}

/// A message from the client.
pub enum Received {
    Binary(Vec<u8>),
    Text(String),
}

pub struct Connection {
    pub node: Arc<Node>,
    pub link: SharedLink,
    pub peer: Peer,
    /// The parent of its log lines. The session does not run inside it, which would cost every message.
    pub span: Span,
    traffic: Arc<Traffic>,
    reader: Reader,
    /// What the last read held beyond the last message.
    unread: Bytes,
    heard_at: Instant,
    idle: Option<(Duration, Pin<Box<Sleep>>)>,
    flood: TokenBucket,
    volume: TokenBucket,
    share: Arc<Semaphore>,
    last_length: usize,
}

impl Connection {
    pub(super) async fn run<F: Future<Output = End>>(
        node: Arc<Node>,
        stream: Stream,
        early: Vec<u8>,
        peer: Peer,
        terms: Terms,
        session: impl FnOnce(Self) -> F,
    ) {
        let (now, traffic) = (Instant::now(), node.metrics.traffic(terms.dialect));
        let outbox = Outbox::new(
            Pacing { stall: terms.stall, ..node.config.pacing },
            websocket::FRAMING,
            terms.framing,
        );
        let link = Link::new(node.links.next_id(), stream, outbox, traffic.clone());
        let link = SharedLink(Arc::new(link));
        let rate = node.config.limits.messages_per_second;
        let (dialect, address) = (terms.dialect.name(), node.addresses.pseudonym(peer));
        let span = tracing::info_span!("client", dialect, address, user = Empty, id = Empty);
        let connection = Self {
            node: node.clone(),
            link: link.clone(),
            span: span.clone(),
            peer,
            traffic: traffic.clone(),
            reader: Reader::new(terms.max_message_bytes),
            unread: early.into(),
            heard_at: now,
            idle: terms.idle.map(|idle| (idle, Box::pin(sleep(idle / 2)))),
            flood: TokenBucket::new(now, rate, 10.0 * rate),
            volume: TokenBucket::new(now, BYTES_PER_SECOND, 2.0 * BYTES_PER_SECOND),
            share: Arc::new(Semaphore::new(SHARE_BYTES)),
            last_length: 0,
        };
        let registration = node.links.register(link.clone(), terms.dialect, traffic);
        if node.stopping.is_cancelled() {
            link.close(Close::SHUTDOWN);
        }
        let end = tokio::select! {
            biased;
            end = session(connection) => end,
            end = link.write_while_open() => end,
        };
        drop(registration);
        tracing::info!(parent: &span, cause = end.to_string(), "disconnected");
        match end {
            End::Closed(close) => link.close(close),
            End::Left(_) => link.close(Close::DONE),
            End::Lost(_) => return,
        }
        let _ = timeout(LINGER, async { tokio::join!(link.write_to_end(), discard(&link)) }).await;
    }

    /// The next message. Pings are answered on the way. It loses nothing if it is dropped while it
    /// waits for the client.
    pub async fn receive(&mut self) -> Result<Received, End> {
        loop {
            let debt = self.volume.borrow(self.heard_at, 0.0);
            if !debt.is_zero() {
                sleep_until((self.heard_at + debt).into()).await;
            }
            let incoming = poll_fn(|cx| self.poll_incoming(cx)).await?;
            self.last_length = match &incoming {
                Incoming::Binary(bytes) | Incoming::Ping(bytes) => bytes.len(),
                Incoming::Text(text) => text.len(),
                Incoming::Pong | Incoming::Close(_) => 0,
            };
            self.traffic.messages_in.inc();
            if self.last_length < LARGE_BYTES {
                self.count(1.0)?;
            } else {
                self.volume.borrow(self.heard_at, self.last_length.max(LEAST_CHARGE_BYTES) as f64);
            }
            match incoming {
                Incoming::Binary(bytes) => return Ok(Received::Binary(bytes)),
                Incoming::Text(text) => return Ok(Received::Text(text)),
                Incoming::Ping(payload) => self.control(websocket::PONG, &payload),
                Incoming::Pong => {}
                Incoming::Close(code) => return Err(End::Left(code)),
            }
        }
    }

    /// Says who this is, to the log and to whoever looks for the user. Returns since when.
    pub fn identify(&self, user: &User) -> SystemTime {
        self.span.record("user", &user.name).record("id", &user.id);
        self.node.links.identify(self.link.id, user.clone())
    }

    /// Counts so many messages against the flood limit.
    pub fn count(&mut self, messages: f64) -> Result<(), Close> {
        self.flood.take(self.heard_at, messages).then_some(()).ok_or(Close::FLOOD)
    }

    /// Counts a message that was undecodable or out of place.
    pub fn ignore(&self, why: &dyn fmt::Display) {
        self.traffic.ignored.inc();
        tracing::debug!(parent: &self.span, %why, "ignored a message");
    }

    /// When the last message arrived.
    pub fn heard_at(&self) -> Instant {
        self.heard_at
    }

    /// Waits until the last message may be queued, and charges it to this client, or to `bulk` if
    /// it is large. Nothing is read meanwhile, which is how a heavy sender is slowed.
    pub async fn charge(&self, bulk: &Arc<Semaphore>) -> SendPermit {
        match self.last_length {
            length @ ..=BULK_BYTES => self.reserve(length + OVERHEAD_BYTES).await,
            length => permit(bulk, length.min(self.node.config.limits.bulk_bytes())).await,
        }
    }

    /// Waits for so much of this client's share, or all of it.
    pub async fn reserve(&self, bytes: usize) -> SendPermit {
        permit(&self.share, bytes.min(SHARE_BYTES)).await
    }

    /// Sends an answer that may be far larger than its request, at the asker's expense. So a client
    /// that asks and does not read is soon not read either.
    pub async fn reply(&self, answer: Message) {
        let permit = self.reserve(answer.payload.len()).await;
        self.link.send(answer, Some(permit));
    }

    fn control(&self, opcode: u8, payload: &[u8]) {
        let frame = QueuedMessage::control_frame(Instant::now(), websocket::frame(opcode, payload));
        self.link.send_if(&Arc::new(frame), |_| true);
    }

    fn poll_incoming(&mut self, cx: &mut Context) -> Poll<Result<Incoming, End>> {
        loop {
            let incoming = if self.unread.is_empty() {
                match self.poll_socket(cx)? {
                    Poll::Ready(incoming) => incoming,
                    Poll::Pending => return self.poll_idle(cx).map(Err),
                }
            } else {
                // Thousands of messages can come in one read, and other tasks need their turn.
                ready!(tokio::task::coop::poll_proceed(cx)).made_progress();
                let mut rest = &self.unread[..];
                let incoming = self.reader.read(&mut rest)?;
                match rest.len() {
                    0 => self.unread = Bytes::new(),
                    left => self.unread.advance(self.unread.len() - left),
                }
                incoming
            };
            if let Some(incoming) = incoming {
                return Poll::Ready(Ok(incoming));
            }
        }
    }

    fn poll_socket(&mut self, cx: &mut Context) -> Poll<Result<Option<Incoming>, End>> {
        SCRATCH.with_borrow_mut(|scratch| {
            let mut buffer = ReadBuf::new(scratch);
            ready!(self.link.poll_read(cx, &mut buffer))
                .map_err(|error| End::Lost(error.kind()))?;
            let mut rest = buffer.filled();
            if rest.is_empty() {
                return Poll::Ready(Err(End::Lost(io::ErrorKind::UnexpectedEof)));
            }
            self.heard_at = Instant::now();
            self.traffic.bytes_in.inc_by(rest.len() as u64);
            let incoming = self.reader.read(&mut rest)?;
            self.unread = Bytes::copy_from_slice(rest);
            Poll::Ready(Ok(incoming))
        })
    }

    /// The timer is moved only when it fires, so traffic costs it nothing.
    fn poll_idle(&mut self, cx: &mut Context) -> Poll<End> {
        loop {
            let Some((limit, timer)) = &mut self.idle else { return Poll::Pending };
            ready!(timer.as_mut().poll(cx));
            let (limit, silence) = (*limit, self.heard_at.elapsed());
            if silence >= limit {
                return Poll::Ready(Close::IDLE.into());
            }
            let quiet = silence >= limit / 2;
            timer.as_mut().reset((self.heard_at + if quiet { limit } else { limit / 2 }).into());
            if quiet {
                self.control(websocket::PING, &[]);
            }
        }
    }
}

async fn permit(account: &Arc<Semaphore>, bytes: usize) -> SendPermit {
    let permit = account.clone().acquire_many_owned(bytes as u32).await;
    Arc::new(permit.expect("shares are never closed"))
}

/// Reads until the client closes too. Closing a socket with unread bytes resets it, and the client
/// would lose our reason.
async fn discard(link: &Link) {
    let read = |cx: &mut Context| {
        SCRATCH.with_borrow_mut(|scratch| {
            let mut buffer = ReadBuf::new(scratch);
            link.poll_read(cx, &mut buffer)
                .map(|result| result.map_or(0, |()| buffer.filled().len()))
        })
    };
    while let length @ 1.. = poll_fn(read).await {
        sleep(Duration::from_secs_f64(length as f64 / BYTES_PER_SECOND)).await;
    }
}
