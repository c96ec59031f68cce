//! Outcomes in real stores. Rooms, crashes and the webhook are in `tests/results`, at the root.

mod formats;
#[path = "../../../store/tests/support/nats.rs"]
mod nats;
mod once;
mod retention;
mod support;

use serde_json::json;
use thinwire_native::wire::Leaderboard;
use thinwire_results::{BoardId, Results};
use thinwire_rollback::{GameResult, Outcomes, Ranking, ResultPlayer};
use thinwire_store::{Sqlite, Store};

async fn on_both_stores(test: impl AsyncFn(Store)) {
    let folder = tempfile::tempdir().unwrap();
    test(Store::Sqlite(Sqlite::open(folder.path()).unwrap())).await;
    if let Some((_server, address)) = nats::NatsServer::start(folder.path()) {
        test(Store::on_nats(&nats::connect(&address).await).await.unwrap()).await;
    }
}

/// A win, a saved key and a result that names the winner.
fn victory(user: &str, loser: &str) -> Outcomes {
    let mut outcomes = support::wins(user, 1.0);
    outcomes.users.get_mut(user).unwrap().saved.insert("hat".into(), "crown".into());
    let player =
        |(id, user): (u32, &str)| ResultPlayer { id, user: user.into(), name: format!("N{user}") };
    let value = json!({ "winner": user, "goals": { format!("N{user}"): 3, "other": 1 } });
    let players = [(1, user), (2, loser)].map(player).into();
    outcomes.results.push(GameResult { frame: 90, value, players });
    outcomes
}

async fn board(results: &Results, user: &str) -> Leaderboard {
    let board = BoardId::new(support::GAME, "wins", Ranking::Sum);
    results.leaderboard(&board, 0, 100, user).await.unwrap()
}

async fn scores(results: &Results) -> Vec<(String, f64)> {
    board(results, "").await.entries.into_iter().map(|it| (it.user, it.score)).collect()
}
