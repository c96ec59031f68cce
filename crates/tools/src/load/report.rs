//! The counters of a load test, and the report that is made from them.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use hdrhistogram::Histogram;
use indicatif::HumanCount;
use serde::Serialize;

use super::options::LoadOptions;

/// The headers of one packet: IPv4, and TCP with timestamps.
const HEADER_BYTES: u64 = 52;

/// The payload of a full TCP segment on Ethernet.
const SEGMENT_BYTES: usize = 1448;

/// How many wrong deliveries and failures are described. The rest are only counted.
const MAX_PROBLEMS: usize = 10;

/// The report shows the delays of each category separately, under the variant's name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum MessageCategory {
    Movement,
    Position,
    Health,
    ModEvent,
    Chat,
    Bank,
    Input,
}

/// One direction of a connection, without TCP and IP headers.
#[derive(Debug, Clone, Copy, Default)]
pub struct PacketCounts {
    pub packets: u64,
    pub bytes: u64,
}

impl PacketCounts {
    /// Counts one read or write as the segments that it fills.
    pub fn add(&mut self, bytes: usize) {
        self.packets += bytes.div_ceil(SEGMENT_BYTES) as u64;
        self.bytes += bytes as u64;
    }

    fn add_between(&mut self, before: Self, after: Self) {
        self.packets += after.packets - before.packets;
        self.bytes += after.bytes - before.bytes;
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct ConnectionStats {
    pub down: PacketCounts,
    pub up: PacketCounts,
    pub hashes_checked: u64,
    pub datagrams: DatagramStats,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct DatagramStats {
    /// How many players are on WebTransport.
    pub players: u64,
    /// Datagrams in both directions.
    pub all: u64,
    pub lost: u64,
}

/// Durations in microseconds, to three digits.
#[derive(Clone)]
struct Durations(Histogram<u64>);

impl Default for Durations {
    fn default() -> Self {
        Self(Histogram::new(3).expect("three digits are within its range"))
    }
}

impl Durations {
    fn record(&mut self, duration: Duration) {
        self.0.record(duration.as_micros() as u64).expect("the histogram grows as needed");
    }

    fn add(&mut self, other: &Self) {
        self.0.add(&other.0).expect("the histogram grows as needed");
    }

    fn percentiles(&self) -> DelayPercentiles {
        let at = |quantile| (self.0.value_at_quantile(quantile) as f64 / 10.0).round() / 100.0;
        let [p50, p90, p99, max] = [0.5, 0.9, 0.99, 1.0].map(at);
        DelayPercentiles { count: self.0.len(), p50, p90, p99, max }
    }
}

#[derive(Clone, Default)]
pub struct Counters {
    sent: u64,
    expected: u64,
    received: u64,
    wrong: u64,
    problems: Vec<String>,
    delays: BTreeMap<MessageCategory, Durations>,
    lag: Durations,
    stats: ConnectionStats,
}

impl Counters {
    /// Counts one sent item, and expects a delivery to each of its receivers.
    pub fn count_sent(&mut self, receivers: usize) {
        self.sent += 1;
        self.expected += receivers as u64;
    }

    /// Counts an expected delivery, and records its delay.
    pub fn count_received(&mut self, category: MessageCategory, delay: Duration) {
        self.received += 1;
        self.delays.entry(category).or_default().record(delay);
    }

    /// Records how late a bot took a step, which shows how long work waits in the generator.
    pub fn count_lag(&mut self, lag: Duration) {
        self.lag.record(lag);
    }

    pub fn forget_delays(&mut self) {
        (self.delays, self.lag) = Default::default();
    }

    /// Stops expecting this many deliveries, because a newer one has taken their place.
    pub fn count_replaced(&mut self, deliveries: usize) {
        self.expected -= deliveries as u64;
    }

    pub fn count_wrong(&mut self, describe: impl FnOnce() -> String) {
        self.wrong += 1;
        if self.problems.len() < MAX_PROBLEMS {
            self.problems.push(describe());
        }
    }

    /// How many expected deliveries have not arrived.
    pub fn outstanding(&self) -> u64 {
        self.expected - self.received
    }

    pub fn add_stats(&mut self, before: ConnectionStats, after: ConnectionStats) {
        self.stats.down.add_between(before.down, after.down);
        self.stats.up.add_between(before.up, after.up);
        self.stats.hashes_checked += after.hashes_checked;
        self.stats.datagrams.players += after.datagrams.players;
        self.stats.datagrams.all += after.datagrams.all - before.datagrams.all;
        self.stats.datagrams.lost += after.datagrams.lost - before.datagrams.lost;
    }

    /// Adds another thread's counters.
    pub fn add(&mut self, other: Self) {
        self.sent += other.sent;
        self.expected += other.expected;
        self.received += other.received;
        self.wrong += other.wrong;
        self.problems.extend(other.problems);
        self.problems.truncate(MAX_PROBLEMS);
        for (category, delays) in &other.delays {
            self.delays.entry(*category).or_default().add(delays);
        }
        self.lag.add(&other.lag);
        self.add_stats(ConnectionStats::default(), other.stats);
    }
}

/// Packets and bytes are per player and second. Wire bytes include the packets' headers.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LoadReport {
    rooms: u16,
    players: u16,
    probes: u16,
    seconds: f64,
    sent: u64,
    received: u64,
    pub lost: u64,
    pub wrong: u64,
    hashes_checked: u64,
    packets_down: f64,
    packets_up: f64,
    wire_bytes_down: f64,
    wire_bytes_up: f64,
    on_web_transport: u64,
    datagram_loss_percent: Option<f64>,
    delay_ms: BTreeMap<MessageCategory, DelayPercentiles>,
    generator_lag_ms: DelayPercentiles,
    problems: Vec<String>,
}

#[derive(Serialize)]
struct DelayPercentiles {
    count: u64,
    p50: f64,
    p90: f64,
    p99: f64,
    max: f64,
}

impl LoadReport {
    pub fn new(options: &LoadOptions, counters: &Counters) -> Self {
        let seconds = options.duration.as_secs_f64();
        let player_seconds = f64::from(options.rooms) * f64::from(options.players) * seconds;
        let rate = |total: u64| (10.0 * total as f64 / player_seconds).round() / 10.0;
        let on_wire =
            |counts: PacketCounts| rate(counts.bytes + HEADER_BYTES * counts.packets).round();
        let ConnectionStats { down, up, hashes_checked, datagrams } = counters.stats;
        let delays = counters.delays.iter();
        Self {
            rooms: options.rooms,
            players: options.players,
            probes: options.probes(),
            seconds,
            sent: counters.sent,
            received: counters.received,
            lost: counters.outstanding(),
            wrong: counters.wrong,
            hashes_checked,
            packets_down: rate(down.packets),
            packets_up: rate(up.packets),
            wire_bytes_down: on_wire(down),
            wire_bytes_up: on_wire(up),
            on_web_transport: datagrams.players,
            datagram_loss_percent: (datagrams.all > 0)
                .then(|| (1000.0 * datagrams.lost as f64 / datagrams.all as f64).round() / 10.0),
            delay_ms: delays.map(|(category, delays)| (*category, delays.percentiles())).collect(),
            generator_lag_ms: counters.lag.percentiles(),
            problems: counters.problems.clone(),
        }
    }
}

impl fmt::Display for LoadReport {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} x {} players for {} s", self.rooms, self.players, self.seconds)?;
        if self.probes < self.players {
            write!(out, ", checked at {} in each room", self.probes)?;
        }
        writeln!(out, "\n")?;
        writeln!(out, "{:22}{:>12}{:>12}", "per player and second", "packets", "wire bytes")?;
        writeln!(out, "{:22}{:>12.1}{:>12}", "down", self.packets_down, self.wire_bytes_down)?;
        writeln!(out, "{:22}{:>12.1}{:>12}\n", "up", self.packets_up, self.wire_bytes_up)?;
        if let Some(percent) = self.datagram_loss_percent {
            let players = self.on_web_transport;
            writeln!(
                out,
                "{players} ended on WebTransport, which lost {percent}% of its datagrams\n"
            )?;
        }
        if !self.delay_ms.is_empty() {
            writeln!(out, "delay in ms         deliveries      p50      p90      p99      max")?;
            for (category, DelayPercentiles { count, p50, p90, p99, max }) in &self.delay_ms {
                let (category, count) = (format!("{category:?}"), HumanCount(*count).to_string());
                writeln!(out, "{category:12}{count:>18}{p50:>9.1}{p90:>9.1}{p99:>9.1}{max:>9.1}")?;
            }
            let DelayPercentiles { p50, p90, p99, max, .. } = self.generator_lag_ms;
            writeln!(
                out,
                "{:30}{p50:>9.1}{p90:>9.1}{p99:>9.1}{max:>9.1}\n",
                "The generator's lag"
            )?;
        }
        let [sent, received, lost, wrong] =
            [self.sent, self.received, self.lost, self.wrong].map(HumanCount);
        write!(out, "{sent} sent, {received} received, {lost} lost, {wrong} wrong")?;
        if self.hashes_checked > 0 {
            write!(out, ", {} hashes checked", HumanCount(self.hashes_checked))?;
        }
        self.problems.iter().try_for_each(|problem| write!(out, "\n{problem}"))
    }
}
