//! The Noita Together protocol: its protobuf messages and its room, for the unmodified app.
//!
//! Nothing here touches a socket or reads a clock. The server's session parses each WebSocket
//! message into an [`Inbound`]. It answers the lobby's requests itself, with [`reply`], and passes
//! each [`Request`] to the user's [`NoitaRoom`]. Read those three types first. Login, the list of
//! rooms and storing [`RunStats`] are left to the server.
//!
//! By default a room behaves as in the original server. With [`KeepRuns`] it is *kept*: it outlasts
//! its host, holds the bank itself, and has a [`Save`].
//!
//! Lobby messages are decoded into the types of [`pb`]. Movement and the other game messages are
//! nearly all of the traffic, so they are only validated and copied, with [`wire`].
//!
//! This crate is a part of the Thinwire server, and its API may change with any release.

mod bank;
mod envelope;
mod event;
mod flags;
mod movement;
mod options;
pub mod pb;
mod relayed;
pub mod reply;
mod request;
mod room;
mod save;
mod settings;
mod stats;
pub mod wire;

pub use envelope::{GAME_ACTION, LOBBY_ACTION, PLAYER_MOVES};
pub use event::{Event, RoomEnd, RunEnd};
pub use movement::Move;
pub use options::{OptionError, Options};
pub use relayed::{Relayed, Route};
pub use reply::SUPERSEDED;
pub use request::{Inbound, OwnerRequest, Refusal, Request, bank_refusal};
pub use room::{Effect, NoitaRoom, Report};
pub use save::{Save, SaveError};
pub use settings::{KeepRuns, Settings};
pub use stats::{RunStats, Statistic, StatsRow};
