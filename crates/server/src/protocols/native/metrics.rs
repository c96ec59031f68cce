//! What native games report of late events and desyncs.

use std::collections::VecDeque;
use std::time::SystemTime;

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use thinwire_native::{DesyncReport, LateCounts};

const KEPT_DESYNCS: usize = 100;

/// The sums over all of this node's rooms. See [`LateCounts`] for the first four.
#[derive(Default)]
pub struct GameMetrics {
    pub in_time: Counter,
    pub moved_inputs: Counter,
    pub moved_commands: Counter,
    pub refused_commands: Counter,
    pub desyncs: Counter,
    /// The newest first.
    pub latest_desyncs: Mutex<VecDeque<Desync>>,
}

#[derive(Clone)]
pub struct Desync {
    pub at: SystemTime,
    pub game: String,
    pub room: String,
    pub report: DesyncReport,
}

impl GameMetrics {
    pub fn add_late(&self, counts: LateCounts) {
        self.in_time.inc_by(counts.in_time);
        self.moved_inputs.inc_by(counts.moved_inputs);
        self.moved_commands.inc_by(counts.moved_commands);
        self.refused_commands.inc_by(counts.refused_commands);
    }

    pub fn add_desync(&self, game: &str, room: &str, report: DesyncReport) {
        self.desyncs.inc();
        let desync = Desync { at: SystemTime::now(), game: game.into(), room: room.into(), report };
        let mut latest = self.latest_desyncs.lock();
        latest.truncate(KEPT_DESYNCS - 1);
        latest.push_front(desync);
    }
}
