//! The okayworld dialect: JSON over WebSocket, for that project's own client and playsets.
//!
//! A session reads its client with [`parse`], sees to accounts itself and answers with [`reply`].
//! Once the client has logged in, the session passes its [`Play`] to an [`Instance`]: a lasting
//! rollback room, which is only a [`World`] in the store while nobody is in it. [`ServerState`]
//! reads the file in which the original server kept everything.

mod controller;
mod encode;
mod instance;
mod json;
mod message;
pub mod reply;
mod request;
mod server_state;
mod settings;
mod text;
mod world;

pub use controller::{Limits, Violation};
pub use instance::Instance;
pub use message::{
    Action, BadMessage, Credentials, MAX_MESSAGE_BYTES, Message, Password, Play, parse,
};
pub use request::{Effect, Refused, Request};
pub use server_state::{BadServerState, Secret, ServerState, User};
pub use settings::Settings;
pub use text::Text;
pub use world::{BadWorld, Seat, World};
