//! Counters of what connections read and write.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use thinwire_rooms::WriteStats;

/// The upper bounds of a [`DelayHistogram`]'s buckets. The default batching delays of 4, 50 and 250
/// ms each lie just under a bound.
pub const DELAY_BOUNDS_MS: [u64; 10] = [1, 2, 5, 10, 25, 55, 100, 260, 1000, 5000];

/// One protocol's connections, taken together.
#[derive(Default)]
pub struct Traffic {
    /// How many are open.
    pub connections: Gauge,
    /// Messages read.
    pub messages_in: Counter,
    /// Bytes read.
    pub bytes_in: Counter,
    /// Messages that were undecodable or out of place.
    pub ignored: Counter,
    /// Writes to sockets.
    pub writes: Counter,
    /// Bytes written.
    pub bytes_out: Counter,
    /// Messages and batches queued.
    pub items_out: Counter,
    /// Messages that shared a write with an earlier one.
    pub merged: Counter,
    /// Bytes left out by sending a position in place of a batch.
    pub trimmed_bytes: Counter,
    /// Batches that a newer one replaced while a socket was full.
    pub replaced: Counter,
    /// How long each write's oldest message had waited.
    pub flush_delay: DelayHistogram,
    /// The traffic in datagrams, which is also included in the writes and bytes above.
    pub datagrams: DatagramTraffic,
}

/// The part of one protocol's traffic that is on WebTransport.
#[derive(Default)]
pub struct DatagramTraffic {
    /// How many connections are sending their messages in datagrams.
    pub connections: Gauge,
    /// Offers that led to no session, and sessions that were cut.
    pub failures: Counter,
    /// Datagrams sent.
    pub sent: Counter,
    /// Datagrams received.
    pub received: Counter,
    /// Datagrams from clients that were lost, or overtaken by a later one.
    pub lost_in: Counter,
    /// Datagrams to clients that they report as lost.
    pub lost_out: Counter,
}

impl Traffic {
    /// Adds what an outbox has done.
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
pub struct DelayHistogram {
    /// One for each bound, and one for the rest.
    pub counts: [Counter; DELAY_BOUNDS_MS.len() + 1],
    /// The sum of all delays.
    pub total_micros: Counter,
}

impl DelayHistogram {
    fn observe(&self, delay: Duration) {
        let micros = delay.as_micros() as u64;
        self.counts[DELAY_BOUNDS_MS.partition_point(|bound| bound * 1000 < micros)].inc();
        self.total_micros.inc_by(micros);
    }
}
