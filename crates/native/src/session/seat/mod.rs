//! A client's seat in a room, which outlasts its connections.

mod incoming;
mod outgoing;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use thinwire_motion::{Batcher, Schema};
use thinwire_rollback::{Declaration, Frame, Play, PlayerId, Predictor, Simulation, frame_at};
use thinwire_rooms::TokenBucket;

use super::api::{Failure, Loader, Mail, SendError};
use super::ledger::Ledger;
use super::pinger::Pinger;
use super::prediction::{Prediction, failed};
use crate::game::read_schema;
use crate::wire::{CloseCode, Closing, MemberInfo, ResumeToken, RoomInfo, RoomUpdate, Welcome};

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
    ticket: ResumeToken,
    phase: Phase,
    has_joined: bool,
    mode: Mode<S>,
    ledger: Ledger,
    pinger: Pinger,
    sends: TokenBucket,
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
            ticket: ResumeToken {
                room: room.code.clone(),
                player,
                key,
                epoch,
                confirmed: 0,
                heard,
            },
            room: RoomUpdate { room, owner },
            members: by_player(&welcome.members),
            phase: Phase::Away,
            has_joined: false,
            mode,
            ledger: Ledger::default(),
            pinger: Pinger::new(now, Duration::from_micros(welcome.time)),
            sends: TokenBucket::new(now, SENDS_PER_SECOND, SEND_BURST),
            stamp: 0,
        })
    }

    pub(super) fn has_joined(&self) -> bool {
        self.has_joined
    }

    pub(super) fn ticket(&self) -> ResumeToken {
        ResumeToken { confirmed: self.ledger.confirmed(), ..self.ticket.clone() }
    }

    pub(super) fn handle_interruption(&mut self) {
        self.phase = Phase::Away;
    }

    pub(super) fn handle_end(&mut self, mail: &mut Mail) {
        self.phase = Phase::Away;
        self.ledger.fail_after(self.ledger.confirmed(), Failure::Unconfirmed, mail);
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
}

fn by_player(members: &[MemberInfo]) -> BTreeMap<PlayerId, MemberInfo> {
    members.iter().map(|member| (member.player, member.clone())).collect()
}

fn malformed(error: impl std::fmt::Display) -> Closing {
    Closing::new(CloseCode::Malformed, error)
}
