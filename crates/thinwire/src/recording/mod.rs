//! Recordings of rooms, whose format `docs/recordings.md` specifies.
//!
//! [`Recordings`] is the folder that they are written to, with its cap on size. It gives each room
//! a [`Recorder`]. A [`Reader`] yields a file's [`Entry`]s, up to the cut if it has one.

mod folder;
mod format;
mod movement;
mod reader;
mod recorder;

pub use folder::{Listed, Recordings, list};
pub use format::{Entry, Header, Subject, write_line};
pub use movement::Movement;
pub use reader::{MAGIC, Reader};
pub use recorder::Recorder;

#[cfg(test)]
mod tests;
