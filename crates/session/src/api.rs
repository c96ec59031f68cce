//! What passes between a session and the program around it.

use std::collections::VecDeque;

use bytes::Bytes;
use thinwire_motion::EncodeError;
use thinwire_motion::dense::Update;
use thinwire_native::wire::{
    Accepted, ClientMessage, Closing, Directory, Gone, Leaderboard, MemberInfo, Refusal, Rejection,
    RoomUpdate, Welcome, WireError,
};
use thinwire_rollback::{
    EffectUpdate, Fault, Frame, Game, GameRules, GameSimulation, InputError, PlayerId, Simulation,
};

/// Supplies the rules of whichever rollback game a session joins.
pub trait Loader {
    /// One instance of the game.
    type Simulation: Simulation;

    /// Makes an instance for this room, in any state. A rollback room needs two, and a relay room
    /// none. A third is asked for as a checkpoint, and if that fails, rollbacks only take longer.
    /// Instances that give no hash are not checked against the server.
    fn load(&mut self, welcome: &Welcome) -> Result<Self::Simulation, Fault>;
}

impl<G: Game> Loader for GameRules<G> {
    type Simulation = GameSimulation<G>;

    fn load(&mut self, welcome: &Welcome) -> Result<Self::Simulation, Fault> {
        self.simulation(welcome.seed)
    }
}

impl<S: Simulation, F: FnMut(&Welcome) -> Result<S, Fault>> Loader for F {
    type Simulation = S;

    fn load(&mut self, welcome: &Welcome) -> Result<S, Fault> {
        self(welcome)
    }
}

/// What a session needs done to its socket.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Transmit {
    /// Open a WebSocket, then call `handle_open`, or `handle_close` if that fails.
    Connect,
    /// Send this as one binary message.
    Send(Vec<u8>),
    /// Drop the socket, or the attempt to open one, and report nothing more of it.
    Disconnect,
}

/// Names a command, a message or a line of chat, in case it fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SendId(pub(super) u64);

/// Something that has happened in a session.
#[derive(Clone, Debug, PartialEq)]
pub enum SessionEvent {
    /// The first login succeeded.
    LoggedIn(Accepted),
    /// The answer to `list`.
    Listing(Directory),
    /// The answer to a `leaderboard` request.
    Leaderboard(Leaderboard),
    /// A request failed.
    Refusal(Refusal),
    /// The session has its seat, and play can begin.
    Joined,
    /// The connection is gone, and the session is getting its seat back.
    Interrupted(Closing),
    /// The session has its seat again.
    Resumed {
        /// Whether some messages or chat for it are gone for good.
        missed: bool,
    },
    /// The room's settings or owner changed.
    Room(RoomUpdate),
    /// Someone arrived, dropped or came back.
    Member(MemberInfo),
    /// A seat was freed.
    Gone(Gone),
    /// A value from another member.
    Message {
        /// Its sender.
        from: PlayerId,
        /// The value.
        json: String,
    },
    /// A line of chat, perhaps our own.
    Chat {
        /// Its sender, or 0 for the operator.
        from: PlayerId,
        /// The sender's name.
        name: String,
        /// The line.
        text: String,
    },
    /// Someone's movement, for a [`Playback`](thinwire_motion::Playback).
    Motion {
        /// Whose.
        player: PlayerId,
        /// A batch or a position.
        update: Update,
    },
    /// Another player's input has changed.
    Input {
        /// Whose.
        player: PlayerId,
        /// The frame on which it takes effect.
        frame: Frame,
        /// The whole input.
        packed: Bytes,
    },
    /// A change in an effect's status. These come only after `watch_effects`.
    Effect(EffectUpdate),
    /// Something that we sent did not take effect, or may not have.
    Failed {
        /// What.
        id: SendId,
        /// Why.
        failure: Failure,
    },
    /// Our final state was compared with the server's hash. A wrong one is being replaced.
    Checked {
        /// The state's frame.
        frame: Frame,
        /// Whether they agree.
        agrees: bool,
    },
    /// The session is over. This is its last event.
    Ended(Closing),
}

/// What became of a command, a message or a line of chat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// The server refused it.
    #[error(transparent)]
    Refused(Rejection),
    /// The room went back to a save from before it.
    #[error("the room went back to an earlier save")]
    Undone,
    /// The session ended before the server confirmed it, so it may or may not have taken effect.
    #[error("the room was over before it was confirmed")]
    Unconfirmed,
}

/// Why a session will not send something.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SendError {
    /// The seat has not been taken yet, or the room is over.
    #[error("the client has no seat")]
    NoSeat,
    /// The connection is being resumed, and requests are not queued.
    #[error("the client is not connected")]
    NotConnected,
    /// Spectators only chat.
    #[error("a spectator cannot play")]
    Spectator,
    /// Inputs and commands are for rollback rooms, and movement for relay rooms.
    #[error("this kind of room takes no such thing")]
    WrongKind,
    /// The declaration has no command of this name.
    #[error("the game declares no command named {0}")]
    UnknownCommand(String),
    /// Sending it now could pass one of the server's limits. Try again later.
    #[error("too much has been sent in too short a time")]
    Busy,
    /// The value has no form in JSON, or not the right one.
    #[error("the value cannot be sent: {0}")]
    Value(String),
    /// The input does not fit the declaration.
    #[error(transparent)]
    Input(#[from] InputError),
    /// The movement does not fit the declaration.
    #[error(transparent)]
    Motion(#[from] EncodeError),
    /// The server would take it as malformed.
    #[error(transparent)]
    Malformed(#[from] WireError),
}

/// The transmits and events that the program has not polled yet.
#[derive(Default)]
pub(super) struct Output {
    pub transmits: VecDeque<Transmit>,
    pub events: VecDeque<SessionEvent>,
}

impl Output {
    pub fn send(&mut self, message: &ClientMessage) {
        self.transmits.push_back(Transmit::Send(message.encode()));
    }

    pub fn emit(&mut self, event: SessionEvent) {
        self.events.push_back(event);
    }
}
