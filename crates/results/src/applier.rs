//! Applies one room's outcomes as its saves are stored, without making the room wait.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use thinwire_host::{Fence, RoomHandle};
use thinwire_native::{NativeRoom, PendingOutcomes, Request};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::sleep;

use crate::change::Change;
use crate::service::Results;

const RETRY: Duration = Duration::from_millis(500);

/// A room's link to [`Results`].
pub struct Applier {
    results: Arc<Results>,
    game: String,
    room: String,
    fence: Fence,
    /// None until the room has its first outcomes.
    worker: Option<Worker>,
    /// The users whose departure has been announced, but not yet announced as settled.
    departed: HashSet<String>,
}

struct Worker {
    /// The sealed batches of the latest save that was stored.
    stored: watch::Sender<Option<PendingOutcomes>>,
    task: JoinHandle<()>,
}

impl Applier {
    /// For a room that this node has claimed, under this fence.
    pub fn new(results: Arc<Results>, game: &str, room: &str, fence: Fence) -> Self {
        let (game, room) = (game.into(), room.into());
        Self { results, game, room, fence, worker: None, departed: HashSet::new() }
    }

    /// Returns the callback for when the save with these sealed batches is stored. The batches are
    /// then applied, with retries, and `room` is told.
    pub fn when_stored(
        &mut self,
        sealed: PendingOutcomes,
        room: &RoomHandle<NativeRoom>,
    ) -> impl Fn() + Send + Sync + 'static {
        let worker = self.worker.get_or_insert_with(|| {
            let (stored, saves) = watch::channel(None);
            let work = work(self.results.clone(), saves, self.fence.clone(), room.clone());
            Worker { stored, task: tokio::spawn(work) }
        });
        let stored = worker.stored.clone();
        move || drop(stored.send_replace(Some(sealed.clone())))
    }

    /// Tells every node that a user has left, or that their last outcomes here have taken effect.
    pub fn announce_departure(&mut self, user: String, is_settled: bool) {
        match is_settled {
            true => self.departed.remove(&user),
            false => self.departed.insert(user.clone()),
        };
        let (game, room) = (self.game.clone(), self.room.clone());
        self.results.publish(Change::Departure { game, user, room, is_settled });
    }

    /// Stops, before the room's claim is given up. What is left is in the save, for its next owner.
    pub async fn finish(mut self) {
        if let Some(Worker { task, .. }) = self.worker.take() {
            task.abort();
            let _ = task.await;
        }
        for user in std::mem::take(&mut self.departed) {
            self.announce_departure(user, true);
        }
    }
}

/// A room that panics gives up its claim without finishing.
impl Drop for Applier {
    fn drop(&mut self) {
        self.worker.as_ref().inspect(|worker| worker.task.abort());
    }
}

async fn work(
    results: Arc<Results>,
    mut saves: watch::Receiver<Option<PendingOutcomes>>,
    fence: Fence,
    room: RoomHandle<NativeRoom>,
) {
    let (mut applied, mut failing) = (0, false);
    while (failing || saves.changed().await.is_ok()) && fence.holds() {
        let Some(mut pending) = saves.borrow_and_update().clone() else { continue };
        // Skip applied batches: the room may have made this save before it was told of them.
        pending.batches.retain(|batch| batch.number > applied);
        let Some(last) = pending.batches.last().map(|batch| batch.number) else { continue };
        match results.apply(&pending, &|| fence.holds()).await {
            Ok(()) => {
                (applied, failing) = (last, false);
                room.tell(Request::Applied(last));
            }
            Err(error) => {
                if !std::mem::replace(&mut failing, true) {
                    let room = &pending.room.code;
                    tracing::error!(%error, room, "cannot store a game's outcomes; will keep trying");
                }
                results.metrics.failed_applies.inc();
                sleep(RETRY).await;
            }
        }
    }
}
