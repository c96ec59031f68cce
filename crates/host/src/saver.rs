//! Stores a room's saves without making the room wait.

use std::sync::Arc;
use std::time::{Duration, Instant};

use thinwire_store::{Expect, RecordKind, SharedRecord, StoreError, StoreResult};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::Hosting;
use crate::claims::Fence;

const RETRY: Duration = Duration::from_millis(500);
const CHECK_DEPENDENCY_EVERY: Duration = Duration::from_secs(60);

/// Only a few saves above this size run at once, so that they cannot hold up small ones at a stop.
const LARGE_BYTES: usize = 64 << 10;

/// None deletes the record.
type Save = Option<Vec<u8>>;

/// What to call once a save is in the store.
type WhenStored = Option<Arc<dyn Fn() + Send + Sync>>;

/// Writes one record. A save that is still waiting is replaced by a newer one.
pub struct Saver {
    latest: watch::Sender<(Save, WhenStored)>,
    task: JoinHandle<()>,
}

impl Saver {
    /// It writes only while `fence` holds.
    pub(crate) fn new(
        hosting: Arc<Hosting>,
        fence: Fence,
        kind: RecordKind,
        key: String,
        dependency: Option<Arc<SharedRecord>>,
    ) -> Self {
        let (latest, saves) = watch::channel((None, None));
        let writer = SaveWriter {
            hosting,
            kind,
            key,
            dependency,
            dependency_checked: None,
            fence,
            expect: None,
        };
        Self { latest, task: tokio::spawn(writer.write_all(saves)) }
    }

    /// Replaces the record.
    pub fn save(&self, value: Vec<u8>) {
        self.latest.send_replace((Some(value), None));
    }

    /// Like [`Self::save`], and calls `when_stored` once the store has the value. There is no call
    /// if a newer save replaces it first.
    pub fn save_then(&self, value: Vec<u8>, when_stored: impl Fn() + Send + Sync + 'static) {
        self.latest.send_replace((Some(value), Some(Arc::new(when_stored))));
    }

    /// Deletes the record.
    pub fn delete(&self) {
        self.latest.send_replace((None, None));
    }

    /// Waits until the last save is stored, or until the room may be another node's.
    pub async fn finish(self) {
        drop(self.latest);
        let _ = self.task.await;
    }
}

struct SaveWriter {
    hosting: Arc<Hosting>,
    kind: RecordKind,
    key: String,
    dependency: Option<Arc<SharedRecord>>,
    /// When the dependency was last seen in the store. None while no stored save refers to it.
    dependency_checked: Option<Instant>,
    fence: Fence,
    /// The record as our last write left it, if we know.
    expect: Option<Expect>,
}

impl SaveWriter {
    async fn write_all(mut self, mut saves: watch::Receiver<(Save, WhenStored)>) {
        let (hosting, mut failing) = (self.hosting.clone(), false);
        while (failing || saves.changed().await.is_ok()) && self.fence.holds() {
            let is_large = saves.borrow().0.as_ref().is_some_and(|save| save.len() > LARGE_BYTES);
            let turn = if is_large { hosting.large_saves.acquire().await.ok() } else { None };
            let (latest, when_stored) = saves.borrow_and_update().clone();
            let written = self.write_with_dependency(latest).await;
            drop(turn);
            match (&written, failing) {
                (Err(error), false) => {
                    tracing::error!(%error, room = self.key, "cannot save; will keep trying")
                }
                (Ok(()), true) => tracing::info!(room = self.key, "saved again"),
                _ => {}
            }
            failing = written.is_err();
            if failing {
                self.hosting.failed_saves.inc();
                tokio::time::sleep(RETRY).await;
            } else if let Some(when_stored) = when_stored {
                when_stored();
            }
        }
        if self.dependency_checked.is_some()
            && let Err(error) = self.ensure_dependency().await
        {
            tracing::warn!(%error, room = self.key, "cannot check what the last save refers to");
        }
    }

    /// The dependency is stored before the first save, so that a crash leaves no save without it.
    /// It is checked again afterwards, since a sweep may delete it until a stored save refers to
    /// it. A sweep that notices the save restores it, but that can fail, so the check is also
    /// repeated.
    async fn write_with_dependency(&mut self, save: Save) -> StoreResult<()> {
        if save.is_none() {
            self.dependency_checked = None;
            return self.write(None).await;
        }
        if self.dependency_checked.is_none() {
            self.ensure_dependency().await?;
        }
        self.write(save).await?;
        if self.dependency_checked.is_none_or(|at| at.elapsed() >= CHECK_DEPENDENCY_EVERY) {
            self.ensure_dependency().await?;
            self.dependency_checked = Some(Instant::now());
        }
        Ok(())
    }

    async fn ensure_dependency(&self) -> StoreResult<()> {
        let Some(dependency) = &self.dependency else { return Ok(()) };
        dependency.ensure(&self.hosting.store).await
    }

    /// Read the revision, check the lease, then compare and swap. A later owner changes the
    /// revision before anything else, so however late this write arrives, it cannot replace theirs.
    async fn write(&mut self, save: Save) -> StoreResult<()> {
        let (store, kind, key) = (&self.hosting.store, self.kind, &self.key);
        let expect = match self.expect.take() {
            _ if !self.fence.can_lapse() => Expect::Anything,
            Some(known) => known,
            None => Expect::unchanged(store.get(kind, key).await?.as_ref()),
        };
        let overtaken = || StoreError::new("another node may have taken the room over");
        self.fence.holds().then_some(()).ok_or_else(overtaken)?;
        match save {
            Some(value) => {
                let revision = store.put(kind, key, value, expect).await?.ok_or_else(overtaken)?;
                self.expect = Some(Expect::Revision(revision));
            }
            None => drop(store.delete_if(kind, key, expect).await?),
        }
        Ok(())
    }
}
