//! A node's chores in a cluster: its lease, its figures, and the rooms that lack a node.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use super::Cluster;
use super::lease::RENEW_EVERY;
use super::post::Post;
use crate::dialect::{native, okayworld};
use crate::metrics::Figures;
use crate::node::{Node, Phase};

const REPORT_EVERY: Duration = Duration::from_secs(1);
const ADOPT_EVERY: Duration = Duration::from_secs(1);
const SWEEP_EVERY: Duration = Duration::from_secs(3600);

pub async fn run(node: &Arc<Node>, cluster: &Cluster) {
    tokio::join!(keep_lease(node, cluster), report(node, cluster), adopt(node), sweep(cluster));
}

async fn keep_lease(node: &Node, cluster: &Cluster) {
    let mut trusted = Some(cluster.leases.term());
    loop {
        sleep(RENEW_EVERY).await;
        if let Err(error) = cluster.leases.renew().await {
            tracing::debug!(%error, "cannot renew the lease");
        }
        // Rooms see this for themselves, before they next act.
        if trusted.take_if(|term| !term.holds()).is_some() {
            tracing::error!("this node's lease has lapsed, and its lasting rooms are free to move");
            okayworld::log_out_all(node);
        }
        if trusted.is_none() {
            trusted = Some(cluster.leases.term()).filter(|term| term.holds());
            trusted.as_ref().inspect(|_| tracing::info!("this node has a lease again"));
        }
    }
}

async fn report(node: &Node, cluster: &Cluster) {
    loop {
        cluster.broadcast(&Post::Status(Figures::of(node).to_json().into()));
        sleep(REPORT_EVERY).await;
    }
}

/// A resume brings its room back by itself. This is for rooms whose clients never come, or only
/// reach a node that is draining.
async fn adopt(node: &Arc<Node>) {
    let mut hopeless = Default::default();
    while node.phase() == Phase::Serving {
        native::revive_all(node, &mut hopeless).await;
        sleep(ADOPT_EVERY).await;
    }
}

async fn sweep(cluster: &Cluster) {
    loop {
        if let Err(error) = cluster.leases.sweep().await {
            tracing::debug!(%error, "cannot sweep the claims");
        }
        sleep(SWEEP_EVERY).await;
    }
}
