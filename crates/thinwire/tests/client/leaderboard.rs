//! Rules in Rust that save and score, and the client that reads their leaderboard.

use serde_json::{Value, json};
use tempfile::TempDir;
use thinwire::{Game, PlayerId, Random, Tick};
use thinwire_client::{Error, GameRules, RefusalCode};

use crate::support::{guest, server};

/// Counts each user's visits in their saved data, and ranks them by that.
struct Visits;

impl Game for Visits {
    const DECLARATION: &str =
        r#"{ "input": { "on": "flag" }, "leaderboards": { "visits": "highest" } }"#;
    type State = Value;
    type Input = Value;
    type Command = Value;

    fn setup(&self, _: &mut Random) -> Value {
        json!({})
    }

    fn join(&self, _: &mut Value, id: PlayerId, tick: &mut Tick<Self>) {
        let earlier = tick.player(id).unwrap().saved.get("visits").and_then(Value::as_u64);
        let visits = earlier.unwrap_or(0) as u32 + 1;
        tick.output.save(id, json!({ "visits": visits }));
        tick.output.score(id, "visits", visits);
    }

    fn step(&self, _: &mut Value, _: &mut Tick<Self>) {}
}

#[tokio::test]
async fn visits_that_end_at_once_are_all_counted_and_ranked() {
    let data = TempDir::new().unwrap();
    let server = server(&data).game("visits", Visits).start().await.unwrap();
    let (ann, bob) = (guest(server.url(), "Ann").await, guest(server.url(), "Bob").await);
    for client in [&ann, &ann, &ann, &bob] {
        client.join("visits", GameRules::new(Visits).unwrap()).await.unwrap().leave().await;
    }
    let page = bob.leaderboard("visits", "visits", 0, 1).await.unwrap();
    let seen = page.entries.iter().chain(&page.own).map(|it| (it.rank, &*it.name, it.score));
    assert_eq!((seen.collect(), page.total), (vec![(1, "Ann", 3.0), (2, "Bob", 1.0)], 2));
    let refused = bob.leaderboard("visits", "wins", 0, 1).await;
    assert!(matches!(refused, Err(Error::Refused(it)) if it.code == RefusalCode::NoBoard));
}
