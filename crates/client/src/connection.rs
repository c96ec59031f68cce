//! Gives a [`Session`] the socket and the timer that it asks for.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Instant;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, SinkExt, StreamExt};
use thinwire_native::wire::ServerMessage;
use thinwire_session::{Session, SessionEvent, Transmit};
use tokio::runtime::Handle;
use tokio::time::Sleep;
use tokio_websockets::Message;

use crate::dial::WebSocket;
use crate::endpoint::Endpoint;
use crate::meter::Meter;
use crate::{Closing, Loader};

enum Socket {
    Closed,
    Opening(BoxFuture<'static, Result<WebSocket, String>>),
    /// The session's send window bounds `unsent`.
    Open {
        stream: Box<WebSocket>,
        unsent: VecDeque<Vec<u8>>,
    },
}

/// It spawns no task, because the session may hold rules that are not `Send`.
pub(crate) struct Connection<R: Loader> {
    pub session: Session<R>,
    pub meter: Arc<Meter>,
    pub discards_motion: bool,
    endpoint: Arc<Endpoint>,
    socket: Socket,
    timer: Pin<Box<Sleep>>,
    /// A game's own thread may poll too, from outside the runtime.
    runtime: Handle,
    ended: Option<Closing>,
}

impl<R: Loader> Connection<R> {
    pub fn new(endpoint: Arc<Endpoint>, session: Session<R>) -> Self {
        Self {
            session,
            meter: Arc::default(),
            discards_motion: false,
            endpoint,
            socket: Socket::Closed,
            timer: Box::pin(tokio::time::sleep_until(tokio::time::Instant::now())),
            runtime: Handle::current(),
            ended: None,
        }
    }

    /// Drives the socket and the timer until the session has an event, or has ended.
    pub fn poll_event(&mut self, context: &mut Context) -> Poll<Result<SessionEvent, Closing>> {
        let runtime = self.runtime.clone();
        let _entered = runtime.enter();
        loop {
            self.write(context);
            match self.session.poll_event() {
                Some(SessionEvent::Ended(closing)) => self.ended = Some(closing),
                Some(event) => return Poll::Ready(Ok(event)),
                None => {}
            }
            if let Some(closing) = &self.ended {
                return Poll::Ready(Err(closing.clone()));
            }
            // Read before checking the timer, or a pause of ours would count as the server's silence.
            if self.poll_socket(context).is_pending() {
                ready!(self.poll_timer(context));
            }
        }
    }

    /// Writes as much as the socket accepts without blocking. The next poll writes the rest.
    pub fn flush(&mut self) {
        self.write(&mut Context::from_waker(Waker::noop()));
    }

    fn write(&mut self, context: &mut Context) {
        while let Some(transmit) = self.session.poll_transmit() {
            match (transmit, &mut self.socket) {
                (Transmit::Connect, socket) => {
                    let opening = self.endpoint.clone().open(self.meter.clone());
                    *socket = Socket::Opening(opening.boxed());
                }
                (Transmit::Disconnect, socket) => {
                    socket.send(context);
                    *socket = Socket::Closed;
                }
                (Transmit::Send(bytes), Socket::Open { unsent, .. }) => unsent.push_back(bytes),
                (Transmit::Send(_), _) => {}
            }
        }
        self.socket.send(context);
    }

    /// Passes one socket event to the session.
    fn poll_socket(&mut self, context: &mut Context) -> Poll<()> {
        match &mut self.socket {
            Socket::Closed => return Poll::Pending,
            Socket::Opening(opening) => match ready!(opening.poll_unpin(context)) {
                Ok(stream) => {
                    self.socket = Socket::Open { stream: stream.into(), unsent: VecDeque::new() };
                    self.session.handle_open(Instant::now());
                }
                Err(cause) => self.close(&cause),
            },
            Socket::Open { stream, .. } => match ready!(stream.poll_next_unpin(context)) {
                Some(Ok(message)) if self.discards_motion && is_motion(message.as_payload()) => {}
                Some(Ok(message)) if message.is_binary() => {
                    self.session.handle_message(Instant::now(), message.as_payload());
                }
                Some(Ok(message)) => {
                    if let Some((_, reason)) = message.as_close() {
                        self.close(&format!("the server closed the connection: {reason}"));
                    }
                }
                Some(Err(cause)) => self.close(&format!("the connection broke: {cause}")),
                None => self.close("the connection ended"),
            },
        }
        Poll::Ready(())
    }

    fn poll_timer(&mut self, context: &mut Context) -> Poll<()> {
        let Some(deadline) = self.session.deadline() else { return Poll::Pending };
        if deadline > Instant::now() {
            if self.timer.deadline() != deadline.into() {
                self.timer.as_mut().reset(deadline.into());
            }
            ready!(self.timer.poll_unpin(context));
        }
        self.session.handle_timeout(Instant::now());
        Poll::Ready(())
    }

    fn close(&mut self, cause: &str) {
        self.socket = Socket::Closed;
        self.session.handle_close(Instant::now(), cause);
    }
}

fn is_motion(message: &[u8]) -> bool {
    matches!(ServerMessage::decode(message), Ok(ServerMessage::Motion(_)))
}

impl Socket {
    /// Errors are left to the next read, which first takes the server's reason if it gave one.
    fn send(&mut self, context: &mut Context) {
        let Self::Open { stream, unsent } = self else { return };
        while let Poll::Ready(Ok(())) = stream.poll_ready_unpin(context) {
            let Some(bytes) = unsent.pop_front() else {
                return drop(stream.poll_flush_unpin(context));
            };
            let _ = stream.start_send_unpin(Message::binary(bytes));
        }
    }
}
