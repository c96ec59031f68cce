//! One node's figures at one moment. `docs/server/dashboard.md` describes their JSON.

use serde::{Deserialize, Serialize};
use thinwire_native::DesyncReport;
use thinwire_net::{DELAY_BOUNDS_MS, DatagramTraffic, Traffic};
use thinwire_results::ResultsMetrics;

use crate::Protocol;

/// The IPv4 and TCP headers, with timestamps, that a message saves by sharing a packet.
const PACKET_HEADER_BYTES: u64 = 52;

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
    pub outcomes: OutcomeFigures,
    pub slow_count: u64,
    pub slow_clients: Vec<SlowClient>,
    pub desync_count: u64,
    /// The newest first.
    pub desyncs: Vec<DesyncFigures>,
}

/// The part that rates are made from, which is cheap to read.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub name: String,
    pub at: u64,
    pub cpu_seconds: Option<f64>,
    pub dialects: Vec<ProtocolFigures>,
}

/// See [`Traffic`].
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProtocolFigures {
    pub dialect: Protocol,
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
    #[serde(default)]
    pub webtransport: WebTransportFigures,
}

/// See [`DatagramTraffic`].
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WebTransportFigures {
    pub connections: u64,
    pub failures: u64,
    pub datagrams_in: u64,
    pub datagrams_out: u64,
    pub lost_in: u64,
    pub lost_out: u64,
}

impl From<&DatagramTraffic> for WebTransportFigures {
    fn from(traffic: &DatagramTraffic) -> Self {
        Self {
            connections: traffic.connections.get().max(0) as u64,
            failures: traffic.failures.get(),
            datagrams_in: traffic.received.get(),
            datagrams_out: traffic.sent.get(),
            lost_in: traffic.lost_in.get(),
            lost_out: traffic.lost_out.get(),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Histogram {
    pub bounds_ms: Vec<u64>,
    /// How many were above the bound before and up to this one. The last has no bound.
    pub counts: Vec<u64>,
    pub total_ms: f64,
}

/// See [`thinwire_native::LateCounts`].
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Events {
    pub in_time: u64,
    pub moved_inputs: u64,
    pub moved_commands: u64,
    pub refused_commands: u64,
}

/// See [`ResultsMetrics`].
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OutcomeFigures {
    pub failed_writes: u64,
    pub refused: u64,
    pub pending_deliveries: u64,
    pub failed_deliveries: u64,
    pub abandoned_deliveries: u64,
}

impl From<&ResultsMetrics> for OutcomeFigures {
    fn from(metrics: &ResultsMetrics) -> Self {
        Self {
            failed_writes: metrics.failed_applies.get(),
            refused: metrics.refused_outcomes.get(),
            pending_deliveries: metrics.pending_deliveries.get() as u64,
            failed_deliveries: metrics.failed_deliveries.get(),
            abandoned_deliveries: metrics.abandoned_deliveries.get(),
        }
    }
}

/// Someone whose socket is too full to take what is queued.
#[derive(Clone, Serialize, Deserialize)]
pub struct SlowClient {
    pub dialect: Protocol,
    pub id: String,
    pub name: String,
}

/// A client whose state differed from the server's.
#[derive(Clone, Serialize, Deserialize)]
pub struct DesyncFigures {
    pub at: u64,
    pub game: String,
    pub room: String,
    pub report: DesyncReport,
}

impl ProtocolFigures {
    pub(super) fn new(dialect: Protocol, rooms: usize, traffic: &Traffic) -> Self {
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
            webtransport: (&traffic.datagrams).into(),
        }
    }
}
