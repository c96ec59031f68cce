//! The interface between a room and the server around it.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use crate::{Close, Message, Movement, Seats, Slot, WriteHooks};

/// One connection. An id is never used for another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ClientId(pub u64);

/// Who is behind a connection, in any protocol.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct User {
    /// The key for seats and bans. The user cannot choose it.
    pub id: String,
    /// What others see. It need not be unique.
    pub name: String,
    /// Whether they may name their rooms and make large ones.
    pub privileged: bool,
}

/// The rules of one room, as a state machine. Every event comes with the time, and every
/// consequence goes into an [`Output`].
pub trait Room {
    /// What a connection asks of the room, already parsed.
    type Request;
    /// The reply to the session that made the request. The client itself is sent [`Delivery`]s.
    type Answer;
    /// Work that the room needs from the server, such as storing a save or running a frame.
    type Effect;
    /// What comes back from such work.
    type Report;

    /// How this protocol's outboxes finish movement and timed messages.
    const WRITE_HOOKS: WriteHooks;

    /// Whether a request leads to nothing [prompt](crate::Class::Prompt), so that a crowded room
    /// may leave it in its mailbox until its next round of writes.
    fn can_wait(_request: &Self::Request) -> bool {
        false
    }

    /// Handles a request. The client may not be a member: it may have been kicked meanwhile.
    fn handle_request(
        &mut self,
        now: Instant,
        client: ClientId,
        request: Self::Request,
        out: &mut Output<Self::Effect>,
    ) -> Self::Answer;

    /// Handles the end of a connection, which again may not be a member's.
    fn handle_disconnect(&mut self, now: Instant, client: ClientId, out: &mut Output<Self::Effect>);

    /// Handles an order from the operator or the process.
    fn handle_control(&mut self, now: Instant, control: Control, out: &mut Output<Self::Effect>);

    /// Handles the result of an effect.
    fn handle_report(&mut self, now: Instant, report: Self::Report, out: &mut Output<Self::Effect>);

    /// Does what has come due. The server calls it once [`Room::deadline`] has passed.
    fn handle_timeout(&mut self, now: Instant, out: &mut Output<Self::Effect>);

    /// When the room next has something to do by itself.
    fn deadline(&self) -> Option<Instant>;

    /// How the room appears in lists. The server asks again after [`Output::relist`].
    fn listing(&self) -> Listing;

    /// Called as the room opens, with the Unix time. Returns the Unix time at which it first opened,
    /// which a room with saves keeps in them, so that a restart does not reset its age.
    fn first_opened(&mut self, now: Duration) -> Duration {
        now
    }

    /// How many bytes of messages it keeps for members who may resume.
    fn replay_bytes(&self) -> usize {
        0
    }

    /// Drops the oldest messages kept for resuming until at most `bytes` remain. The server calls
    /// it when it is short of memory.
    fn trim_replay(&mut self, _bytes: usize) {}

    /// Whether the room has ended: it has detached its clients, and admits no others.
    fn is_finished(&self) -> bool;

    /// Whether a room that is finished still awaits the result of an effect, and so needs its
    /// events.
    fn is_settling(&self) -> bool {
        false
    }
}

/// An order to a room from outside its members.
#[derive(Debug, Clone)]
pub enum Control {
    /// Show this text to everyone.
    Announce(String),
    /// Remove every seat of this user.
    Kick {
        /// The user's id.
        user: String,
        /// What they are told.
        reason: String,
    },
    /// End the room, and tell its members why.
    Close(String),
    /// The server will stop: wind down, and finish by the deadline.
    Drain(Drain),
    /// The server stops now: make a last save, if the room has saves, and finish.
    Shutdown,
}

/// The timetable of a drain.
#[derive(Debug, Clone, Copy)]
pub struct Drain {
    /// How long a room may stay while no game is going on in it.
    pub grace: Duration,
    /// How long any room may stay.
    pub drop_dead: Duration,
    /// The time between notices to the members.
    pub notify_interval: Duration,
}

/// A room as the lobby and the operator see it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Listing {
    /// The room's title.
    pub name: String,
    /// What is played: the name of a game, a playset or a game mode.
    pub game: String,
    /// The hash of the version of the game that it plays, if its protocol has versions.
    pub rules: Option<String>,
    /// The owner's name, if there is an owner.
    pub owner: String,
    /// The most players.
    pub capacity: u32,
    /// Whether it has a password.
    pub protected: bool,
    /// Whether it refuses newcomers.
    pub locked: bool,
    /// Whether it is left out of public lists and matchmaking.
    pub unlisted: bool,
    /// The options that it was created with, as a JSON object, or empty if its game has none.
    pub options: String,
    /// What its game shows of it, as a JSON object, or empty.
    pub details: String,
    /// Whether its game keeps quick matches out, as while a round is being played.
    pub closed_to_matches: bool,
    /// Whether its clock has slowed, because its game needs more CPU than it gets.
    pub slow_motion: bool,
    /// Whether it keeps the seats of all who drop. Those do not count against the capacity.
    pub kept: bool,
    /// Whether a run is going on, in a protocol that has runs.
    pub has_run: bool,
    /// Everyone with a seat, in order of arrival.
    pub members: Vec<Member>,
}

impl Listing {
    /// How many seats count against the capacity.
    pub fn players(&self) -> u32 {
        let counts = |it: &&Member| !it.spectator && (it.present || !self.kept);
        self.members.iter().filter(counts).count() as u32
    }
}

/// A room in a directory.
#[derive(Debug, Clone)]
pub struct ListedRoom {
    /// What clients ask for it by.
    pub id: String,
    /// See [`Room::first_opened`].
    pub opened: SystemTime,
    /// What the room reports about itself.
    pub listing: Listing,
}

/// One seat in a [`Listing`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Member {
    /// The user's id.
    pub id: String,
    /// The user's name.
    pub name: String,
    /// False while the seat is only held for them.
    pub present: bool,
    /// Whether they only watch.
    pub spectator: bool,
    /// Whether they own the room. Names need not be unique, so [`Listing::owner`] cannot tell.
    pub is_owner: bool,
}

/// One step of what a room tells its clients. The steps of a room take effect in order, on every
/// node that holds one of its sockets.
#[derive(Debug, Clone)]
pub enum Delivery {
    /// Binds the slot to this client for all later deliveries.
    Attach(Slot, ClientId),
    /// Unbinds the slot from its client.
    Detach(Slot),
    /// A message for these seats.
    Send(Seats, Message),
    /// A batch of movement.
    Move {
        /// Who gets all of it.
        whole: Seats,
        /// Who gets its position.
        position: Seats,
        /// The batch.
        movement: Arc<Movement>,
    },
    /// Ends these seats' connections, after what is already queued for them.
    Close(Seats, Close),
    /// Makes all that is queued for these seats due now, however recently they were written to.
    Flush(Seats),
}

/// The consequences of the events that a room has handled, for the server to carry out.
#[derive(Debug)]
pub struct Output<Effect> {
    /// For the clients.
    pub deliveries: Vec<Delivery>,
    /// For the server.
    pub effects: Vec<Effect>,
    /// Whether [`Room::listing`] has changed.
    pub relist: bool,
    /// How many requests were out of place, and so ignored.
    pub ignored: u64,
}

impl<Effect> Default for Output<Effect> {
    fn default() -> Self {
        Self { deliveries: Vec::new(), effects: Vec::new(), relist: false, ignored: 0 }
    }
}

impl<Effect> Output<Effect> {
    /// Sends a message to one slot or a set of them.
    pub fn send(&mut self, to: impl Into<Seats>, message: Message) {
        let to = to.into();
        if !to.is_empty() {
            self.deliveries.push(Delivery::Send(to, message));
        }
    }

    /// Ends the connections of one slot or a set of them.
    pub fn close(&mut self, seats: impl Into<Seats>, close: Close) {
        self.deliveries.push(Delivery::Close(seats.into(), close));
    }
}
