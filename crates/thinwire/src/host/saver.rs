//! Stores a room's saves without making the room wait.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::node::Node;
use crate::store::{Expect, Kind};

const RETRY: Duration = Duration::from_secs(1);

/// Writes one record. A save that is still waiting is replaced by a newer one.
pub struct Saver {
    /// None to delete the record.
    latest: watch::Sender<Option<Vec<u8>>>,
    task: JoinHandle<()>,
}

impl Saver {
    pub fn new(node: Arc<Node>, kind: Kind, key: String) -> Self {
        let (latest, saves) = watch::channel(None);
        Self { latest, task: tokio::spawn(write_all(node, kind, key, saves)) }
    }

    pub fn save(&self, value: Vec<u8>) {
        self.latest.send_replace(Some(value));
    }

    pub fn delete(&self) {
        self.latest.send_replace(None);
    }

    /// Waits until the last save is stored, or the server has to stop without it.
    pub async fn finish(self) {
        drop(self.latest);
        let _ = self.task.await;
    }
}

async fn write_all(
    node: Arc<Node>,
    kind: Kind,
    key: String,
    mut saves: watch::Receiver<Option<Vec<u8>>>,
) {
    let mut failing = false;
    while failing || saves.changed().await.is_ok() {
        let latest = saves.borrow_and_update().clone();
        let written = match latest {
            Some(value) => node.store.put(kind, &key, value, Expect::Anything).await.map(drop),
            None => node.store.delete(kind, &key).await.map(drop),
        };
        match (&written, failing) {
            (Err(error), false) => {
                tracing::error!(%error, room = ?key, "cannot save; will keep trying")
            }
            (Ok(()), true) => tracing::info!(room = ?key, "saved again"),
            _ => {}
        }
        failing = written.is_err();
        if failing {
            node.metrics.failed_saves.inc();
            tokio::time::sleep(RETRY).await;
        }
    }
}
