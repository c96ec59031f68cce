//! One node's figures at one moment. `docs/admin.md` describes their JSON.

use std::time::SystemTime;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{DELAY_BOUNDS_MS, Desync, Traffic, process, unix_ms};
use crate::node::{Dialect, Node, Phase};

/// The IPv4 and TCP headers, with timestamps, that a message saves by sharing a packet.
const PACKET_HEADER_BYTES: u64 = 52;

/// The most slow clients that are named. All are counted.
const NAMED_SLOW_CLIENTS: usize = 100;

/// Counts run from the node's start. Times are in milliseconds since 1970.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Figures {
    #[serde(flatten)]
    pub usage: Usage,
    pub version: String,
    pub ready: bool,
    pub draining: bool,
    pub started: u64,
    pub resident_bytes: Option<u64>,
    pub refused_connections: u64,
    pub failed_saves: u64,
    pub game_faults: u64,
    pub cluster_gaps: u64,
    pub events: Events,
    pub slow_count: u64,
    pub slow_clients: Vec<SlowClient>,
    pub desync_count: u64,
    /// The newest first.
    pub desyncs: Vec<Desync>,
}

/// The part that rates are made from, which is cheap to read.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub name: String,
    pub at: u64,
    pub cpu_seconds: Option<f64>,
    pub dialects: Vec<DialectFigures>,
}

/// See [`Traffic`].
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DialectFigures {
    pub dialect: Dialect,
    pub rooms: u64,
    pub connections: u64,
    pub messages_in: u64,
    pub bytes_in: u64,
    pub ignored: u64,
    pub messages_out: u64,
    pub packets_out: u64,
    pub bytes_out: u64,
    /// An estimate: the headers of the packets that were not needed.
    pub merged_bytes: u64,
    pub trimmed_bytes: u64,
    pub replaced: u64,
    pub flush_delay: Histogram,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Histogram {
    pub bounds_ms: Vec<u64>,
    /// How many were above the bound before and up to this one. The last has no bound.
    pub counts: Vec<u64>,
    pub total_ms: f64,
}

/// See [`Lateness`](super::Lateness).
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Events {
    pub in_time: u64,
    pub moved_inputs: u64,
    pub moved_commands: u64,
    pub refused_commands: u64,
}

/// Someone whose socket is too full to take what is queued.
#[derive(Clone, Serialize, Deserialize)]
pub struct SlowClient {
    pub dialect: Dialect,
    pub id: String,
    pub name: String,
}

impl Figures {
    pub fn of(node: &Node) -> Self {
        let (metrics, late) = (&node.metrics, &node.metrics.lateness);
        let mut slow_clients = slow_clients(node);
        let slow_count = slow_clients.len() as u64;
        slow_clients.truncate(NAMED_SLOW_CLIENTS);
        Self {
            usage: Usage::of(node),
            version: env!("CARGO_PKG_VERSION").into(),
            ready: node.is_ready(),
            draining: node.phase() > Phase::Serving,
            started: unix_ms(metrics.started.0),
            resident_bytes: process::resident_bytes(),
            refused_connections: metrics.refused_connections.get(),
            failed_saves: metrics.failed_saves.get(),
            game_faults: metrics.game_faults.get(),
            cluster_gaps: node.cluster.as_ref().map_or(0, |cluster| cluster.gaps.get()),
            events: Events {
                in_time: late.in_time.get(),
                moved_inputs: late.moved_inputs.get(),
                moved_commands: late.moved_commands.get(),
                refused_commands: late.refused_commands.get(),
            },
            slow_count,
            slow_clients,
            desync_count: metrics.desyncs.count.get(),
            desyncs: metrics.desyncs.latest.lock().iter().cloned().collect(),
        }
    }

    pub fn of_all(node: &Node) -> Vec<Self> {
        with_others(node, Self::of(node))
    }

    /// What a node tells the others.
    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("figures are plain data")
    }
}

/// This node's, and then the latest from each other node whose version we can read.
pub(super) fn with_others<T: DeserializeOwned>(node: &Node, own: T) -> Vec<T> {
    let statuses = node.cluster.iter().flat_map(|cluster| cluster.statuses());
    let others = statuses.filter_map(|json| serde_json::from_slice(&json).ok());
    std::iter::once(own).chain(others).collect()
}

impl Usage {
    pub(super) fn of(node: &Node) -> Self {
        let figures = |dialect| {
            DialectFigures::new(
                dialect,
                node.rooms(dialect).count_own(),
                &node.metrics.traffic(dialect),
            )
        };
        Self {
            name: node.name(),
            at: unix_ms(SystemTime::now()),
            cpu_seconds: process::cpu_seconds(),
            dialects: Dialect::ALL.map(figures).into(),
        }
    }
}

impl DialectFigures {
    pub(super) fn new(dialect: Dialect, rooms: usize, traffic: &Traffic) -> Self {
        let delays = &traffic.flush_delay;
        Self {
            dialect,
            rooms: rooms as u64,
            connections: traffic.connections.get().max(0) as u64,
            messages_in: traffic.messages_in.get(),
            bytes_in: traffic.bytes_in.get(),
            ignored: traffic.ignored.get(),
            messages_out: traffic.items_out.get(),
            packets_out: traffic.writes.get(),
            bytes_out: traffic.bytes_out.get(),
            merged_bytes: traffic.merged.get() * PACKET_HEADER_BYTES,
            trimmed_bytes: traffic.trimmed_bytes.get(),
            replaced: traffic.replaced.get(),
            flush_delay: Histogram {
                bounds_ms: DELAY_BOUNDS_MS.into(),
                counts: delays.counts.iter().map(|count| count.get()).collect(),
                total_ms: delays.total_micros.get() as f64 / 1000.0,
            },
        }
    }
}

/// Links are asked once the table is unlocked, since a link's own lock is held during its writes.
fn slow_clients(node: &Node) -> Vec<SlowClient> {
    let mut users = Vec::new();
    let links = node.links.select(|_, who| {
        users.push(who.user.clone());
        true
    });
    let slow = links.into_iter().zip(users).filter(|((_, link), _)| link.is_slow());
    let mut slow: Vec<_> = slow
        .map(|((dialect, _), user)| SlowClient { dialect, id: user.id, name: user.name })
        .collect();
    slow.sort_by(|a, b| a.name.cmp(&b.name));
    slow
}
