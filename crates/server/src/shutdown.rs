//! The order in which a node stops.

use std::time::Duration;

use thinwire_host::NodePhase;
use thinwire_net::{CLOSE_TIMEOUT, Network};
use thinwire_rooms::Close;
use thinwire_store::Store;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::protocols::Protocols;

/// How long rooms have for their last saves.
const SAVE_TIMEOUT: Duration = Duration::from_secs(8);

const CHECKPOINT_TIMEOUT: Duration = Duration::from_secs(5);

/// Waits for a drain or a stop, and carries it out. Rooms end before connections do, so that
/// members get their room's own last message, and its save has all that they were sent.
pub async fn shut_down_in_order(protocols: &Protocols, network: &Network) {
    let hosting = &protocols.hosting;
    hosting.reached(NodePhase::Draining).await;
    hosting.room_tasks.close();
    let out_of_time = async {
        hosting.reached(NodePhase::Stopping).await;
        sleep(SAVE_TIMEOUT).await;
    };
    let drain_deadline = Instant::now() + hosting.settings.drain.drop_dead;
    let emptied = async {
        hosting.room_tasks.wait().await;
        let _ = timeout_at(drain_deadline, wait_for_remote_members(protocols)).await;
    };
    tokio::select! {
        () = emptied => {}
        () = out_of_time => {
            let rooms = hosting.room_tasks.len();
            tracing::error!(rooms, "stopping without these rooms' last saves");
        }
    }
    hosting.enter(NodePhase::Stopping);
    network.stopping.cancel();
    for (_, directory) in protocols.directories() {
        directory.connections().all().iter().for_each(|writer| writer.close(Close::SHUTDOWN));
    }
    network.tasks.close();
    let _ = timeout(CLOSE_TIMEOUT, network.tasks.wait()).await;
    if let Some(cluster) = &hosting.cluster {
        cluster.leave().await;
    }
    if let Store::Sqlite(sqlite) = &hosting.store
        && !matches!(timeout(CHECKPOINT_TIMEOUT, sqlite.checkpoint()).await, Ok(Ok(())))
    {
        tracing::warn!("the latest data is still in thinwire.db-wal; keep that with thinwire.db");
    }
    tracing::info!("stopped");
}

/// A draining node also holds sockets of players in other nodes' rooms. It waits for those whose
/// clients would not reconnect by themselves.
async fn wait_for_remote_members(protocols: &Protocols) {
    let any_would_be_dropped = || {
        let directories = protocols.directories().filter(|(_, it)| !it.clients_resume());
        directories.flat_map(|(_, it)| it.connections().all()).any(|writer| writer.is_seated())
    };
    let hosting = &protocols.hosting;
    while hosting.cluster.is_some()
        && hosting.phase() == NodePhase::Draining
        && any_would_be_dropped()
    {
        sleep(Duration::from_millis(100)).await;
    }
}
