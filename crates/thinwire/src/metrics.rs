//! What the server counts. The only label is the dialect, so the number of series is fixed.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use thinwire_protocol::native::{DesyncReport, LateCounts};
use thinwire_rooms::Tally;

use crate::node::Dialect;

/// Around the three default waits.
const DELAY_BOUNDS_SECONDS: [f64; 10] =
    [0.001, 0.002, 0.005, 0.01, 0.025, 0.055, 0.1, 0.26, 1.0, 5.0];

#[derive(Default)]
pub struct Metrics {
    traffic: [Arc<Traffic>; Dialect::ALL.len()],
    pub refused_connections: Counter,
    pub failed_saves: Counter,
    pub game_faults: Counter,
    pub lateness: Lateness,
    pub desyncs: Desyncs,
}

impl Metrics {
    pub fn traffic(&self, dialect: Dialect) -> Arc<Traffic> {
        self.traffic[dialect as usize].clone()
    }
}

/// One dialect's connections, taken together. See [`Tally`] for what they write.
pub struct Traffic {
    pub connections: Gauge,
    pub messages_in: Counter,
    pub bytes_in: Counter,
    /// Messages that were undecodable or out of place.
    pub ignored: Counter,
    pub writes: Counter,
    pub bytes_out: Counter,
    pub items_out: Counter,
    pub trimmed_bytes: Counter,
    pub replaced: Counter,
    pub flush_delay: Histogram,
}

impl Default for Traffic {
    fn default() -> Self {
        Self {
            connections: Gauge::default(),
            messages_in: Counter::default(),
            bytes_in: Counter::default(),
            ignored: Counter::default(),
            writes: Counter::default(),
            bytes_out: Counter::default(),
            items_out: Counter::default(),
            trimmed_bytes: Counter::default(),
            replaced: Counter::default(),
            flush_delay: Histogram::new(DELAY_BOUNDS_SECONDS),
        }
    }
}

impl Traffic {
    pub fn record(&self, tally: Tally) {
        self.writes.inc_by(tally.writes);
        self.bytes_out.inc_by(tally.bytes);
        self.items_out.inc_by(tally.items);
        self.trimmed_bytes.inc_by(tally.trimmed_bytes);
        self.replaced.inc_by(tally.replaced);
        if tally.writes > 0 {
            self.flush_delay.observe(tally.waited.as_secs_f64());
        }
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
    pub at: SystemTime,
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
            at: SystemTime::now(),
            game: game.into(),
            room: room.into(),
            report,
        });
    }
}
