//! The two failures that a server reports: a refused request, and a closed connection.

use std::fmt;

use serde::{Deserialize, Serialize};
use thinwire_rooms::Close;

use super::WireError;

/// A request that failed. The connection stays open.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    /// For programs.
    pub code: RefusalCode,
    /// For people.
    pub message: String,
}

/// Why a request failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum RefusalCode {
    /// The server has no such game.
    NoGame,
    /// No room has that code.
    NoRoom,
    /// The seat is no longer held, or the key is wrong.
    NoSeat,
    /// Every place is taken.
    Full,
    /// The room refuses newcomers.
    Locked,
    /// The password is wrong.
    Password,
    /// The user is banned.
    Banned,
    /// Only the owner may do that.
    NotOwner,
    /// A value is wrong, or the request is out of place.
    Invalid,
    /// A limit of the server is reached.
    Limit,
    /// The server cannot do it just now.
    Unavailable,
    /// The room needs a capability that the client did not name in its `Hello`.
    Unsupported,
    /// The game declares no such leaderboard.
    NoBoard,
    /// A code from a newer server.
    #[serde(other)]
    Other,
}

impl Refusal {
    /// A refusal with this code and text.
    pub fn new(code: RefusalCode, message: impl fmt::Display) -> Self {
        Self { code, message: message.to_string() }
    }
}

impl From<thinwire_rooms::JoinRefusal> for Refusal {
    fn from(refusal: thinwire_rooms::JoinRefusal) -> Self {
        let code = match refusal {
            thinwire_rooms::JoinRefusal::Banned => RefusalCode::Banned,
            thinwire_rooms::JoinRefusal::Full => RefusalCode::Full,
            thinwire_rooms::JoinRefusal::Password => RefusalCode::Password,
            thinwire_rooms::JoinRefusal::Locked => RefusalCode::Locked,
        };
        Self::new(code, refusal)
    }
}

/// Why a connection ends.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Closing {
    /// For programs.
    pub code: CloseCode,
    /// For people.
    pub message: String,
    /// Whether to connect again and resume the seat.
    pub resume: bool,
}

/// The kinds of [`Closing`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum CloseCode {
    /// The two sides speak different versions.
    Version,
    /// The login was refused.
    Login,
    /// A message could not be read, or was out of place.
    Malformed,
    /// The client passed a limit on its rate.
    Flood,
    /// The client asked to leave.
    Left,
    /// The owner or the operator removed the player.
    Kicked,
    /// The owner or the operator banned the user.
    Banned,
    /// Another connection resumed the seat.
    Replaced,
    /// The room has ended.
    Closed,
    /// The game's rules failed.
    Fault,
    /// A stamp was beyond the future horizon.
    Ahead,
    /// Nothing arrived for too long.
    Silent,
    /// The server is stopping, or the room is moving.
    Restart,
    /// Only a client says this: the connection broke, and the seat could not be resumed.
    Lost,
    /// A code from a newer server.
    #[serde(other)]
    Other,
}

impl Closing {
    /// A closing with this code and text. The code decides whether to resume.
    pub fn new(code: CloseCode, message: impl fmt::Display) -> Self {
        let resume = matches!(code, CloseCode::Ahead | CloseCode::Silent | CloseCode::Restart);
        Self { code, message: message.to_string(), resume }
    }

    #[doc(hidden)]
    pub fn malformed(cause: impl fmt::Display) -> Self {
        Self::new(CloseCode::Malformed, cause)
    }

    /// The WebSocket close frame that follows the `Close` message.
    pub fn frame(&self) -> Close {
        let code = match self.code {
            CloseCode::Left | CloseCode::Closed | CloseCode::Replaced => 1000,
            CloseCode::Restart | CloseCode::Silent => 1001,
            CloseCode::Version | CloseCode::Malformed => 1002,
            CloseCode::Fault => 1011,
            _ => 1008,
        };
        Close::new(code, self.message.clone())
    }
}

impl From<WireError> for Closing {
    fn from(error: WireError) -> Self {
        match error {
            WireError::Version(_) => Self::new(CloseCode::Version, error),
            _ => Self::new(CloseCode::Malformed, error),
        }
    }
}
