//! The rare messages, which travel as JSON so that they can grow.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use thinwire_rollback::{Options, PlayerId};
use thinwire_rooms::Listing;

use super::TickInfo;

/// Who a client says that it is.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "it needs a token, an account and a password, or a guest's name")]
pub enum Login {
    /// Someone who has logged in before, here or with an outside issuer.
    Token {
        /// Their access token.
        token: String,
    },
    /// The holder of an account.
    Account {
        /// Its name.
        account: String,
        /// Its password.
        password: String,
    },
    /// A new guest.
    Guest {
        /// The name that they would like, or empty for any.
        guest: String,
    },
}

impl Login {
    /// A new guest. The server chooses a name if `name` is empty.
    pub fn guest(name: impl Into<String>) -> Self {
        Self::Guest { guest: name.into() }
    }

    /// The holder of an account.
    pub fn account(name: impl Into<String>, password: impl Into<String>) -> Self {
        Self::Account { account: name.into(), password: password.into() }
    }

    /// The holder of a token from an earlier login, or from an outside issuer.
    pub fn token(token: impl Into<String>) -> Self {
        Self::Token { token: token.into() }
    }
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Token { .. } => f.write_str("a token"),
            Self::Account { account, .. } => write!(f, "the account {account:?}"),
            Self::Guest { guest } => write!(f, "the guest {guest:?}"),
        }
    }
}

/// The answer to a good `Hello`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Accepted {
    /// It logs the same user in again.
    pub token: String,
    /// Who they are.
    pub user: UserInfo,
}

/// A user, as clients see them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UserInfo {
    /// The user's id, which is the same in every room.
    pub id: String,
    /// The name that other players see.
    pub name: String,
}

/// A client's request. The first six are for the lobby, and the others for its room.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "camelCase")]
pub enum Op {
    /// List the games and their open rooms.
    List {
        /// Only this game's rooms.
        #[serde(skip_serializing_if = "Option::is_none")]
        game: Option<String>,
    },
    /// Read a page of a leaderboard.
    Leaderboard {
        /// The game's name.
        game: String,
        /// The leaderboard's name in that game.
        board: String,
        /// How many of the best entries to skip.
        #[serde(skip_serializing_if = "Option::is_none")]
        offset: Option<u32>,
        /// The most entries to give.
        #[serde(skip_serializing_if = "Option::is_none")]
        limit: Option<u32>,
    },
    /// Make a room, and join it as its owner.
    Create {
        /// The game's name.
        game: String,
        /// What differs from the defaults.
        #[serde(flatten)]
        settings: Settings,
        /// Those of the game's options that differ from their defaults.
        #[serde(default, skip_serializing_if = "Options::is_empty")]
        options: Options,
    },
    /// Join a room by its code.
    Join {
        /// The code.
        room: String,
        /// The room's password, if it has one.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        password: String,
        /// Whether only to watch.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        spectate: bool,
        /// The seat that this client had before it started again.
        #[serde(skip_serializing_if = "Option::is_none")]
        former: Option<FormerSeat>,
    },
    /// Return to a held seat in a game, or join any open room of it, or else make one.
    Match {
        /// The game's name.
        game: String,
        /// If given, only rooms with these options match. Those left out have their defaults.
        #[serde(skip_serializing_if = "Option::is_none")]
        options: Option<Options>,
        /// The seat that this client had before it started again.
        #[serde(skip_serializing_if = "Option::is_none")]
        former: Option<FormerSeat>,
    },
    /// Resume a seat after a broken connection.
    Resume(ResumeToken),
    /// Give up the seat.
    Leave,
    /// Undo the request that got this seat: give up a new seat, or let a reclaimed one be held
    /// again.
    Cancel,
    /// Remove a member.
    Kick {
        /// Their seat.
        player: PlayerId,
    },
    /// Remove a member's user, and keep them out.
    Ban {
        /// One of their seats.
        player: PlayerId,
    },
    /// Change the room's settings.
    Configure(Settings),
    /// Ask for a fresh snapshot.
    Snapshot,
}

/// What an owner may choose. Whatever is absent stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    /// The room's title.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// Its password, or empty for none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub password: Option<String>,
    /// Its most players, up to the game's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_players: Option<u32>,
    /// Whether it refuses newcomers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub locked: Option<bool>,
    /// Whether it stays out of lists and matchmaking.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unlisted: Option<bool>,
}

/// A seat that a client remembers across a reload. With its key the client gets it back even if
/// the old connection still looks alive, and is not taken for the same user's second tab.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FormerSeat {
    /// The room's code.
    pub room: String,
    /// The seat's secret.
    pub key: String,
}

/// What a client presents to resume its seat on a new connection.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ResumeToken {
    /// The room's code.
    pub room: String,
    /// The seat.
    pub player: PlayerId,
    /// The seat's secret.
    pub key: String,
    /// The epoch of the client's last welcome.
    pub epoch: u32,
    /// How many of the client's numbered messages the server had confirmed to it.
    pub confirmed: u64,
    /// The serial of the last message or line of chat that the client received.
    pub heard: u64,
}

/// A room's settings, as anyone may see them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RoomInfo {
    /// The code that players join it by.
    pub code: String,
    /// Its game's name.
    pub game: String,
    /// Its title.
    pub title: String,
    /// Its most players.
    pub max_players: u32,
    /// Whether it has a password.
    pub password: bool,
    /// Whether it refuses newcomers.
    pub locked: bool,
    /// Whether it stays out of lists and matchmaking.
    pub unlisted: bool,
    /// The value of each option that its game declares.
    #[serde(default, skip_serializing_if = "Options::is_empty")]
    pub options: Options,
}

/// A room in a [`Directory`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RoomEntry {
    /// Its settings.
    #[serde(flatten)]
    pub room: RoomInfo,
    /// How many play, held seats included.
    pub players: u32,
    /// How many watch.
    pub spectators: u32,
    /// What its game's `listing` gives. It is empty if the game has none.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub listing: Map<String, Value>,
}

impl RoomEntry {
    /// The entry of the room with this code and listing.
    pub fn new(code: &str, listing: &Listing) -> Self {
        let room = RoomInfo {
            code: code.into(),
            game: listing.game.clone(),
            title: listing.name.clone(),
            max_players: listing.capacity,
            password: listing.protected,
            locked: listing.locked,
            unlisted: listing.unlisted,
            options: serde_json::from_str(&listing.options).unwrap_or_default(),
        };
        let players = listing.players();
        let spectators = listing.members.len() as u32 - players;
        let listing = serde_json::from_str(&listing.details).unwrap_or_default();
        Self { room, players, spectators, listing }
    }
}

/// A game in a [`Directory`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct GameEntry {
    /// Its name in requests.
    pub name: String,
    /// Its name for display.
    pub title: String,
    /// Its kind of room.
    pub kind: GameKind,
    /// The most players in a room.
    pub max_players: u32,
}

/// The kinds of room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum GameKind {
    /// The server owns the state.
    Rollback,
    /// Each client owns its own.
    Relay,
    /// A kind from a newer server.
    #[serde(other)]
    Other,
}

/// The answer to `list`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Directory {
    /// The server's games.
    pub games: Vec<GameEntry>,
    /// Their listed rooms.
    pub rooms: Vec<RoomEntry>,
}

/// Someone with a seat.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MemberInfo {
    /// The seat.
    pub player: PlayerId,
    /// Their name.
    pub name: String,
    /// Their user's id.
    pub user: String,
    /// Whether they only watch.
    pub spectator: bool,
    /// Whether they have dropped, and the seat is held for them.
    pub away: bool,
    /// How often a new client has reclaimed the seat, as after a reload. Such a client knows
    /// nothing that the others sent its predecessor.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub rejoins: u32,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

/// A change of a room's settings or owner.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RoomUpdate {
    /// The settings now.
    pub room: RoomInfo,
    /// The owner now.
    pub owner: PlayerId,
}

/// All that a client learns on taking a seat.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Welcome {
    /// The room's settings.
    pub room: RoomInfo,
    /// Its owner.
    pub owner: PlayerId,
    /// Everyone, the client included.
    pub members: Vec<MemberInfo>,
    /// The client's seat.
    pub player: PlayerId,
    /// The secret that resumes it.
    pub key: String,
    /// It changes when the room comes back from a save.
    pub epoch: u32,
    /// The room's kind. A server that names none has only rollback and relay rooms.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// The game's declaration.
    pub declaration: Value,
    /// The text of a JavaScript game's `game.js`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Arc<str>>,
    /// The hash under which the server serves those rules as a module. Release 4c872d6 has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<String>,
    /// The module that makes a JavaScript client's engine run those rules as the server's does.
    /// Release 4c872d6 has none.
    #[serde(rename = "standIns", skip_serializing_if = "Option::is_none")]
    pub stand_ins: Option<Arc<str>>,
    /// The room's random seed.
    pub seed: u32,
    /// The room's time, in microseconds.
    pub time: u64,
    /// A relay room's tick. Release 4c872d6 has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tick: Option<TickInfo>,
    /// For how many seconds the seat may outlast a connection, and so a resume is worth trying.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hold: Option<u32>,
    /// How many of the client's numbered messages the room has.
    pub received: u64,
    /// The serial after which messages and chat follow.
    pub heard: u64,
    /// Whether some messages or chat for this seat are gone for good.
    pub missed: bool,
    /// Whether the room has gone back to an earlier save.
    pub rewound: bool,
}

/// A seat that was freed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gone {
    /// The seat.
    pub player: PlayerId,
    /// Why.
    pub reason: GoneReason,
}

/// Why a seat was freed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum GoneReason {
    /// They chose to go.
    Left,
    /// The owner or the operator removed them.
    Kicked,
    /// The owner banned them.
    Banned,
    /// They dropped, and did not come back in time.
    Timeout,
    /// Their client broke the protocol.
    Error,
    /// It happened while we were away, or the reason is from a newer server.
    #[serde(other)]
    Unknown,
}
