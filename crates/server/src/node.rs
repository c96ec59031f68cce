//! Builds a node's services, starts its listeners, and stops it in order.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use axum::Router;
use futures_util::future::BoxFuture;
use thinwire_catalog::Catalog;
use thinwire_cluster::Cluster;
use thinwire_host::{Hosting, NodePhase};
use thinwire_identity::{Identity, Issuer};
use thinwire_net::{Endpoint, Listener, Network, Tls, WebTransportListener};
use thinwire_recording::Recordings;
use thinwire_results::{Change, Results};
use thinwire_store::{DataLock, Store};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::config::settings::{
    JWKS_URL, METRICS_LISTEN, NATS, OKAYWORLD_LISTEN, Setting, WEBHOOK, WEBTRANSPORT_LISTEN,
};
use crate::config::{Config, name_tls_setting};
use crate::metrics::Monitor;
use crate::notice::Notice;
use crate::protocols::Protocols;
use crate::protocols::native::{self, NativeService};
use crate::protocols::noita::{self, NoitaService};
use crate::protocols::okayworld::{self, OkayworldService};
use crate::shutdown::shut_down_in_order;
use crate::web;

/// How often a node in a cluster looks for saved rooms that no node runs.
const ADOPT_ROOMS_EVERY: Duration = Duration::from_secs(1);
const RETRY_RESTORE_EVERY: Duration = Duration::from_secs(10);

const SWEEP_RULES_EVERY: Duration = Duration::from_secs(60);
const TRY_DATA_LOCK_EVERY: Duration = Duration::from_millis(250);

/// A node that is listening. Dropping it begins to stop it.
pub struct RunningNode {
    hosting: Arc<Hosting>,
    tls: Option<Arc<Tls>>,
    url: String,
    finished: CancellationToken,
}

impl RunningNode {
    /// Starts a node that serves `extra_routes` beside the usual ones.
    pub fn start(
        config: Config,
        games: Catalog,
        extra_routes: Router,
    ) -> BoxFuture<'static, Result<Self>> {
        // Without the box, each calling crate would compile all that this awaits and spawns.
        Box::pin(Self::build(config, games, extra_routes))
    }

    async fn build(config: Config, games: Catalog, extra_routes: Router) -> Result<Self> {
        config.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        let (config, games) = (Arc::new(config), Arc::new(games));
        let tls = config.tls.clone().map(Tls::new).transpose().map_err(name_tls_setting)?;
        // Bind first, so that a port which is taken stops the start before the store is touched.
        let listeners = Listeners::bind(&config)?;
        let url = listeners.main.url(tls.is_some())?;

        let store = config.open_store().await?;
        let lock = lock_data_folder(&config)?;
        let identity = open_identity(&config, &store).await?;
        let protocols = open_protocols(&config, store, &identity, &games).await?;
        let hosting = protocols.hosting.clone();
        let network = Network::new(config.network_settings());
        let monitor = Monitor::new(protocols.clone(), network.clone());

        let (native, stopping) = (protocols.native.clone(), &network.stopping);
        match &hosting.cluster {
            Some(cluster) => {
                cluster.join(protocols.clone()).await?;
                cluster.spawn(monitor.clone().publish_figures());
                cluster.spawn(adopt_rooms(protocols.clone()));
            }
            None if lock.is_some() => spawn_until(stopping, restore_rooms(protocols.clone())),
            None => {
                native.may_restore.store(false, Ordering::Relaxed);
                spawn_until(stopping, inherit_rooms(config.data.clone(), protocols.clone()));
            }
        }
        spawn_until(stopping, keep_up_results(hosting.clone(), native.clone()));
        spawn_until(stopping, sweep_rules(hosting.clone(), native));
        spawn_until(stopping, protocols.noita.stats.clone().keep_swept());
        spawn_until(stopping, monitor.clone().keep_history());
        spawn_until(stopping, keep_keys_fresh(identity.clone()));

        if let Some(listener) = bind_webtransport(&config, &listeners.main, &tls, hosting.clone()) {
            protocols.native.datagram_offers.get_or_init(|| listener.offers());
            network.tasks.spawn(listener.serve(network.clone()));
        }
        let serve = |listener: Listener, tls: Option<&Arc<Tls>>, routes| {
            network.tasks.spawn(listener.serve(network.clone(), tls.map(Tls::acceptor), routes));
        };
        if let Some(listener) = listeners.okayworld {
            serve(listener, tls.as_ref(), okayworld::routes(protocols.okayworld.clone()));
        }
        if let Some(listener) = listeners.metrics {
            serve(listener, None, web::open_metrics(hosting.clone(), monitor.clone()));
        }
        let routes =
            web::routes(&config, games, identity, network.clone(), protocols.clone(), monitor)
                .merge(noita::routes(protocols.noita.clone()))
                .merge(native::routes(protocols.native.clone()))
                .merge(native::rules_routes(protocols.native.clone()))
                .merge(extra_routes);
        serve(listeners.main, tls.as_ref(), web::explain_wrong_addresses(routes));

        let finished = CancellationToken::new();
        let done = finished.clone().drop_guard();
        tokio::spawn(async move {
            shut_down_in_order(&protocols, &network).await;
            drop((lock, done));
        });
        let (version, data) = (env!("CARGO_PKG_VERSION"), config.data_folder());
        tracing::info!(url, on = %config.endpoint, version, data = %data.display(), "listening");
        Ok(Self { hosting, tls, url, finished })
    }

    /// Where it listens, such as `http://127.0.0.1:4444`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Opens no more rooms, and stops once the last has ended.
    pub fn drain(&self) {
        self.hosting.enter(NodePhase::Draining);
    }

    /// Begins to save the rooms and close the connections.
    pub fn stop(&self) {
        self.hosting.enter(NodePhase::Stopping);
    }

    /// Whether it has begun to stop.
    pub fn is_stopping(&self) -> bool {
        self.hosting.phase() == NodePhase::Stopping
    }

    /// Waits until it has stopped.
    pub async fn finished(&self) {
        self.finished.cancelled().await;
    }

    /// Reads the certificate's files again, or returns none if TLS is off.
    pub fn reload_certificate(&self) -> Option<Result<()>> {
        self.tls.as_ref().map(|tls| tls.reload().map_err(name_tls_setting))
    }
}

impl Drop for RunningNode {
    fn drop(&mut self) {
        self.stop();
    }
}

struct Listeners {
    main: Listener,
    okayworld: Option<Listener>,
    metrics: Option<Listener>,
}

impl Listeners {
    fn bind(config: &Config) -> Result<Self> {
        let bind = |setting: &Setting, endpoint: &Endpoint| {
            let about = || format!("{setting}: cannot listen on {endpoint}");
            Listener::bind(endpoint).with_context(about)
        };
        let main = bind(config.endpoint_setting, &config.endpoint)?;
        let (mut okayworld, mut metrics) = (None, None);
        if let Some(settings) = &config.okayworld {
            let listener =
                okayworld.insert(bind(OKAYWORLD_LISTEN, &Endpoint::Tcp(settings.address))?);
            tracing::info!(url = listener.url(config.tls.is_some())?, "listening for okayworld");
        }
        if let Some(address) = config.admin.metrics_address {
            let listener = metrics.insert(bind(METRICS_LISTEN, &Endpoint::Tcp(address))?);
            tracing::info!(url = listener.url(false)?, "listening for metrics");
        }
        Ok(Self { main, okayworld, metrics })
    }
}

/// Play needs no WebTransport, so a port that cannot be bound is only a warning.
fn bind_webtransport(
    config: &Config,
    main: &Listener,
    tls: &Option<Arc<Tls>>,
    hosting: Arc<Hosting>,
) -> Option<WebTransportListener> {
    let settings = config.webtransport.clone()?;
    let address = settings.address.or(main.address())?;
    WebTransportListener::bind(address, settings, tls.clone(), move || hosting.is_overloaded())
        .inspect(|listener| tracing::info!(udp = %listener.address(), "listening for WebTransport"))
        .inspect_err(|error| {
            tracing::warn!(
                "WebTransport is off: cannot listen on UDP {address}: {error}. \
                 {WEBTRANSPORT_LISTEN} moves it"
            );
        })
        .ok()
}

/// A single node can run without the lock, unless it serves okayworld: two servers would overwrite
/// each other's worlds. A cluster has claims instead.
fn lock_data_folder(config: &Config) -> Result<Option<DataLock>> {
    if config.cluster.is_some() {
        return Ok(None);
    }
    let (lock, folder) = (DataLock::try_take(&config.data)?, config.data.display());
    match (&lock, &config.okayworld) {
        (None, Some(_)) => {
            bail!("another Thinwire is using {folder}; stop it, or choose other --data")
        }
        (None, None) => tracing::warn!(%folder, "another Thinwire is using this data folder"),
        _ => {}
    }
    Ok(lock)
}

async fn open_identity(config: &Config, store: &Store) -> Result<Arc<Identity>> {
    let store = store.clone();
    let tokens = config.tokens(async || Ok(store.clone())).await?;
    let (privileged, guests_per_hour) = (config.privileged.clone(), config.limits.guests_per_hour);
    let issuer = config.issuer.clone().map(Issuer::new).transpose().context(JWKS_URL)?;
    Ok(Arc::new(Identity::new(store, tokens, issuer, privileged, guests_per_hour)))
}

async fn open_protocols(
    config: &Arc<Config>,
    store: Store,
    identity: &Arc<Identity>,
    games: &Arc<Catalog>,
) -> Result<Arc<Protocols>> {
    let cluster = match store.nats() {
        Some(nats) => Some(Cluster::new(nats.clone()).await.context(NATS)?),
        None => None,
    };
    let node_name =
        cluster.as_ref().map_or_else(|| config.endpoint.to_string(), |it| it.id.to_string());
    let hosting = Hosting::new(config.hosting_settings(), store, cluster);
    let recordings =
        config.recording.as_ref().map(|it| Recordings::new(&config.data, it.max_bytes));
    Ok(Arc::new(Protocols {
        okayworld: OkayworldService::new(config, hosting.clone(), identity.clone()).await?,
        noita: NoitaService::new(
            config.clone(),
            hosting.clone(),
            identity.clone(),
            recordings.clone(),
        ),
        native: NativeService::new(
            config,
            hosting.clone(),
            identity.clone(),
            games.clone(),
            open_results(config, hosting.clone())?,
            recordings,
        ),
        hosting,
        node_name,
    }))
}

fn open_results(config: &Config, hosting: Arc<Hosting>) -> Result<Arc<Results>> {
    let store = hosting.store.clone();
    let tell_peers = move |change: &Change| Notice::Results(change.clone()).send_to_peers(&hosting);
    Results::new(store, config.results.clone(), tell_peers).context(WEBHOOK)
}

async fn keep_up_results(hosting: Arc<Hosting>, native: Arc<NativeService>) {
    let owns_store = || native.may_restore.load(Ordering::Relaxed);
    thinwire_results::keep_up(native.results.clone(), hosting, owns_store).await;
}

fn spawn_until(stop: &CancellationToken, task: impl Future<Output = ()> + Send + 'static) {
    tokio::spawn(stop.clone().run_until_cancelled_owned(task));
}

async fn keep_keys_fresh(identity: Arc<Identity>) {
    if let Some(issuer) = &identity.issuer {
        issuer.keep_keys_fresh().await;
    }
}

/// Restores a single node's rooms. A native room is also restored on demand if a client asks first.
async fn restore_rooms(protocols: Arc<Protocols>) {
    while let Err(error) = protocols.restore_all().await {
        tracing::error!(%error, "cannot read a saved room; will keep trying");
        sleep(RETRY_RESTORE_EVERY).await;
    }
}

/// Restores the rooms of a node that has gone. A native client's resume does that by itself, but it
/// may never come, or reach only a node that is draining.
async fn adopt_rooms(protocols: Arc<Protocols>) {
    while protocols.hosting.phase() == NodePhase::Serving {
        // An unreachable store is already logged by the NATS connection.
        let _ = protocols.restore_all().await;
        sleep(ADOPT_ROOMS_EVERY).await;
    }
}

/// Waits for the other server on this data folder to stop, restores its rooms, and keeps the lock.
async fn inherit_rooms(data: PathBuf, protocols: Arc<Protocols>) {
    let _lock = loop {
        match DataLock::try_take(&data) {
            Ok(Some(lock)) => break lock,
            _ => sleep(TRY_DATA_LOCK_EVERY).await,
        }
    };
    protocols.native.may_restore.store(true, Ordering::Relaxed);
    restore_rooms(protocols).await;
    std::future::pending().await
}

/// A stop waits for a sweep as it does for a room, since the sweep may have rules to put back.
async fn sweep_rules(hosting: Arc<Hosting>, native: Arc<NativeService>) {
    while hosting.phase() == NodePhase::Serving {
        hosting.room_tasks.track_future(native.sweep_rules()).await;
        sleep(SWEEP_RULES_EVERY).await;
    }
}
