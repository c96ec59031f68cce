//! What the players of one room have sent, and how far each of the others has got through it.

use std::collections::VecDeque;
use std::time::Instant;

use super::report::Tally;

/// How many of a sender's items are kept for a receiver that has stopped getting them.
const MAX_PENDING: usize = 1024;

pub struct Entry<T> {
    pub item: T,
    pub sent_at: Instant,
    /// Whether its sender gets it too.
    echoed: bool,
}

/// What a receiver turns out to have got.
pub enum Claim<'a, T> {
    /// Something that it was owed. Whatever it skipped to get there stays owed for good.
    Owed(&'a Entry<T>),
    /// What it got last.
    Again(&'a Entry<T>),
    /// Something altered, invented, repeated or out of order.
    Unknown,
}

struct Log<T> {
    entries: VecDeque<Entry<T>>,
    /// The number of the first entry that is kept.
    first: usize,
    /// By receiver, the number of the next entry that it should get.
    next: Vec<usize>,
}

/// One stream for each sender, which must reach every receiver in order.
pub struct Ledger<T> {
    logs: Vec<Log<T>>,
}

impl<T> Ledger<T> {
    pub fn new(players: usize) -> Self {
        let log = |_| Log { entries: VecDeque::new(), first: 0, next: vec![0; players] };
        Self { logs: (0..players).map(log).collect() }
    }

    pub fn post(&mut self, sender: usize, item: T, echoed: bool, tally: &mut Tally) {
        tally.expect(self.logs.len() - usize::from(!echoed));
        let log = &mut self.logs[sender];
        let end = log.first + log.entries.len();
        if !echoed && log.next[sender] == end {
            log.next[sender] += 1;
        }
        let slowest = log.next.iter().copied().fold(end, usize::min);
        while log.first + 1 < slowest || log.entries.len() == MAX_PENDING {
            log.entries.pop_front();
            log.first += 1;
        }
        log.entries.push_back(Entry { item, sent_at: Instant::now(), echoed });
    }

    /// Finds the item that `matches` among what `sender` has sent.
    pub fn claim(
        &mut self,
        receiver: usize,
        sender: usize,
        matches: impl Fn(&T) -> bool,
    ) -> Claim<'_, T> {
        let Log { entries, first, next } = &mut self.logs[sender];
        let fits = |entry: &Entry<T>| (entry.echoed || receiver != sender) && matches(&entry.item);
        let from = next[receiver].saturating_sub(*first);
        if let Some(skipped) = entries.range(from..).position(fits) {
            next[receiver] = *first + from + skipped + 1;
            return Claim::Owed(&entries[from + skipped]);
        }
        let last = from.checked_sub(1).map(|index| &entries[index]);
        last.filter(|entry| fits(entry)).map_or(Claim::Unknown, Claim::Again)
    }
}
