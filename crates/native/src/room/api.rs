//! What passes between a native room and the server around it.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use thinwire_rollback::{
    Difference, Event, Fault, Frame, Holds, Options, PlayerId, Players, SimulationRequest,
};
use thinwire_rooms::{Pacing, User};

use super::Save;
use crate::wire::{Capabilities, ResumeToken};

/// What the server supplies each time a room starts, since a room has no randomness of its own.
#[derive(Clone, Copy, Debug)]
pub struct StartOptions {
    /// Random bits. They become the epoch, which identifies this start, and a new room's seed.
    pub entropy: u64,
    /// Whether to emit [`Effect::Record`].
    pub record: bool,
    /// The server's delay for [paced](thinwire_rooms::Class::Paced) messages. A relay room ticks no
    /// faster.
    pub paced_wait: Duration,
    /// A past instant that all of a server's rooms share, so that their ticks can share wake-ups.
    pub tick_origin: Instant,
    /// The operator's limits on what a game declares.
    pub max_holds: Holds,
    /// The date and time at the start, by which outcomes are dated.
    pub wall_clock: SystemTime,
}

impl StartOptions {
    /// For a room that starts now, with no recording and the default pacing.
    pub fn new(now: Instant, entropy: u64) -> Self {
        let paced_wait = Pacing::default().paced;
        Self {
            entropy,
            record: false,
            paced_wait,
            tick_origin: now,
            max_holds: Holds::LONGEST,
            wall_clock: SystemTime::UNIX_EPOCH,
        }
    }
}

/// What a connection asks of a room.
#[derive(Clone, Debug)]
pub enum Request {
    /// Reclaim a seat that is held for the user, or else take a new one. If it succeeds, the room
    /// sends the welcome.
    Join {
        /// Who wants it.
        user: User,
        /// In what role.
        role: Role,
        /// The password that they gave, or empty.
        password: String,
        /// Secret random bytes, which become the seat's resume key.
        key: [u8; 16],
        /// The key of a seat to reclaim even if it has a connection.
        former_key: Option<String>,
        /// What the game has saved for the user, as a JSON object. A new player's join brings it to
        /// the rules.
        saved: Option<Arc<str>>,
        /// What the client supports. It is refused unless that includes the room's kind.
        capabilities: Capabilities,
    },
    /// Take a held seat again, or take it over from a connection that still looks alive.
    Resume {
        /// Who wants it.
        user: User,
        /// Which seat, its key, and how far the client had got.
        token: ResumeToken,
        /// What the client supports, as in [`Request::Join`].
        capabilities: Capabilities,
    },
    /// Any message from a seated client, as it arrived. The room answers its client itself.
    Play(Bytes),
    /// From the server itself: the batches of outcomes up to this number have taken effect.
    Applied(u64),
}

/// The ways to enter a room.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The user who created the room. They skip its lock and password, and become its owner.
    Creator,
    /// An ordinary player.
    Player,
    /// Someone who only watches and chats.
    Spectator,
    /// A player who wants only a seat that they have already.
    Returning,
}

/// Work that a room needs from the server.
#[derive(Clone, Debug)]
pub enum Effect {
    /// Pass these to the room's [`Runner`](thinwire_rollback::Runner), and report its answers.
    Game(Vec<SimulationRequest>),
    /// Store this in place of the room's earlier save. Then apply any
    /// [sealed](Save::sealed_outcomes) batches in it, and answer with [`Request::Applied`].
    Save(Box<Save>),
    /// The room has ended for good: delete its save.
    DeleteSave,
    /// A player has left, or the outcomes of their last frames have now taken effect.
    Departure {
        /// Their user's id.
        user: String,
        /// False when the player leaves, and true once their outcomes have taken effect.
        is_settled: bool,
    },
    /// Log this. The room has closed, and has told its members.
    Fault(Fault),
    /// Keep this for the game's author.
    Desync(DesyncReport),
    /// Add these to the server's counters.
    Late(LateCounts),
    /// Append this to the room's recording.
    Record(RecordingEntry),
}

/// A client whose final state differed from the server's. It gets a fresh snapshot.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DesyncReport {
    /// Its seat.
    pub player: PlayerId,
    /// Its user's name.
    pub name: String,
    /// The frame of the states.
    pub frame: Frame,
    /// The first field that differs, if both states were at hand and do differ.
    pub difference: Option<Difference>,
}

/// How many events arrived in time or late, since the previous [`Effect::Late`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LateCounts {
    /// Inputs and commands that got the frame that they were stamped with.
    pub in_time: u64,
    /// Inputs that got a later frame.
    pub moved_inputs: u64,
    /// Commands that got a later frame.
    pub moved_commands: u64,
    /// Commands that were refused.
    pub refused_commands: u64,
}

/// One entry of a recording. None holds a token, a key or a password.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RecordingEntry {
    /// A rollback room's first entry.
    Start {
        /// The room's random seed.
        seed: u32,
        /// The room's options.
        options: Options,
        /// The first frame to be run.
        frame: Frame,
        /// The state at that frame, or none for the game's own setup.
        state: Option<Arc<str>>,
        /// Who is in the game at that frame.
        players: Players,
    },
    /// The events of one final frame, in order. A frame with none has no entry.
    Events(Vec<Event>),
    /// The hash of a final state. Entries for later frames may come before it.
    Hash {
        /// The state's frame.
        frame: Frame,
        /// Its hash.
        hash: u32,
    },
    /// Someone took a seat in a relay room, or their seat was freed.
    Seat {
        /// The room's time.
        time: Duration,
        /// The seat.
        player: PlayerId,
        /// Their name, or none if they are gone.
        name: Option<String>,
    },
    /// A dense batch in a relay room.
    Batch {
        /// The room's time.
        time: Duration,
        /// Its sender.
        player: PlayerId,
        /// The batch.
        batch: Bytes,
    },
}
