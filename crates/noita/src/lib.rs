//! The Noita Together dialect: protobuf envelopes, for the unmodified app.
//!
//! A connection turns bytes into an [`Inbound`], does the lobby's part itself with [`reply`], and
//! hands the rest to its [`NoitaRoom`]. Lobby messages are decoded. Movement and the other game
//! messages, which are nearly all of the traffic, are only checked and copied.

mod movement;
mod options;
mod relayed;
pub mod reply;
mod request;
mod room;
mod stats;
pub mod wire;

/// The messages of `proto/noita.proto`.
#[allow(missing_docs, reason = "generated code")]
pub mod pb {
    include!(concat!(env!("OUT_DIR"), "/noita.rs"));
}

pub use options::{OptionError, Options};
pub use request::{Inbound, Manage, Request};
pub use room::{Effect, NoitaRoom};
pub use stats::{Stats, StatsRow};
use thinwire_rooms::Close;

/// The field of `Envelope` that holds a `GameAction`.
pub const GAME_ACTION: u32 = 1;
/// The field of `Envelope` that holds a `LobbyAction`.
pub const LOBBY_ACTION: u32 = 50;
/// The field of `GameAction` that holds `sPlayerMoves`.
pub const PLAYER_MOVES: u32 = 2;

/// How a user's connection ends when they open another.
pub const SUPERSEDED: Close = Close::fixed(1011, "you have connected from somewhere else");

/// The size of an `Envelope` around a game action whose body has `length` bytes.
fn action_size(action: u32, length: usize) -> usize {
    wire::nested_size(GAME_ACTION, wire::nested_size(action, length))
}

/// Appends all of a game action's envelope but the `length` bytes of its body.
fn open_game_action(action: u32, length: usize, out: &mut Vec<u8>) {
    wire::open_nested(GAME_ACTION, wire::nested_size(action, length), out);
    wire::open_nested(action, length, out);
}
