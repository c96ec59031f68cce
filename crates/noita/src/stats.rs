//! What is counted in a co-op run.

use serde::{Deserialize, Serialize};
use thinwire_rooms::User;

/// The most players in one run's table, which bounds a run that people pass through for days.
pub(super) const MAX_RUN_PLAYERS: usize = 1000;

/// Something counted, in the order of [`Stats::HEADINGS`].
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) enum Feat {
    SteveKill,
    Death,
    Win,
    Heart,
    Orb,
}

/// The table of one run. This is also its stored form.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stats {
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
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StatsRow {
    user_id: String,
    /// The player's name.
    pub name: String,
    /// One for each heading after the first.
    pub counts: [u32; 5],
}

impl Stats {
    /// The columns, as the HTTP API names them.
    pub const HEADINGS: [&str; 6] =
        ["Player", "SteveKill", "UserDeath", "UserWin", "HeartPickup", "OrbPickup"];

    /// Gives the player a row if they have none, and counts their feat if there is one.
    pub(super) fn count(&mut self, user: &User, feat: Option<Feat>) {
        let index = self.rows.iter().position(|row| row.user_id == user.id);
        let index = index.unwrap_or(self.rows.len());
        if index == self.rows.len() && index < MAX_RUN_PLAYERS {
            let (user_id, name) = (user.id.clone(), user.name.clone());
            self.rows.push(StatsRow { user_id, name, counts: [0; 5] });
        }
        if let (Some(row), Some(feat)) = (self.rows.get_mut(index), feat) {
            row.counts[feat as usize] = row.counts[feat as usize].saturating_add(1);
        }
    }
}
