//! Static file serving, and the browser files of Thinwire's own pages, which are in `web/`.
//!
//! [`routes`] serves the SDK and those assets, [`asset`] serves one of them at another address, and
//! [`GameFiles`] serves a game's files. [`download`] serves one file for saving. Every file can be
//! revalidated and fetched in ranges, and text is compressed. The caller decides which games exist
//! and where they are mounted.
//!
//! This crate is a part of the Thinwire server, and its API may change with any release.

mod download;
mod embedded;
mod file;
mod folder;
mod game;
mod inject;
mod media_type;
mod response;

pub use download::download;
pub use embedded::{asset, routes};
pub use folder::is_exact_name;
pub use game::GameFiles;
pub use response::{add_slash, immutable_module, not_found};
