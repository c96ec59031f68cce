//! The answer to a `leaderboard` request.

use serde::{Deserialize, Serialize};

/// A page of a leaderboard.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Leaderboard {
    /// The best first. Of equal scores, the one that was reached first comes first.
    pub entries: Vec<LeaderboardEntry>,
    /// How many users have a score on it.
    pub total: u64,
    /// The entry of the user who asked, on whatever page it is.
    pub own: Option<LeaderboardEntry>,
}

impl Leaderboard {
    /// The entries in a page whose request names no limit.
    pub const DEFAULT_LIMIT: u32 = 10;
    /// The most entries in a page.
    pub const MAX_LIMIT: u32 = 100;
}

/// One user's place on a [`Leaderboard`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LeaderboardEntry {
    /// One more than the number of better scores, so equal scores share a rank.
    pub rank: u64,
    /// The user's id.
    pub user: String,
    /// The name under which they last scored on it.
    pub name: String,
    /// Their sum or their best, as the game declares.
    pub score: f64,
}

/// A score comes from JSON, which has no NaN, so equality is reflexive.
impl Eq for LeaderboardEntry {}
