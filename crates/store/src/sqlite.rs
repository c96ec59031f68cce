//! The store of a single node: one SQLite file, on a thread of its own.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior, params};
use tokio::sync::{mpsc, oneshot};

use crate::{Expect, Record, RecordKind, StoreError, StoreResult};

/// Migration n takes the file from version n - 1 to n. One that has been released never changes.
const MIGRATIONS: &[&str] = &[include_str!("migrations/0001_records.sql")];

/// How many calls may be queued for the thread. More wait their turn.
const QUEUE_CALLS: usize = 1024;

/// How long the last handle waits for the file to be closed.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

type Call = Box<dyn FnOnce(&mut Connection) + Send>;

/// A handle to the database's thread. Clones share it.
#[derive(Clone)]
pub struct Sqlite {
    calls: mpsc::Sender<Call>,
    /// Declared after `calls` so that it is dropped later: closing that channel closes the file.
    _closed: Arc<WaitForClose>,
}

/// Closing the last connection moves the write-ahead log into the file, so that a copy of the file
/// alone is whole. A command must not exit before that.
struct WaitForClose(std::sync::Mutex<std::sync::mpsc::Receiver<()>>);

impl Drop for WaitForClose {
    fn drop(&mut self) {
        let _ = self.0.get_mut().map(|closed| closed.recv_timeout(CLOSE_TIMEOUT));
    }
}

impl Sqlite {
    /// The database's name in the data folder.
    pub const FILE: &str = "thinwire.db";

    /// Opens the database in `folder`, and makes or migrates it as needed.
    pub fn open(folder: &Path) -> anyhow::Result<Self> {
        let path = folder.join(Self::FILE);
        let mut connection = connect(folder, &path)
            .with_context(|| format!("cannot open the store {}", path.display()))?;
        let (calls, mut queue) = mpsc::channel::<Call>(QUEUE_CALLS);
        let (open, closed) = std::sync::mpsc::channel();
        std::thread::Builder::new().name("store".into()).spawn(move || {
            while let Some(call) = queue.blocking_recv() {
                call(&mut connection);
            }
            drop((connection, open));
        })?;
        Ok(Self { calls, _closed: Arc::new(WaitForClose(closed.into())) })
    }

    /// Moves the write-ahead log into the file, for a process that may exit with handles left.
    pub async fn checkpoint(&self) -> StoreResult<()> {
        self.call(|db| db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))).await
    }

    pub(crate) async fn contains(&self, kind: RecordKind, key: &str) -> StoreResult<bool> {
        let key = key.to_owned();
        self.call(move |db| Ok(revision(db, kind, &key)?.is_some())).await
    }

    pub(crate) async fn get(&self, kind: RecordKind, key: &str) -> StoreResult<Option<Record>> {
        let key = key.to_owned();
        self.call(move |db| {
            let sql = "SELECT value, revision FROM records WHERE kind = ?1 AND key = ?2";
            let record = |row: &rusqlite::Row| {
                Ok(Record { value: row.get(0)?, revision: row.get::<_, i64>(1)? as u64 })
            };
            db.prepare_cached(sql)?.query_row([kind.name(), &key], record).optional()
        })
        .await
    }

    pub(crate) async fn put(
        &self,
        kind: RecordKind,
        key: &str,
        value: Vec<u8>,
        expect: Expect,
    ) -> StoreResult<Option<u64>> {
        let key = key.to_owned();
        self.call(move |db| {
            let transaction = begin(db, kind)?;
            let revision = put(&transaction, kind, &key, &value, expect)?;
            transaction.commit().map(|()| revision)
        })
        .await
    }

    pub(crate) async fn delete(
        &self,
        kind: RecordKind,
        key: &str,
        expect: Expect,
    ) -> StoreResult<bool> {
        let key = key.to_owned();
        self.call(move |db| {
            let transaction = begin(db, kind)?;
            let sql = "DELETE FROM records WHERE kind = ?1 AND key = ?2";
            let deleted = expect.is_met(revision(&transaction, kind, &key)?)
                && transaction.execute(sql, [kind.name(), &key])? > 0;
            transaction.commit().map(|()| deleted)
        })
        .await
    }

    pub(crate) async fn keys(&self, kind: RecordKind) -> StoreResult<Vec<String>> {
        self.call(move |db| {
            let mut query = db.prepare("SELECT key FROM records WHERE kind = ?1 ORDER BY key")?;
            query.query_map([kind.name()], |row| row.get(0))?.collect()
        })
        .await
    }

    /// Makes all of the writes or none. Returns the first that did not find what it expected.
    pub async fn put_all(
        &self,
        writes: Vec<(RecordKind, String, Vec<u8>, Expect)>,
    ) -> StoreResult<Result<(), (RecordKind, String)>> {
        self.call(move |db| {
            let transaction = begin(db, RecordKind::Meta)?;
            for (kind, key, value, expect) in writes {
                if put(&transaction, kind, &key, &value, expect)?.is_none() {
                    return Ok(Err((kind, key)));
                }
            }
            transaction.commit().map(Ok)
        })
        .await
    }

    /// Runs `work` on the store's thread, after all earlier calls. It runs to its end even if the
    /// caller stops waiting.
    pub async fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> StoreResult<T> {
        let (done, result) = oneshot::channel();
        let _ = self.calls.send(Box::new(move |db| drop(done.send(work(db))))).await;
        result.await.map_err(|_| StoreError::new("its thread has ended"))?.map_err(StoreError::new)
    }
}

/// Begins a write, with an fsync only for the kinds that are rarely written. Rooms are saved every
/// second, and may change their users' records as often. Those writes survive the process's death
/// without a sync. A power cut loses only the latest of them, so it never keeps an outcome without
/// the save that covered it.
fn begin(db: &mut Connection, kind: RecordKind) -> rusqlite::Result<Transaction<'_>> {
    use RecordKind::{Delivery, Room, Scores, User, World};
    let frequent = matches!(kind, World | Room | User | Scores | Delivery);
    db.pragma_update(None, "synchronous", if frequent { "NORMAL" } else { "FULL" })?;
    db.transaction_with_behavior(TransactionBehavior::Immediate)
}

fn revision(db: &Connection, kind: RecordKind, key: &str) -> rusqlite::Result<Option<u64>> {
    let sql = "SELECT revision FROM records WHERE kind = ?1 AND key = ?2";
    let read = |row: &rusqlite::Row| Ok(row.get::<_, i64>(0)? as u64);
    db.prepare_cached(sql)?.query_row([kind.name(), key], read).optional()
}

fn put(
    db: &Connection,
    kind: RecordKind,
    key: &str,
    value: &[u8],
    expect: Expect,
) -> rusqlite::Result<Option<u64>> {
    let found = revision(db, kind, key)?;
    if !expect.is_met(found) {
        return Ok(None);
    }
    // A random start keeps a record that was deleted and made again from passing for the old one.
    let revision =
        found.map_or_else(|| i64::from(rand::random::<u32>()) << 24, |last| last as i64 + 1);
    let sql = "INSERT INTO records VALUES (?1, ?2, ?3, ?4)
               ON CONFLICT DO UPDATE SET revision = ?3, value = ?4";
    db.prepare_cached(sql)?.execute(params![kind.name(), key, revision, value])?;
    Ok(Some(revision as u64))
}

fn connect(folder: &Path, path: &Path) -> anyhow::Result<Connection> {
    // The file holds the secret and the password hashes, and SQLite's side files copy its mode.
    fs::create_dir_all(folder)?;
    let mut file = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    match file.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => return Err(error.into()),
        _ => {}
    }
    let mut db = Connection::open(path)?;
    ensure!(!db.is_readonly(rusqlite::MAIN_DB)?, "it is read-only");
    db.busy_timeout(Duration::from_secs(5))?;
    // On macOS an ordinary sync leaves the data in the drive's cache. Elsewhere this does nothing.
    db.pragma_update(None, "fullfsync", true)?;
    if version(&db)? < MIGRATIONS.len() {
        let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // Another process may have migrated it since we looked.
        for migration in &MIGRATIONS[version(&transaction)?..] {
            transaction.execute_batch(migration)?;
        }
        transaction.pragma_update(None, "user_version", MIGRATIONS.len() as i64)?;
        transaction.commit()?;
    }
    use_write_ahead_log(&db)?;
    Ok(db)
}

/// SQLite ignores the busy timeout for this pragma, so retry while another process opens the file.
fn use_write_ahead_log(db: &Connection) -> rusqlite::Result<()> {
    let switch = || db.pragma_update(None, "journal_mode", "WAL");
    for _ in 0..100 {
        match switch() {
            Err(error) if error.sqlite_error_code() == Some(rusqlite::ErrorCode::DatabaseBusy) => {
                std::thread::sleep(Duration::from_millis(20));
            }
            other => return other,
        }
    }
    switch()
}

fn version(db: &Connection) -> anyhow::Result<usize> {
    let version = db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize;
    ensure!(
        version <= MIGRATIONS.len(),
        "a newer Thinwire wrote it (version {version}; this one reads up to {}). Upgrade Thinwire",
        MIGRATIONS.len()
    );
    Ok(version)
}
