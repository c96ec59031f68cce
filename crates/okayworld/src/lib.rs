//! The okayworld protocol: JSON over WebSocket, for that project's own client and games.
//!
//! It keeps okayworld's terms. A *playset* is a game's rules. An *instance* is a persistent
//! rollback room that runs one playset, and its *world* is its saved state. A *controller* is one
//! login's player in an instance. Messages are named by the letter in their `k` field.
//!
//! Nothing here touches a socket, reads a clock or runs a playset. The server's session reads its
//! client with [`parse`], handles accounts itself and answers with [`reply`]. Once the client has
//! logged in, the session passes each [`PlayMessage`] to an [`Instance`] as a [`Request`], and the
//! server carries out the instance's [`Effect`]s. Read those types first. While nobody is in an
//! instance, it is only a [`World`] in the store. [`ServerState`] imports the file in which the
//! original server kept everything.
//!
//! This crate is a part of the Thinwire server, and its API may change with any release.

mod controller;
mod encode;
mod instance;
mod js_string;
mod json;
mod message;
pub mod reply;
mod request;
mod server_state;
mod settings;
mod world;

pub use controller::{PlaysetLimits, Violation};
pub use instance::Instance;
pub use js_string::JsString;
pub use message::{
    AccountAction, ClientMessage, Credentials, MAX_MESSAGE_BYTES, ParseError, Password,
    PlayMessage, parse,
};
pub use request::{Effect, EntryError, Request};
pub use server_state::{ImportedUser, Secret, ServerState, ServerStateError};
pub use settings::Settings;
pub use world::{SavedController, World, WorldError};
