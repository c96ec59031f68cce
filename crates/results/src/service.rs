//! What a node's rooms, lobby and admin API share.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use futures_util::{StreamExt, stream};
use thinwire_native::wire::Leaderboard;
use thinwire_native::{OutcomeBatch, PendingOutcomes};
use thinwire_rollback::MAX_SAVED_BYTES;
use thinwire_store::retry::{MAX_ATTEMPTS, back_off};
use thinwire_store::{Expect, RecordKind, Store, StoreError, unix_ms};
use tokio::sync::Notify;

use crate::archive::{self, Delivery, ResultFilter, StoredResult};
use crate::change::Change;
use crate::departures::Departures;
use crate::leaderboard::{BoardId, Leaderboards, Reindex};
use crate::metrics::ResultsMetrics;
use crate::record::{self, RecordError, RecordResult};
use crate::users::{self, UserData};
use crate::webhook::{DeliveryQueue, Webhook, WebhookSettings};

/// How many of a batch's users are written at the same time.
const USERS_AT_ONCE: usize = 8;

/// A sweep of the results comes early once this node has stored their limit divided by this.
const SWEEPS_PER_LIMIT: u64 = 16;

/// A join updates a user's `seen` time in the store only if it is older than this.
const NOTE_VISIT_AFTER_MS: u64 = 24 * 3600 * 1000;

/// The operator's choices.
#[derive(Clone)]
pub struct ResultsSettings {
    /// Where results are sent, if anywhere.
    pub webhook: Option<WebhookSettings>,
    /// The most that results may take, with each rounded up to whole KiB.
    pub max_results_kib: u64,
    /// How long a guest's saved data and scores stay after they last played.
    pub keep_guests: Duration,
}

/// Saved data, leaderboards and results, in a store that other nodes may share.
pub struct Results {
    /// This node's counts.
    pub metrics: ResultsMetrics,
    pub(crate) store: Store,
    pub(crate) settings: ResultsSettings,
    pub(crate) leaderboards: Leaderboards,
    pub(crate) departures: Departures,
    pub(crate) deliveries: Option<DeliveryQueue>,
    pub(crate) sweep_due: Notify,
    kib_since_sweep: AtomicU64,
    tell_peers: Box<dyn Fn(&Change) + Send + Sync>,
}

impl Results {
    /// `tell_peers` must bring each change to the other nodes'
    /// [`handle_change`](Self::handle_change).
    pub fn new(
        store: Store,
        settings: ResultsSettings,
        tell_peers: impl Fn(&Change) + Send + Sync + 'static,
    ) -> anyhow::Result<Arc<Self>> {
        let metrics = ResultsMetrics::default();
        let webhook = settings.webhook.clone().map(Webhook::new).transpose()?;
        Ok(Arc::new(Self {
            deliveries: webhook.map(|it| DeliveryQueue::new(store.clone(), it, metrics.clone())),
            leaderboards: Leaderboards::new(store.clone()),
            departures: Departures::default(),
            sweep_due: Notify::new(),
            kib_since_sweep: AtomicU64::new(0),
            tell_peers: Box::new(tell_peers),
            metrics,
            store,
            settings,
        }))
    }

    /// Acts on what a node has done.
    pub fn handle_change(&self, change: Change) {
        match change {
            Change::Scores { board, shard } => self.leaderboards.invalidate(&board, shard),
            Change::Delivery(key) => self.deliveries.iter().for_each(|it| it.wake(key.clone())),
            Change::Departure { game, user, room, is_settled } => match is_settled {
                true => self.departures.settle(game, user, &room),
                false => self.departures.begin(game, user, room),
            },
        }
    }

    pub(crate) fn publish(&self, change: Change) {
        (self.tell_peers)(&change);
        self.handle_change(change);
    }

    /// What a game has saved for a user who is about to join, as a JSON object. If they have just
    /// left one of its rooms, this waits for what that room saves.
    pub async fn saved(&self, game: &str, user: &str) -> RecordResult<Option<Arc<str>>> {
        self.departures.wait(game, user).await;
        let (Some(mut record), unchanged) = users::read(&self.store, user).await? else {
            return Ok(None);
        };
        let now = unix_ms(SystemTime::now());
        if now.saturating_sub(std::mem::replace(&mut record.data.seen, now)) > NOTE_VISIT_AFTER_MS {
            // If this fails, the next join tries again.
            let _ =
                self.store.put(RecordKind::User, user, record::to_bytes(&record), unchanged).await;
        }
        let saved = record.data.games.remove(game).map(|data| data.saved);
        Ok(saved
            .filter(|it| !it.is_empty())
            .map(|it| serde_json::Value::from(it).to_string().into()))
    }

    /// Up to `limit` entries after the `offset` best, and the user's own. It waits as `saved` does.
    pub async fn leaderboard(
        &self,
        board: &BoardId,
        offset: u32,
        limit: u32,
        user: &str,
    ) -> RecordResult<Leaderboard> {
        self.departures.wait(board.game(), user).await;
        self.leaderboards.page(board, offset as usize, limit as usize, user).await
    }

    /// Applies batches that are in a stored save, to the extent that they have not been. The caller
    /// must have the room's claim, and `owns_room` says whether it still does.
    pub async fn apply(
        &self,
        source: &PendingOutcomes,
        owns_room: &(dyn Fn() -> bool + Sync),
    ) -> Result<(), StoreError> {
        for batch in &source.batches {
            let users = batch.outcomes.users.keys();
            let changes: Vec<_> =
                users.map(|it| self.apply_user(source, batch, it, owns_room)).collect();
            let changes = stream::iter(changes).buffer_unordered(USERS_AT_ONCE);
            changes.collect::<Vec<_>>().await.into_iter().collect::<Result<(), _>>()?;
            for index in 0..batch.outcomes.results.len() {
                self.add_result(source, batch, index).await?;
            }
        }
        Ok(())
    }

    /// A damaged record must not hold up the rest of the room for ever, so its outcomes are
    /// dropped.
    async fn apply_user(
        &self,
        source: &PendingOutcomes,
        batch: &OutcomeBatch,
        user: &str,
        owns_room: &(dyn Fn() -> bool + Sync),
    ) -> Result<(), StoreError> {
        let (game, room) = (&source.game, &source.room.code);
        let unless_damaged = |result| match result {
            Err(RecordError::Store(error)) => Err(error),
            Err(error) => {
                self.metrics.refused_outcomes.inc();
                tracing::error!(%error, game, room, user, "cannot store a user's outcomes");
                Ok(())
            }
            Ok(()) => Ok(()),
        };
        match users::apply(&self.store, source, batch, user, owns_room).await {
            Err(error) => return unless_damaged(Err(error)),
            Ok(keys) if keys.is_empty() => {}
            Ok(keys) => {
                self.metrics.refused_outcomes.inc();
                let cause = format!("a user's saved data may take {MAX_SAVED_BYTES} bytes as JSON");
                tracing::error!(game, room, user, ?keys, cause, "some keys were not saved");
            }
        }
        for (board, score) in &batch.outcomes.users[user].scores {
            let board = BoardId::new(game, board, score.ranking);
            unless_damaged(self.reindex(&board, user, Reindex::Update).await)?;
        }
        Ok(())
    }

    async fn reindex(&self, board: &BoardId, user: &str, how: Reindex) -> RecordResult<()> {
        self.leaderboards.reindex(board, user, how).await.map(|change| self.publish(change))
    }

    async fn add_result(
        &self,
        source: &PendingOutcomes,
        batch: &OutcomeBatch,
        index: usize,
    ) -> Result<(), StoreError> {
        let has_webhook = self.deliveries.is_some();
        let (key, kib) = archive::add(&self.store, source, batch, index, has_webhook).await?;
        if has_webhook {
            self.publish(Change::Delivery(key));
        }
        let added = self.kib_since_sweep.fetch_add(kib, Ordering::Relaxed) + kib;
        if added >= self.settings.max_results_kib / SWEEPS_PER_LIMIT {
            self.kib_since_sweep.store(0, Ordering::Relaxed);
            self.sweep_due.notify_one();
        }
        Ok(())
    }

    /// The newest results that pass the filter.
    pub async fn list(&self, filter: &ResultFilter) -> RecordResult<Vec<StoredResult>> {
        archive::list(&self.store, filter).await
    }

    /// Whether there is a webhook.
    pub fn has_webhook(&self) -> bool {
        self.deliveries.is_some()
    }

    /// Sends a result to the webhook again, as if it were new. Returns false if there is no such
    /// result.
    pub async fn redeliver(&self, id: &str) -> RecordResult<bool> {
        let Some(key) = archive::key_of(&self.store, id).await? else { return Ok(false) };
        let renew = |result: &mut StoredResult| {
            result.delivery = Some(Delivery::default());
            true
        };
        if !record::update(&self.store, RecordKind::Result, &key, renew).await? {
            return Ok(false);
        }
        self.store.put(RecordKind::Delivery, &key, Vec::new(), Expect::Anything).await?;
        self.publish(Change::Delivery(key));
        Ok(true)
    }

    /// A user's saved data and scores.
    pub async fn user(&self, user: &str) -> RecordResult<Option<UserData>> {
        Ok(users::read(&self.store, user).await?.0.map(|record| record.data))
    }

    /// Erases a user's saved data and scores, and their id and name in results. Returns whether
    /// there was any of that. If it fails, calling it again does the rest.
    ///
    /// It first waits for the rooms that they have just left, whose last frames may store more.
    pub async fn erase(&self, user: &str) -> RecordResult<bool> {
        self.departures.wait_in_all_games(user).await;
        let in_results = archive::erase(&self.store, user).await? > 0;
        for attempt in 0..MAX_ATTEMPTS {
            let (boards, unchanged) = match users::read(&self.store, user).await {
                Ok((None, _)) => return Ok(in_results),
                Ok((Some(record), unchanged)) => (BoardId::all_of(&record.data), unchanged),
                Err(RecordError::Damaged(_)) => {
                    (self.leaderboards.with_shard_of(user).await?, Expect::Anything)
                }
                Err(error) => return Err(error),
            };
            if self.delete_user(user, &boards, unchanged).await? {
                return Ok(true);
            }
            back_off(attempt).await;
        }
        Err(StoreError::contended().into())
    }

    /// Deletes a user's record if it is unchanged, and their entries on these leaderboards with it.
    ///
    /// The entries are removed first, since only the record says where they are. Afterwards they
    /// are rebuilt from the record, in case it has changed or another writer has copied it to a
    /// shard.
    pub(crate) async fn delete_user(
        &self,
        user: &str,
        boards: &[BoardId],
        unchanged: Expect,
    ) -> RecordResult<bool> {
        for board in boards {
            self.reindex(board, user, Reindex::Remove).await?;
        }
        let deleted = self.store.delete_if(RecordKind::User, user, unchanged).await?;
        for board in boards {
            self.reindex(board, user, Reindex::Rewrite).await?;
        }
        Ok(deleted)
    }
}
