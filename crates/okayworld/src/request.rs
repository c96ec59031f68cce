//! What passes between an instance and the server.

use std::time::Duration;

use thinwire_rollback::{Fault, PlayerId, SimulationRequest};
use thinwire_rooms::{Message, User};

use super::{PlayMessage, World};

/// What the server asks of an instance.
#[derive(Clone, Debug)]
pub enum Request {
    /// Seats a client whose password was right, and tells it to wait (`W`).
    Login {
        /// Who it is. Playsets see the name.
        user: User,
        /// How long ago its login arrived. The client expects the time in `W` to be from halfway
        /// through its wait.
        elapsed: Duration,
    },
    /// Brings a seated client into the game, and sends it the starting state (`S`). Send this once
    /// the user's last controller, in whichever instance, has been [released](Effect::Released).
    Enter {
        /// An id that no controller has had before.
        controller: PlayerId,
        /// The user's config.
        config: String,
    },
    /// A message from the client. If it breaks a rule, the instance sends `E` and closes it.
    Play(PlayMessage),
    /// Passes on some instance's [`Effect::Chat`]. It needs no seat.
    Chat(Message),
    /// Ends the instance with this reason, and yields an [`Effect::Dump`] in place of a save. It
    /// needs no seat.
    Abandon(String),
}

/// Why an instance refused a [`Request::Login`] or a [`Request::Enter`]. The client is not told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EntryError {
    /// Every seat is taken.
    #[error("the instance is full")]
    Full,
    /// It is over, or soon will be. A new one can then start from its saved world.
    #[error("the instance is closing")]
    Closing,
    /// The client has a seat and logs in again, or enters without waiting in one.
    #[error("the login came at the wrong time")]
    OutOfTurn,
}

/// What an instance needs from the server, in order.
#[derive(Clone, Debug)]
pub enum Effect {
    /// Pass these to the game's runner, and report back what it answers.
    Game(Vec<SimulationRequest>),
    /// Store this world in place of the last. The next instance of this name must start from the
    /// latest one.
    Save(World),
    /// Write this world where the operator can inspect it, and leave the stored one alone.
    Dump(World),
    /// Send this line as a [`Request::Chat`] to every running instance, this one included.
    Chat(Message),
    /// This controller's disconnect is final, or it never joined, so its user may enter again.
    /// Every [`Request::Enter`] that succeeds leads to exactly one of these.
    Released {
        /// The user's id.
        user: String,
        /// The id that they entered with.
        controller: PlayerId,
    },
    /// The game has failed, and its players have been told. Log it.
    Fault(Fault),
}
