//! Keeps runs' statistics, within a rate for each address and the operator's retention.
//!
//! Each record has an entry in an index, whose key holds its date and size. So a sweep reads only
//! keys. Records from release 4c872d6 have no entry, and no default deletes them.

use std::collections::HashSet;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use thinwire_identity::Throttle;
use thinwire_noita::RunStats;
use thinwire_store::{Expect, RecordKind, Store, StoreError, StoreResult};
use tokio::sync::Notify;
use tokio::time::timeout;

use crate::config::StatsRetention;

const HOUR: Duration = Duration::from_secs(3600);

/// Sizes are rounded up to whole KiB, and most runs take one. So 120 people behind one address can
/// each end a run every eight minutes.
const KIB_PER_ADDRESS_AN_HOUR: usize = 1000;

/// A sweep comes each hour, or sooner once this node has stored the limit divided by this.
const SWEEPS_PER_LIMIT: u64 = 16;

/// The `Meta` record with the date that is assumed for records which have no entry in the index.
const UNDATED_SINCE: &str = "stats-undated-since";

/// Why a run's statistics were not stored.
#[derive(Debug, thiserror::Error)]
pub enum StatsError {
    #[error("the room's creator has stored too many in the last hour")]
    TooMany,
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub struct StatsArchive {
    store: Store,
    retention: StatsRetention,
    rate: Throttle<IpAddr>,
    kib_since_sweep: AtomicU64,
    sweep_due: Notify,
}

/// The key of a run's record.
pub fn stats_key(room: &str, run: &str) -> String {
    format!("{room}/{run}")
}

/// An entry of the index. Its key is a stored format, and sorts by date.
struct IndexEntry<'a> {
    unix_seconds: u64,
    kib: u64,
    stats_key: &'a str,
}

impl<'a> IndexEntry<'a> {
    fn key(&self) -> String {
        format!("{:012} {} {}", self.unix_seconds, self.kib, self.stats_key)
    }

    fn parse(key: &'a str) -> Option<Self> {
        let mut fields = key.splitn(3, ' ');
        let (unix_seconds, kib) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
        Some(Self { unix_seconds, kib, stats_key: fields.next()? })
    }
}

impl StatsArchive {
    pub fn new(store: Store, retention: StatsRetention) -> Arc<Self> {
        let (kib_since_sweep, sweep_due) = Default::default();
        let rate = Throttle::new(KIB_PER_ADDRESS_AN_HOUR, HOUR);
        Arc::new(Self { store, retention, rate, kib_since_sweep, sweep_due })
    }

    /// Stores a run that ended at `now`, in a room that `creator` made.
    pub async fn add(
        &self,
        now: SystemTime,
        creator: IpAddr,
        stats: &RunStats,
    ) -> Result<(), StatsError> {
        let (key, record) = (stats_key(&stats.room_id, &stats.id), stats.encode());
        let kib = record.len().div_ceil(1 << 10) as u64;
        if !self.rate.take_many(creator, kib as f64) {
            return Err(StatsError::TooMany);
        }
        // The index entry is written first and deleted last, so a crash leaves no record unindexed.
        let entry = IndexEntry { unix_seconds: unix_seconds(now), kib, stats_key: &key };
        self.store.put(RecordKind::StatsIndex, &entry.key(), Vec::new(), Expect::Anything).await?;
        self.store.put(RecordKind::Stats, &key, record, Expect::Anything).await?;
        let added = self.kib_since_sweep.fetch_add(kib, Ordering::Relaxed) + kib;
        if added >= self.retention.max_kib / SWEEPS_PER_LIMIT {
            self.sweep_due.notify_one();
        }
        Ok(())
    }

    /// Sweeps for ever.
    pub async fn keep_swept(self: Arc<Self>) {
        loop {
            self.kib_since_sweep.store(0, Ordering::Relaxed);
            match self.sweep(SystemTime::now()).await {
                Ok(0) => {}
                Ok(runs) => tracing::info!(runs, "deleted old statistics"),
                Err(error) => tracing::warn!(%error, "cannot delete old statistics"),
            }
            let _ = timeout(HOUR, self.sweep_due.notified()).await;
        }
    }

    /// Deletes what is too old, and then the oldest until the rest fit. Returns how many.
    async fn sweep(&self, now: SystemTime) -> StoreResult<usize> {
        let now = unix_seconds(now);
        let expiry = self.retention.max_age.map(|age| now.saturating_sub(age.as_secs()));
        // List these before the index, so that a record which is added meanwhile is not among them.
        let undated = match expiry {
            Some(expiry) if self.undated_since(now).await? <= expiry => {
                self.store.keys(RecordKind::Stats).await?
            }
            _ => Vec::new(),
        };
        let keys = self.store.keys(RecordKind::StatsIndex).await?;
        let index: Vec<_> = keys.iter().filter_map(|key| IndexEntry::parse(key)).collect();
        let (mut deleted, mut total_kib) = (0, index.iter().map(|entry| entry.kib).sum::<u64>());
        for entry in &index {
            if total_kib <= self.retention.max_kib
                && expiry.is_none_or(|it| entry.unix_seconds > it)
            {
                break;
            }
            deleted += usize::from(self.store.delete(RecordKind::Stats, entry.stats_key).await?);
            self.store.delete(RecordKind::StatsIndex, &entry.key()).await?;
            total_kib -= entry.kib;
        }
        let dated: HashSet<_> = index.iter().map(|entry| entry.stats_key).collect();
        for key in undated.iter().filter(|key| !dated.contains(key.as_str())) {
            deleted += usize::from(self.store.delete(RecordKind::Stats, key).await?);
        }
        Ok(deleted)
    }

    /// When an age limit was first set.
    async fn undated_since(&self, now: u64) -> StoreResult<u64> {
        self.store.write(RecordKind::Meta, UNDATED_SINCE, &now, Expect::Absent).await?;
        Ok(self.store.read(RecordKind::Meta, UNDATED_SINCE).await?.unwrap_or(now))
    }
}

fn unix_seconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs()
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use tempfile::TempDir;
    use thinwire_store::Sqlite;

    use super::*;

    const DAY: Duration = Duration::from_secs(86_400);

    fn day(number: u32) -> SystemTime {
        SystemTime::UNIX_EPOCH + DAY * (20_000 + number)
    }

    fn run(id: &str, name_bytes: usize) -> RunStats {
        let name = "x".repeat(name_bytes);
        RunStats { id: id.into(), room_id: "room".into(), name, rows: Vec::new() }
    }

    /// An archive with one undated record, and one run from each of the days 1 to 4.
    async fn archive(max_age: Option<Duration>, max_kib: u64) -> (Arc<StatsArchive>, TempDir) {
        let data = tempfile::tempdir().unwrap();
        let store = Store::Sqlite(Sqlite::open(data.path()).unwrap());
        store.put(RecordKind::Stats, "undated", vec![0; 9000], Expect::Absent).await.unwrap();
        let archive = StatsArchive::new(store, StatsRetention { max_age, max_kib });
        for number in 1..=4 {
            let stats = run(&number.to_string(), 0);
            archive.add(day(number), Ipv4Addr::LOCALHOST.into(), &stats).await.unwrap();
        }
        (archive, data)
    }

    async fn left_on(archive: &StatsArchive, number: u32) -> Vec<String> {
        archive.sweep(day(number)).await.unwrap();
        archive.store.keys(RecordKind::Stats).await.unwrap()
    }

    #[tokio::test]
    async fn the_oldest_make_room_and_what_the_release_stored_stays() {
        let (archive, _data) = archive(None, 2).await;
        assert_eq!(left_on(&archive, 9000).await, ["room/3", "room/4", "undated"]);
        let index = archive.store.keys(RecordKind::StatsIndex).await.unwrap();
        assert_eq!(index, ["001728259200 1 room/3", "001728345600 1 room/4"]);
    }

    #[tokio::test]
    async fn an_undated_record_is_as_old_as_the_age_limit() {
        let (archive, _data) = archive(Some(2 * DAY), 100).await;
        assert_eq!(left_on(&archive, 3).await, ["room/2", "room/3", "room/4", "undated"]);
        assert_eq!(left_on(&archive, 4).await, ["room/3", "room/4", "undated"]);
        assert_eq!(left_on(&archive, 5).await, ["room/4"]);
    }

    #[tokio::test]
    async fn an_address_that_has_stored_its_share_keeps_no_other_from_storing() {
        let (archive, _data) = archive(None, 100).await;
        let add = async |host, id| {
            archive.add(day(5), Ipv4Addr::new(192, 0, 2, host).into(), &run(id, 600 << 10)).await
        };
        add(1, "first").await.unwrap();
        assert!(matches!(add(1, "second").await, Err(StatsError::TooMany)));
        add(2, "other").await.unwrap();
        assert!(!archive.store.contains(RecordKind::Stats, "room/second").await.unwrap());
    }
}
