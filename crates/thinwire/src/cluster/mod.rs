//! Several nodes as one server, on NATS. A single node has none of this.
//!
//! JetStream decides who runs a room ([`lease`]). That node lists the room to all others, where a
//! [`proxy`] takes its place in the directory, so sessions never know where a room is. Requests and
//! deliveries travel as [`post`]s on one [`channel`] for each pair of nodes.

mod channel;
mod exchange;
mod keeper;
mod lease;
mod neighbour;
mod outposts;
mod peer;
mod post;
mod proxy;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use bytes::Bytes;
use exchange::Exchange;
pub use lease::{Lease, Leases, Term};
use outposts::Inlet;
pub use outposts::Outposts;
use parking_lot::Mutex;
use peer::Peer;
use post::{Packet, Post, VERSION, encode};
use prometheus_client::metrics::counter::Counter;
use thinwire_rooms::ClientId;
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::host::{Hosted, Listed, RoomHandle};
use crate::node::{Node, Notice};
use crate::store::Stored;
use crate::store::nats::{self, Nats};

/// One run of one process.
pub type NodeId = u64;

/// One opening of a room: the revision of its claim. Of two with the same id, the higher is real.
pub type RoomKey = u64;

/// How long a node waits for others when it joins, catches up or leaves.
const PATIENCE: Duration = Duration::from_secs(2);

const MARKER_ATTEMPTS: u32 = 4;

pub struct Cluster {
    pub id: NodeId,
    pub nats: Nats,
    pub leases: Arc<Leases>,
    /// Packets that arrived after one had gone missing.
    pub gaps: Counter,
    /// One lock, so that a new peer gets each room's listing and then every change to it.
    shared: Mutex<Shared>,
    wake_exchange: Arc<Notify>,
    introduced: watch::Sender<HashSet<NodeId>>,
    last_marker: AtomicU64,
    markers: watch::Sender<u64>,
    left: CancellationToken,
}

#[derive(Default)]
struct Shared {
    peers: Vec<Arc<Peer>>,
    retiring: bool,
    /// Our rooms, each with its latest [`Post::Listed`].
    rooms: HashMap<RoomKey, (Arc<dyn Inlet>, Bytes)>,
}

impl Cluster {
    pub async fn new(nats: Nats) -> anyhow::Result<Arc<Self>> {
        // Small enough for JavaScript's numbers.
        let id = rand::random::<NodeId>() >> 16;
        Ok(Arc::new(Self {
            id,
            leases: Leases::open(&nats, id).await?,
            nats,
            gaps: Counter::default(),
            shared: Mutex::default(),
            wake_exchange: Arc::default(),
            introduced: watch::Sender::new(HashSet::from([id])),
            last_marker: AtomicU64::new(0),
            markers: watch::Sender::new(0),
            left: CancellationToken::new(),
        }))
    }

    /// Starts to take part, and waits until the other nodes have listed their rooms.
    pub async fn join(self: &Arc<Self>, node: &Arc<Node>) -> anyhow::Result<()> {
        let direct = self.nats.client.subscribe(self.subject(Some(self.id))).await?;
        let to_all = self.nats.client.subscribe(self.subject(None)).await?;
        let exchange = Exchange::new(node.clone(), self.clone()).run(direct, to_all);
        tokio::spawn(self.left.clone().run_until_cancelled_owned(exchange));
        let (cluster, node) = (self.clone(), node.clone());
        let (others, mut introduced) = (self.leases.nodes().await?, self.introduced.subscribe());
        tokio::spawn(
            self.left
                .clone()
                .run_until_cancelled_owned(async move { keeper::run(&node, &cluster).await }),
        );
        let _ = timeout(
            PATIENCE,
            introduced.wait_for(|known| others.iter().all(|id| known.contains(id))),
        )
        .await;
        Ok(())
    }

    /// Sees the last posts out, and frees every claim.
    pub async fn leave(&self) {
        let delivered = async {
            let pending =
                |peer: &Arc<Peer>| peer.channel.lock().as_ref().is_some_and(|it| !it.is_settled());
            while self.peers().iter().any(pending) {
                sleep(Duration::from_millis(10)).await;
            }
        };
        let _ = timeout(PATIENCE, delivered).await;
        self.broadcast(&Post::Goodbye);
        // It has no answer, so it is given the time to go out.
        sleep(channel::KEEPALIVE).await;
        self.left.cancel();
        let _ = self.leases.end(&self.leases.term()).await;
    }

    /// Waits until this node has heard what others had sent before now.
    pub async fn catch_up(&self) -> Stored<()> {
        self.nats.check()?;
        let marker = self.last_marker.fetch_add(1, Ordering::Relaxed) + 1;
        let mut markers = self.markers.subscribe();
        // NATS may drop a marker like anything else.
        for _ in 0..MARKER_ATTEMPTS {
            let round_trip = async {
                self.publish(Some(self.id), &Packet::Marker(marker)).await;
                let _ = markers.wait_for(|last| *last >= marker).await;
            };
            if timeout(PATIENCE / MARKER_ATTEMPTS, round_trip).await.is_ok() {
                return Ok(());
            }
        }
        Err(nats::out_of_reach())
    }

    /// Tells the others not to count on this node for their rooms.
    pub fn retire(&self) {
        self.shared.lock().retiring = true;
        self.broadcast(&Post::Retiring);
    }

    /// Whether any other node would take a room over.
    pub fn has_heir(&self) -> bool {
        self.peers().iter().any(|peer| !peer.retiring.load(Ordering::Relaxed))
    }

    /// The other nodes' latest figures, as JSON.
    pub fn statuses(&self) -> Vec<Bytes> {
        self.peers().iter().filter_map(|peer| peer.status.lock().clone()).collect()
    }

    pub fn notify(&self, notice: Notice) {
        self.broadcast(&Post::Notice(notice));
    }

    /// Tells the others of a room of ours that is new or has changed.
    pub fn list<R: Hosted>(&self, room: RoomKey, listed: &Listed, handle: &RoomHandle<R>) {
        let post = encode(&Post::Listed(room, R::DIALECT, listed.clone()));
        let mut shared = self.shared.lock();
        shared.peers.iter().for_each(|peer| peer.post_encoded(&post));
        shared.rooms.insert(room, (Arc::new(handle.clone()), post));
    }

    pub fn unlist(&self, room: RoomKey) {
        self.shared.lock().rooms.remove(&room);
        self.broadcast(&Post::Unlisted(room));
    }

    fn broadcast(&self, post: &Post) {
        let post = encode(post);
        self.shared.lock().peers.iter().for_each(|peer| peer.post_encoded(&post));
    }

    fn peers(&self) -> Vec<Arc<Peer>> {
        self.shared.lock().peers.clone()
    }

    fn welcome(&self, peer: &Arc<Peer>) {
        let mut shared = self.shared.lock();
        shared.rooms.values().for_each(|(_, listed)| peer.post_encoded(listed));
        if shared.retiring {
            peer.post(&Post::Retiring);
        }
        peer.post(&Post::Introduced);
        shared.peers.push(peer.clone());
    }

    fn forget(&self, peer: &Arc<Peer>) {
        self.shared.lock().peers.retain(|known| !Arc::ptr_eq(known, peer));
        self.introduced.send_modify(|nodes| _ = nodes.remove(&peer.id));
    }

    fn inlet(&self, room: RoomKey) -> Option<Arc<dyn Inlet>> {
        self.shared.lock().rooms.get(&room).map(|(inlet, _)| inlet.clone())
    }

    /// The peer that holds this client's socket, if it is not ours.
    fn node_of(&self, room: RoomKey, client: ClientId) -> Option<Arc<Peer>> {
        self.peers().into_iter().find(|peer| peer.guests.lock().contains(&(room, client)))
    }

    async fn publish(&self, to: Option<NodeId>, packet: &Packet) {
        if self.nats.check().is_ok() {
            let _ = self.nats.client.publish(self.subject(to), encode(packet)).await;
        }
    }

    fn subject(&self, to: Option<NodeId>) -> String {
        format!("{}.v{VERSION}.{}", self.nats.name, to.map_or("all".into(), |id| id.to_string()))
    }
}
