//! The last ten minutes as rates, summed over all nodes, for the dashboard's graphs.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use thinwire_net::DELAY_BOUNDS_MS;

use super::figures::{ProtocolFigures, Usage};

pub const INTERVAL: Duration = Duration::from_secs(2);
const KEPT_POINTS: usize = 300;

#[derive(Default)]
pub struct History(Mutex<VecDeque<Point>>);

/// What happened in each second since the point before.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Point {
    at: u64,
    packets_out: f32,
    messages_in: f32,
    bytes_out: f32,
    bytes_in: f32,
    /// How many cores were busy.
    cpu: Option<f32>,
    mean_delay_ms: f32,
    /// The first of the histogram's bounds that 99% of the writes were within, or else its last.
    p99_delay_ms: u64,
    /// The fraction of datagrams that was lost on the way to clients, if any were sent.
    loss_out: Option<f32>,
    /// The fraction of datagrams that was lost on the way from clients, if any were sent.
    loss_in: Option<f32>,
}

impl History {
    /// Oldest first.
    pub fn points(&self) -> Vec<Point> {
        self.0.lock().iter().copied().collect()
    }

    pub fn push(&self, point: Point) {
        let mut points = self.0.lock();
        if points.len() == KEPT_POINTS {
            points.pop_front();
        }
        points.push_back(point);
    }
}

impl Point {
    /// A node counts if it is in both readings, so one that comes or goes makes no spike.
    pub(super) fn between(before: &[Usage], after: &[Usage], at: u64) -> Self {
        let earlier =
            |new: &Usage| before.iter().find(|old| old.name == new.name && old.at < new.at);
        let pairs: Vec<_> = after.iter().filter_map(|new| Some((earlier(new)?, new))).collect();
        let per_second =
            |old: &Usage, new: &Usage, gain: f64| gain * 1000.0 / (new.at - old.at) as f64;
        let rate = |count: &dyn Fn(&ProtocolFigures) -> f64| {
            let total = |node: &Usage| node.dialects.iter().map(count).sum::<f64>();
            pairs
                .iter()
                .map(|(old, new)| per_second(old, new, total(new) - total(old)))
                .sum::<f64>()
        };
        let writes_in = |buckets: usize| {
            rate(&|it| it.flush_delay.counts.iter().take(buckets).sum::<u64>() as f64)
        };
        let (writes, waited_ms) = (writes_in(usize::MAX), rate(&|it| it.flush_delay.total_ms));
        let p99 = (1..DELAY_BOUNDS_MS.len()).take_while(|&n| writes_in(n) < 0.99 * writes).count();
        let cpu = pairs.iter().map(|(old, new)| {
            Some(per_second(old, new, new.cpu_seconds? - old.cpu_seconds?) as f32)
        });
        let loss = |lost: f64, all: f64| (all > 0.0).then(|| (lost / all).min(1.0) as f32);
        let lost_in = rate(&|it| it.webtransport.lost_in as f64);
        Self {
            at,
            packets_out: rate(&|it| it.packets_out as f64) as f32,
            messages_in: rate(&|it| it.messages_in as f64) as f32,
            bytes_out: rate(&|it| it.bytes_out as f64) as f32,
            bytes_in: rate(&|it| it.bytes_in as f64) as f32,
            cpu: cpu.sum(),
            mean_delay_ms: if writes > 0.0 { (waited_ms / writes) as f32 } else { 0.0 },
            p99_delay_ms: if writes > 0.0 { DELAY_BOUNDS_MS[p99] } else { 0 },
            loss_out: loss(
                rate(&|it| it.webtransport.lost_out as f64),
                rate(&|it| it.webtransport.datagrams_out as f64),
            ),
            loss_in: loss(lost_in, lost_in + rate(&|it| it.webtransport.datagrams_in as f64)),
        }
    }
}

#[cfg(test)]
mod tests {
    use thinwire_net::Traffic;
    use thinwire_rooms::WriteStats;

    use super::*;
    use crate::Protocol;

    /// A node that has made a write of 100 bytes after each of these waits.
    fn usage(name: &str, seconds: u64, waits_ms: &[u64]) -> Usage {
        let traffic = Traffic::default();
        for &ms in waits_ms {
            let waited = Duration::from_millis(ms);
            traffic.record(WriteStats { writes: 1, bytes: 100, waited, ..WriteStats::default() });
        }
        Usage {
            name: name.into(),
            at: seconds * 1000,
            cpu_seconds: Some(seconds as f64 / 4.0),
            dialects: vec![ProtocolFigures::new(Protocol::Noita, 0, &traffic)],
        }
    }

    #[test]
    fn rates_add_up_over_the_nodes_that_were_there_both_times() {
        let before = [usage("a", 10, &[900]), usage("b", 11, &[]), usage("gone", 10, &[1; 50])];
        let after =
            [usage("new", 12, &[1; 50]), usage("b", 12, &[50]), usage("a", 12, &[900, 2, 4])];
        let point = Point::between(&before, &after, 0);
        assert_eq!((point.packets_out, point.bytes_out, point.cpu), (2.0, 200.0, Some(0.5)));
        assert_eq!((point.mean_delay_ms, point.p99_delay_ms), (26.5, 55));
    }

    #[test]
    fn the_loss_is_a_fraction_of_what_each_side_sent() {
        let (before, mut after) = ([usage("a", 0, &[])], [usage("a", 2, &[])]);
        let loss = |after: &[Usage]| {
            let point = Point::between(&before, after, 0);
            (point.loss_out, point.loss_in)
        };
        assert_eq!(loss(&after), (None, None));
        let it = &mut after[0].dialects[0].webtransport;
        (it.datagrams_out, it.lost_out, it.datagrams_in, it.lost_in) = (40, 10, 35, 5);
        assert_eq!(loss(&after), (Some(0.25), Some(0.125)));
    }

    #[test]
    fn the_delay_of_most_writes_is_a_bound_of_the_histogram() {
        let p99 = |waits: &[u64]| {
            Point::between(&[usage("a", 0, &[])], &[usage("a", 1, waits)], 0).p99_delay_ms
        };
        let one_in_200_late = [&[5; 199][..], &[3000]].concat();
        assert_eq!([p99(&[]), p99(&[0]), p99(&one_in_200_late), p99(&[60_000])], [0, 1, 5, 5000]);
    }
}
