//! The library's API: a server that is set up in code.

use std::fmt;

use axum::Router;
use thinwire_catalog::{Catalog, GameVersion};
use thinwire_rollback::Game;
use thinwire_server::RunningNode;
use thinwire_server::config::{Config, Sources};

/// Why a server did not start. The text names the setting, file or game at fault.
#[derive(Debug)]
pub struct Error(anyhow::Error);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:#}", self.0)
    }
}

impl std::error::Error for Error {}

/// A server that has yet to start. It reads no flags, variables or settings files by itself.
#[derive(Default)]
#[must_use]
pub struct Server {
    settings: Vec<(String, String)>,
    games: Vec<anyhow::Result<GameVersion>>,
}

impl Server {
    /// A server with the default settings and the example games.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets what `thinwire.toml` would under this key. Repeat it for a list.
    pub fn set(mut self, key: &str, value: impl Into<String>) -> Self {
        self.settings.push((key.to_owned(), value.into()));
        self
    }

    /// Adds a game whose rules are in Rust.
    pub fn game(mut self, name: &str, rules: impl Game) -> Self {
        self.games.push(GameVersion::rust(name, rules));
        self
    }

    /// Checks the settings and games, opens the store, and listens.
    pub async fn start(self) -> Result<Running, Error> {
        self.try_start().await.map_err(Error)
    }

    async fn try_start(self) -> anyhow::Result<Running> {
        let mut sources = Sources::default();
        for (key, _) in &self.settings {
            let values = self.settings.iter().filter(|(its, _)| its == key);
            sources.add_flag(key, values.map(|(_, value)| value.clone()).collect())?;
        }
        let config = Config::new(&sources)?;
        let games = Catalog::load(&config, self.games.into_iter().collect::<Result<_, _>>()?)?;
        RunningNode::start(config, games, Router::new()).await.map(Running)
    }
}

/// A server that is listening. Dropping it begins to stop it.
pub struct Running(RunningNode);

impl Running {
    /// Where it listens, such as `http://127.0.0.1:4444`.
    pub fn url(&self) -> &str {
        self.0.url()
    }

    /// Saves the rooms, closes the connections, and waits until that is done.
    pub async fn stop(&self) {
        self.0.stop();
        self.finished().await;
    }

    /// Waits until it has stopped, as it does after an operator's drain.
    pub async fn finished(&self) {
        self.0.finished().await;
    }
}
