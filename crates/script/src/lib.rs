//! JavaScript games on QuickJS: a native [`Game`], and okayworld's [`Playset`].
//!
//! Each is loaded once, to check it and read what it declares. Any thread may do that. As [`Rules`]
//! it then starts a runtime of its own for every room, on the calling thread and within [`Limits`].
//! That thread needs a stack of 2 MiB. QuickJS cannot interrupt one long native call, so it should
//! do nothing else.
//!
//! This crate is a part of the Thinwire server, and its API may change with any release.
//!
//! [`Rules`]: thinwire_rollback::Rules

mod arguments;
mod audit;
mod bot;
mod calls;
mod console;
mod diagnostics;
mod engine;
mod game;
mod playset;
mod probe;
#[cfg(feature = "source-maps")]
mod source_map;
mod state_watch;
mod state_writer;

pub use audit::Audit;
pub use bot::Bot;
pub use diagnostics::{Diagnostics, Place, Printer, SourceMap, printable};
pub use engine::Limits;
pub use game::{Game, GameSimulation};
pub use playset::Playset;
pub use probe::{Finding, Probe};
#[cfg(feature = "source-maps")]
pub use source_map::MapLocation;
pub use state_watch::describe_loss;
pub use thinwire_sdk::stand_ins;
