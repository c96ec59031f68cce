//! One seat in one room.

use std::collections::BTreeMap;
use std::fmt;
use std::task::{Context, Poll, Waker, ready};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::{Map, Value};
use thinwire_motion::Playback;
use thinwire_native::wire::Op;
use thinwire_rollback::Predictor;
use thinwire_session::{Seat, Session, SessionEvent};

use crate::connection::Connection;
use crate::socket::Socket;
use crate::{
    Closing, Declaration, Event, Fault, Frame, Loader, MemberInfo, NoRules, PlayerId, RoomInfo,
    Schema, SendError, SendId, Settings, Target,
};

/// A seat in a room, which outlasts broken connections.
///
/// A room does its I/O and runs its timers only while it is polled, so keep calling
/// [`next_event`](Self::next_event) or [`try_event`](Self::try_event). Only `next_event` and
/// `leave` wait. Dropping a room gives up its seat.
pub struct Room<R: Loader = NoRules> {
    connection: Connection<R>,
    playbacks: BTreeMap<PlayerId, Playback>,
    joined: Instant,
    /// Holds only `hashes_checked`. The meter and the seat keep the other figures.
    stats: Stats,
}

/// A room's traffic and rollback statistics, summed over reconnections.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// The latest round trip, once there has been one.
    pub round_trip: Option<Duration>,
    /// Writes to the socket, each counted as the TCP segments that it fills.
    pub packets_sent: u64,
    /// The same for reads. Packets that wait to be read together count as one.
    pub packets_received: u64,
    /// Bytes written, with WebSocket framing and TLS, and without TCP and IP headers.
    pub bytes_sent: u64,
    /// The same for reads.
    pub bytes_received: u64,
    /// How many frames the latest rollback ran again.
    pub rollback_frames: Frame,
    /// How many final states have been compared with the server's hash.
    pub hashes_checked: u64,
    /// What carries the room's messages now.
    pub transport: Transport,
    /// Datagrams sent by either end. Each also counts as a packet above, with its payload as its
    /// bytes.
    pub datagrams: u64,
    /// How many of those datagrams were lost. Loss on a WebSocket cannot be measured.
    pub datagrams_lost: u64,
}

/// What carries a room's messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transport {
    /// The WebSocket alone.
    #[default]
    WebSocket,
    /// WebTransport's datagrams, which the server uses while a link loses packets.
    WebTransport,
}

impl<R: Loader> Room<R> {
    /// Waits for the next event. An error says why the room is over for us, and comes again on
    /// every later call. It is cancel safe, so it may be a branch of `select!`.
    pub async fn next_event(&mut self) -> Result<Event, Closing> {
        std::future::poll_fn(|context| self.poll_event(context)).await
    }

    /// The next event, if there is one. A game loop calls it each frame until there is none. That
    /// may be on any thread, provided that the runtime which the room was joined on keeps running.
    pub fn try_event(&mut self) -> Result<Option<Event>, Closing> {
        match self.poll_event(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(event) => event.map(Some),
            Poll::Pending => Ok(None),
        }
    }

    /// Gives up the seat, and waits until the server has all that was sent before.
    pub async fn leave(mut self) {
        let _ = self.request(Op::Leave);
        while self.next_event().await.is_ok() {}
    }

    /// Our own player.
    pub fn me(&self) -> PlayerId {
        self.seat().player()
    }

    /// The room's owner.
    pub fn owner(&self) -> PlayerId {
        self.seat().owner()
    }

    /// The room's code and settings.
    pub fn info(&self) -> &RoomInfo {
        self.seat().room()
    }

    /// Everyone with a seat, ourselves included.
    pub fn members(&self) -> &BTreeMap<PlayerId, MemberInfo> {
        self.seat().members()
    }

    /// The game's declaration.
    pub fn declaration(&self) -> &Declaration {
        self.seat().declaration()
    }

    /// A relay game's channels, in the order of a frame's values.
    pub fn schema(&self) -> Option<&Schema> {
        self.seat().schema()
    }

    /// False while reconnecting, and once the room is over.
    pub fn is_connected(&self) -> bool {
        self.seat().is_live()
    }

    /// The room's clock in frames. Its fraction says how far to draw beyond the state.
    pub fn clock(&self) -> f64 {
        self.seat().time(Instant::now()).as_secs_f64() * f64::from(self.declaration().frame_rate)
    }

    /// The totals so far.
    pub fn stats(&self) -> Stats {
        let (meter, (datagrams, datagrams_lost)) =
            (&self.connection.meter, self.connection.datagrams());
        let has_datagrams =
            self.connection.socket().is_some_and(|it| it.link.channel.is_carrying());
        Stats {
            round_trip: self.seat().round_trip(),
            packets_sent: meter.sent.packets(),
            packets_received: meter.received.packets(),
            bytes_sent: meter.sent.bytes(),
            bytes_received: meter.received.bytes(),
            rollback_frames: self.seat().last_rollback(),
            transport: if has_datagrams { Transport::WebTransport } else { Transport::WebSocket },
            datagrams,
            datagrams_lost,
            ..self.stats
        }
    }

    /// Sets our whole input in a rollback room, from a struct or a map with the declared fields.
    /// Those left out are at rest. Call it at any rate: only changes are sent.
    pub fn set_input(&mut self, input: impl Serialize) -> Result<(), SendError> {
        let fields = match to_value(input)? {
            Value::Object(fields) => fields,
            Value::Null => Map::new(),
            _ => return Err(SendError::Value("an input is a struct or a map".into())),
        };
        self.call(|session, now| session.set_input(now, &fields))
    }

    /// Makes something happen once in a rollback room. Pass `()` for no argument.
    pub fn command(&mut self, name: &str, argument: impl Serialize) -> Result<SendId, SendError> {
        let argument = to_value(argument)?;
        self.call(|session, now| session.command(now, name, &argument))
    }

    /// Asks for [`Event::Effect`]s in a rollback room. From now on it predicts on every frame,
    /// whether or not the state is read. Call it straight after joining to miss none.
    pub fn watch_effects(&mut self) -> Result<(), SendError> {
        self.call(Session::watch_effects)
    }

    /// Adds one frame of our movement in a relay room: a value for each channel, with 0 or 1 for a
    /// flag. Call it at the game's frame rate. Nothing is sent while nothing changes.
    pub fn push_motion(&mut self, frame: &[f64]) -> Result<(), SendError> {
        self.call(|session, now| session.push_motion(now, frame))
    }

    /// When a relay room's next batch leaves, and how many frames fill it. Pushing the last frame
    /// at that moment gives the lowest latency. It is `None` while reconnecting, or if the server
    /// has no tick.
    pub fn next_batch(&self) -> Option<(Instant, usize)> {
        self.seat().next_batch(Instant::now())
    }

    /// Leaves the others' movement undecoded from now on. It is for Thinwire's load generator, and
    /// is not part of the stable API.
    #[doc(hidden)]
    pub fn discard_motion(&mut self) {
        self.connection.discards_motion = true;
    }

    /// Whether the server is testing the link for packet loss. The load generator leaves that test
    /// out of its figures. It is not part of the stable API.
    #[doc(hidden)]
    pub fn is_testing_link(&self) -> bool {
        self.connection.socket().is_some_and(Socket::is_testing_link)
    }

    /// The other players of a relay room, each with the frame to draw now.
    pub fn others(&mut self) -> impl Iterator<Item = (PlayerId, &[f64])> {
        let now = self.joined.elapsed();
        let playbacks = self.playbacks.iter_mut();
        playbacks.filter_map(move |(player, playback)| Some((*player, playback.sample(now)?)))
    }

    /// Sends a value of up to 16 KiB of JSON to other members.
    pub fn send(&mut self, to: Target, value: impl Serialize) -> Result<SendId, SendError> {
        let value = to_value(value)?;
        self.call(|session, now| session.send(now, to, &value))
    }

    /// Sends a chat line of up to 1,024 bytes to everyone, ourselves included.
    pub fn chat(&mut self, text: &str) -> Result<SendId, SendError> {
        self.call(|session, now| session.chat(now, text))
    }

    /// Changes the settings that are given. [`Event::Changed`] or [`Event::Refused`] follows.
    pub fn configure(&mut self, settings: Settings) -> Result<(), SendError> {
        self.request(Op::Configure(settings))
    }

    /// Removes a member. [`Event::Gone`] or [`Event::Refused`] follows.
    pub fn kick(&mut self, player: PlayerId) -> Result<(), SendError> {
        self.request(Op::Kick { player })
    }

    /// Removes a member, and keeps their user out for as long as the room lasts.
    pub fn ban(&mut self, player: PlayerId) -> Result<(), SendError> {
        self.request(Op::Ban { player })
    }

    pub(crate) fn new(connection: Connection<R>) -> Self {
        let (playbacks, stats) = Default::default();
        Self { connection, playbacks, joined: Instant::now(), stats }
    }

    pub(crate) fn predictor(&mut self) -> Result<&mut Predictor<R::Simulation>, Fault> {
        let predictor = self.connection.session.seat_mut().and_then(Seat::predictor);
        predictor.ok_or_else(|| Fault::new("a relay room has no state"))
    }

    pub(crate) fn predict(&mut self) -> Result<&mut R::Simulation, Fault> {
        let present = self.seat().present(Instant::now());
        Ok(self.predictor()?.predict(present)?.1)
    }

    fn poll_event(&mut self, context: &mut Context) -> Poll<Result<Event, Closing>> {
        loop {
            let event = ready!(self.connection.poll_event(context))?;
            match &event {
                SessionEvent::Motion { player, update } => {
                    let seat = self.connection.session.seat().expect("a room has a seat");
                    let playback = self.playbacks.entry(*player).or_insert_with(|| {
                        let schema = seat.schema().expect("only a relay room has movement");
                        Playback::new(schema.clone(), seat.declaration().frame_rate)
                    });
                    playback.push(update, self.joined.elapsed());
                }
                SessionEvent::Gone(gone) => drop(self.playbacks.remove(&gone.player)),
                SessionEvent::Checked { .. } => self.stats.hashes_checked += 1,
                _ => {}
            }
            if let Some(event) = Event::new(event) {
                return Poll::Ready(Ok(event));
            }
        }
    }

    fn seat(&self) -> &Seat<R::Simulation> {
        self.connection.session.seat().expect("a room has a seat")
    }

    fn request(&mut self, op: Op) -> Result<(), SendError> {
        self.call(|session, now| session.request(now, op))
    }

    /// Calls the session, and writes at once whatever that produced.
    fn call<T>(&mut self, action: impl FnOnce(&mut Session<R>, Instant) -> T) -> T {
        let result = action(&mut self.connection.session, Instant::now());
        self.connection.flush();
        result
    }
}

impl<R: Loader> Drop for Room<R> {
    fn drop(&mut self) {
        // If this does not get through, the seat is freed when its time is up.
        let _ = self.request(Op::Leave);
    }
}

impl<R: Loader> fmt::Debug for Room<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Room").field("info", self.info()).field("me", &self.me()).finish()
    }
}

fn to_value(value: impl Serialize) -> Result<Value, SendError> {
    serde_json::to_value(value).map_err(|cause| SendError::Value(cause.to_string()))
}
