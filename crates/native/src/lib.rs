//! The messages and the room of the native protocol, which `docs/internals/protocol.md` specifies.
//!
//! [`wire`] has the messages. [`NativeRoom`] is the server's end: it takes a [`Request`] and the
//! time, and yields messages for its clients and [`Effect`]s for the server. It plays one
//! [`GameSpec`], and can be stored as a [`Save`]. The client's end is `thinwire-session`.
//!
//! Nothing here touches a socket, reads a clock or runs a game's rules on the server. Login and
//! the lobby are left to the server too, which passes on all that a seated client sends.
//!
//! This crate is a part of Thinwire. Only what `thinwire-client` exports from it is kept
//! compatible, and the rest may change with any release.

mod batch;
mod game;
mod room;
pub mod wire;

pub use batch::{OutcomeBatch, PendingOutcomes, RoomInstance};
pub use game::{GameSpec, GameText, listed_options};
pub use room::{
    DesyncReport, Effect, LateCounts, NativeRoom, RecordingEntry, Request, Role, Save, SaveError,
    StartOptions,
};
