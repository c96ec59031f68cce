//! A client's seat in a room, which outlasts its connections.

mod incoming;
mod outgoing;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use thinwire_motion::Schema;
use thinwire_native::wire::{CloseCode, MemberInfo, ResumeToken, RoomInfo, RoomUpdate, Welcome};
use thinwire_rollback::{Declaration, Frame, PlayerId, Predictor, Simulation, frame_at};

use crate::api::{Failure, Output, SendError, SendId, SessionEvent};
use crate::kind::AnyKind;
use crate::pinger::Pinger;
use crate::send_buffer::SendBuffer;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// Between connections. Numbered messages wait in the send buffer.
    Disconnected,
    /// The welcome has arrived, and the room's kind needs more, such as a snapshot.
    Syncing {
        missed: bool,
    },
    Live,
}

/// What a client knows of its room.
pub struct Seat<S> {
    declaration: Declaration,
    room: RoomUpdate,
    members: BTreeMap<PlayerId, MemberInfo>,
    /// Its `confirmed` is filled in from the send buffer on use.
    resume_token: ResumeToken,
    /// How long the seat may outlast a connection.
    hold: Duration,
    phase: Phase,
    has_joined: bool,
    kind: AnyKind<S>,
    buffer: SendBuffer,
    /// Messages that a rewind undid. They are reported after `Resumed`, or else at the end.
    undone: Vec<SendId>,
    pinger: Pinger,
    /// The frame that this connection's next stamp counts from.
    stamp: Frame,
}

impl<S: Simulation> Seat<S> {
    /// Our own number.
    pub fn player(&self) -> PlayerId {
        self.resume_token.player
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
        self.kind.get().schema()
    }

    /// Whether we are connected and up to date.
    pub fn is_live(&self) -> bool {
        self.phase == Phase::Live
    }

    /// How many of our numbered messages the server has yet to confirm.
    pub fn unconfirmed(&self) -> u64 {
        self.buffer.in_flight()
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

    /// In a relay room that ticks, when the next batch is due and how many frames it should have.
    pub fn next_batch(&self, now: Instant) -> Option<(Instant, usize)> {
        self.kind.get().next_batch(now, &self.pinger.uplink).filter(|_| self.is_live())
    }

    /// How many frames the latest rollback ran again.
    pub fn last_rollback(&self) -> Frame {
        self.kind.get().last_rollback()
    }

    /// A rollback room's predictor: ask it for the [`present`](Self::present) to draw the game.
    pub fn predictor(&mut self) -> Option<&mut Predictor<S>> {
        self.kind.get_mut().predictor()
    }

    pub(super) fn new(
        now: Instant,
        welcome: &Welcome,
        kind: AnyKind<S>,
        declaration: Declaration,
    ) -> Self {
        let Welcome { room, owner, player, key, epoch, heard, .. } = welcome.clone();
        Self {
            declaration,
            resume_token: ResumeToken {
                room: room.code.clone(),
                player,
                key,
                epoch,
                confirmed: 0,
                heard,
            },
            room: RoomUpdate { room, owner },
            members: by_player(&welcome.members),
            hold: Duration::from_secs(welcome.hold.unwrap_or(0).into()),
            phase: Phase::Disconnected,
            has_joined: false,
            kind,
            buffer: SendBuffer::new(now),
            undone: Vec::new(),
            pinger: Pinger::new(now, Duration::from_micros(welcome.time)),
            stamp: 0,
        }
    }

    /// Whether the present connection has been welcomed.
    pub(super) fn is_connected(&self) -> bool {
        self.phase != Phase::Disconnected
    }

    pub(super) fn has_joined(&self) -> bool {
        self.has_joined
    }

    pub(super) fn resume_token(&self) -> ResumeToken {
        ResumeToken { confirmed: self.buffer.confirmed(), ..self.resume_token.clone() }
    }

    pub(super) fn hold(&self) -> Duration {
        self.hold
    }

    pub(super) fn handle_interruption(&mut self) {
        self.phase = Phase::Disconnected;
    }

    /// The server handles a leave after everything that was sent before it.
    pub(super) fn handle_close(&mut self, now: Instant, code: CloseCode) {
        if code == CloseCode::Left {
            self.buffer.confirm(now, u64::MAX);
        }
    }

    pub(super) fn handle_end(&mut self, output: &mut Output) {
        self.phase = Phase::Disconnected;
        report_failed(self.undone.drain(..), Failure::Undone, output);
        report_failed(self.buffer.rewind(self.buffer.confirmed()), Failure::Unconfirmed, output);
    }

    fn require_player(&self) -> Result<(), SendError> {
        let watches = self.members.get(&self.player()).is_some_and(|me| me.spectator);
        if watches { Err(SendError::Spectator) } else { Ok(()) }
    }
}

fn report_failed(ids: impl IntoIterator<Item = SendId>, failure: Failure, output: &mut Output) {
    ids.into_iter().for_each(|id| output.emit(SessionEvent::Failed { id, failure }));
}

fn by_player(members: &[MemberInfo]) -> BTreeMap<PlayerId, MemberInfo> {
    members.iter().map(|member| (member.player, member.clone())).collect()
}
