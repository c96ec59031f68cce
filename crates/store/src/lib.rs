//! What outlives the process: records under a kind and a key, each written whole and with a
//! revision.
//!
//! That is all that the server needs, and both SQLite and a cluster's JetStream offer it. A write
//! that has returned survives a crash of the process. Start at [`Store`].
//!
//! This crate is a part of the Thinwire server, and its API may change with any release.

mod error;
mod jetstream;
mod lock;
pub mod nats;
mod record;
pub mod retry;
mod shared_record;
mod sqlite;
mod store;

pub use error::{StoreError, StoreResult};
pub use lock::DataLock;
pub use record::{Expect, Record, RecordKind, encode, unix_ms};
pub use shared_record::SharedRecord;
pub use sqlite::Sqlite;
pub use store::Store;
