//! Measures the loss of one session's datagrams, in both directions together.

use crate::wire::{Datagram, Malformed};

/// A new session is *clean* once this many datagrams have passed without a loss. At 2% loss, one
/// link in 130 is wrongly found clean.
pub(crate) const CLEAN_AT_FIRST: u32 = 240;

/// After a loss, this many datagrams must pass without another. At 0.5% loss that happens after one
/// loss in 150.
const CLEAN_AFTER_LOSS: u32 = 1000;

/// A longer gap is an outage, and says no more about the link's rate of loss.
const LONGEST_GAP: u64 = 32;

/// The loss rate is averaged over about this many datagrams.
const RECENT_DATAGRAMS: f64 = 500.0;

/// Above this loss rate, bytes are repeated twice. With one repeat, each of a message's two hops
/// loses the square of the rate, which from here on nears the 99th percentile of delay.
const TWO_REPEATS_ABOVE: f64 = 0.03;

/// Counts of datagrams, at one end.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct DatagramCounts {
    /// Datagrams sent.
    pub sent: u64,
    /// Datagrams received.
    pub received: u64,
    /// The peer's datagrams that were lost or arrived out of order.
    pub lost_in: u64,
    /// Our datagrams that the peer reports as missed.
    pub lost_out: u64,
}

pub(crate) struct LossMeter {
    counts: DatagramCounts,
    /// The sequence number that should come next. Datagrams before the first one received do not
    /// count as lost.
    expected: Option<u64>,
    /// A moving average, as the weights of lost datagrams and of all.
    recent: (f64, f64),
    until_clean: u32,
}

impl LossMeter {
    pub fn new() -> Self {
        let (counts, expected, recent) = Default::default();
        Self { counts, expected, recent, until_clean: CLEAN_AT_FIRST }
    }

    pub fn counts(&self) -> DatagramCounts {
        self.counts
    }

    pub fn count_sent(&mut self) {
        self.counts.sent += 1;
        self.sample(0, 1);
    }

    pub fn count_received(&mut self, datagram: &Datagram) -> Result<(), Malformed> {
        if datagram.missed > self.counts.sent {
            return Err(Malformed::NeverSent);
        }
        let expected = self.expected.unwrap_or(datagram.sequence);
        self.expected = Some(expected.max(datagram.sequence.saturating_add(1)));
        let lost_in = datagram.sequence.saturating_sub(expected).min(LONGEST_GAP);
        let lost_out = datagram.missed.saturating_sub(self.counts.lost_out);
        self.counts.received += 1;
        self.counts.lost_in += lost_in;
        self.counts.lost_out += lost_out;
        self.sample(lost_in + lost_out, lost_in + 1);
        Ok(())
    }

    pub fn has_lost_any(&self) -> bool {
        self.counts.lost_in + self.counts.lost_out > 0
    }

    pub fn is_clean(&self) -> bool {
        self.until_clean == 0
    }

    /// How many times to repeat what is not acknowledged.
    pub fn repeats(&self) -> usize {
        let (lost, all) = self.recent;
        match self.is_clean() {
            true => 0,
            false if lost > all * TWO_REPEATS_ABOVE => 2,
            false => 1,
        }
    }

    fn sample(&mut self, lost: u64, all: u64) {
        let kept = 1.0 - all as f64 / RECENT_DATAGRAMS;
        self.recent = (self.recent.0 * kept + lost as f64, self.recent.1 * kept + all as f64);
        self.until_clean =
            if lost > 0 { CLEAN_AFTER_LOSS } else { self.until_clean.saturating_sub(1) };
    }
}
