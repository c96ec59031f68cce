//! Gives a [`Session`] the socket and the timer that it asks for.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Instant;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use thinwire_native::wire::ServerMessage;
use thinwire_session::{Seat, Session, SessionEvent, Transmit};
use tokio::runtime::Handle;
use tokio::time::Sleep;

use crate::endpoint::Endpoint;
use crate::meter::Meter;
use crate::socket::Socket;
use crate::{Closing, Loader};

enum State {
    Closed,
    Opening(BoxFuture<'static, Result<Socket, String>>),
    Open(Box<Socket>),
}

/// The session gets no task of its own, because it may hold rules that are not `Send`.
pub(crate) struct Connection<R: Loader> {
    pub session: Session<R>,
    pub meter: Arc<Meter>,
    pub discards_motion: bool,
    endpoint: Arc<Endpoint>,
    state: State,
    earlier_datagrams: (u64, u64),
    timer: Pin<Box<Sleep>>,
    /// Entered for each poll, because a game's own thread may poll from outside the runtime.
    runtime: Handle,
    ended: Option<Closing>,
}

impl<R: Loader> Connection<R> {
    pub fn new(endpoint: Arc<Endpoint>, session: Session<R>) -> Self {
        Self {
            session: session.with_capability(thinwire_datagram::CAPABILITY),
            meter: Arc::default(),
            discards_motion: false,
            endpoint,
            state: State::Closed,
            earlier_datagrams: (0, 0),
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
            // Read before checking the timer, or a pause of ours would count as the server's
            // silence.
            if self.poll_socket(context).is_pending() {
                ready!(self.poll_timer(context));
            }
        }
    }

    /// Writes as much as the socket accepts without blocking. The next poll writes the rest.
    pub fn flush(&mut self) {
        self.write(&mut Context::from_waker(Waker::noop()));
    }

    /// The open connection, if there is one.
    pub fn socket(&self) -> Option<&Socket> {
        match &self.state {
            State::Open(socket) => Some(socket),
            _ => None,
        }
    }

    /// The datagrams sent in both directions, and how many of them were lost, summed over
    /// reconnections.
    pub fn datagrams(&self) -> (u64, u64) {
        let counts = self.socket().map(|socket| socket.link.channel.counts()).unwrap_or_default();
        let (all, lost) = self.earlier_datagrams;
        (
            all + counts.sent + counts.received + counts.lost_in,
            lost + counts.lost_in + counts.lost_out,
        )
    }

    fn write(&mut self, context: &mut Context) {
        while let Some(transmit) = self.session.poll_transmit() {
            match (transmit, &mut self.state) {
                (Transmit::Connect, state) => {
                    *state = State::Opening(self.endpoint.clone().open(self.meter.clone()).boxed());
                }
                (Transmit::Disconnect, state) => {
                    if let State::Open(socket) = state {
                        socket.close_datagrams();
                        socket.write(context);
                    }
                    self.drop_socket();
                }
                (Transmit::Send(bytes), State::Open(socket)) => socket.send(bytes),
                (Transmit::Send(_), _) => {}
            }
        }
        if let State::Open(socket) = &mut self.state {
            socket.write(context);
        }
    }

    /// Passes one socket event to the session.
    fn poll_socket(&mut self, context: &mut Context) -> Poll<()> {
        match &mut self.state {
            State::Closed => return Poll::Pending,
            State::Opening(opening) => match ready!(opening.poll_unpin(context)) {
                Ok(socket) => {
                    self.state = State::Open(socket.into());
                    self.session.handle_open(Instant::now());
                }
                Err(cause) => self.close(&cause),
            },
            State::Open(socket) => match ready!(socket.poll_read(context)) {
                Ok(Some(message)) if !(self.discards_motion && is_motion(&message)) => {
                    self.session.handle_message(Instant::now(), &message);
                    if let Some(round_trip) = self.session.seat().and_then(Seat::round_trip) {
                        socket.link.handle_round_trip(round_trip);
                    }
                }
                Ok(_) => {}
                Err(cause) => self.close(&cause),
            },
        }
        Poll::Ready(())
    }

    fn poll_timer(&mut self, context: &mut Context) -> Poll<()> {
        let for_link = self.socket().and_then(|socket| socket.link.deadline());
        let Some(deadline) = self.session.deadline().into_iter().chain(for_link).min() else {
            return Poll::Pending;
        };
        if deadline > Instant::now() {
            if self.timer.deadline() != deadline.into() {
                self.timer.as_mut().reset(deadline.into());
            }
            ready!(self.timer.poll_unpin(context));
        }
        let now = Instant::now();
        if let State::Open(socket) = &mut self.state {
            socket.link.handle_timeout(now);
        }
        self.session.handle_timeout(now);
        Poll::Ready(())
    }

    fn close(&mut self, cause: &str) {
        self.drop_socket();
        self.session.handle_close(Instant::now(), cause);
    }

    fn drop_socket(&mut self) {
        self.earlier_datagrams = self.datagrams();
        self.state = State::Closed;
    }
}

fn is_motion(message: &[u8]) -> bool {
    matches!(ServerMessage::decode(message), Ok(ServerMessage::Motion(_)))
}
