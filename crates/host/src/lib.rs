//! Gives rooms what they lack: a task, a clock, sockets, a thread for their game, and the store.
//!
//! A protocol implements [`RoomHost`], and gets a [`RoomDirectory`] of its rooms on all nodes.
//! Opening a room there starts its task, whose mailbox a [`RoomHandle`] reaches. A session holds a
//! [`RoomClient`], so that the room hears when the connection ends, however it ends. [`Hosting`] is
//! what the directories share. Nothing here names a protocol.
//!
//! This crate is a part of the Thinwire server, and its API may change with any release.

mod admission;
mod claims;
mod client;
mod directory;
mod game_host;
mod game_thread;
mod hosting;
mod mailbox;
mod proxy;
mod replay_budget;
mod reservation;
mod room_host;
mod run_queue;
mod saver;
mod table;
mod task;
mod watchdog;

pub use claims::{Claim, Claims, Fence};
pub use client::RoomClient;
pub use directory::{AnyDirectory, Found, LISTING_TIMEOUT, OpenError, RoomDirectory, RoomLimit};
pub use game_host::{GameHost, GameReport};
pub use hosting::{Hosting, HostingSettings, NodePhase};
pub use mailbox::RoomHandle;
pub use reservation::{NewRoomPermit, RoomReservation};
pub use room_host::{Answer, Effect, HostedRoom, ListChange, Report, Request, RoomHost};
pub use saver::Saver;
