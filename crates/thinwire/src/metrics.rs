//! What the server counts. The only label is the dialect, so the number of series is fixed.

use std::sync::Arc;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use thinwire_rooms::Tally;

use crate::node::Dialect;

/// Around the three default waits.
const DELAY_BOUNDS_SECONDS: [f64; 10] = [0.001, 0.002, 0.005, 0.01, 0.025, 0.055, 0.1, 0.26, 1.0, 5.0];

#[derive(Default)]
pub struct Metrics {
    traffic: [Arc<Traffic>; Dialect::ALL.len()],
    pub refused_connections: Counter,
    pub failed_saves: Counter,
    pub game_faults: Counter,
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
