//! Stores a room's saves without making the room wait.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::Fence;
use crate::node::Node;
use crate::store::{Expect, Kind, StoreError, Stored};

const RETRY: Duration = Duration::from_millis(500);

/// None deletes the record.
type Save = Option<Vec<u8>>;

/// Writes one record. A save that is still waiting is replaced by a newer one.
pub struct Saver {
    latest: watch::Sender<Save>,
    task: JoinHandle<()>,
}

impl Saver {
    pub fn new(node: Arc<Node>, kind: Kind, key: String) -> Self {
        let (latest, saves) = watch::channel(None);
        let writer = Writer { fence: node.claims.fence(), node, kind, key, expect: None };
        Self { latest, task: tokio::spawn(writer.write_all(saves)) }
    }

    pub fn save(&self, value: Vec<u8>) {
        self.latest.send_replace(Some(value));
    }

    pub fn delete(&self) {
        self.latest.send_replace(None);
    }

    /// Waits until the last save is stored, or the room may be another node's.
    pub async fn finish(self) {
        drop(self.latest);
        let _ = self.task.await;
    }
}

struct Writer {
    node: Arc<Node>,
    kind: Kind,
    key: String,
    fence: Fence,
    /// The record as our last write left it, if we know.
    expect: Option<Expect>,
}

impl Writer {
    async fn write_all(mut self, mut saves: watch::Receiver<Save>) {
        let mut failing = false;
        while (failing || saves.changed().await.is_ok()) && self.fence.holds() {
            let latest = saves.borrow_and_update().clone();
            let written = self.write(latest).await;
            match (&written, failing) {
                (Err(error), false) => {
                    tracing::error!(%error, room = self.key, "cannot save; will keep trying")
                }
                (Ok(()), true) => tracing::info!(room = self.key, "saved again"),
                _ => {}
            }
            failing = written.is_err();
            if failing {
                self.node.metrics.failed_saves.inc();
                tokio::time::sleep(RETRY).await;
            }
        }
    }

    /// The revision is one from before the fence was seen to hold. A later owner changes it before
    /// anything else, so however late this write arrives, it cannot replace theirs.
    async fn write(&mut self, save: Save) -> Stored<()> {
        let (store, kind, key) = (&self.node.store, self.kind, &self.key);
        let expect = match self.expect.take() {
            _ if !self.fence.can_fall() => Expect::Anything,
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
