//! The Rust client of the Thinwire game server.
//!
//! A [`Client`] logs in and takes seats. Each seat is a [`Room`], which keeps the clock, predicts
//! the game and reconnects for as long as you ask it for events.
//!
//! ```no_run
//! use serde_json::json;
//! use thinwire_client::{Client, Login, Script};
//!
//! # async fn play() -> Result<(), Box<dyn std::error::Error>> {
//! let client = Client::connect("ws://127.0.0.1:4444", Login::guest("Ann")).await?;
//! let mut room = client.join("arena", Script).await?;
//! let mut frames = tokio::time::interval(std::time::Duration::from_millis(16));
//! loop {
//!     tokio::select! {
//!         event = room.next_event() => println!("{:?}", event?),
//!         _ = frames.tick() => {
//!             room.set_input(json!({ "left": true }))?;
//!             println!("{}", room.state()?);
//!         }
//!     }
//! }
//! # }
//! ```
//!
//! A room needs its game's rules: [`GameRules`] for a [`Game`] in Rust, [`Script`] for one in
//! JavaScript, and [`NoRules`] for a relay game.

mod client;
mod connection;
#[doc(hidden)]
pub mod dial;
mod endpoint;
mod event;
mod meter;
mod room;
mod rules;
mod socket;
mod state;
mod webtransport;

pub use client::{Client, Error};
pub use event::Event;
pub use room::{Room, Stats, Transport};
pub use rules::NoRules;
#[cfg(feature = "script")]
pub use rules::Script;
pub use thinwire_motion::dense::Update;
pub use thinwire_motion::{Channel, EncodeError, Kind, Schema};
pub use thinwire_native::wire::{
    CloseCode, Closing, Directory, GameEntry, GameKind, GoneReason, Login, MemberInfo, Refusal,
    RefusalCode, Rejection, RoomEntry, RoomInfo, Settings, Target, UserInfo,
};
pub use thinwire_native::wire::{Leaderboard, LeaderboardEntry};
pub use thinwire_rollback::{
    Call, Declaration, DeclarationError, EffectStatus, Emitted, Fault, Frame, Game, GameRules,
    InputError, Options, Output, Participant, Play, PlayerId, Random, Tick,
};
pub use thinwire_session::{Failure, Loader, SendError, SendId};
