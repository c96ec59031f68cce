//! Starts a node with its listeners, and stops it in order.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use thinwire_rollback::Game;
use thinwire_rooms::Close;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::config::settings::{METRICS_LISTEN, OKAYWORLD_LISTEN, Setting};
use crate::config::{Config, Endpoint, Sources};
use crate::dialect::{native, okayworld};
use crate::games::{Catalog, Playable};
use crate::net::{Listener, Tls};
use crate::node::{Dialect, Node, Phase};
use crate::store::{DataLock, Store};
use crate::web;

/// How long rooms have for their last saves, and then clients for their last messages.
const SAVE_PATIENCE: Duration = Duration::from_secs(8);
const CLOSE_PATIENCE: Duration = Duration::from_secs(1);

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
    games: Vec<anyhow::Result<Playable>>,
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
        self.games.push(Playable::rust(name, rules));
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
        let games =
            Catalog::load(&config.games, self.games.into_iter().collect::<Result<_, _>>()?)?;
        Running::start(config, games, Router::new()).await
    }
}

/// A server that is listening. Dropping it begins to stop it.
pub struct Running {
    pub(crate) node: Arc<Node>,
    pub(crate) tls: Option<Arc<Tls>>,
    url: String,
    finished: CancellationToken,
}

impl Running {
    /// Serves `more` routes beside the usual ones.
    pub(crate) async fn start(
        config: Config,
        games: Catalog,
        more: Router<Arc<Node>>,
    ) -> anyhow::Result<Self> {
        config.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        let config = Arc::new(config);
        let tls = config.tls.clone().map(Tls::new).transpose()?;
        let main = bind(config.endpoint_setting, &config.endpoint)?;
        let url = main.url(tls.is_some())?;
        let mut listeners = vec![(main, tls.clone(), web::routes(&config).merge(more))];
        if let Some(settings) = &config.okayworld {
            let listener = bind(OKAYWORLD_LISTEN, &Endpoint::Tcp(settings.address))?;
            tracing::info!(url = listener.url(tls.is_some())?, "listening for okayworld");
            listeners.push((listener, tls.clone(), okayworld::routes()));
        }
        if let Some(address) = config.admin.metrics_address {
            let listener = bind(METRICS_LISTEN, &Endpoint::Tcp(address))?;
            tracing::info!(url = listener.url(false)?, "listening for metrics");
            listeners.push((listener, None, web::open_metrics()));
        }

        let store = Store::open(&config).await?;
        let lock = DataLock::take(&config)?;
        let node = Node::new(config, store, games).await?;
        match &node.cluster {
            Some(cluster) => cluster.join(&node).await?,
            None if lock.is_some() => native::revive_all(&node, &mut Default::default()).await,
            None => {
                node.may_revive.store(false, Ordering::Relaxed);
                tokio::spawn(
                    node.stopping.clone().run_until_cancelled_owned(inherit(node.clone())),
                );
            }
        }
        tokio::spawn(crate::metrics::keep_history(node.clone()));
        for (listener, tls, routes) in listeners {
            let serving = listener.serve(
                node.clone(),
                tls.as_ref().map(Tls::acceptor),
                routes.with_state(node.clone()),
            );
            node.connections.spawn(serving);
        }
        let finished = CancellationToken::new();
        let (stopping, done) = (wind_down(node.clone()), finished.clone().drop_guard());
        tokio::spawn(async move {
            stopping.await;
            drop((lock, done));
        });
        tracing::info!(url, on = %node.config.endpoint, version = env!("CARGO_PKG_VERSION"), "listening");
        Ok(Self { node, tls, url, finished })
    }

    /// Where it listens, such as `http://127.0.0.1:4444`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Saves the rooms, closes the connections, and waits until that is done.
    pub async fn stop(&self) {
        self.node.enter(Phase::Stopping);
        self.finished().await;
    }

    /// Waits until it has stopped, as it does after an operator's drain.
    pub async fn finished(&self) {
        self.finished.cancelled().await;
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.node.enter(Phase::Stopping);
    }
}

fn bind(setting: &Setting, endpoint: &Endpoint) -> anyhow::Result<Listener> {
    Listener::bind(endpoint).with_context(|| format!("{setting}: cannot listen on {endpoint}"))
}

/// Waits for the other server on this data folder to stop, takes its saved rooms, and keeps the lock.
async fn inherit(node: Arc<Node>) {
    let _lock = loop {
        match DataLock::try_take(&node.config.data) {
            Ok(Some(lock)) => break lock,
            _ => sleep(Duration::from_millis(250)).await,
        }
    };
    node.may_revive.store(true, Ordering::Relaxed);
    native::revive_all(&node, &mut Default::default()).await;
    std::future::pending().await
}

/// Rooms end first, so that their members hear why from them and their saves are exact.
async fn wind_down(node: Arc<Node>) {
    node.reached(Phase::Draining).await;
    node.room_tasks.close();
    let patience = async {
        node.reached(Phase::Stopping).await;
        sleep(SAVE_PATIENCE).await;
    };
    let drop_dead = Instant::now() + node.config.drain.drop_dead;
    let emptied = async {
        node.room_tasks.wait().await;
        let _ = timeout_at(drop_dead, see_guests_out(&node)).await;
    };
    tokio::select! {
        () = emptied => {}
        () = patience => tracing::error!(rooms = node.room_tasks.len(), "stopping without these rooms' last saves"),
    }
    node.enter(Phase::Stopping);
    node.stopping.cancel();
    node.links.all().iter().for_each(|link| link.close(Close::SHUTDOWN));
    node.connections.close();
    let _ = timeout(CLOSE_PATIENCE, node.connections.wait()).await;
    if let Some(cluster) = &node.cluster {
        cluster.leave().await;
    }
    tracing::info!("stopped");
}

/// A draining node also holds the sockets of other nodes' rooms. It waits for those whose clients
/// cannot come back by themselves.
async fn see_guests_out(node: &Node) {
    let playing = || {
        [Dialect::Noita, Dialect::Okayworld]
            .iter()
            .flat_map(|it| node.links.of(*it))
            .any(|link| link.is_seated())
    };
    while node.cluster.is_some() && node.phase() == Phase::Draining && playing() {
        sleep(Duration::from_millis(100)).await;
    }
}
