//! The writing side of a client.
//!
//! A room writes to its members' sockets itself, so a broadcast wakes no task. Only what a room
//! cannot finish at once, and what is sent outside any room, is left to the connection's task.

use std::cell::RefCell;
use std::future::poll_fn;
use std::io;
use std::ops::Deref;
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

use super::End;
use super::stream::Stream;
use crate::metrics::Traffic;

thread_local! {
    /// Where a write is put together, so that no client needs a buffer of its own.
    static SCRATCH: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

pub struct Link {
    pub id: ClientId,
    traffic: Arc<Traffic>,
    state: Mutex<State>,
}

struct State {
    outbox: Outbox,
    stream: Stream,
    /// Whether the connection's task is to see the queue out.
    delegated: bool,
    /// Whether the socket is backed up, so that rooms should not try it.
    busy: bool,
    failure: Option<io::ErrorKind>,
    task: Waker,
}

impl State {
    fn delegate(&mut self) {
        self.delegated = true;
        self.task.wake_by_ref();
    }
}

impl Link {
    pub(super) fn new(id: ClientId, stream: Stream, outbox: Outbox, traffic: Arc<Traffic>) -> Self {
        let task = Waker::noop().clone();
        let state = State { outbox, stream, delegated: false, busy: false, failure: None, task };
        Self { id, traffic, state: Mutex::new(state) }
    }

    /// Sends a message from outside any room.
    pub fn send(&self, message: Message, permit: Option<SendPermit>) {
        self.send_if(&QueuedMessage::new(Instant::now(), message, permit), |_| true);
    }

    /// Sends a queued if `wanted` says so. Nothing else is queued between the test and the queued.
    pub fn send_if(&self, queued: &Arc<QueuedMessage>, wanted: impl FnOnce(&Outbox) -> bool) {
        let mut state = self.state.lock();
        if wanted(&state.outbox) {
            state.outbox.push(Instant::now(), queued.clone());
            state.delegate();
        }
    }

    /// Ends the session at once, and the connection after what is queued.
    pub fn close(&self, close: Close) {
        let mut state = self.state.lock();
        state.outbox.close(Instant::now(), close);
        state.delegate();
    }

    pub fn is_seated(&self) -> bool {
        self.state.lock().outbox.is_seated()
    }

    /// Whether the socket is too full to take what is queued.
    pub fn is_slow(&self) -> bool {
        self.state.lock().outbox.stall_deadline().is_some()
    }

    pub(super) fn poll_read(&self, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.state.lock().stream).poll_read(cx, buffer)
    }

    /// Makes the writes that no room makes, until the outbox is closed or the socket fails.
    pub(super) async fn write_while_open(&self) -> End {
        let mut timer = pin!(sleep_until(tokio::time::Instant::now()));
        poll_fn(|cx| {
            let mut state = self.state.lock();
            state.task.clone_from(cx.waker());
            if state.delegated {
                self.attend(&mut state, cx, timer.as_mut());
            }
            match (state.outbox.closed(), state.failure) {
                (Some(close), _) => Poll::Ready(End::Closed(close.clone())),
                (None, Some(failure)) => Poll::Ready(End::Lost(failure)),
                (None, None) => Poll::Pending,
            }
        })
        .await
    }

    /// Writes all that is left, and then shuts the socket for writing.
    pub(super) async fn write_to_end(&self) {
        poll_fn(|cx| {
            let mut state = self.state.lock();
            ready!(self.poll_write(&mut state, cx, Instant::now()));
            Pin::new(&mut state.stream).poll_shutdown(cx).map(drop)
        })
        .await;
    }

    fn attend(&self, state: &mut State, cx: &mut Context, mut timer: Pin<&mut Sleep>) {
        let now = Instant::now();
        let next = match state.outbox.due() {
            Some(due) if due > now && !state.busy => Some(due),
            _ => {
                state.busy = self.poll_write(state, cx, now).is_pending();
                state.delegated = state.busy;
                state.outbox.stall_deadline()
            }
        };
        match next {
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
        let State { outbox, stream, failure, .. } = state;
        let mut waiting = false;
        let socket = |bytes: &[u8]| {
            let mut bytes_taken = 0;
            let sent = unmetered(cx, |cx| {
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
        let flushed = SCRATCH.with_borrow_mut(|scratch| outbox.write(now, scratch, socket));
        self.traffic.record(outbox.take_stats());
        if flushed == WriteOutcome::Empty || failure.is_some() {
            return Poll::Ready(());
        }
        // A socket that has not said that it is full will not say when it has room.
        if !waiting {
            cx.waker().wake_by_ref();
        }
        Poll::Pending
    }
}

/// Polls outside tokio's budget for a task's turn, which would make the 129th socket of a room
/// look full.
fn unmetered<T>(cx: &mut Context, poll: impl FnMut(&mut Context) -> Poll<T>) -> Poll<T> {
    pin!(unconstrained(poll_fn(poll))).poll(cx)
}

/// A link as a room holds it.
#[derive(Clone)]
pub struct SharedLink(pub(super) Arc<Link>);

impl Deref for SharedLink {
    type Target = Link;

    fn deref(&self) -> &Link {
        &self.0
    }
}

impl Recipient for SharedLink {
    fn with_outbox<T>(&self, change: impl FnOnce(&mut Outbox) -> T) -> T {
        change(&mut self.state.lock().outbox)
    }

    fn flush(&self, now: Instant, prepare: impl FnOnce(&mut Outbox)) -> Option<Instant> {
        let mut state = self.state.lock();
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
        self.state.lock().delegate();
    }
}
