//! Effects, from rules in Rust and in JavaScript.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tempfile::TempDir;
use thinwire::{Game, Random, Tick};
use thinwire_client::{EffectStatus, Emitted, Event, GameRules, Loader, Room, Script};

use crate::support::{event, guest, server};

struct Bell;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Command {
    Ring,
}

impl Game for Bell {
    const DECLARATION: &str = r#"{ "commands": { "ring": {} } }"#;
    type State = Value;
    type Input = ();
    type Command = Command;

    fn setup(&self, _: &mut Random) -> Value {
        json!({})
    }

    fn step(&self, _: &mut Value, tick: &mut Tick<Self>) {
        for (player, _) in &tick.commands {
            tick.output.emit("ding", json!({ "loud": true }), *player);
        }
    }
}

const BELL_JS: &str = r#"export default {
  commands: { ring: {} },
  step(state, { commands, emit }) {
    for (const { player } of commands) emit("ding", { loud: true }, player);
  },
};"#;

/// Rings, and never reads the state.
async fn assert_one_ding<R: Loader>(mut room: Room<R>) {
    room.watch_effects().unwrap();
    room.command("ring", ()).unwrap();
    let ding = Emitted::new("ding", json!({ "loud": true }), room.me().into());
    for expected in [EffectStatus::Predicted, EffectStatus::Final] {
        let next = event(&mut room, |event| match event {
            Event::Effect { status, effect, .. } => Some((status, effect)),
            _ => None,
        });
        assert_eq!(next.await, (expected, ding.clone()));
    }
}

#[tokio::test]
async fn an_effect_is_predicted_and_then_final_in_both_languages() {
    let (data, games) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    std::fs::create_dir(games.path().join("chime")).unwrap();
    std::fs::write(games.path().join("chime/game.js"), BELL_JS).unwrap();
    let server = server(&data)
        .set("games", games.path().to_str().unwrap())
        .game("bell", Bell)
        .start()
        .await
        .unwrap();
    let client = guest(server.url(), "Ann").await;
    assert_one_ding(client.join("bell", GameRules::new(Bell).unwrap()).await.unwrap()).await;
    assert_one_ding(client.join("chime", Script).await.unwrap()).await;
}
