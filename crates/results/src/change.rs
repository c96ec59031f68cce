//! What one node tells the others.

use serde::{Deserialize, Serialize};

/// Something that every node should know soon. The store has the truth, so one that is lost only
/// delays its effect. This travels between nodes: see `thinwire_cluster::wire` before changing it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Change {
    /// A shard of a leaderboard was written.
    Scores {
        /// What the keys of the leaderboard's shards start with.
        board: String,
        /// The shard's number.
        shard: u16,
    },
    /// The result with this key is due for the webhook.
    Delivery(String),
    /// A user has left a room, whose last frames with them may yet save something.
    Departure {
        /// The room's game.
        game: String,
        /// The user's id.
        user: String,
        /// The room's code.
        room: String,
        /// Whether the outcomes of those frames have now taken effect.
        is_settled: bool,
    },
}
