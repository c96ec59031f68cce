//! The games that this server offers: the examples, the operator's folders, and any in Rust.

mod catalog;
mod folder;
pub(crate) mod stored;
mod version;

pub use catalog::Catalog;
pub(crate) use catalog::Pages;
pub use folder::{Folder, ReloadError, read_source};
pub use version::{GameVersion, RULES_FILE};
