//! A client's seat in a room, which outlasts its connections.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use bytes::Bytes;
use thinwire_motion::{Batcher, Schema, dense};
use thinwire_rollback::{
    Action, Declaration, Frame, Play, PlayerId, Predictor, Simulation, frame_at, start_of,
};
use thinwire_rooms::Bucket;

use super::api::{Failure, Loader, Mail, SendError, SendId, SessionEvent};
use super::ledger::{Item, Ledger};
use super::pinger::Pinger;
use super::prediction::{Prediction, failed};
use crate::native::game::read_schema;
use crate::native::wire::{
    Act, ClientMessage, CloseCode, Closing, Gone, GoneReason, MemberInfo, Reader, RoomInfo,
    RoomUpdate, ServerMessage, Ticket, Welcome, WireError,
};

/// With an input every frame, this still stays inside the server's limit on numbered messages.
const SENDS_PER_SECOND: f64 = 150.0;
const SEND_BURST: f64 = 512.0;

enum Mode<S> {
    Rollback(Box<Prediction<S>>),
    Relay { schema: Schema, batcher: Batcher },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// Between connections. What is sent waits in the ledger.
    Away,
    /// A rollback room's snapshot is on its way.
    Welcomed {
        missed: bool,
    },
    Live,
}

/// What a client knows of its room.
pub struct Seat<S> {
    declaration: Declaration,
    room: RoomUpdate,
    members: BTreeMap<PlayerId, MemberInfo>,
    /// Its `confirmed` is filled in from the ledger when it is shown.
    ticket: Ticket,
    phase: Phase,
    has_joined: bool,
    mode: Mode<S>,
    ledger: Ledger,
    pinger: Pinger,
    sends: Bucket,
    /// The frame that this connection's next stamp counts from.
    stamp: Frame,
}

impl<S: Simulation> Seat<S> {
    /// Our own number.
    pub fn player(&self) -> PlayerId {
        self.ticket.player
    }

    /// The room's settings.
    pub fn room(&self) -> &RoomInfo {
        &self.room.room
    }

    /// The room's owner.
    pub fn owner(&self) -> PlayerId {
        self.room.owner
    }

    /// Everyone with a seat, ourselves included.
    pub fn members(&self) -> &BTreeMap<PlayerId, MemberInfo> {
        &self.members
    }

    /// The game's declaration.
    pub fn declaration(&self) -> &Declaration {
        &self.declaration
    }

    /// A relay game's channels.
    pub fn schema(&self) -> Option<&Schema> {
        match &self.mode {
            Mode::Relay { schema, .. } => Some(schema),
            Mode::Rollback(_) => None,
        }
    }

    /// Whether we are connected and up to date.
    pub fn is_live(&self) -> bool {
        self.phase == Phase::Live
    }

    /// How many of our numbered messages the server has yet to confirm.
    pub fn unconfirmed(&self) -> u64 {
        self.ledger.unconfirmed()
    }

    /// The latest round trip to the server.
    pub fn round_trip(&self) -> Option<Duration> {
        self.pinger.clock.round_trip()
    }

    /// Our estimate of the room's time.
    pub fn time(&self, now: Instant) -> Duration {
        self.pinger.clock.time(now)
    }

    /// Our estimate of the present frame.
    pub fn present(&self, now: Instant) -> Frame {
        frame_at(self.time(now), self.declaration.frame_rate)
    }

    /// How many frames the latest rollback ran again.
    pub fn last_rollback(&self) -> Frame {
        match &self.mode {
            Mode::Rollback(prediction) => prediction.predictor.last_rollback(),
            Mode::Relay { .. } => 0,
        }
    }

    /// A rollback room's predictor: ask it for the [`present`](Self::present) to draw the game.
    pub fn predictor(&mut self) -> Option<&mut Predictor<S>> {
        self.prediction().ok().map(|prediction| &mut prediction.predictor)
    }

    pub(super) fn new(
        now: Instant,
        welcome: &Welcome,
        loader: &mut impl Loader<Simulation = S>,
    ) -> Result<Self, Closing> {
        let declaration = Declaration::from_server(&welcome.declaration).map_err(malformed)?;
        let mode = match &declaration.play {
            Play::Rollback(rollback) => {
                let mut load = || loader.load(welcome).map_err(failed);
                let rate = declaration.frame_rate;
                let predictor = Predictor::new(welcome.player, rate, [load()?, load()?]);
                Mode::Rollback(Box::new(Prediction::new(predictor, rollback.clone(), rate)))
            }
            Play::Relay(relay) => {
                let schema = read_schema(&relay.motion).map_err(malformed)?;
                let batcher =
                    Batcher::new(schema.clone(), relay.batch as usize).map_err(malformed)?;
                Mode::Relay { schema, batcher }
            }
        };
        let Welcome { room, owner, player, key, epoch, heard, .. } = welcome.clone();
        Ok(Self {
            declaration,
            ticket: Ticket { room: room.code.clone(), player, key, epoch, confirmed: 0, heard },
            room: RoomUpdate { room, owner },
            members: by_player(&welcome.members),
            phase: Phase::Away,
            has_joined: false,
            mode,
            ledger: Ledger::default(),
            pinger: Pinger::new(now, Duration::from_micros(welcome.time)),
            sends: Bucket::new(now, SENDS_PER_SECOND, SEND_BURST),
            stamp: 0,
        })
    }

    pub(super) fn has_joined(&self) -> bool {
        self.has_joined
    }

    pub(super) fn ticket(&self) -> Ticket {
        Ticket { confirmed: self.ledger.confirmed(), ..self.ticket.clone() }
    }

    pub(super) fn handle_interruption(&mut self) {
        self.phase = Phase::Away;
    }

    pub(super) fn handle_end(&mut self, mail: &mut Mail) {
        self.phase = Phase::Away;
        self.ledger.fail_after(self.ledger.confirmed(), Failure::Unconfirmed, mail);
    }

    pub(super) fn handle_message(
        &mut self,
        now: Instant,
        message: ServerMessage,
        mail: &mut Mail,
    ) -> Result<(), Closing> {
        match message {
            ServerMessage::Welcome(welcome) => self.handle_welcome(now, *welcome, mail),
            ServerMessage::Room(update) => self.update_room(update, mail),
            ServerMessage::Member(member) => self.update_member(member, mail),
            ServerMessage::Gone(gone) => self.remove_member(gone, mail),
            ServerMessage::Pong { id, arrived, held } => {
                self.pinger.handle_pong(now, id, arrived, held)
            }
            ServerMessage::Message { serial, from, json } => {
                self.ticket.heard = serial;
                mail.tell(SessionEvent::Message { from, json: json.into() });
            }
            ServerMessage::Chat { serial, from, name, text } => {
                self.ticket.heard = serial;
                mail.tell(SessionEvent::Chat { from, name: name.into(), text: text.into() });
            }
            ServerMessage::Ack(count) => self.ledger.confirm(count),
            ServerMessage::Refused { number, reason } => {
                self.ledger.fail(number, Failure::Refused(reason), mail);
                self.predictor().into_iter().for_each(|it| it.handle_verdict(number, None));
            }
            ServerMessage::Motion(entries) => self.handle_motion(entries, mail)?,
            ServerMessage::Moved { number, frame } => {
                self.followed()?.predictor.handle_verdict(number, Some(frame));
            }
            ServerMessage::Event(event) => self.followed()?.handle_event(&event, mail)?,
            ServerMessage::Notice { offset, count, hash } => {
                self.followed()?.handle_notice(offset, count, hash, mail)?;
                self.ledger.confirm(count);
            }
            ServerMessage::Snapshot(snapshot) => {
                self.followed()?.handle_snapshot(&snapshot)?;
                self.ledger.confirm(snapshot.count);
                self.go_live(now, mail);
            }
            _ => {}
        }
        Ok(())
    }

    /// Sends what has come due: a ping, or an input that had to wait.
    pub(super) fn flush(&mut self, now: Instant, mail: &mut Mail) {
        if self.phase != Phase::Away {
            self.pinger.ping_if_due(now, mail);
        }
        let present = self.present(now);
        if self.has_input_to_send()
            && let Some(input) = self.prediction().ok().and_then(|it| it.take_input(present))
        {
            self.enter(input, mail);
        }
    }

    pub(super) fn deadline(&self, now: Instant) -> Option<Instant> {
        let ping = self.pinger.deadline();
        let next_frame = || {
            let start = start_of(self.present(now) + 1, self.declaration.frame_rate);
            // A slewing clock may be a little slow, and one wake-up should do.
            now + start.saturating_sub(self.time(now)).mul_f64(1.06)
        };
        let deadline = if self.has_input_to_send() { ping.min(next_frame()) } else { ping };
        (self.phase != Phase::Away).then_some(deadline)
    }

    pub(super) fn set_input(&mut self, packed: Bytes) -> Result<(), SendError> {
        self.require_player()?;
        let prediction = self.prediction()?;
        Act::Input(&packed).resolve(&prediction.declaration)?;
        prediction.set_input(packed);
        Ok(())
    }

    pub(super) fn command(
        &mut self,
        now: Instant,
        name: &str,
        argument: &str,
        mail: &mut Mail,
    ) -> Result<SendId, SendError> {
        self.require_player()?;
        self.reserve(now)?;
        let present = self.present(now);
        let command = self.prediction()?.command(present, name, argument)?;
        Ok(self.enter(command, mail))
    }

    pub(super) fn send(
        &mut self,
        now: Instant,
        item: Item,
        mail: &mut Mail,
    ) -> Result<SendId, SendError> {
        if !matches!(item, Item::Chat(_)) {
            self.require_player()?;
        }
        self.reserve(now)?;
        Ok(self.enter(item, mail))
    }

    pub(super) fn push_motion(&mut self, frame: &[f64], mail: &mut Mail) -> Result<(), SendError> {
        self.require_player()?;
        let Mode::Relay { batcher, .. } = &mut self.mode else { return Err(SendError::WrongKind) };
        if let Some(batch) = batcher.push(frame)?.filter(|_| self.phase == Phase::Live) {
            mail.send(&ClientMessage::Batch(&batch));
        }
        Ok(())
    }

    fn handle_welcome(&mut self, now: Instant, welcome: Welcome, mail: &mut Mail) {
        self.phase = Phase::Welcomed { missed: welcome.missed };
        (self.ticket.epoch, self.ticket.heard) = (welcome.epoch, welcome.heard);
        self.pinger = Pinger::new(now, Duration::from_micros(welcome.time));
        self.stamp = 0;
        match welcome.rewound {
            true => self.ledger.fail_after(welcome.received, Failure::Undone, mail),
            false => self.ledger.confirm(welcome.received),
        }

        // What changed during a gap is told as if it had just happened.
        let members = by_player(&welcome.members);
        let gone = self.members.keys().filter(|player| !members.contains_key(player));
        for player in gone.copied().collect::<Vec<_>>() {
            self.remove_member(Gone { player, reason: GoneReason::Left }, mail);
        }
        members.into_values().for_each(|member| self.update_member(member, mail));
        self.update_room(RoomUpdate { room: welcome.room, owner: welcome.owner }, mail);

        if let Mode::Relay { batcher, .. } = &mut self.mode {
            batcher.wake();
            self.go_live(now, mail);
        }
    }

    /// Ends a welcome: sends again what the server lacks, and lets play go on.
    fn go_live(&mut self, now: Instant, mail: &mut Mail) {
        let Phase::Welcomed { missed } = self.phase else { return };
        self.phase = Phase::Live;
        if !std::mem::replace(&mut self.has_joined, true) {
            return mail.tell(SessionEvent::Joined);
        }
        let (present, plays) = (self.present(now), self.require_player().is_ok());
        if let (Mode::Rollback(prediction), true) = (&mut self.mode, plays) {
            prediction.restamp(present, &mut self.ledger);
        }
        let pending: Vec<_> = self.ledger.pending().map(|entry| entry.item.clone()).collect();
        pending.iter().for_each(|item| self.transmit(item, mail));
        mail.tell(SessionEvent::Resumed { missed });
    }

    fn handle_motion(&self, entries: &[u8], mail: &mut Mail) -> Result<(), Closing> {
        let schema = self.schema().ok_or(WireError::Misplaced("a rollback room sent movement"))?;
        let mut reader = Reader(entries);
        while !reader.0.is_empty() {
            let player = reader.uint()?;
            // Where a broken batch ends is unknown, so those behind it are lost too. More will come.
            let Ok((update, length)) = dense::decode(schema, reader.0) else { break };
            reader.0 = &reader.0[length..];
            mail.tell(SessionEvent::Motion { player, update });
        }
        Ok(())
    }

    fn update_room(&mut self, update: RoomUpdate, mail: &mut Mail) {
        if self.room != update {
            self.room = update.clone();
            mail.tell(SessionEvent::Room(update));
        }
    }

    fn update_member(&mut self, member: MemberInfo, mail: &mut Mail) {
        if self.members.insert(member.player, member.clone()).as_ref() != Some(&member) {
            mail.tell(SessionEvent::Member(member));
        }
    }

    fn remove_member(&mut self, gone: Gone, mail: &mut Mail) {
        self.members.remove(&gone.player);
        mail.tell(SessionEvent::Gone(gone));
    }

    /// Numbers a message, predicts it, and sends it if there is a connection.
    fn enter(&mut self, item: Item, mail: &mut Mail) -> SendId {
        if self.is_live() {
            self.transmit(&item, mail);
        }
        let (number, id) = self.ledger.add(item.clone());
        if let (Item::Event { frame, action }, Some(predictor)) = (item, self.predictor()) {
            predictor.add_own(number, frame, action);
        }
        id
    }

    fn transmit(&mut self, item: &Item, mail: &mut Mail) {
        mail.send(&match (item, &self.mode) {
            (Item::Message { to, json }, _) => ClientMessage::Message { to: *to, json },
            (Item::Chat(text), _) => ClientMessage::Chat(text),
            (Item::Event { frame, action }, Mode::Rollback(prediction)) => {
                let stamp = frame.wrapping_sub(std::mem::replace(&mut self.stamp, *frame)) as i64;
                match action {
                    Action::Input(input) => ClientMessage::Input { stamp, input },
                    Action::Command { name, argument, .. } => {
                        let index = prediction.declaration.command_index(name);
                        let index = index.expect("only declared commands are entered") as u32;
                        ClientMessage::Command { stamp, index, argument }
                    }
                    Action::Join { .. } | Action::Leave => {
                        unreachable!("only the server makes these")
                    }
                }
            }
            (Item::Event { .. }, Mode::Relay { .. }) => unreachable!("a relay room has no events"),
        });
    }

    fn has_input_to_send(&self) -> bool {
        let unsent = matches!(&self.mode, Mode::Rollback(it) if it.has_unsent_input());
        unsent && self.is_live() && self.ledger.has_room()
    }

    fn reserve(&mut self, now: Instant) -> Result<(), SendError> {
        (self.ledger.has_room() && self.sends.take(now, 1.0)).then_some(()).ok_or(SendError::Busy)
    }

    fn require_player(&self) -> Result<(), SendError> {
        let watches = self.members.get(&self.player()).is_some_and(|me| me.spectator);
        if watches { Err(SendError::Spectator) } else { Ok(()) }
    }

    fn prediction(&mut self) -> Result<&mut Prediction<S>, SendError> {
        match &mut self.mode {
            Mode::Rollback(prediction) => Ok(prediction),
            Mode::Relay { .. } => Err(SendError::WrongKind),
        }
    }

    fn followed(&mut self) -> Result<&mut Prediction<S>, WireError> {
        self.prediction()
            .map_err(|_| WireError::Misplaced("a relay room sent part of a rollback game"))
    }
}

fn by_player(members: &[MemberInfo]) -> BTreeMap<PlayerId, MemberInfo> {
    members.iter().map(|member| (member.player, member.clone())).collect()
}

fn malformed(error: impl std::fmt::Display) -> Closing {
    Closing::new(CloseCode::Malformed, error)
}
