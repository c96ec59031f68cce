//! This node's part in the cluster, from joining to leaving.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::future::join_all;
use prometheus_client::metrics::counter::Counter;
use thinwire_rooms::ListedRoom;
use thinwire_store::nats::Nats;
use thinwire_store::{StoreError, StoreResult};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::channel::KEEPALIVE;
use crate::lease::RENEW_EVERY;
use crate::membership::Membership;
use crate::peer::Peer;
use crate::transport::Transport;
use crate::wire::rooms::WireListedRoom;
use crate::wire::{NodeId, PeerMessage, RoomKey};
use crate::{Delegate, Leases, LocalRoom, RemoteFanout};

/// How long a node waits for others when it joins, syncs with one of them or leaves.
const PEER_TIMEOUT: Duration = Duration::from_secs(2);

/// How long [`Cluster::sync_with_all`] waits: ten keepalives. A dead peer is dropped only after
/// four seconds of silence, and must not hold everything up for that long.
const SYNC_ALL_TIMEOUT: Duration = Duration::from_secs(1);

const SWEEP_CLAIMS_EVERY: Duration = Duration::from_secs(3600);

/// This node, as a member of its cluster.
pub struct Cluster {
    /// This node's id.
    pub id: NodeId,
    /// Who holds which name.
    pub leases: Arc<Leases>,
    /// Packets that arrived after one had gone missing.
    pub gaps: Counter,
    nats: Nats,
    membership: Arc<Membership>,
    left: CancellationToken,
}

impl Cluster {
    /// Takes a lease. Nothing is sent to other nodes until [`Cluster::join`].
    pub async fn new(nats: Nats) -> anyhow::Result<Arc<Self>> {
        // The id has 48 bits, so that a JavaScript number holds it exactly.
        let id = rand::random::<NodeId>() >> 16;
        let leases = Leases::open(&nats, id).await?;
        let (gaps, membership, left) = Default::default();
        Ok(Arc::new(Self { id, leases, gaps, nats, membership, left }))
    }

    /// Starts to take part, and waits until the other nodes have listed their rooms.
    pub async fn join(&self, delegate: Arc<dyn Delegate>) -> anyhow::Result<()> {
        let mut others = self.leases.nodes().await?;
        others.retain(|id| *id != self.id);
        let (nats, membership) = (self.nats.clone(), self.membership.clone());
        let transport =
            Transport::new(self.id, nats, membership, delegate.clone(), self.gaps.clone());
        self.spawn(transport.start().await?);
        self.spawn(renew_lease(self.leases.clone(), delegate));
        self.spawn(sweep_claims(self.leases.clone()));
        let mut accounted_for = self.membership.accounted_for.subscribe();
        let all = accounted_for.wait_for(|known| others.iter().all(|id| known.contains(id)));
        let _ = timeout(PEER_TIMEOUT, all).await;
        Ok(())
    }

    /// Runs a task until this node has left the cluster.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.left.clone().run_until_cancelled_owned(task));
    }

    /// Waits for the last messages to arrive, says goodbye, and frees every claim.
    pub async fn leave(&self) {
        let has_unacknowledged = |peer: &Arc<Peer>| {
            peer.channel.lock().as_ref().is_some_and(|channel| !channel.is_acknowledged())
        };
        let delivered = async {
            while self.membership.peers().iter().any(has_unacknowledged) {
                sleep(Duration::from_millis(10)).await;
            }
        };
        let _ = timeout(PEER_TIMEOUT, delivered).await;
        self.membership.broadcast(&PeerMessage::Goodbye);
        // A goodbye is never acknowledged, so only give it the time to be sent.
        sleep(KEEPALIVE).await;
        self.left.cancel();
        let _ = self.leases.end(&self.leases.term()).await;
    }

    /// Fails at once while NATS is out of reach.
    pub fn check_connected(&self) -> StoreResult<()> {
        self.nats.check()
    }

    /// Waits until this node has handled all that another had queued for it before now, such as
    /// the listing of a new room. There is nothing to wait for from a node that is not a peer.
    pub async fn sync_with(&self, node: NodeId) -> StoreResult<()> {
        self.nats.check()?;
        let peers = self.membership.peers();
        let Some(peer) = peers.iter().find(|peer| peer.id == node) else { return Ok(()) };
        let replied = timeout(PEER_TIMEOUT, peer.sync()).await.is_ok();
        // The reply may be queued behind large messages. Then a stale list is better than a
        // refusal.
        if replied || peer.channel.lock().as_ref().is_some_and(|it| it.is_alive(Instant::now())) {
            return Ok(());
        }
        Err(StoreError::new("this node cannot reach NATS or the room's node; try again shortly"))
    }

    /// Like [`Self::sync_with`], for every peer that answers in time.
    pub async fn sync_with_all(&self) {
        let peers = self.membership.peers();
        let _ = timeout(SYNC_ALL_TIMEOUT, join_all(peers.iter().map(|peer| peer.sync()))).await;
    }

    /// Tells the others not to count on this node to take their rooms over.
    pub fn announce_drain(&self) {
        self.membership.announce_drain();
    }

    /// Whether any other node would take a room over.
    pub fn has_successor(&self) -> bool {
        self.membership.peers().iter().any(|peer| !peer.draining.load(Ordering::Relaxed))
    }

    /// Sends this node's figures to the others.
    pub fn publish_status(&self, status: Bytes) {
        self.membership.broadcast(&PeerMessage::Status(status));
    }

    /// The latest figures of each other node.
    pub fn statuses(&self) -> Vec<Bytes> {
        self.membership.peers().iter().filter_map(|peer| peer.status.lock().clone()).collect()
    }

    /// Hands a notice to the [`Delegate`] of every other node.
    pub fn notify(&self, notice: Bytes) {
        self.membership.broadcast(&PeerMessage::Notice(notice));
    }

    /// Tells the others of a room of ours that is new or has changed.
    pub fn list(&self, key: RoomKey, protocol: &str, listed: ListedRoom, room: Arc<dyn LocalRoom>) {
        let (protocol, listed) = (protocol.to_owned(), WireListedRoom(listed));
        self.membership.list(key, room, &PeerMessage::Listed { room: key, protocol, listed });
    }

    /// Tells the others that a room of ours takes no more members.
    pub fn unlist(&self, key: RoomKey) {
        self.membership.unlist(key);
    }

    /// The fan-out from a local room to its members on other nodes.
    pub fn fanout(&self, key: RoomKey) -> RemoteFanout {
        RemoteFanout::new(self.membership.clone(), key)
    }
}

async fn renew_lease(leases: Arc<Leases>, delegate: Arc<dyn Delegate>) {
    let mut trusted = Some(leases.term());
    loop {
        sleep(RENEW_EVERY).await;
        if let Err(error) = leases.renew().await {
            tracing::debug!(%error, "cannot renew the lease");
        }
        // Rooms need not be told. Each checks the term before it acts.
        if trusted.take_if(|term| !term.holds()).is_some() {
            tracing::error!("this node's lease has lapsed, and its lasting rooms are free to move");
            delegate.handle_lease_lapse();
        }
        if trusted.is_none() {
            trusted = Some(leases.term()).filter(|term| term.holds());
            trusted.as_ref().inspect(|_| tracing::info!("this node has a lease again"));
        }
    }
}

async fn sweep_claims(leases: Arc<Leases>) {
    loop {
        if let Err(error) = leases.sweep().await {
            tracing::debug!(%error, "cannot sweep the claims");
        }
        sleep(SWEEP_CLAIMS_EVERY).await;
    }
}
