//! What the rooms of all protocols share.

use std::sync::Arc;

use prometheus_client::metrics::counter::Counter;
use thinwire_cluster::Cluster;
use thinwire_net::PerAddress;
use thinwire_rooms::Drain;
use thinwire_store::Store;
use tokio::sync::{Semaphore, watch};
use tokio_util::task::TaskTracker;

use crate::admission::Admission;
use crate::game_thread::GameThreads;
use crate::replay_budget::ReplayBudget;
use crate::{Claims, watchdog};

/// Large saves are limited, since each is copied on its way to the store and delays small ones.
const LARGE_SAVES_AT_ONCE: usize = 4;

/// How far a node is on its way to stopping. It never returns to an earlier phase.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum NodePhase {
    /// It opens rooms and serves players.
    Serving,
    /// It opens no rooms, and stops when the last has ended.
    Draining,
    /// Its rooms are making their last saves.
    Stopping,
}

/// The limits on rooms.
#[derive(Debug, Clone, Copy)]
pub struct HostingSettings {
    /// The most rooms in each directory, on all nodes together.
    pub max_rooms: usize,
    /// The most rooms in each directory that one address may have created on this node.
    pub rooms_per_address: PerAddress,
    /// The fraction of its cores that the process may be using when a room is created, if limited.
    pub max_cpu_load: Option<f64>,
    /// The memory for the messages that all rooms keep for members who resume.
    pub replay_bytes: usize,
    /// The part of that for the rooms that one address has created.
    pub replay_bytes_per_address: usize,
    /// How many bytes of large messages a room may have queued.
    pub bulk_bytes: usize,
    /// The timetable of a drain.
    pub drain: Drain,
}

/// The services that any room may need, and the node's phase.
pub struct Hosting {
    /// Where rooms are saved.
    pub store: Store,
    /// None on a single node.
    pub cluster: Option<Arc<Cluster>>,
    /// What keeps a room from being open twice.
    pub claims: Claims,
    /// The tasks of the rooms that this node runs.
    pub room_tasks: TaskTracker,
    /// Attempts to save a room that failed.
    pub failed_saves: Counter,
    /// Rooms that their game's rules stopped.
    pub game_faults: Counter,
    /// The limits on rooms.
    pub settings: HostingSettings,
    pub(crate) phase: watch::Sender<NodePhase>,
    pub(crate) admission: Arc<Admission>,
    pub(crate) game_threads: Arc<GameThreads>,
    pub(crate) replay_budget: Arc<ReplayBudget>,
    pub(crate) large_saves: Semaphore,
}

impl Hosting {
    /// Starts in [`NodePhase::Serving`].
    pub fn new(
        settings: HostingSettings,
        store: Store,
        cluster: Option<Arc<Cluster>>,
    ) -> Arc<Self> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let (admission, game_threads) =
            (Admission::new(cores, settings.max_cpu_load), GameThreads::new(cores));
        tokio::spawn(watchdog::run(game_threads.clone(), Arc::downgrade(&admission)));
        Arc::new(Self {
            admission,
            game_threads,
            replay_budget: ReplayBudget::new(
                settings.replay_bytes,
                settings.replay_bytes_per_address,
            ),
            large_saves: Semaphore::new(LARGE_SAVES_AT_ONCE),
            store,
            claims: Claims::new(cluster.clone()),
            cluster,
            room_tasks: TaskTracker::new(),
            failed_saves: Counter::default(),
            game_faults: Counter::default(),
            settings,
            phase: watch::Sender::new(NodePhase::Serving),
        })
    }

    /// The present phase.
    pub fn phase(&self) -> NodePhase {
        *self.phase.borrow()
    }

    /// Whether new players should be sent to this node.
    pub fn is_ready(&self) -> bool {
        self.phase() == NodePhase::Serving
            && self.cluster.as_ref().is_none_or(|cluster| cluster.check_connected().is_ok())
    }

    /// Whether the CPU load has reached the limit for new rooms.
    pub fn is_overloaded(&self) -> bool {
        self.admission.is_overloaded()
    }

    /// Waits until the node is in this phase or a later one.
    pub async fn reached(&self, phase: NodePhase) {
        let _ = self.phase.subscribe().wait_for(|current| *current >= phase).await;
    }

    /// Moves on to a phase, unless the node is past it. Each directory then tells its rooms.
    pub fn enter(&self, phase: NodePhase) {
        self.phase.send_if_modified(|current| {
            if *current >= phase {
                return false;
            }
            tracing::info!(
                "{}",
                if phase == NodePhase::Draining { "draining" } else { "stopping" }
            );
            self.cluster.as_ref().inspect(|cluster| cluster.announce_drain());
            *current = phase;
            true
        });
    }
}
