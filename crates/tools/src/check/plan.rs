//! Which rooms `thinwire check` plays.

use serde_json::Value;
use thinwire_rollback::{Frame, Options};

use super::saved_data::SavedData;

/// The rooms with other options share this multiple of the first room's frames. Each gets at least
/// `MIN_FRAMES`, in which random players fill and empty a room, and at most as many as the first.
const SHARES_FOR_OPTIONS: Frame = 3;
const MIN_FRAMES: Frame = 600;

/// The parameters of one test room.
#[derive(Clone, Debug)]
pub struct RoomPlan {
    /// Whether the game's `bot` plays, or else random players.
    pub has_bots: bool,
    pub max_players: u32,
    pub frames: Frame,
    pub seed: u32,
    pub options: Options,
    /// What the game saved in the rooms before this one.
    pub saved: SavedData,
}

impl RoomPlan {
    /// What to call it in a message.
    pub fn describe(&self) -> String {
        match self.has_bots {
            true => format!("a room of {} bots{}", self.max_players, self.describe_options()),
            false => format!("a room of random players{}", self.describe_options()),
        }
    }

    /// The options as the end of a sentence, or an empty string if the game has none.
    pub fn describe_options(&self) -> String {
        match self.options.is_empty() {
            true => String::new(),
            false => format!(" and the options {}", Value::from(self.options.clone())),
        }
    }

    /// Adds to an error that it happened in this room, unless there is only one.
    pub fn add_room_context(&self, error: anyhow::Error, all: &[Self]) -> anyhow::Error {
        match all.len() {
            1 => error,
            _ => anyhow::anyhow!("{error:#}\nThat was in {}", self.describe()),
        }
    }
}

/// The rooms to play, given the first and the options for more. Bots go first, since they play most
/// like real players.
pub fn plan(first: RoomPlan, other_options: &[Options]) -> Vec<RoomPlan> {
    let share = first.frames * SHARES_FOR_OPTIONS / other_options.len().max(1) as Frame;
    let frames = share.max(MIN_FRAMES).min(first.frames);
    let others = other_options.iter().zip(1..).map(|(options, index)| RoomPlan {
        options: options.clone(),
        frames,
        seed: first.seed.wrapping_add(index << 16),
        ..first.clone()
    });
    let random = first.has_bots.then(|| RoomPlan { has_bots: false, ..first.clone() });
    [first.clone()].into_iter().chain(others).chain(random).collect()
}
