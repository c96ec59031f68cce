//! The library's server starts from a thread with the 1 MiB of stack that Windows gives `main`.

use std::fs;

use thinwire::Server;

/// Starts and stops a server whose one game has `prelude` as its first line.
fn start_on_small_stack(prelude: &str) -> Result<(), String> {
    let folder = tempfile::tempdir().unwrap();
    let at = |name| folder.path().join(name).display().to_string();
    fs::create_dir(at("deep")).unwrap();
    let rules = format!("{prelude}\nexport default {{ setup: () => ({{}}), step() {{}} }};");
    fs::write(at("deep/game.js"), rules).unwrap();
    let server =
        Server::new().set("listen", "127.0.0.1:0").set("data", at("data")).set("games", at("deep"));
    let serve = move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            server.start().await.map_err(|error| error.to_string())?.stop().await;
            Ok(())
        })
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(serve).unwrap().join().unwrap()
}

#[test]
fn a_game_that_fills_its_stack_loads_or_fails_by_its_own_code() {
    let recurse = "(function deeper() { deeper(); })();";
    assert_eq!(start_on_small_stack(&format!("try {{ {recurse} }} catch {{}}")), Ok(()));
    let error = start_on_small_stack(recurse).unwrap_err();
    assert!(error.contains("game.js:1: RangeError"), "{error}");
}
