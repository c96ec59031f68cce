//! The outer layers of every message, for code that reads or writes them without prost.

use crate::wire;

/// The field of `Envelope` that holds a `GameAction`.
pub const GAME_ACTION: u32 = 1;
/// The field of `Envelope` that holds a `LobbyAction`.
pub const LOBBY_ACTION: u32 = 50;
/// The field of `GameAction` that holds `sPlayerMoves`.
pub const PLAYER_MOVES: u32 = 2;

/// The size of an `Envelope` around a game action whose body has `length` bytes.
pub(crate) fn action_size(action: u32, length: usize) -> usize {
    wire::nested_size(GAME_ACTION, wire::nested_size(action, length))
}

/// Appends the envelope's headers for a game action whose body of `length` bytes will follow.
pub(crate) fn open_game_action(action: u32, length: usize, out: &mut Vec<u8>) {
    wire::open_nested(GAME_ACTION, wire::nested_size(action, length), out);
    wire::open_nested(action, length, out);
}
