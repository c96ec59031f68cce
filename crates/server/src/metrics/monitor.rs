//! Reads the services' counters, on this node and from the others.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;
use thinwire_host::NodePhase;
use thinwire_net::Network;
use thinwire_store::unix_ms;
use tokio::time::sleep;

use super::figures::{DesyncFigures, Events, Figures, ProtocolFigures, SlowClient, Usage};
use super::history::{self, History};
use super::{Point, process};
use crate::protocols::Protocols;

/// How often a node sends its figures to the others.
const PUBLISH_EVERY: Duration = Duration::from_secs(1);

/// The most slow clients that are named. All are counted.
const NAMED_SLOW_CLIENTS: usize = 100;

pub struct Monitor {
    protocols: Arc<Protocols>,
    network: Arc<Network>,
    started: SystemTime,
    history: History,
}

impl Monitor {
    pub fn new(protocols: Arc<Protocols>, network: Arc<Network>) -> Arc<Self> {
        let (started, history) = (SystemTime::now(), History::default());
        Arc::new(Self { protocols, network, started, history })
    }

    /// This node's figures now.
    pub fn figures(&self) -> Figures {
        let (hosting, games) = (&self.protocols.hosting, &self.protocols.native.metrics);
        let mut slow_clients = self.slow_clients();
        let slow_count = slow_clients.len() as u64;
        slow_clients.truncate(NAMED_SLOW_CLIENTS);
        let desyncs = games.latest_desyncs.lock().clone().into_iter().map(|it| DesyncFigures {
            at: unix_ms(it.at),
            game: it.game,
            room: it.room,
            report: it.report,
        });
        Figures {
            usage: self.usage(),
            version: env!("CARGO_PKG_VERSION").into(),
            ready: hosting.is_ready(),
            draining: hosting.phase() > NodePhase::Serving,
            started: unix_ms(self.started),
            resident_bytes: process::resident_bytes(),
            refused_connections: self.network.refused_connections.get(),
            failed_saves: hosting.failed_saves.get(),
            game_faults: hosting.game_faults.get(),
            cluster_gaps: hosting.cluster.as_ref().map_or(0, |cluster| cluster.gaps.get()),
            events: Events {
                in_time: games.in_time.get(),
                moved_inputs: games.moved_inputs.get(),
                moved_commands: games.moved_commands.get(),
                refused_commands: games.refused_commands.get(),
            },
            outcomes: (&self.protocols.native.results.metrics).into(),
            slow_count,
            slow_clients,
            desync_count: games.desyncs.get(),
            desyncs: desyncs.collect(),
        }
    }

    /// This node's figures, and then the latest of each other node.
    pub fn figures_of_all_nodes(&self) -> Vec<Figures> {
        self.with_other_nodes(self.figures())
    }

    /// The last ten minutes, oldest first.
    pub fn history(&self) -> Vec<Point> {
        self.history.points()
    }

    /// Adds to the history for ever.
    pub async fn keep_history(self: Arc<Self>) {
        let mut before = self.with_other_nodes(self.usage());
        loop {
            sleep(history::INTERVAL).await;
            let after = self.with_other_nodes(self.usage());
            self.history.push(Point::between(&before, &after, unix_ms(SystemTime::now())));
            before = after;
        }
    }

    /// Sends this node's figures to the others for ever, if there is a cluster.
    pub async fn publish_figures(self: Arc<Self>) {
        while let Some(cluster) = &self.protocols.hosting.cluster {
            let json = serde_json::to_vec(&self.figures()).expect("figures are plain data");
            cluster.publish_status(json.into());
            sleep(PUBLISH_EVERY).await;
        }
    }

    /// A node whose figures this release cannot read is left out.
    fn with_other_nodes<T: DeserializeOwned>(&self, own: T) -> Vec<T> {
        let statuses = self.protocols.hosting.cluster.iter().flat_map(|it| it.statuses());
        let others = statuses.filter_map(|json| serde_json::from_slice(&json).ok());
        std::iter::once(own).chain(others).collect()
    }

    fn usage(&self) -> Usage {
        let dialects = self.protocols.directories().map(|(protocol, directory)| {
            ProtocolFigures::new(
                protocol,
                directory.count_local(),
                &directory.connections().traffic,
            )
        });
        Usage {
            name: self.protocols.node_name.clone(),
            at: unix_ms(SystemTime::now()),
            cpu_seconds: process::cpu_seconds(),
            dialects: dialects.collect(),
        }
    }

    fn slow_clients(&self) -> Vec<SlowClient> {
        let slow = self.protocols.directories().flat_map(|(dialect, directory)| {
            let users = directory.connections().slow_users().into_iter();
            users.map(move |user| SlowClient { dialect, id: user.id, name: user.name })
        });
        let mut slow: Vec<_> = slow.collect();
        slow.sort_by(|a, b| a.name.cmp(&b.name));
        slow
    }
}
