//! Matches what the bots of one room receive with what they sent, to detect loss and reordering.

use std::collections::VecDeque;
use std::time::Instant;

use super::report::Counters;

/// How many of a sender's items are kept for a receiver that has stopped getting them.
const MAX_PENDING: usize = 1024;

/// The value in `SenderQueue::next` for a receiver that is not a probe, and so expects nothing.
const NOT_WAITING: usize = usize::MAX;

pub struct SentItem<T> {
    pub item: T,
    pub sent_at: Instant,
    /// Whether its sender gets it too.
    echoed: bool,
}

/// How a received item relates to those that were sent.
pub enum DeliveryMatch<'a, T> {
    /// An item that the receiver was waiting for. `skipped` earlier items have not arrived.
    Expected { sent: &'a SentItem<T>, skipped: usize },
    /// A repeat of the last item that the receiver got.
    Duplicate(&'a SentItem<T>),
    /// An item that was altered, never sent, or is older than the last one received.
    Unknown,
}

struct SenderQueue<T> {
    entries: VecDeque<SentItem<T>>,
    /// The sequence number of the first entry that is kept.
    first: usize,
    /// By receiver, the sequence number of the next entry that it should get.
    next: Vec<usize>,
}

/// Keeps a queue of sent items for each sender. They must reach every probe in order.
pub struct DeliveryTracker<T> {
    queues: Vec<SenderQueue<T>>,
    probes: usize,
}

impl<T> DeliveryTracker<T> {
    /// `is_probe` has an entry for each player.
    pub fn new(is_probe: &[bool]) -> Self {
        let next: Vec<_> = is_probe.iter().map(|&is| if is { 0 } else { NOT_WAITING }).collect();
        let queue = |_| SenderQueue { entries: VecDeque::new(), first: 0, next: next.clone() };
        let probes = is_probe.iter().filter(|is| **is).count();
        Self { queues: is_probe.iter().map(queue).collect(), probes }
    }

    /// Records an item that every other player should receive, and the sender too if `echoed`.
    pub fn record_sent(&mut self, sender: usize, item: T, echoed: bool, counters: &mut Counters) {
        let queue = &mut self.queues[sender];
        let skips_a_probe = !echoed && queue.next[sender] != NOT_WAITING;
        counters.count_sent(self.probes - usize::from(skips_a_probe));
        let end = queue.first + queue.entries.len();
        if !echoed && queue.next[sender] == end {
            queue.next[sender] += 1;
        }
        let slowest = queue.next.iter().copied().fold(end, usize::min);
        while queue.first + 1 < slowest || queue.entries.len() == MAX_PENDING {
            queue.entries.pop_front();
            queue.first += 1;
        }
        queue.entries.push_back(SentItem { item, sent_at: Instant::now(), echoed });
    }

    /// Finds the item that `matches` among what `sender` has sent. `receiver` is a probe.
    pub fn match_received(
        &mut self,
        receiver: usize,
        sender: usize,
        matches: impl Fn(&T) -> bool,
    ) -> DeliveryMatch<'_, T> {
        let SenderQueue { entries, first, next } = &mut self.queues[sender];
        let fits =
            |entry: &SentItem<T>| (entry.echoed || receiver != sender) && matches(&entry.item);
        let from = next[receiver].saturating_sub(*first);
        if let Some(skipped) = entries.range(from..).position(fits) {
            next[receiver] = *first + from + skipped + 1;
            return DeliveryMatch::Expected { sent: &entries[from + skipped], skipped };
        }
        let last = from.checked_sub(1).map(|index| &entries[index]);
        last.filter(|entry| fits(entry)).map_or(DeliveryMatch::Unknown, DeliveryMatch::Duplicate)
    }
}
