//! Thinwire's three dialects. Each translates between its wire format and the rooms' own events,
//! and holds what only its game knows.
//!
//! Nothing here touches a socket or reads a clock. In each module, start at the type that
//! implements [`thinwire_rooms::Room`].
//!
//! This crate is a part of the Thinwire server. The wire formats are stable; the Rust API is not.
//!
//! This crate is a part of Thinwire. Only what `thinwire` and `thinwire-client` export from it is
//! kept compatible, and the rest may change with any release.

pub mod native;
pub mod noita;
pub mod okayworld;
