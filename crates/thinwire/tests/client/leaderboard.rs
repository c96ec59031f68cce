//! Rules in Rust that save, score and report, and the client that reads their leaderboard.

use serde_json::{Value, json};
use tempfile::TempDir;
use thinwire::{Game, PlayerId, Random, Tick};
use thinwire_client::{Error, GameRules, RefusalCode};
use tokio::io::AsyncReadExt;
use tokio::net::TcpListener;

use crate::support::{PATIENCE, guest, server};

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
        tick.output.report(json!({ "visit": visits }));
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

/// The body of the first HTTP request.
async fn receive_json(listener: TcpListener) -> Value {
    let (mut socket, mut request) = (listener.accept().await.unwrap().0, Vec::new());
    loop {
        assert_ne!(socket.read_buf(&mut request).await.unwrap(), 0);
        if let Some((_, body)) = String::from_utf8_lossy(&request).split_once("\r\n\r\n")
            && let Ok(json) = serde_json::from_str(body)
        {
            return json;
        }
    }
}

#[tokio::test]
async fn a_result_reaches_the_webhook() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let data = TempDir::new().unwrap();
    let secret = format!("whsec_{}", "A".repeat(32));
    let server = server(&data).set("webhook", url).set("webhook-secret", secret);
    let server = server.game("visits", Visits).start().await.unwrap();
    let ann = guest(server.url(), "Ann").await;
    let _room = ann.join("visits", GameRules::new(Visits).unwrap()).await.unwrap();
    let body = tokio::time::timeout(PATIENCE, receive_json(listener)).await.unwrap();
    let data = &body["data"];
    assert_eq!((&data["game"], &data["result"]), (&json!("visits"), &json!({ "visit": 1 })));
}
