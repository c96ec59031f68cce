//! Player movement on the wire: schemas, two codings, batching and playback. No I/O and no clock.
//!
//! A [`Schema`] lists a game's channels, each of one of four [`Kind`]s. A sender's [`Batcher`]
//! turns frames into [`dense`] batches, a server routes them by [`dense::inspect`], and each
//! receiver's [`Playback`] makes smooth motion of them again. [`compact`] is the fixed coding of
//! Noita Together.
//!
//! ```
//! use thinwire_motion::dense::{self, Update};
//! use thinwire_motion::{Kind, Schema};
//!
//! let schema = Schema::new([("x", Kind::Position(0.1)), ("ducks", Kind::Flag)])?;
//! let mut bytes = Vec::new();
//! dense::encode(&schema, &[10.04, 0.0, 11.96, 1.0], &mut bytes)?;
//!
//! let (update, _) = dense::decode(&schema, &bytes)?;
//! assert_eq!(update, Update::Frames(vec![10.0, 0.0, 12.0, 1.0]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! This crate is a part of Thinwire. Only what `thinwire` and `thinwire-client` export from it is
//! kept compatible, and the rest may change with any release.

mod batcher;
#[cfg(feature = "compact")]
pub mod compact;
pub mod dense;
mod error;
mod playback;
mod schema;

pub use batcher::Batcher;
pub use error::{DecodeError, EncodeError};
pub use playback::Playback;
pub use schema::{Channel, Kind, MAX_CHANNELS, MAX_FRAMES, Position, Schema, SchemaError};
