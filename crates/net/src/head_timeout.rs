//! Limits the time that a request's headers may take, and not the wait between two requests.
//!
//! hyper has one timeout for both. Load balancers keep idle connections for minutes, and fail a
//! request that they send on one just as we close it. So hyper's timeout is set to the long
//! keep-alive, and this module enforces the short limit on headers.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Sleep, sleep};

use crate::stream::Stream;

enum Phase {
    Idle,
    ReadingHead(Pin<Box<Sleep>>),
    Handling,
}

/// How the service tells the socket where the connection's requests begin and end.
#[derive(Clone)]
pub(crate) struct RequestPhase(Arc<Mutex<Phase>>);

impl RequestPhase {
    pub fn head_arrived(&self) {
        *self.0.lock() = Phase::Handling;
    }

    pub fn answered(&self) {
        *self.0.lock() = Phase::Idle;
    }
}

/// A socket whose reads fail once a request's headers are overdue.
pub(crate) struct HeadTimeout {
    pub stream: Stream,
    limit: Duration,
    phase: RequestPhase,
}

impl HeadTimeout {
    /// The time for the first request counts from now, and for a later one from its first byte.
    pub fn new(stream: Stream, limit: Duration) -> (Self, RequestPhase) {
        let phase = RequestPhase(Arc::new(Mutex::new(Phase::ReadingHead(Box::pin(sleep(limit))))));
        (Self { stream, limit, phase: phase.clone() }, phase)
    }
}

impl AsyncRead for HeadTimeout {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.stream).poll_read(cx, buffer);
        let mut phase = self.phase.0.lock();
        match (&mut *phase, read.is_ready()) {
            (Phase::Idle, true) => *phase = Phase::ReadingHead(Box::pin(sleep(self.limit))),
            (Phase::ReadingHead(timer), false) => {
                ready!(timer.as_mut().poll(cx));
                return Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
            }
            _ => {}
        }
        read
    }
}

impl AsyncWrite for HeadTimeout {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
