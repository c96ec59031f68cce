//! Logging in, and keeping a seat across broken connections.

use std::time::{Duration, Instant};

use bytes::Bytes;
use serde_json::{Map, Value};
use thinwire_native::wire::{
    self, ClientMessage, CloseCode, Closing, Login, Op, Refusal, RefusalCode, SILENCE,
    ServerMessage, Target, Welcome,
};
use thinwire_rooms::earliest;

use crate::api::{Loader, Output, SendError, SendId, SessionEvent, Transmit};
use crate::kind::{self, AnyKind};
use crate::seat::Seat;
use crate::send_buffer::Payload;

const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(2);

/// The least time to keep reconnecting. A seat's hold may be shorter, but it does not count down
/// while the server is down.
const GIVE_UP_AFTER: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, PartialEq, Eq)]
enum SocketState {
    /// The next attempt is at this time.
    Waiting(Instant),
    Opening,
    /// The socket is open, and `Hello` is sent.
    Open,
    Ended,
}

/// The failed connections since the seat was last live.
#[derive(Clone, Copy)]
struct Outage {
    since: Instant,
    attempts: u32,
}

/// One client: it logs in, takes one seat, and keeps it across broken connections.
///
/// Tell it what the socket does with the `handle_*` methods. After any call, drain
/// [`poll_transmit`](Self::poll_transmit) and [`poll_event`](Self::poll_event), and wake it again
/// at [`deadline`](Self::deadline).
pub struct Session<L: Loader> {
    login: Login,
    name: String,
    extra_capability: Option<&'static str>,
    logged_in: bool,
    loader: L,
    socket: SocketState,
    last_heard: Instant,
    outage: Option<Outage>,
    /// Requests made before the socket opened.
    queued_requests: Vec<Op>,
    leaving: bool,
    seat: Option<Seat<L::Simulation>>,
    seat_deadline: Option<Instant>,
    output: Output,
}

impl<L: Loader> Session<L> {
    /// A session that asks at once for its first connection.
    pub fn new(now: Instant, login: Login, loader: L) -> Self {
        let mut output = Output::default();
        output.transmits.push_back(Transmit::Connect);
        Self {
            login,
            name: String::new(),
            extra_capability: None,
            logged_in: false,
            loader,
            socket: SocketState::Opening,
            last_heard: now,
            outage: None,
            queued_requests: Vec::new(),
            leaving: false,
            seat: None,
            seat_deadline: None,
            output,
        }
    }

    /// Asks for this name when it logs in by token, which renames a guest.
    pub fn with_name(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Lists one more capability in `Hello`, for something that the caller handles beneath the
    /// session.
    pub fn with_capability(self, name: &'static str) -> Self {
        Self { extra_capability: Some(name), ..self }
    }

    /// The next thing to do to the socket.
    pub fn poll_transmit(&mut self) -> Option<Transmit> {
        self.output.transmits.pop_front()
    }

    /// The next thing that happened.
    pub fn poll_event(&mut self) -> Option<SessionEvent> {
        self.output.events.pop_front()
    }

    /// When to call [`handle_timeout`](Self::handle_timeout).
    pub fn deadline(&self) -> Option<Instant> {
        match self.socket {
            SocketState::Waiting(until) => Some(until),
            SocketState::Opening | SocketState::Open => {
                earliest(Some(self.last_heard + SILENCE), self.seat_deadline)
            }
            SocketState::Ended => None,
        }
    }

    /// The seat, from [`SessionEvent::Joined`] on.
    pub fn seat(&self) -> Option<&Seat<L::Simulation>> {
        self.seat.as_ref().filter(|seat| seat.has_joined())
    }

    /// The seat, for its predictor.
    pub fn seat_mut(&mut self) -> Option<&mut Seat<L::Simulation>> {
        self.seat.as_mut().filter(|seat| seat.has_joined())
    }

    /// The socket has opened.
    pub fn handle_open(&mut self, now: Instant) {
        if self.socket == SocketState::Opening {
            (self.socket, self.last_heard) = (SocketState::Open, now);
            self.output.send(&ClientMessage::Hello {
                login: self.login.clone(),
                name: self.name.clone(),
                resuming: self.seat.is_some(),
                capabilities: kind::capabilities().iter().chain(self.extra_capability).collect(),
            });
            let resume = self.seat.as_ref().map(|seat| Op::Resume(seat.resume_token()));
            for op in self.queued_requests.drain(..).chain(resume) {
                self.output.send(&ClientMessage::Request(op));
            }
        }
    }

    /// The socket has ended, or could not be opened, for this reason.
    pub fn handle_close(&mut self, now: Instant, cause: &str) {
        if matches!(self.socket, SocketState::Opening | SocketState::Open) {
            self.interrupt(now, lost(cause));
        }
    }

    /// A binary message has arrived.
    pub fn handle_message(&mut self, now: Instant, bytes: &[u8]) {
        if self.socket == SocketState::Open {
            self.last_heard = now;
            let whole = wire::inflate(bytes);
            let message = whole.as_deref().map_err(Clone::clone).and_then(ServerMessage::decode);
            let message = message.map_err(Closing::from);
            let server_ended_it =
                matches!(message, Ok(ServerMessage::Close(_) | ServerMessage::Refusal(_)));
            match message.and_then(|message| self.dispatch(now, message)) {
                Ok(()) => self.flush(now),
                Err(closing) if server_ended_it => self.interrupt(now, closing),
                Err(closing) => {
                    // We cannot play on, so free the seat. Otherwise the room would hold it.
                    self.output.send(&ClientMessage::Request(Op::Leave));
                    self.end(closing);
                }
            }
        }
    }

    /// The deadline has passed.
    pub fn handle_timeout(&mut self, now: Instant) {
        match self.socket {
            SocketState::Waiting(until) if now >= until => {
                (self.socket, self.last_heard) = (SocketState::Opening, now);
                self.output.transmits.push_back(Transmit::Connect);
            }
            SocketState::Waiting(_) | SocketState::Ended => {}
            _ if now >= self.last_heard + SILENCE => {
                let cause = format!("the server has been silent for {} seconds", SILENCE.as_secs());
                self.interrupt(now, lost(&cause));
            }
            SocketState::Opening | SocketState::Open => self.flush(now),
        }
    }

    /// Sends a request. Its answer, if it has one, comes as an event.
    pub fn request(&mut self, now: Instant, op: Op) -> Result<(), SendError> {
        ClientMessage::decode(&ClientMessage::Request(op.clone()).encode())?;
        let is_seated = self.seat.as_ref().is_some_and(Seat::is_connected);
        if op == Op::Leave {
            if std::mem::replace(&mut self.leaving, true) {
                return Ok(());
            }
            self.seat_deadline = None;
            if !is_seated {
                self.end(Closing::new(CloseCode::Left, "you left"));
                return Ok(());
            }
        }
        match (&mut self.seat, self.socket) {
            (Some(seat), _) if is_seated => seat.request(now, op, &mut self.output)?,
            (None, SocketState::Open) => self.output.send(&ClientMessage::Request(op)),
            (None, SocketState::Opening) => self.queued_requests.push(op),
            _ => return Err(SendError::NotConnected),
        }
        Ok(())
    }

    /// Sets the whole input. Fields left out are at rest. Only a change is sent, once a frame.
    pub fn set_input(&mut self, now: Instant, input: &Map<String, Value>) -> Result<(), SendError> {
        let packed = self.playing()?.0.pack_input(input)?;
        self.set_packed_input(now, packed)
    }

    /// Sets an input that is already packed.
    pub fn set_packed_input(&mut self, now: Instant, packed: Bytes) -> Result<(), SendError> {
        self.playing()?.0.set_input(packed)?;
        self.flush(now);
        Ok(())
    }

    /// Sends a command, with null for no argument. It happens once, or its id is reported as
    /// failed.
    pub fn command(
        &mut self,
        now: Instant,
        name: &str,
        argument: &Value,
    ) -> Result<SendId, SendError> {
        let argument = if argument.is_null() { String::new() } else { argument.to_string() };
        let (seat, output) = self.playing()?;
        seat.command(now, name, &argument, output)
    }

    /// From now on, predicts on every frame and reports [`SessionEvent::Effect`]s.
    pub fn watch_effects(&mut self, now: Instant) -> Result<(), SendError> {
        self.playing()?.0.watch_effects()?;
        self.flush(now);
        Ok(())
    }

    /// Sends a value to other members. It arrives once, or its id is reported as failed.
    pub fn send(&mut self, now: Instant, to: Target, value: &Value) -> Result<SendId, SendError> {
        // No player has this number, and on the wire it would mean the owner.
        if to == Target::Player(0) {
            return Err(wire::WireError::Range.into());
        }
        let json = value.to_string();
        ClientMessage::decode(&ClientMessage::Message { to, json: &json }.encode())?;
        wire::check_json(&json)?;
        let (seat, output) = self.playing()?;
        seat.send(now, Payload::Message { to, json }, output)
    }

    /// Sends a line of chat. It arrives once, or its id is reported as failed.
    pub fn chat(&mut self, now: Instant, text: &str) -> Result<SendId, SendError> {
        ClientMessage::decode(&ClientMessage::Chat(text).encode())?;
        let (seat, output) = self.playing()?;
        seat.send(now, Payload::Chat(text.into()), output)
    }

    /// Adds one frame of our movement, with a value for each channel. Call it at the frame rate.
    pub fn push_motion(&mut self, now: Instant, frame: &[f64]) -> Result<(), SendError> {
        let (seat, output) = self.playing()?;
        seat.push_motion(now, frame, output)?;
        self.seat_deadline = seat.deadline(now);
        Ok(())
    }

    fn dispatch(&mut self, now: Instant, message: ServerMessage) -> Result<(), Closing> {
        let resuming = self.seat.as_ref().is_some_and(|seat| !seat.is_connected());
        match message {
            ServerMessage::Accepted(accepted) => {
                self.login = Login::token(&accepted.token);
                if !std::mem::replace(&mut self.logged_in, true) {
                    self.output.emit(SessionEvent::LoggedIn(accepted));
                }
            }
            ServerMessage::Close(closing) => {
                if let Some(seat) = &mut self.seat {
                    seat.handle_close(now, closing.code);
                }
                return Err(closing);
            }
            ServerMessage::Refusal(refusal) if resuming => {
                let resume = refusal.code == RefusalCode::Unavailable;
                return Err(Closing { resume, ..lost(&refusal.message) });
            }
            ServerMessage::Refusal(refusal) => self.output.emit(SessionEvent::Refusal(refusal)),
            ServerMessage::Listing(directory) => self.output.emit(SessionEvent::Listing(directory)),
            ServerMessage::Leaderboard(page) => self.output.emit(SessionEvent::Leaderboard(page)),
            message => {
                if let (ServerMessage::Welcome(welcome), None) = (&message, &self.seat) {
                    self.seat = Some(self.take_seat(now, welcome)?);
                }
                if let Some(seat) = &mut self.seat {
                    seat.handle_message(now, message, &mut self.output)?;
                    self.outage = self.outage.filter(|_| !seat.is_live());
                }
            }
        }
        Ok(())
    }

    fn take_seat(
        &mut self,
        now: Instant,
        welcome: &Welcome,
    ) -> Result<Seat<L::Simulation>, Closing> {
        let Some((kind, declaration)) = AnyKind::new(now, welcome, &mut self.loader)? else {
            // Report it just as a server that checks capabilities would have.
            let (game, kind) = (&welcome.room.game, kind::name(welcome));
            let message = format!("{game} is a {kind} game; upgrade this client");
            let refusal = Refusal::new(RefusalCode::Unsupported, &message);
            self.output.emit(SessionEvent::Refusal(refusal));
            return Err(Closing::new(CloseCode::Left, message));
        };
        Ok(Seat::new(now, welcome, kind, declaration))
    }

    fn flush(&mut self, now: Instant) {
        if let Some(seat) = self.seat.as_mut().filter(|_| !self.leaving) {
            seat.flush(now, &mut self.output);
            self.seat_deadline = seat.deadline(now);
        }
    }

    /// Drops the connection, and plans the next one if the seat can be resumed.
    fn interrupt(&mut self, now: Instant, closing: Closing) {
        let outage = self.outage.unwrap_or(Outage { since: now, attempts: 0 });
        let should_retry = closing.resume && !self.leaving;
        let is_held = |seat: &Seat<_>| now - outage.since < seat.hold().max(GIVE_UP_AFTER);
        let Some(seat) = self.seat.as_mut().filter(|seat| should_retry && is_held(seat)) else {
            return self.end(closing);
        };
        seat.handle_interruption();
        // The jitter keeps a room's players from all reconnecting at once.
        let jitter = 0.5 + f64::from(seat.player().wrapping_mul(0x9e37_79b9) >> 24) / 512.0;
        let wait = (FIRST_RETRY * (1 << outage.attempts.min(8))).min(LONGEST_RETRY);
        if self.outage.is_none() && seat.has_joined() {
            self.output.emit(SessionEvent::Interrupted(closing));
        }
        self.outage = Some(Outage { attempts: outage.attempts + 1, ..outage });
        self.disconnect(SocketState::Waiting(now + wait.mul_f64(jitter)));
    }

    fn end(&mut self, closing: Closing) {
        if self.socket != SocketState::Ended {
            self.disconnect(SocketState::Ended);
            if let Some(seat) = &mut self.seat {
                seat.handle_end(&mut self.output);
            }
            self.output.emit(SessionEvent::Ended(Closing { resume: false, ..closing }));
        }
    }

    fn disconnect(&mut self, next: SocketState) {
        self.output.transmits.push_back(Transmit::Disconnect);
        (self.socket, self.seat_deadline) = (next, None);
    }

    fn playing(&mut self) -> Result<(&mut Seat<L::Simulation>, &mut Output), SendError> {
        let is_over = self.leaving || self.socket == SocketState::Ended;
        let seat = self.seat.as_mut().filter(|seat| seat.has_joined() && !is_over);
        Ok((seat.ok_or(SendError::NoSeat)?, &mut self.output))
    }
}

fn lost(cause: &str) -> Closing {
    Closing { code: CloseCode::Lost, message: cause.into(), resume: true }
}
