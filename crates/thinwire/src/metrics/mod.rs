//! What the server counts. The only label is the dialect, so the number of series is fixed.
//!
//! [`Metrics`] is counted into as things happen. [`Figures`] is one reading of it, which the
//! dashboard gets as JSON and Prometheus as text.

mod figures;
mod history;
mod process;
mod prometheus;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub use figures::Figures;
pub use history::{History, Point, keep_history};
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use thinwire_native::{DesyncReport, LateCounts};
use thinwire_rooms::WriteStats;

use crate::node::Dialect;

/// Around the three default waits.
const DELAY_BOUNDS_MS: [u64; 10] = [1, 2, 5, 10, 25, 55, 100, 260, 1000, 5000];

#[derive(Default)]
pub struct Metrics {
    started: Started,
    traffic: [Arc<Traffic>; Dialect::ALL.len()],
    pub refused_connections: Counter,
    pub failed_saves: Counter,
    pub game_faults: Counter,
    pub lateness: Lateness,
    pub desyncs: Desyncs,
    pub history: History,
}

impl Metrics {
    pub fn traffic(&self, dialect: Dialect) -> Arc<Traffic> {
        self.traffic[dialect as usize].clone()
    }
}

struct Started(SystemTime);

impl Default for Started {
    fn default() -> Self {
        Self(SystemTime::now())
    }
}

/// A time as the admin API gives it: milliseconds since 1970.
pub fn unix_ms(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis() as u64
}

/// One dialect's connections, taken together. See [`WriteStats`] for what they write.
#[derive(Default)]
pub struct Traffic {
    pub connections: Gauge,
    pub messages_in: Counter,
    pub bytes_in: Counter,
    /// Messages that were undecodable or out of place.
    pub ignored: Counter,
    pub writes: Counter,
    pub bytes_out: Counter,
    pub items_out: Counter,
    /// Messages that shared a write with an earlier one.
    merged: Counter,
    pub trimmed_bytes: Counter,
    pub replaced: Counter,
    flush_delay: Delays,
}

impl Traffic {
    pub fn record(&self, stats: WriteStats) {
        self.writes.inc_by(stats.writes);
        self.bytes_out.inc_by(stats.bytes);
        self.items_out.inc_by(stats.items);
        self.trimmed_bytes.inc_by(stats.trimmed_bytes);
        self.replaced.inc_by(stats.replaced);
        if stats.writes > 0 {
            self.merged.inc_by(stats.items.saturating_sub(stats.writes + stats.replaced));
            self.flush_delay.observe(stats.waited);
        }
    }
}

/// A histogram that takes no lock, since every write of every thread adds to it.
#[derive(Default)]
struct Delays {
    /// One for each bound, and one for the rest.
    counts: [Counter; DELAY_BOUNDS_MS.len() + 1],
    total_micros: Counter,
}

impl Delays {
    fn observe(&self, delay: Duration) {
        let micros = delay.as_micros() as u64;
        self.counts[DELAY_BOUNDS_MS.partition_point(|bound| bound * 1000 < micros)].inc();
        self.total_micros.inc_by(micros);
    }
}

/// How native inputs and commands fared. See [`LateCounts`].
#[derive(Default)]
pub struct Lateness {
    pub in_time: Counter,
    pub moved_inputs: Counter,
    pub moved_commands: Counter,
    pub refused_commands: Counter,
}

impl Lateness {
    pub fn add(&self, counts: LateCounts) {
        self.in_time.inc_by(counts.in_time);
        self.moved_inputs.inc_by(counts.moved_inputs);
        self.moved_commands.inc_by(counts.moved_commands);
        self.refused_commands.inc_by(counts.refused_commands);
    }
}

const KEPT_DESYNCS: usize = 100;

#[derive(Default)]
pub struct Desyncs {
    pub count: Counter,
    /// The newest first.
    pub latest: Mutex<VecDeque<Desync>>,
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Desync {
    pub at: u64,
    pub game: String,
    pub room: String,
    pub report: DesyncReport,
}

impl Desyncs {
    pub fn add(&self, game: &str, room: &str, report: DesyncReport) {
        self.count.inc();
        let mut latest = self.latest.lock();
        latest.truncate(KEPT_DESYNCS - 1);
        latest.push_front(Desync {
            at: unix_ms(SystemTime::now()),
            game: game.into(),
            room: room.into(),
            report,
        });
    }
}
