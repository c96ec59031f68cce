//! What is counted in a co-op run.

use serde::{Deserialize, Serialize};
use thinwire_rooms::User;

/// The most players in one run's table, which bounds a run that people pass through for days.
pub(super) const MAX_RUN_PLAYERS: usize = 1000;

/// An event that is counted for a player. The order is that of [`RunStats::HEADINGS`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Statistic {
    /// They angered the gods, which summons the guardian whom players call Steve.
    SteveKill,
    /// They died, or took the penalty for respawning.
    Death,
    /// They won the run.
    Win,
    /// They picked up a heart.
    Heart,
    /// They picked up an orb.
    Orb,
}

/// The table of one run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RunStats {
    /// The run's id, which is unique within its room.
    pub id: String,
    /// The room's id.
    pub room_id: String,
    /// The room's name when the run ended.
    pub name: String,
    /// The players, in order of appearance.
    pub rows: Vec<StatsRow>,
}

/// One player's counts.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StatsRow {
    user_id: String,
    /// The player's name.
    pub name: String,
    /// One for each heading after the first.
    pub counts: [u32; 5],
}

/// The stored form, which a golden test pins. It has no `version`: a later form must add one.
#[derive(Serialize, Deserialize)]
struct StoredStatsV1 {
    id: String,
    room_id: String,
    name: String,
    rows: Vec<StoredRowV1>,
}

#[derive(Serialize, Deserialize)]
struct StoredRowV1 {
    user_id: String,
    name: String,
    counts: [u32; 5],
}

impl RunStats {
    /// The columns, as the HTTP API names them.
    pub const HEADINGS: [&str; 6] =
        ["Player", "SteveKill", "UserDeath", "UserWin", "HeartPickup", "OrbPickup"];

    /// The stored form, which is JSON.
    pub fn encode(&self) -> Vec<u8> {
        let Self { id, room_id, name, rows } = self.clone();
        let row = |StatsRow { user_id, name, counts }| StoredRowV1 { user_id, name, counts };
        let stored = StoredStatsV1 { id, room_id, name, rows: rows.into_iter().map(row).collect() };
        serde_json::to_vec(&stored).expect("strings and numbers serialize")
    }

    /// Reads the stored form.
    pub fn decode(stored: &[u8]) -> Result<Self, serde_json::Error> {
        let StoredStatsV1 { id, room_id, name, rows } = serde_json::from_slice(stored)?;
        let row = |StoredRowV1 { user_id, name, counts }| StatsRow { user_id, name, counts };
        Ok(Self { id, room_id, name, rows: rows.into_iter().map(row).collect() })
    }

    /// Gives the player a row if they have none, and adds one to `statistic` if it is given.
    pub(super) fn count(&mut self, user: &User, statistic: Option<Statistic>) {
        let index = self.rows.iter().position(|row| row.user_id == user.id);
        let index = index.unwrap_or(self.rows.len());
        if index == self.rows.len() && index < MAX_RUN_PLAYERS {
            let (user_id, name) = (user.id.clone(), user.name.clone());
            self.rows.push(StatsRow { user_id, name, counts: [0; 5] });
        }
        if let (Some(row), Some(statistic)) = (self.rows.get_mut(index), statistic) {
            row.counts[statistic as usize] = row.counts[statistic as usize].saturating_add(1);
        }
    }
}
