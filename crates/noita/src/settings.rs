//! What the server's operator has chosen for all rooms.

use std::time::Duration;

/// The settings of every room.
#[derive(Debug, Clone, Copy)]
pub struct Settings {
    /// The most seats that a user who is not privileged may ask for.
    pub max_players: u32,
    /// Whether each batch of movement becomes an [`Effect::Record`](crate::Effect::Record).
    pub record: bool,
    /// None if a room ends with its host's connection, as in the original server.
    pub keep_runs: Option<KeepRuns>,
}

/// The behaviour of the original server.
impl Default for Settings {
    fn default() -> Self {
        Self { max_players: 30, record: false, keep_runs: None }
    }
}

/// The limits of a kept room.
#[derive(Debug, Clone, Copy)]
pub struct KeepRuns {
    /// How long the others wait for a host who has dropped, before one of them gets the role.
    pub host_grace: Duration,
    /// How long a run or a bank is kept with nobody connected.
    pub keep_empty: Duration,
    /// The most that the bank's items may take.
    pub max_bank_bytes: usize,
}
