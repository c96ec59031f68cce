//! The subcommands of `thinwire` that test, inspect or set up a client rather than serve.
//!
//! Each subcommand is a module with an `Args` type and a `run` function.
//!
//! This crate is a part of the `thinwire` crate, and its API may change with any release.

pub mod analyze;
pub mod check;
pub mod load;
mod local_server;
pub mod noita_connect;
pub mod replay;
mod runtime;
mod trace;

pub use runtime::block_on;
