//! Outcomes on their way from a room to the store.

use std::sync::Arc;

use thinwire_rollback::Outcomes;

/// Identifies one room for its whole life, across restarts. The code alone would not, since codes
/// are reused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RoomInstance {
    /// The room's code.
    pub code: String,
    /// Its random seed.
    pub seed: u32,
}

/// The outcomes of a run of final frames, which take effect as one.
#[derive(Clone, Debug, PartialEq)]
pub struct OutcomeBatch {
    /// It rises with each batch of a room, from 1.
    pub number: u64,
    /// When the first of its frames were reported, in milliseconds since 1970.
    pub unix_ms: u64,
    /// What the frames asked for.
    pub outcomes: Outcomes,
}

/// Batches in a room's save. Some or all of their outcomes may have taken effect already.
#[derive(Clone, Debug, PartialEq)]
pub struct PendingOutcomes {
    /// The room.
    pub room: RoomInstance,
    /// Its game's name.
    pub game: String,
    /// Oldest first, which is the order to apply them in.
    pub batches: Vec<Arc<OutcomeBatch>>,
}
