//! A node's copy of one leaderboard's shards.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt, stream};
use thinwire_store::Store;
use tokio::sync::Mutex;

use super::shard::{SHARDS, Shard};
use super::{BoardId, read_shard};
use crate::record::RecordResult;

/// Enough concurrent reads to hide the round trips to NATS, and too few to delay rooms' saves.
const READS_AT_ONCE: usize = 16;

/// Shards reread in each tick. So a change whose notice was lost shows within 1024 / 4 = 256 ticks.
const REREAD_PER_TICK: u16 = 4;

pub struct CachedBoard {
    id: BoardId,
    /// For each shard, how many times it has been invalidated.
    changes: Vec<AtomicU64>,
    contents: Mutex<Contents>,
    last_query: parking_lot::Mutex<Instant>,
}

struct Contents {
    /// Each shard, with the value that `changes` had before it was read.
    shards: Vec<(Shard, u64)>,
    next_reread: u16,
}

impl CachedBoard {
    /// It has read nothing yet.
    pub fn new(id: BoardId) -> Self {
        let shards = (0..SHARDS).map(|_| (Shard::default(), 0)).collect();
        Self {
            id,
            changes: (0..SHARDS).map(|_| AtomicU64::new(1)).collect(),
            contents: Mutex::new(Contents { shards, next_reread: 0 }),
            last_query: Instant::now().into(),
        }
    }

    pub fn idle_time(&self) -> Duration {
        self.last_query.lock().elapsed()
    }

    pub fn invalidate(&self, shard: u16) {
        if let Some(changes) = self.changes.get(usize::from(shard)) {
            changes.fetch_add(1, Ordering::SeqCst);
        }
    }

    /// Rereads the invalidated shards, and then runs `query` on all of them.
    pub async fn query<T>(
        &self,
        store: &Store,
        query: impl FnOnce(&[&Shard]) -> T,
    ) -> RecordResult<T> {
        *self.last_query.lock() = Instant::now();
        let mut contents = self.contents.lock().await;
        self.read_changed(store, &mut contents).await?;
        Ok(query(&contents.shards.iter().map(|(shard, _)| shard).collect::<Vec<_>>()))
    }

    /// Reads what has changed, so that the next query need not, and a few other shards in turn.
    pub async fn tick(&self, store: &Store) -> RecordResult<()> {
        let mut contents = self.contents.lock().await;
        for _ in 0..REREAD_PER_TICK {
            self.invalidate(contents.next_reread);
            contents.next_reread = (contents.next_reread + 1) % SHARDS;
        }
        self.read_changed(store, &mut contents).await
    }

    async fn read_changed(&self, store: &Store, contents: &mut Contents) -> RecordResult<()> {
        let changed = (0..SHARDS).zip(&self.changes).zip(&contents.shards).filter_map(
            |((number, changes), (_, seen))| {
                Some((number, changes.load(Ordering::SeqCst))).filter(|it| it.1 != *seen)
            },
        );
        let read = |(number, changes)| async move {
            read_shard(store, &self.id, number).await.map(|(shard, _)| (number, shard, changes))
        };
        let changed: Vec<_> = changed.collect();
        let mut reads = stream::iter(changed).map(read).buffer_unordered(READS_AT_ONCE);
        while let Some((number, shard, changes)) = reads.try_next().await? {
            contents.shards[usize::from(number)] = (shard, changes);
        }
        Ok(())
    }
}
