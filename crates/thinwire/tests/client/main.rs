//! The Rust client against the real server, over sockets.

#[path = "../../examples/tug/bot.rs"]
mod bot;
#[path = "../../examples/tug/game.rs"]
mod game;

mod datagrams;
mod effects;
mod handshake;
mod large_state;
mod leaderboard;
mod lobby;
mod options;
mod play;
mod support;
