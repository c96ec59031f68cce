//! The one task that carries every channel over NATS.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use async_nats::Subscriber;
use futures_util::{FutureExt, StreamExt};
use tokio::task::unconstrained;
use tokio::time::{MissedTickBehavior, interval, sleep_until};

use super::channel::{KEEPALIVE, Segment};
use super::neighbour::Neighbour;
use super::peer::Peer;
use super::post::Packet;
use super::{Cluster, NodeId};
use crate::node::Node;

const HELLO_EVERY: Duration = Duration::from_millis(500);

/// The least time between two rounds of sending. Like an outbox's wait, it lets posts share a
/// packet when there are many, and delays none when there are few.
const PACE: Duration = Duration::from_millis(1);

pub struct Exchange {
    node: Arc<Node>,
    cluster: Arc<Cluster>,
    neighbours: HashMap<NodeId, Neighbour>,
    /// The highest that we have seen or used.
    session: u64,
}

impl Exchange {
    pub fn new(node: Arc<Node>, cluster: Arc<Cluster>) -> Self {
        let session = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        Self { node, cluster, neighbours: HashMap::new(), session }
    }

    pub async fn run(mut self, direct: Subscriber, to_all: Subscriber) {
        let mut packets = futures_util::stream::select(direct, to_all);
        let (mut keepalive, mut hello) = (interval(KEEPALIVE / 2), interval(HELLO_EVERY));
        keepalive.set_missed_tick_behavior(MissedTickBehavior::Skip);
        hello.set_missed_tick_behavior(MissedTickBehavior::Skip);
        let (wake, mut rested) = (self.cluster.wake_exchange.clone(), Instant::now());
        loop {
            let posted = async move |wake: &tokio::sync::Notify| {
                if Instant::now() < rested {
                    sleep_until(rested.into()).await;
                }
                wake.notified().await;
            };
            tokio::select! {
                Some(message) = packets.next() => self.receive(&message.payload),
                () = posted(&wake) => rested = self.send() + PACE,
                _ = keepalive.tick() => { self.send(); }
                _ = hello.tick() => self.publish(None, &Packet::Hello(self.cluster.id)),
            }
        }
    }

    fn receive(&mut self, packet: &[u8]) {
        match postcard::from_bytes(packet) {
            Ok(Packet::Hello(from))
                if from == self.cluster.id || self.neighbours.contains_key(&from) => {}
            Ok(Packet::Hello(from)) => self.connect(from, self.session + 1),
            Ok(Packet::Segment { from, session, segment }) => {
                self.session = self.session.max(session);
                match self.neighbours.get(&from).map(|known| known.peer.session) {
                    Some(ours) if ours == session => self.take(from, &segment),
                    // They will hear of ours.
                    Some(ours) if ours > session => {}
                    Some(_) => {
                        self.connect(from, session);
                        self.take(from, &segment);
                    }
                    // This may be the middle of a channel that we have given up.
                    None => self.connect(from, self.session + 1),
                }
            }
            Ok(Packet::Marker(marker)) => {
                self.cluster.markers.send_modify(|last| *last = marker.max(*last))
            }
            Err(error) => tracing::warn!(%error, "a packet from NATS cannot be read"),
        }
    }

    fn connect(&mut self, id: NodeId, session: u64) {
        self.session = self.session.max(session);
        if self.neighbours.remove(&id).is_none() {
            tracing::info!(node = id, "found a node");
        }
        let peer = Peer::new(id, session, self.cluster.wake_exchange.clone());
        self.neighbours.insert(id, Neighbour::new(self.node.clone(), self.cluster.clone(), peer));
    }

    fn take(&mut self, from: NodeId, segment: &Segment) {
        let Some(neighbour) = self.neighbours.get_mut(&from) else { return };
        let posts: Vec<_> = {
            let Some(channel) = &mut *neighbour.peer.channel.lock() else { return };
            if channel.handle_segment(Instant::now(), segment).is_err() {
                self.cluster.gaps.inc();
            }
            std::iter::from_fn(|| channel.poll_message()).collect()
        };
        match posts.iter().try_for_each(|post| neighbour.handle(post)) {
            // A long post needs acknowledging before any other is sent.
            Ok(()) if posts.is_empty() => self.cluster.wake_exchange.notify_one(),
            Ok(()) => {}
            Err(cause) => self.give_up(from, cause),
        }
    }

    /// Sends what every channel has, and returns when it began.
    fn send(&mut self) -> Instant {
        let (now, from, most) = (Instant::now(), self.cluster.id, self.cluster.nats.part_bytes());
        let mut failed = Vec::new();
        for Neighbour { peer, .. } in self.neighbours.values() {
            let Some(channel) = &mut *peer.channel.lock() else { continue };
            failed.extend(channel.failure(now).map(|cause| (peer.id, cause)));
            while let Some(segment) = channel.poll_segment(now, most) {
                self.publish(
                    Some(peer.id),
                    &Packet::Segment { from, session: peer.session, segment },
                );
            }
        }
        failed.into_iter().for_each(|(id, cause)| self.give_up(id, cause));
        now
    }

    fn give_up(&mut self, id: NodeId, cause: &str) {
        tracing::warn!(node = id, cause, "lost a node");
        self.neighbours.remove(&id);
    }

    /// A packet that NATS cannot take now is dropped, like any that it loses on the way.
    fn publish(&self, to: Option<NodeId>, packet: &Packet) {
        unconstrained(self.cluster.publish(to, packet)).now_or_never();
    }
}
