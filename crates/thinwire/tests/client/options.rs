//! Options, the owner and listings, for a game in Rust.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tempfile::TempDir;
use thinwire::{Game, Options, PlayerId, Random, Tick};
use thinwire_client::{Error, GameRules, RefusalCode, Settings};

use crate::support::{guest, server, until};

struct Lobby;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Table {
    map: Value,
    owner: PlayerId,
}

impl Game for Lobby {
    const DECLARATION: &str = r#"{ "options": { "map": ["small", "big"] } }"#;
    type State = Table;
    type Input = ();
    type Command = ();

    fn setup(&self, _: &mut Random) -> Table {
        Table::default()
    }

    fn setup_with(&self, options: &Options, _: &mut Random) -> Table {
        Table { map: options["map"].clone(), owner: 0 }
    }

    fn step(&self, table: &mut Table, tick: &mut Tick<Self>) {
        table.owner = tick.owner;
    }

    fn listing(&self, table: &Table) -> Option<Value> {
        Some(json!({ "playing": table.map }))
    }
}

#[tokio::test]
async fn options_reach_the_rules_the_list_and_the_matchmaker() {
    let data = TempDir::new().unwrap();
    let server = server(&data).game("lobby", Lobby).start().await.unwrap();
    let (client, rules) = (guest(server.url(), "Ann").await, GameRules::new(Lobby).unwrap());
    let big = json!({ "map": "big" });

    let small = client.create("lobby", Settings::default(), rules.clone()).await.unwrap();
    let first =
        client.create_with("lobby", Settings::default(), &big, rules.clone()).await.unwrap();
    let mut second = client.join_with("lobby", &big, rules.clone()).await.unwrap();
    assert_eq!(small.info().options["map"], "small");
    assert_eq!(second.info().code, first.info().code);
    let table = second.state().unwrap();
    assert_eq!((&table.map, table.owner), (&json!("big"), first.me()));

    let rooms = client.list(Some("lobby")).await.unwrap().rooms;
    let shown: Vec<_> = rooms.iter().map(|it| &it.listing["playing"]).collect();
    assert_eq!(shown, ["small", "big"]);

    first.leave().await;
    until(&mut second, |room| room.me() == room.state().unwrap().owner).await;
    for wrong in [json!({ "map": "huge" }), json!("big")] {
        let result = client.join_with("lobby", wrong, rules.clone()).await;
        assert!(matches!(result, Err(Error::Refused(it)) if it.code == RefusalCode::Invalid));
    }
}
