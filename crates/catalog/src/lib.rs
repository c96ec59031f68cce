//! The games that a server offers: the examples, the operator's folders, and any in Rust.
//!
//! A [`Catalog`] has the latest [`GameVersion`] of each, and [`stored`] the versions that saved
//! rooms still play.
//!
//! This crate is a part of the Thinwire server, and its API may change with any release.

mod catalog;
mod folder;
pub mod stored;
mod version;

pub use catalog::{Catalog, Pages};
pub use folder::{Folder, ReloadError, read_source};
pub use version::{GameVersion, RULES_FILE};
