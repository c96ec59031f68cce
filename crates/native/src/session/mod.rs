//! The client's side of the protocol, with no socket and no clock.

mod api;
mod ledger;
mod pinger;
mod prediction;
mod seat;

use std::time::{Duration, Instant};

use bytes::Bytes;
use serde_json::{Map, Value};
use thinwire_rollback::Play;
use thinwire_rooms::earliest;

use self::api::Mail;
pub use self::api::{Failure, Loader, SendError, SendId, SessionEvent, Transmit};
use self::ledger::Item;
pub use self::seat::Seat;
use super::wire::{
    self, ClientMessage, CloseCode, Closing, Login, Op, RefusalCode, SILENCE, ServerMessage, Target,
};

const FIRST_RETRY: Duration = Duration::from_millis(100);
const SLOWEST_RETRY: Duration = Duration::from_secs(2);

/// Well past the time for which a seat is held, since a restarted server holds it afresh.
const GIVE_UP_AFTER: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Link {
    /// The next attempt is at this time.
    Waiting(Instant),
    Opening,
    /// The socket is open, and `Hello` is sent.
    Open,
    Ended,
}

/// A run of failed connections.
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
    logged_in: bool,
    loader: L,
    link: Link,
    last_heard: Instant,
    outage: Option<Outage>,
    /// Requests made before the socket opened.
    early: Vec<Op>,
    leaving: bool,
    seat: Option<Seat<L::Simulation>>,
    seat_deadline: Option<Instant>,
    mail: Mail,
}

impl<L: Loader> Session<L> {
    /// A session that asks at once for its first connection.
    pub fn new(now: Instant, login: Login, loader: L) -> Self {
        let mut mail = Mail::default();
        mail.transmits.push_back(Transmit::Connect);
        Self {
            login,
            logged_in: false,
            loader,
            link: Link::Opening,
            last_heard: now,
            outage: None,
            early: Vec::new(),
            leaving: false,
            seat: None,
            seat_deadline: None,
            mail,
        }
    }

    /// The next thing to do to the socket.
    pub fn poll_transmit(&mut self) -> Option<Transmit> {
        self.mail.transmits.pop_front()
    }

    /// The next thing that happened.
    pub fn poll_event(&mut self) -> Option<SessionEvent> {
        self.mail.events.pop_front()
    }

    /// When to call [`handle_timeout`](Self::handle_timeout).
    pub fn deadline(&self) -> Option<Instant> {
        match self.link {
            Link::Waiting(until) => Some(until),
            Link::Opening | Link::Open => {
                earliest(Some(self.last_heard + SILENCE), self.seat_deadline)
            }
            Link::Ended => None,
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
        if self.link == Link::Opening {
            (self.link, self.last_heard) = (Link::Open, now);
            let (login, capabilities) = (self.login.clone(), wire::Capabilities::default());
            self.mail.send(&ClientMessage::Hello { login, capabilities });
            let resume = self.seat.as_ref().map(|seat| Op::Resume(seat.ticket()));
            for op in self.early.drain(..).chain(resume) {
                self.mail.send(&ClientMessage::Request(op));
            }
        }
    }

    /// The socket has ended, or could not be opened, for this reason.
    pub fn handle_close(&mut self, now: Instant, cause: &str) {
        if matches!(self.link, Link::Opening | Link::Open) {
            self.interrupt(now, lost(cause));
        }
    }

    /// A binary message has arrived.
    pub fn handle_message(&mut self, now: Instant, bytes: &[u8]) {
        if self.link == Link::Open {
            self.last_heard = now;
            let message = ServerMessage::decode(bytes).map_err(Closing::from);
            let is_farewell =
                matches!(message, Ok(ServerMessage::Close(_) | ServerMessage::Refusal(_)));
            match message.and_then(|message| self.dispatch(now, message)) {
                Ok(()) => self.flush(now),
                Err(closing) if is_farewell => self.interrupt(now, closing),
                Err(closing) => {
                    // We cannot play on, and the room would hold our seat in vain.
                    self.mail.send(&ClientMessage::Request(Op::Leave));
                    self.end(closing);
                }
            }
        }
    }

    /// The deadline has passed.
    pub fn handle_timeout(&mut self, now: Instant) {
        match self.link {
            Link::Waiting(until) if now >= until => {
                (self.link, self.last_heard) = (Link::Opening, now);
                self.mail.transmits.push_back(Transmit::Connect);
            }
            Link::Waiting(_) | Link::Ended => {}
            _ if now >= self.last_heard + SILENCE => {
                self.interrupt(now, lost("the server has been silent for 10 seconds"));
            }
            Link::Opening | Link::Open => self.flush(now),
        }
    }

    /// Sends a request. Its answer, if it has one, comes as an event.
    pub fn request(&mut self, op: Op) -> Result<(), SendError> {
        ClientMessage::decode(&ClientMessage::Request(op.clone()).encode())?;
        let can_send = self.link == Link::Open && self.seat.as_ref().is_none_or(Seat::is_live);
        if op == Op::Leave {
            if std::mem::replace(&mut self.leaving, true) {
                return Ok(());
            }
            if !can_send || self.seat.is_none() {
                self.end(Closing::new(CloseCode::Left, "you left"));
                return Ok(());
            }
        }
        match self.link {
            _ if can_send => self.mail.send(&ClientMessage::Request(op)),
            Link::Opening if self.seat.is_none() => self.early.push(op),
            _ => return Err(SendError::NotConnected),
        }
        Ok(())
    }

    /// Sets the whole input. Fields left out are at rest. Only a change is sent, once a frame.
    pub fn set_input(&mut self, now: Instant, input: &Map<String, Value>) -> Result<(), SendError> {
        match &self.playing()?.0.declaration().play {
            Play::Rollback(rollback) => {
                let packed = rollback.input.pack(input)?;
                self.set_packed_input(now, packed)
            }
            Play::Relay(_) => Err(SendError::WrongKind),
        }
    }

    /// Sets an input that is already packed.
    pub fn set_packed_input(&mut self, now: Instant, packed: Bytes) -> Result<(), SendError> {
        self.playing()?.0.set_input(packed)?;
        self.flush(now);
        Ok(())
    }

    /// Sends a command, with null for no argument. It happens once, or its id is reported as failed.
    pub fn command(
        &mut self,
        now: Instant,
        name: &str,
        argument: &Value,
    ) -> Result<SendId, SendError> {
        let argument = if argument.is_null() { String::new() } else { argument.to_string() };
        let (seat, mail) = self.playing()?;
        seat.command(now, name, &argument, mail)
    }

    /// Sends a value to other members. It arrives once, or its id is reported as failed.
    pub fn send(&mut self, now: Instant, to: Target, value: &Value) -> Result<SendId, SendError> {
        let json = value.to_string();
        ClientMessage::decode(&ClientMessage::Message { to, json: &json }.encode())?;
        wire::check_json(&json)?;
        let (seat, mail) = self.playing()?;
        seat.send(now, Item::Message { to, json }, mail)
    }

    /// Sends a line of chat. It arrives once, or its id is reported as failed.
    pub fn chat(&mut self, now: Instant, text: &str) -> Result<SendId, SendError> {
        ClientMessage::decode(&ClientMessage::Chat(text).encode())?;
        let (seat, mail) = self.playing()?;
        seat.send(now, Item::Chat(text.into()), mail)
    }

    /// Adds one frame of our movement, with a value for each channel. Call it at the frame rate.
    pub fn push_motion(&mut self, frame: &[f64]) -> Result<(), SendError> {
        let (seat, mail) = self.playing()?;
        seat.push_motion(frame, mail)
    }

    fn dispatch(&mut self, now: Instant, message: ServerMessage) -> Result<(), Closing> {
        let resuming = self.seat.as_ref().is_some_and(|seat| !seat.is_live());
        match message {
            ServerMessage::Accepted(accepted) => {
                self.login = Login::token(&accepted.token);
                if !std::mem::replace(&mut self.logged_in, true) {
                    self.mail.tell(SessionEvent::LoggedIn(accepted));
                }
            }
            ServerMessage::Close(closing) => return Err(closing),
            ServerMessage::Refusal(refusal) if resuming => {
                let resume = refusal.code == RefusalCode::Unavailable;
                return Err(Closing { resume, ..lost(&refusal.message) });
            }
            ServerMessage::Refusal(refusal) => self.mail.tell(SessionEvent::Refusal(refusal)),
            ServerMessage::Listing(directory) => self.mail.tell(SessionEvent::Listing(directory)),
            message => {
                if let (ServerMessage::Welcome(welcome), None) = (&message, &self.seat) {
                    self.seat = Some(Seat::new(now, welcome, &mut self.loader)?);
                }
                if let Some(seat) = &mut self.seat {
                    seat.handle_message(now, message, &mut self.mail)?;
                    self.outage = self.outage.filter(|_| !seat.is_live());
                }
            }
        }
        Ok(())
    }

    fn flush(&mut self, now: Instant) {
        if let Some(seat) = &mut self.seat {
            seat.flush(now, &mut self.mail);
            self.seat_deadline = seat.deadline(now);
        }
    }

    /// Drops the connection, and plans the next one if the seat can be resumed.
    fn interrupt(&mut self, now: Instant, closing: Closing) {
        let outage = self.outage.unwrap_or(Outage { since: now, attempts: 0 });
        let hopeful = closing.resume && !self.leaving && now < outage.since + GIVE_UP_AFTER;
        let Some(seat) = self.seat.as_mut().filter(|_| hopeful) else { return self.end(closing) };
        seat.handle_interruption();
        // Each player waits a little differently, so that a room does not come back all at once.
        let spread = 0.5 + f64::from(seat.player().wrapping_mul(0x9e37_79b9) >> 24) / 512.0;
        let wait = (FIRST_RETRY * (1 << outage.attempts.min(8))).min(SLOWEST_RETRY);
        if self.outage.is_none() && seat.has_joined() {
            self.mail.tell(SessionEvent::Interrupted(closing));
        }
        self.outage = Some(Outage { attempts: outage.attempts + 1, ..outage });
        self.disconnect(Link::Waiting(now + wait.mul_f64(spread)));
    }

    fn end(&mut self, closing: Closing) {
        if self.link != Link::Ended {
            self.disconnect(Link::Ended);
            if let Some(seat) = &mut self.seat {
                seat.handle_end(&mut self.mail);
            }
            self.mail.tell(SessionEvent::Ended(Closing { resume: false, ..closing }));
        }
    }

    fn disconnect(&mut self, next: Link) {
        self.mail.transmits.push_back(Transmit::Disconnect);
        (self.link, self.seat_deadline) = (next, None);
    }

    fn playing(&mut self) -> Result<(&mut Seat<L::Simulation>, &mut Mail), SendError> {
        let seat = self.seat.as_mut().filter(|seat| seat.has_joined() && self.link != Link::Ended);
        Ok((seat.ok_or(SendError::NoSeat)?, &mut self.mail))
    }
}

fn lost(cause: &str) -> Closing {
    Closing { code: CloseCode::Lost, message: cause.into(), resume: true }
}
