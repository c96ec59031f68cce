//! The writing half of a connection.
//!
//! A room writes to its members' sockets itself, so a broadcast wakes no task. Only what a room
//! cannot finish at once, and what is sent outside any room, is left to the connection's task.

use std::cell::RefCell;
use std::future::poll_fn;
use std::io;
use std::net::IpAddr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Instant;

use parking_lot::Mutex;
use thinwire_rooms::{
    ClientId, Close, Message, Outbox, QueuedMessage, Recipient, SendPermit, SocketWrite,
    WriteOutcome,
};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::task::unconstrained;
use tokio::time::{Sleep, sleep_until};

use crate::datagram_link::DatagramLink;
use crate::stream::Stream;
use crate::timeout::PAUSE_GRACE;
use crate::{Disconnect, Traffic};

thread_local! {
    /// Where a write is put together, so that no client needs a buffer of its own.
    static SCRATCH: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// The writing half of a connection. Clones share it.
#[derive(Clone)]
pub struct SocketWriter(Arc<Shared>);

struct Shared {
    id: ClientId,
    subscriber: IpAddr,
    traffic: Arc<Traffic>,
    state: Mutex<State>,
}

struct State {
    outbox: Outbox,
    stream: Stream,
    datagrams: Option<Box<DatagramLink>>,
    /// Whether the connection's task, rather than a room, must write what is queued.
    delegated: bool,
    /// Whether the socket is backed up, so that rooms should not try it.
    busy: bool,
    /// The end of the grace period after the stall deadline, at which the receiver is closed.
    second_look: Option<Instant>,
    failure: Option<io::ErrorKind>,
    task: Waker,
}

impl State {
    fn delegate(&mut self) {
        self.delegated = true;
        self.task.wake_by_ref();
    }
}

impl SocketWriter {
    pub(crate) fn new(
        id: ClientId,
        subscriber: IpAddr,
        stream: Stream,
        outbox: Outbox,
        traffic: Arc<Traffic>,
    ) -> Self {
        let (task, (datagrams, delegated, busy, second_look, failure)) =
            (Waker::noop().clone(), Default::default());
        let state =
            State { outbox, stream, datagrams, delegated, busy, second_look, failure, task };
        Self(Arc::new(Shared { id, subscriber, traffic, state: Mutex::new(state) }))
    }

    /// The connection's id.
    pub fn id(&self) -> ClientId {
        self.0.id
    }

    /// See [`ClientAddress::subscriber`](crate::ClientAddress::subscriber).
    pub fn subscriber(&self) -> IpAddr {
        self.0.subscriber
    }

    /// Sends a message from outside any room.
    pub fn send(&self, message: Message, permit: Option<SendPermit>) {
        self.send_if(&QueuedMessage::new(Instant::now(), message, permit), |_| true);
    }

    /// Queues a message if `wanted` says so, with the outbox locked across both steps.
    pub fn send_if(&self, queued: &Arc<QueuedMessage>, wanted: impl FnOnce(&Outbox) -> bool) {
        let mut state = self.0.state.lock();
        if wanted(&state.outbox) {
            state.outbox.push(Instant::now(), queued.clone());
            state.delegate();
        }
    }

    /// Ends the session at once, and the connection after what is queued.
    pub fn close(&self, close: Close) {
        let mut state = self.0.state.lock();
        state.outbox.close(Instant::now(), close);
        state.delegate();
    }

    /// Whether the client is in a room, as of the last message queued.
    pub fn is_seated(&self) -> bool {
        self.0.state.lock().outbox.is_seated()
    }

    /// Whether the socket is too full to take what is queued.
    pub fn is_slow(&self) -> bool {
        self.0.state.lock().outbox.stall_deadline().is_some()
    }

    pub(crate) fn backlog_bytes(&self) -> usize {
        self.0.state.lock().outbox.backlog_bytes()
    }

    /// Ends the session, and discards what is queued.
    pub(crate) fn shed(&self, close: Close) {
        let mut state = self.0.state.lock();
        state.outbox.shed(Instant::now(), close);
        state.delegate();
    }

    pub(crate) fn add_datagrams(&self, link: DatagramLink) {
        let mut state = self.0.state.lock();
        state.datagrams = Some(Box::new(link));
        state.task.wake_by_ref();
    }

    /// Runs `call` on the connection's datagram link, if it has one.
    pub(crate) fn with_datagrams<T>(&self, call: impl FnOnce(&mut DatagramLink) -> T) -> Option<T> {
        self.0.state.lock().datagrams.as_deref_mut().map(call)
    }

    pub(crate) fn poll_read(&self, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0.state.lock().stream).poll_read(cx, buffer)
    }

    /// Makes the writes that no room makes, until the outbox is closed or the socket fails.
    pub(crate) async fn write_while_open(&self) -> Disconnect {
        let mut timer = pin!(sleep_until(tokio::time::Instant::now()));
        poll_fn(|cx| {
            let mut state = self.0.state.lock();
            state.task.clone_from(cx.waker());
            if let Some(link) = &mut state.datagrams {
                link.poll_timers(cx);
                if link.wants_socket() {
                    state.outbox.request_write(Instant::now());
                    state.delegated = true;
                }
            }
            if state.delegated {
                self.poll_delegated(&mut state, cx, timer.as_mut());
            }
            match (state.outbox.closed(), state.failure) {
                (Some(close), _) => Poll::Ready(Disconnect::ByServer(close.clone())),
                (None, Some(failure)) => Poll::Ready(Disconnect::Lost(failure)),
                (None, None) => Poll::Pending,
            }
        })
        .await
    }

    /// Writes all that is left, and then shuts the socket for writing.
    pub(crate) async fn write_to_end(&self) {
        poll_fn(|cx| {
            let mut state = self.0.state.lock();
            ready!(self.poll_write(&mut state, cx, Instant::now()));
            Pin::new(&mut state.stream).poll_shutdown(cx).map(drop)
        })
        .await;
    }

    fn poll_delegated(&self, state: &mut State, cx: &mut Context, mut timer: Pin<&mut Sleep>) {
        let now = Instant::now();
        let next = match state.outbox.due() {
            Some(due) if due > now && !state.busy => Some(due),
            _ => {
                state.busy = self.poll_write(state, cx, now).is_pending();
                state.delegated = state.busy;
                state.outbox.stall_deadline()
            }
        };
        // Give the runtime time to notice that the socket has room, if the process was paused.
        state.second_look = match next {
            Some(stalled) if stalled <= now => state.second_look.or(Some(now + PAUSE_GRACE)),
            _ => None,
        };
        match state.second_look.or(next) {
            Some(stalled) if stalled <= now => state.outbox.abort(now, Close::STALLED),
            Some(next) => {
                timer.as_mut().reset(next.into());
                if timer.poll(cx).is_ready() {
                    cx.waker().wake_by_ref();
                }
            }
            None => {}
        }
    }

    /// Makes one write. It is ready when nothing is left, or the socket has failed.
    fn poll_write(&self, state: &mut State, cx: &mut Context, now: Instant) -> Poll<()> {
        let State { outbox, stream, datagrams, failure, .. } = state;
        let mut waiting = false;
        let socket = |bytes: &[u8]| {
            let mut bytes_taken = 0;
            let sent = outside_coop_budget(cx, |cx| {
                if !bytes.is_empty() {
                    bytes_taken = ready!(Pin::new(&mut *stream).poll_write(cx, bytes))?;
                }
                // TLS may have taken the bytes without having sent them.
                Pin::new(&mut *stream).poll_flush(cx)
            });
            match sent {
                Poll::Ready(result) => {
                    *failure = result.err().map(|error| error.kind()).or(*failure)
                }
                Poll::Pending => waiting = true,
            }
            SocketWrite { bytes: bytes_taken, backed_up: waiting }
        };
        let divert = |frames: &mut Vec<u8>| {
            if let Some(link) = datagrams {
                link.divert(now, frames);
            }
        };
        let flushed =
            SCRATCH.with_borrow_mut(|scratch| outbox.write_through(now, scratch, divert, socket));
        let mut stats = outbox.take_stats();
        // A write that only finishes a partial one cannot carry the link's own messages, so another
        // may be needed.
        let mut is_done = flushed == WriteOutcome::Empty;
        if let Some(link) = datagrams {
            link.transmit(now, &mut stats);
            is_done &= !link.wants_socket() || outbox.closed().is_some();
        }
        self.0.traffic.record(stats);
        if is_done || failure.is_some() {
            return Poll::Ready(());
        }
        // The socket is not full, so it will not wake this task. Ask to be polled again.
        if !waiting {
            cx.waker().wake_by_ref();
        }
        Poll::Pending
    }
}

/// Polls outside tokio's cooperative budget, which would make the 129th socket of a room look full.
fn outside_coop_budget<T>(cx: &mut Context, poll: impl FnMut(&mut Context) -> Poll<T>) -> Poll<T> {
    pin!(unconstrained(poll_fn(poll))).poll(cx)
}

impl Recipient for SocketWriter {
    fn with_outbox<T>(&self, change: impl FnOnce(&mut Outbox) -> T) -> T {
        change(&mut self.0.state.lock().outbox)
    }

    fn flush(&self, now: Instant, prepare: impl FnOnce(&mut Outbox)) -> Option<Instant> {
        let mut state = self.0.state.lock();
        prepare(&mut state.outbox);
        if state.outbox.closed().is_some() {
            state.delegate();
            return None;
        }
        let due = state.outbox.due().filter(|_| !state.busy)?;
        if due > now {
            return Some(due);
        }
        let mut cx = Context::from_waker(Waker::noop());
        state.busy = self.poll_write(&mut state, &mut cx, now).is_pending();
        if state.busy || state.failure.is_some() {
            state.delegate();
        }
        None
    }

    fn release(&self) {
        self.0.state.lock().delegate();
    }
}
