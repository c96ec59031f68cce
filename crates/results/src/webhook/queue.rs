//! Works through the results that the webhook has yet to get.
//!
//! The queue is in the store: an empty record with the result's key. The result itself says when it
//! is due, so a node that takes over goes on where the last one stopped.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, SystemTime};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use parking_lot::Mutex;
use thinwire_store::{Expect, RecordKind, Store, unix_ms};
use tokio::sync::Notify;
use tokio::time::{interval, sleep};

use super::{Webhook, after_attempt};
use crate::archive::{self, Delivery, DeliveryStatus, StoredResult};
use crate::metrics::ResultsMetrics;
use crate::record::{self, RecordError, RecordResult};

const REQUESTS_AT_ONCE: usize = 16;

/// How often the stored queue is listed. Nodes notify the sender of each new result, so this only
/// finds results whose notice was lost.
const LIST_EVERY: Duration = Duration::from_secs(30);

const STORE_RETRY_MS: u64 = 2000;

pub struct DeliveryQueue {
    store: Store,
    webhook: Webhook,
    metrics: ResultsMetrics,
    /// None unless this node is the sender.
    schedule: Mutex<Option<Schedule>>,
    woken: Notify,
}

/// When to look at each key next, in milliseconds since 1970.
#[derive(Default)]
struct Schedule {
    by_time: BTreeSet<(u64, String)>,
    by_key: HashMap<String, Turn>,
}

#[derive(Clone, Copy, PartialEq)]
enum Turn {
    At(u64),
    /// An attempt is under way. If the key is queued again meanwhile, it gets another look at once.
    Now {
        is_queued_again: bool,
    },
}

impl Schedule {
    fn set(&mut self, key: String, due: u64) {
        match self.by_key.get_mut(&key) {
            Some(Turn::Now { is_queued_again }) => return *is_queued_again = true,
            Some(Turn::At(old)) => drop(self.by_time.remove(&(*old, key.clone()))),
            None => {}
        }
        self.by_time.insert((due, key.clone()));
        self.by_key.insert(key, Turn::At(due));
    }

    fn begin_due(&mut self, now: u64) -> Option<String> {
        self.by_time.first().filter(|(due, _)| *due <= now)?;
        let (_, key) = self.by_time.pop_first()?;
        self.by_key.insert(key.clone(), Turn::Now { is_queued_again: false });
        Some(key)
    }

    fn end(&mut self, key: String, next: Option<u64>) {
        let is_queued_again = self.by_key.remove(&key) == Some(Turn::Now { is_queued_again: true });
        if let Some(due) = if is_queued_again { Some(0) } else { next } {
            self.set(key, due);
        }
    }
}

impl DeliveryQueue {
    pub fn new(store: Store, webhook: Webhook, metrics: ResultsMetrics) -> Self {
        Self { store, webhook, metrics, schedule: Mutex::default(), woken: Notify::new() }
    }

    /// Has the sender look at a result now, if this node is the sender.
    pub fn wake(&self, key: String) {
        self.with_schedule(|schedule| schedule.set(key, 0));
        self.woken.notify_one();
    }

    /// Sends results for as long as this node `is_sender`.
    pub async fn run(&self, is_sender: &(dyn Fn() -> bool + Sync)) {
        *self.schedule.lock() = Some(Schedule::default());
        let (mut attempts, mut listing) = (FuturesUnordered::new(), interval(LIST_EVERY));
        while is_sender() {
            let now = unix_ms(SystemTime::now());
            while attempts.len() < REQUESTS_AT_ONCE
                && let Some(key) = self.with_schedule(|it| it.begin_due(now)).flatten()
            {
                attempts.push(self.take_turn(key));
            }
            let first_due = self.with_schedule(|it| Some(it.by_time.first()?.0)).flatten();
            let first_due = first_due.filter(|_| attempts.len() < REQUESTS_AT_ONCE);
            // At least once a second, to see whether it is still the sender.
            let pause_ms = first_due.map_or(1000, |due| due.saturating_sub(now).min(1000));
            tokio::select! {
                Some(()) = attempts.next() => {}
                _ = listing.tick() => self.list().await,
                () = self.woken.notified() => {}
                () = sleep(Duration::from_millis(pause_ms)) => {}
            }
        }
        *self.schedule.lock() = None;
        self.metrics.pending_deliveries.set(0);
    }

    fn with_schedule<T>(&self, action: impl FnOnce(&mut Schedule) -> T) -> Option<T> {
        let mut schedule = self.schedule.lock();
        let schedule = schedule.as_mut()?;
        let result = action(schedule);
        self.metrics.pending_deliveries.set(schedule.by_key.len() as i64);
        Some(result)
    }

    async fn list(&self) {
        let Ok(keys) = self.store.keys(RecordKind::Delivery).await else { return };
        self.with_schedule(|schedule| {
            for key in keys {
                if !schedule.by_key.contains_key(&key) {
                    schedule.set(key, 0);
                }
            }
        });
    }

    async fn take_turn(&self, key: String) {
        let next = self.attempt_if_due(&key).await.unwrap_or_else(|error| {
            tracing::debug!(%error, "cannot read or update a delivery");
            Some(unix_ms(SystemTime::now()) + STORE_RETRY_MS)
        });
        self.with_schedule(|schedule| schedule.end(key, next));
    }

    /// Returns when the result is due next, or none if it has left the queue.
    async fn attempt_if_due(&self, key: &str) -> RecordResult<Option<u64>> {
        // Read the entry's revision first, so that the delete below fails if it is queued again.
        let Some(entry) = self.store.get(RecordKind::Delivery, key).await? else { return Ok(None) };
        if let Some(result) = archive::read(&self.store, key).await?
            && let Some(mut delivery) = result.delivery.clone()
            && delivery.status == DeliveryStatus::Pending
        {
            if delivery.due <= unix_ms(SystemTime::now()) {
                let sent = self.webhook.send(&result).await;
                delivery = after_attempt(delivery.attempts, sent, unix_ms(SystemTime::now()));
                self.count(&result.data.id, delivery.status, delivery.error.as_deref());
                self.store_attempt(key, &result, &delivery).await?;
            }
            if delivery.status == DeliveryStatus::Pending {
                return Ok(Some(delivery.due));
            }
        }
        self.store.delete_if(RecordKind::Delivery, key, Expect::Revision(entry.revision)).await?;
        Ok(None)
    }

    /// Keeps trying while the store fails. Otherwise the result would still be due, and so be sent
    /// again and again with no backoff, even after the webhook has accepted it.
    async fn store_attempt(
        &self,
        key: &str,
        sent: &StoredResult,
        delivery: &Delivery,
    ) -> RecordResult<()> {
        // An operator may have asked for a fresh delivery meanwhile.
        let change =
            |stored: &mut StoredResult| stored.delivery.replace(delivery.clone()) == sent.delivery;
        let mut failing = false;
        loop {
            let error = match record::update(&self.store, RecordKind::Result, key, change).await {
                Err(RecordError::Store(error)) => error,
                stored => return stored.map(drop),
            };
            if !std::mem::replace(&mut failing, true) {
                let id = &sent.data.id;
                tracing::warn!(%error, id, "cannot store the webhook's answer; will keep trying");
            }
            sleep(Duration::from_millis(STORE_RETRY_MS)).await;
        }
    }

    fn count(&self, id: &str, status: DeliveryStatus, cause: Option<&str>) {
        match status {
            DeliveryStatus::Delivered => return,
            DeliveryStatus::Pending => {
                tracing::warn!(id, cause, "the webhook failed; will try again")
            }
            DeliveryStatus::Failed => {
                self.metrics.abandoned_deliveries.inc();
                tracing::error!(id, cause, "gave up sending a result to the webhook");
            }
        }
        self.metrics.failed_deliveries.inc();
    }
}
