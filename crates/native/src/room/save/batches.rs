//! The batches of outcomes in a version 2 save.
//!
//! These types are a stored format. Golden files in the crate's tests pin every name in them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use thinwire_rollback::{GameResult, Outcomes, Ranking, ResultPlayer, Score, UserOutcomes};

use crate::batch::OutcomeBatch;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct SavedOutcomes {
    /// The number of the room's latest batch, which may have been applied and be gone.
    pub last: u64,
    pub batches: Vec<SavedBatch>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SavedBatch {
    number: u64,
    unix_ms: u64,
    /// By user id.
    users: BTreeMap<String, SavedUser>,
    results: Vec<SavedResult>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct SavedUser {
    name: String,
    saved: Map<String, Value>,
    /// By leaderboard.
    scores: BTreeMap<String, SavedScore>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedScore {
    Sum(f64),
    Highest(f64),
    Lowest(f64),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct SavedResult {
    frame: u64,
    value: Value,
    /// Each player's number, user id and name.
    players: Vec<(u32, String, String)>,
}

impl SavedOutcomes {
    pub fn is_unused(&self) -> bool {
        self.last == 0
    }
}

impl From<OutcomeBatch> for SavedBatch {
    fn from(OutcomeBatch { number, unix_ms, outcomes }: OutcomeBatch) -> Self {
        let user = |(id, UserOutcomes { name, saved, scores })| {
            let scores = scores.into_iter().map(|(board, score)| (board, score.into())).collect();
            (id, SavedUser { name, saved, scores })
        };
        let result = |GameResult { frame, value, players }| {
            let players = players.into_iter().map(|it| (it.id, it.user, it.name)).collect();
            SavedResult { frame, value, players }
        };
        let users = outcomes.users.into_iter().map(user).collect();
        Self { number, unix_ms, users, results: outcomes.results.into_iter().map(result).collect() }
    }
}

impl From<SavedBatch> for OutcomeBatch {
    fn from(SavedBatch { number, unix_ms, users, results }: SavedBatch) -> Self {
        let user = |(id, SavedUser { name, saved, scores })| {
            let scores = scores.into_iter().map(|(board, score)| (board, score.into())).collect();
            (id, UserOutcomes { name, saved, scores })
        };
        let result = |SavedResult { frame, value, players }| {
            let players =
                players.into_iter().map(|(id, user, name)| ResultPlayer { id, user, name });
            GameResult { frame, value, players: players.collect() }
        };
        let (users, results) = (users.into_iter().map(user), results.into_iter().map(result));
        let outcomes = Outcomes { users: users.collect(), results: results.collect() };
        Self { number, unix_ms, outcomes }
    }
}

impl From<Score> for SavedScore {
    fn from(Score { ranking, value }: Score) -> Self {
        match ranking {
            Ranking::Sum => Self::Sum(value),
            Ranking::Highest => Self::Highest(value),
            Ranking::Lowest => Self::Lowest(value),
        }
    }
}

impl From<SavedScore> for Score {
    fn from(saved: SavedScore) -> Self {
        let (ranking, value) = match saved {
            SavedScore::Sum(value) => (Ranking::Sum, value),
            SavedScore::Highest(value) => (Ranking::Highest, value),
            SavedScore::Lowest(value) => (Ranking::Lowest, value),
        };
        Self { ranking, value }
    }
}
