//! Each user's record: their saved data and scores in every game. These types are a stored format.
//!
//! A record also has a *mark* for each room that changed it lately: the number of that room's last
//! batch. Both change in one compare-and-swap, which is what makes a batch count once.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use thinwire_native::{OutcomeBatch, PendingOutcomes, RoomInstance, Save};
use thinwire_rollback::{MAX_SAVED_BYTES, Ranking, Score, UserOutcomes};
use thinwire_store::retry::{MAX_ATTEMPTS, back_off};
use thinwire_store::{Expect, RecordKind, Store, StoreError, StoreResult, encode};

use crate::record::{self, RecordResult};

/// A record with this many marks drops those that are no longer needed. So it has more only while
/// more rooms than this have a batch for the user under way.
const MARKS_BEFORE_PRUNING: usize = 8;

/// What games keep for one user.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UserData {
    /// The name that they last played under.
    pub name: String,
    /// When they last played, to within a day, in milliseconds since 1970.
    pub seen: u64,
    /// By the game's name.
    pub games: BTreeMap<String, GameData>,
}

/// What one game keeps for one user.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GameData {
    /// What the rules get as `saved`.
    pub saved: Map<String, Value>,
    /// One for each leaderboard that they are on.
    pub scores: Vec<UserScore>,
}

/// A user's score on one leaderboard.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UserScore {
    /// The leaderboard's name.
    pub board: String,
    /// `sum`, `highest` or `lowest`. A game that changes it begins another leaderboard.
    pub ranking: String,
    /// The sum or the best.
    pub score: f64,
    /// When they reached it, in milliseconds since 1970.
    pub since: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UserRecord {
    #[serde(flatten)]
    pub data: UserData,
    marks: Vec<Mark>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Mark {
    room: String,
    seed: u32,
    batch: u64,
}

pub fn ranking_name(ranking: Ranking) -> &'static str {
    match ranking {
        Ranking::Sum => "sum",
        Ranking::Highest => "highest",
        Ranking::Lowest => "lowest",
    }
}

pub async fn read(store: &Store, user: &str) -> RecordResult<(Option<UserRecord>, Expect)> {
    record::read(store, RecordKind::User, user).await
}

/// Applies one user's part of a batch, unless that has been done. Returns the keys of saved data
/// that were left as they were, since they did not fit.
///
/// `owns_room` is asked between the read and the write. So a node that has lost the room cannot
/// write on top of a record from which the room's next owner has since dropped the mark.
pub async fn apply(
    store: &Store,
    source: &PendingOutcomes,
    batch: &OutcomeBatch,
    user: &str,
    owns_room: &(dyn Fn() -> bool + Sync),
) -> RecordResult<Vec<String>> {
    for attempt in 0..MAX_ATTEMPTS {
        let (record, unchanged) = read(store, user).await?;
        let mut record = record.unwrap_or_default();
        if record.marks.iter().any(|mark| mark.is_of(&source.room) && mark.batch >= batch.number) {
            return Ok(Vec::new());
        }
        record.marks.retain(|mark| !mark.is_of(&source.room));
        if record.marks.len() >= MARKS_BEFORE_PRUNING {
            record.marks = still_needed(store, record.marks).await?;
        }
        let RoomInstance { code, seed } = source.room.clone();
        record.marks.push(Mark { room: code, seed, batch: batch.number });
        let refused = record.data.change(&source.game, batch.unix_ms, &batch.outcomes.users[user]);
        if !owns_room() {
            return Err(StoreError::new("another node may have taken the room over").into());
        }
        if store.put(RecordKind::User, user, record::to_bytes(&record), unchanged).await?.is_some()
        {
            return Ok(refused);
        }
        back_off(attempt).await;
    }
    Err(StoreError::contended().into())
}

/// A mark is needed for as long as its batch is in the room's stored save, and could be applied
/// again.
async fn still_needed(store: &Store, marks: Vec<Mark>) -> StoreResult<Vec<Mark>> {
    let mut needed = Vec::new();
    for mark in marks {
        let Some(stored) = store.get(RecordKind::Room, &mark.room).await? else { continue };
        let is_pending = |pending: PendingOutcomes| {
            mark.is_of(&pending.room) && pending.batches.iter().any(|it| it.number <= mark.batch)
        };
        // Another node may be able to read a save that this one cannot.
        if Save::from_bytes(&stored.value).map_or(true, |save| is_pending(save.outcomes())) {
            needed.push(mark);
        }
    }
    Ok(needed)
}

impl Mark {
    fn is_of(&self, room: &RoomInstance) -> bool {
        self.room == room.code && self.seed == room.seed
    }
}

impl UserData {
    fn change(&mut self, game: &str, unix_ms: u64, outcomes: &UserOutcomes) -> Vec<String> {
        (self.name, self.seen) = (outcomes.name.clone(), self.seen.max(unix_ms));
        let data = self.games.entry(game.into()).or_default();
        for (board, score) in &outcomes.scores {
            data.add_score(board, *score, unix_ms);
        }
        data.save(&outcomes.saved)
    }
}

impl GameData {
    pub(crate) fn score(&self, board: &str, ranking: &str) -> Option<&UserScore> {
        self.scores.iter().find(|it| it.board == board && it.ranking == ranking)
    }

    fn add_score(&mut self, board: &str, Score { ranking, value }: Score, unix_ms: u64) {
        let name = ranking_name(ranking);
        match self.scores.iter_mut().find(|it| it.board == board && it.ranking == name) {
            Some(old) => {
                let score = ranking.combine(old.score, value);
                if score != old.score {
                    (old.score, old.since) = (score, unix_ms);
                }
            }
            None => {
                let (board, ranking) = (board.into(), name.into());
                self.scores.push(UserScore { board, ranking, score: value, since: unix_ms });
            }
        }
    }

    /// Sets these keys, and returns those that were refused for exceeding the size limit. Changes
    /// that free space are counted first, so nothing is refused if the final result fits.
    fn save(&mut self, values: &Map<String, Value>) -> Vec<String> {
        // An entry's size in JSON, with its colon and the comma or closing brace after it.
        let bytes = |key: &str, value: Option<&Value>| {
            let value = value.filter(|value| !value.is_null());
            value.map_or(0, |value| (encode(&key).len() + encode(value).len() + 2) as isize)
        };
        let mut total = 1 + self.saved.iter().map(|(key, it)| bytes(key, Some(it))).sum::<isize>();
        let growth = |key: &str| bytes(key, values.get(key)) - bytes(key, self.saved.get(key));
        let mut by_growth: Vec<_> = values.keys().map(|key| (growth(key), key)).collect();
        by_growth.sort();
        let mut refused = Vec::new();
        for (growth, key) in by_growth {
            match growth <= 0 || total + growth <= MAX_SAVED_BYTES as isize {
                true => total += growth,
                false => refused.push(key.clone()),
            }
        }
        for (key, value) in values.iter().filter(|(key, _)| !refused.contains(key)) {
            match value {
                Value::Null => self.saved.shift_remove(key),
                value => self.saved.insert(key.clone(), value.clone()),
            };
        }
        refused
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn save(data: &mut GameData, values: Value) -> Vec<String> {
        data.save(values.as_object().unwrap())
    }

    #[test]
    fn saved_data_may_fill_the_limit_to_the_byte_and_only_what_passes_it_is_refused() {
        let mut data = GameData::default();
        let filling = "x".repeat(MAX_SAVED_BYTES - r#"{"a":"","b":1}"#.len());
        assert!(save(&mut data, json!({ "a": filling, "b": 1 })).is_empty());
        assert_eq!(encode(&data.saved).len(), MAX_SAVED_BYTES);
        assert_eq!(save(&mut data, json!({ "b": 10 })), ["b"]);
        assert_eq!(save(&mut data, json!({ "c": 1, "b": 2 })), ["c"]);
        assert_eq!(data.saved["b"], 2);
        assert!(save(&mut data, json!({ "c": filling, "a": null })).is_empty());
        assert_eq!(data.saved.keys().collect::<Vec<_>>(), ["b", "c"]);
    }
}
