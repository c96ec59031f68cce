//! A game in Rust, served through the server as a library and played by two bots.
//!
//! Run it with `cargo run --example tug`.

mod bot;
mod game;

use thinwire_client::{Client, GameRules, Login};

use crate::game::Tug;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let data = tempfile::tempdir()?;
    let server = thinwire::Server::new()
        .set("listen", "127.0.0.1:0")
        .set("data", data.path().to_string_lossy())
        .game("tug", Tug)
        .start()
        .await?;
    println!("Serving on {}", server.url());

    let play = async |name, heaves| {
        let client = Client::connect(server.url(), Login::guest(name)).await?;
        let mut room = client.join("tug", GameRules::new(Tug)?).await?;
        let winner = bot::play(&mut room, heaves).await?;
        println!("{name} saw {winner} win, and sent {} bytes", room.stats().bytes_sent);
        room.leave().await;
        anyhow::Ok(())
    };
    tokio::try_join!(play("Ann", true), play("Bob", false))?;
    server.stop().await;
    Ok(())
}
