//! Bounds what is queued for all slow readers together.
//!
//! One reader's queue may be large, since one message may be. A task sums the queues periodically,
//! which is cheaper than charging each message to all of its receivers.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use thinwire_rooms::{ClientId, Close};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::{BULK_BYTES, MemoryBudget, SocketWriter};

const CHECK_EVERY: Duration = Duration::from_millis(500);
const LEAST_BETWEEN_CHECKS: Duration = Duration::from_millis(20);

/// Every WebSocket, also those that are closed and still have a queue to write.
pub(crate) struct Backlogs {
    readers: Mutex<HashMap<ClientId, SocketWriter>>,
    check_wanted: Arc<Notify>,
}

/// Keeps a reader listed until it is dropped.
pub(crate) struct Listed<'a>(&'a Backlogs, ClientId);

impl Backlogs {
    /// Starts a task that enforces the budget until the result is dropped.
    pub fn start(budget: MemoryBudget) -> Arc<Self> {
        let backlogs = Arc::new(Self { readers: Mutex::default(), check_wanted: Arc::default() });
        tokio::spawn(enforce(Arc::downgrade(&backlogs), backlogs.check_wanted.clone(), budget));
        backlogs
    }

    /// Checks the budget early if a closed connection leaves a large queue. That queue is no longer
    /// charged to its senders, so they are free to send as much again.
    pub fn handle_close(&self, writer: &SocketWriter) {
        if writer.backlog_bytes() > BULK_BYTES {
            self.check_wanted.notify_one();
        }
    }

    pub fn list(&self, writer: SocketWriter) -> Listed<'_> {
        let id = writer.id();
        self.readers.lock().insert(id, writer);
        Listed(self, id)
    }
}

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        self.0.readers.lock().remove(&self.1);
    }
}

async fn enforce(backlogs: Weak<Backlogs>, check_wanted: Arc<Notify>, budget: MemoryBudget) {
    loop {
        sleep(LEAST_BETWEEN_CHECKS).await;
        let _ = timeout(CHECK_EVERY - LEAST_BETWEEN_CHECKS, check_wanted.notified()).await;
        let Some(backlogs) = backlogs.upgrade() else { return };
        let readers: Vec<_> = backlogs.readers.lock().values().cloned().collect();
        let sizes =
            readers.iter().map(|writer| (writer.subscriber(), writer.backlog_bytes(), writer));
        for writer in over_budget(sizes.filter(|(_, bytes, _)| *bytes > 0), budget) {
            writer.shed(Close::BACKLOG);
        }
    }
}

/// The readers to close: the largest of the address that holds the most, until the rest fit.
fn over_budget<T>(
    readers: impl Iterator<Item = (IpAddr, usize, T)>,
    budget: MemoryBudget,
) -> Vec<T> {
    let mut readers: Vec<_> = readers.collect();
    readers.sort_by_key(|(_, bytes, _)| *bytes);
    // Rank each reader by what its address would still hold if all larger ones there were closed.
    let mut held = HashMap::new();
    let mut ranked: Vec<_> = (readers.into_iter())
        .map(|(address, bytes, reader)| {
            (*held.entry(address).and_modify(|sum| *sum += bytes).or_insert(bytes), bytes, reader)
        })
        .collect();
    ranked.sort_by_key(|(address_bytes, ..)| *address_bytes);
    let (mut total, mut closed) = (held.values().sum::<usize>(), Vec::new());
    while let Some((_, bytes, reader)) = ranked.pop_if(|(address_bytes, ..)| {
        *address_bytes > budget.address_bytes || total > budget.total_bytes
    }) {
        total -= bytes;
        closed.push(reader);
    }
    closed
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    #[test]
    fn the_address_that_holds_the_most_loses_its_largest_queues_first() {
        let closed = |total_bytes, address_bytes| {
            let readers = [(1, 30), (1, 20), (1, 25), (2, 40), (3, 5)].into_iter();
            let readers = readers.map(|(n, bytes)| (Ipv4Addr::from_bits(n).into(), bytes, bytes));
            over_budget(readers, MemoryBudget { total_bytes, address_bytes })
        };
        assert_eq!(closed(120, 75), [0; 0]);
        assert_eq!(closed(120, 50), [30]);
        assert_eq!(closed(70, 75), [30, 25]);
        assert_eq!(closed(60, 75), [30, 25, 40]);
    }
}
