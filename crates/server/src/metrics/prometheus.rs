//! [`Figures`] in the OpenMetrics text format. `docs/server/dashboard.md` lists the series.

use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, MetricEncoder, NoLabelSet, text};
use prometheus_client::metrics::MetricType::{self, Counter, Gauge};
use prometheus_client::registry::Registry;

use super::figures::{Figures, ProtocolFigures};

/// A name, its help, and where its value is. The format adds `_total` to a counter's name.
type Series<T, Value> = (MetricType, &'static str, &'static str, fn(&T) -> Value);

#[rustfmt::skip]
const BY_PROTOCOL: [Series<ProtocolFigures, u64>; 17] = [
    (Gauge, "thinwire_rooms", "Open rooms", |it| it.rooms),
    (Gauge, "thinwire_connections", "Open WebSockets", |it| it.connections),
    (Counter, "thinwire_received_messages", "Messages from clients", |it| it.messages_in),
    (Counter, "thinwire_received_bytes", "Bytes from clients", |it| it.bytes_in),
    (Counter, "thinwire_ignored_messages", "Undecodable or out of place", |it| it.ignored),
    (Counter, "thinwire_sent_messages", "Messages and batches for clients", |it| it.messages_out),
    (Counter, "thinwire_sent_packets", "Writes to sockets", |it| it.packets_out),
    (Counter, "thinwire_sent_bytes", "Bytes to clients", |it| it.bytes_out),
    (Counter, "thinwire_merged_bytes", "Packet headers saved, estimated", |it| it.merged_bytes),
    (Counter, "thinwire_trimmed_bytes", "Movement left out as out of view", |it| it.trimmed_bytes),
    (Counter, "thinwire_replaced_batches", "Movement skipped for slow clients", |it| it.replaced),
    (Gauge, "thinwire_webtransport_connections", "Connections whose messages go in datagrams", |it| it.webtransport.connections),
    (Counter, "thinwire_webtransport_failures", "Sessions that did not open, or were cut", |it| it.webtransport.failures),
    (Counter, "thinwire_received_datagrams", "Datagrams from clients", |it| it.webtransport.datagrams_in),
    (Counter, "thinwire_sent_datagrams", "Datagrams to clients", |it| it.webtransport.datagrams_out),
    (Counter, "thinwire_lost_incoming_datagrams", "Lost on the way from clients", |it| it.webtransport.lost_in),
    (Counter, "thinwire_lost_outgoing_datagrams", "Lost on the way to clients", |it| it.webtransport.lost_out),
];

#[rustfmt::skip]
const BY_NODE: [Series<Figures, u64>; 16] = [
    (Gauge, "thinwire_ready", "1 while /ready succeeds", |it| it.ready.into()),
    (Gauge, "thinwire_slow_clients", "Clients whose socket is full", |it| it.slow_count),
    (Counter, "thinwire_refused_connections", "Over a limit on connections", |it| it.refused_connections),
    (Counter, "thinwire_failed_saves", "Attempts to save a room that failed", |it| it.failed_saves),
    (Counter, "thinwire_game_faults", "Rooms that their game's rules stopped", |it| it.game_faults),
    (Counter, "thinwire_cluster_gaps", "Packets lost between nodes", |it| it.cluster_gaps),
    (Counter, "thinwire_desyncs", "Clients whose final state differed", |it| it.desync_count),
    (Counter, "thinwire_events_in_time", "Inputs and commands in time", |it| it.events.in_time),
    (Counter, "thinwire_moved_inputs", "Inputs given a later frame", |it| it.events.moved_inputs),
    (Counter, "thinwire_moved_commands", "Commands given a later frame", |it| it.events.moved_commands),
    (Counter, "thinwire_refused_commands", "Commands given no frame", |it| it.events.refused_commands),
    (Counter, "thinwire_failed_outcome_writes", "Attempts to store outcomes that failed", |it| it.outcomes.failed_writes),
    (Counter, "thinwire_refused_outcomes", "Over the limit on saved data, or for a damaged record", |it| it.outcomes.refused),
    (Gauge, "thinwire_pending_deliveries", "Results that the webhook has yet to get", |it| it.outcomes.pending_deliveries),
    (Counter, "thinwire_failed_deliveries", "Requests to the webhook that failed", |it| it.outcomes.failed_deliveries),
    (Counter, "thinwire_abandoned_deliveries", "Results that the webhook never got", |it| it.outcomes.abandoned_deliveries),
];

/// Under the names that every Prometheus client gives them.
#[rustfmt::skip]
const BY_PROCESS: [Series<Figures, Option<f64>>; 3] = [
    (Gauge, "process_start_time_seconds", "Since 1970", |it| Some(it.started as f64 / 1000.0)),
    (Counter, "process_cpu_seconds", "User and system time", |it| it.usage.cpu_seconds),
    (Gauge, "process_resident_memory_bytes", "Memory in use", |it| Some(it.resident_bytes? as f64)),
];

impl Figures {
    pub const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

    pub fn into_open_metrics(self) -> String {
        let (mut registry, mut out) = (Registry::default(), String::new());
        registry.register_collector(Box::new(Scrape(self)));
        text::encode(&mut out, &registry).expect("a string takes any text");
        out
    }
}

struct Scrape(Figures);

impl fmt::Debug for Scrape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Scrape").field(&self.0.usage.at).finish()
    }
}

impl Collector for Scrape {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        let Self(figures) = self;
        for (kind, name, help, value) in BY_PROTOCOL {
            let mut series = out.encode_descriptor(name, help, None, kind)?;
            for it in &figures.usage.dialects {
                write(series.encode_family(&label(it))?, kind, value(it) as f64)?;
            }
        }
        let by_node =
            BY_NODE.map(|(kind, name, help, of)| (kind, name, help, Some(of(figures) as f64)));
        let by_process = BY_PROCESS.map(|(kind, name, help, of)| (kind, name, help, of(figures)));
        for (kind, name, help, value) in by_node.into_iter().chain(by_process) {
            if let Some(value) = value {
                write(out.encode_descriptor(name, help, None, kind)?, kind, value)?;
            }
        }
        let (name, help) =
            ("thinwire_flush_delay_seconds", "How long a write's oldest message waited");
        let mut series = out.encode_descriptor(name, help, None, MetricType::Histogram)?;
        for it in &figures.usage.dialects {
            let delay = &it.flush_delay;
            let bounds =
                delay.bounds_ms.iter().map(|&ms| ms as f64 / 1000.0).chain([f64::INFINITY]);
            let buckets: Vec<_> = bounds.zip(delay.counts.iter().copied()).collect();
            let (sum, count) = (delay.total_ms / 1000.0, delay.counts.iter().sum());
            series
                .encode_family(&label(it))?
                .encode_histogram::<NoLabelSet>(sum, count, &buckets, None)?;
        }
        Ok(())
    }
}

fn label(figures: &ProtocolFigures) -> [(&'static str, &'static str); 1] {
    [("dialect", figures.dialect.name())]
}

fn write(mut out: MetricEncoder, kind: MetricType, value: f64) -> fmt::Result {
    match kind {
        Counter => out.encode_counter::<NoLabelSet, _, f64>(&value, None),
        _ => out.encode_gauge(&value),
    }
}
