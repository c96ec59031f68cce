//! A state of 3 MB, in the Rust client.

use tempfile::TempDir;
use thinwire_client::{Event, Script};

use crate::support::{guest, server, until};

const RULES: &str = "export default {
  commands: { dig: {} },
  setup: () => ({ dug: 0, heights: Array.from({ length: 200_000 }, (_, i) => (i % 100) / 7) }),
  step(state, { commands }) { state.dug += commands.length; },
};";

#[tokio::test]
async fn a_large_state_arrives_compressed_and_its_hashes_agree() {
    let (data, games) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let folder = games.path().join("world");
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(folder.join("game.js"), RULES).unwrap();
    let server = server(&data).set("games", folder.to_str().unwrap()).start().await.unwrap();

    let mut room = guest(server.url(), "Ann").await.join("world", Script).await.unwrap();
    assert!(room.stats().bytes_received < 300_000);
    room.command("dig", ()).unwrap();
    let events = until(&mut room, |room| room.stats().hashes_checked >= 3).await;
    assert!(!events.iter().any(|event| matches!(event, Event::Desync { .. })));
    let (_, state) = room.final_state().unwrap();
    assert!(state["dug"] == 1 && state.to_string().len() > 3_000_000);
}
