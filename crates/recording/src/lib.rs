//! Recordings of rooms, whose format `docs/games/recordings.md` specifies.
//!
//! [`Recordings`] is the folder that they are written to, with its cap on size. It gives each room
//! a [`Recorder`]. A [`Reader`] yields a file's [`Entry`]s, up to where it is cut short, if it is.
//!
//! This crate is a part of the Thinwire server, and its API may change with any release.

mod folder;
mod format;
mod movement;
mod reader;
mod recorder;
mod recordings;

pub use folder::{RecordingFile, list};
pub use format::{Entry, Header, Subject, write_line};
pub use movement::{MovementReader, RecordedBatch};
pub use reader::{MAGIC, Reader};
pub use recorder::Recorder;
pub use recordings::Recordings;

#[cfg(test)]
mod tests;
