//! A node's `Results`, and batches to give it.

use std::sync::Arc;
use std::time::Duration;

use thinwire_native::{OutcomeBatch, PendingOutcomes, RoomInstance};
use thinwire_results::{Results, ResultsSettings};
use thinwire_rollback::{Outcomes, Ranking, Score, UserOutcomes};
use thinwire_store::Store;

pub const GAME: &str = "ball";
pub const SEED: u32 = 7;
pub const DAY: Duration = Duration::from_secs(86_400);

/// When a room's batch 0 would be, in milliseconds since 1970. Each later one is a second after it.
pub const START_MS: u64 = 1_700_000_000_000;

/// It has no webhook, keeps 4 KiB of results, and keeps guests for 30 days.
pub fn node(store: &Store) -> Arc<Results> {
    let settings = ResultsSettings { webhook: None, max_results_kib: 4, keep_guests: 30 * DAY };
    Results::new(store.clone(), settings, |_| {}).unwrap()
}

pub fn wins(user: &str, value: f64) -> Outcomes {
    let scores = [("wins".into(), Score { ranking: Ranking::Sum, value })].into();
    let outcomes = UserOutcomes { name: format!("N{user}"), scores, ..UserOutcomes::default() };
    Outcomes { users: [(user.into(), outcomes)].into(), results: Vec::new() }
}

pub fn batch(number: u64, outcomes: Outcomes) -> OutcomeBatch {
    OutcomeBatch { number, unix_ms: START_MS + 1000 * number, outcomes }
}

pub fn pending(code: &str, batches: impl IntoIterator<Item = OutcomeBatch>) -> PendingOutcomes {
    let room = RoomInstance { code: code.into(), seed: SEED };
    PendingOutcomes {
        room,
        game: GAME.into(),
        batches: batches.into_iter().map(Arc::new).collect(),
    }
}
