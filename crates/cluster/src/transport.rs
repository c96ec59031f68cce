//! The one task that carries every channel over NATS.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use async_nats::{Message, SubscribeError};
use futures_util::{FutureExt, StreamExt};
use prometheus_client::metrics::counter::Counter;
use thinwire_store::nats::Nats;
use tokio::sync::Notify;
use tokio::task::unconstrained;
use tokio::time::{MissedTickBehavior, interval, sleep_until};

use crate::Delegate;
use crate::channel::KEEPALIVE;
use crate::dispatcher::Dispatcher;
use crate::membership::Membership;
use crate::peer::Peer;
use crate::wire::{NodeId, Packet, Segment, Unreadable, VERSION, decode, encode};

const HELLO_EVERY: Duration = Duration::from_millis(500);

/// The least time between two rounds of sending. Like an outbox's pacing, it lets messages share a
/// packet when there are many, and delays none when there are few.
const PACE: Duration = Duration::from_millis(1);

/// Subjects are `CLUSTER.vVERSION.NODE`, or `CLUSTER.vVERSION.all`.
pub struct Transport {
    id: NodeId,
    nats: Nats,
    membership: Arc<Membership>,
    delegate: Arc<dyn Delegate>,
    gaps: Counter,
    dispatchers: HashMap<NodeId, Dispatcher>,
    /// Notified when a channel has something to send.
    wake: Arc<Notify>,
    /// The highest session number that we have seen or used.
    session: u64,
}

impl Transport {
    pub fn new(
        id: NodeId,
        nats: Nats,
        membership: Arc<Membership>,
        delegate: Arc<dyn Delegate>,
        gaps: Counter,
    ) -> Self {
        let session = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let (dispatchers, wake) = Default::default();
        Self { id, nats, membership, delegate, gaps, dispatchers, wake, session }
    }

    /// Subscribes, and returns the task to run.
    pub async fn start(mut self) -> Result<impl Future<Output = ()>, SubscribeError> {
        let direct = self.nats.client.subscribe(self.subject(Some(self.id))).await?;
        let hellos = self.nats.client.subscribe(format!("{}.*.all", self.nats.name)).await?;
        let mut packets = futures_util::stream::select(direct, hellos);
        let (mut keepalive, mut hello) = (interval(KEEPALIVE / 2), interval(HELLO_EVERY));
        keepalive.set_missed_tick_behavior(MissedTickBehavior::Skip);
        hello.set_missed_tick_behavior(MissedTickBehavior::Skip);
        let (wake, mut next_round) = (self.wake.clone(), Instant::now());
        Ok(async move {
            loop {
                tokio::select! {
                    Some(packet) = packets.next() => self.receive(&packet),
                    () = woken_after(next_round, &wake) => next_round = self.send() + PACE,
                    _ = keepalive.tick() => { self.send(); }
                    _ = hello.tick() => self.publish(None, &Packet::Hello(self.id)),
                }
            }
        })
    }

    fn receive(&mut self, packet: &Message) {
        match decode(&packet.payload) {
            Ok(Packet::Hello(from)) => self.handle_hello(from, &packet.subject),
            Ok(Packet::Segment { from, session, segment }) => {
                self.session = self.session.max(session);
                match self.dispatchers.get(&from).map(|known| known.peer.session) {
                    Some(ours) if ours == session => self.handle_segment(from, &segment),
                    // The peer will switch to our newer session when a segment of it arrives.
                    Some(ours) if ours > session => {}
                    Some(_) => {
                        self.connect(from, session);
                        self.handle_segment(from, &segment);
                    }
                    // This may be the middle of a channel that we have given up, so start afresh.
                    None => self.connect(from, self.session + 1),
                }
            }
            Err(Unreadable) => tracing::warn!("a packet from NATS cannot be read"),
        }
    }

    fn handle_hello(&mut self, from: NodeId, subject: &str) {
        let version = subject.split('.').nth(1).and_then(|it| it.strip_prefix('v')?.parse().ok());
        if version == Some(VERSION) {
            if from != self.id && !self.dispatchers.contains_key(&from) {
                self.connect(from, self.session + 1);
            }
        } else if self.membership.account_for(from) {
            tracing::warn!(
                node = from,
                version,
                ours = VERSION,
                "a node of another release shares the store but not its rooms"
            );
        }
    }

    fn connect(&mut self, id: NodeId, session: u64) {
        self.session = self.session.max(session);
        if self.dispatchers.remove(&id).is_none() {
            tracing::info!(node = id, "found a node");
        }
        let peer = Peer::new(id, session, self.wake.clone());
        let dispatcher = Dispatcher::new(peer, self.membership.clone(), self.delegate.clone());
        self.dispatchers.insert(id, dispatcher);
    }

    fn handle_segment(&mut self, from: NodeId, segment: &Segment) {
        let Some(dispatcher) = self.dispatchers.get_mut(&from) else { return };
        let messages: Vec<_> = {
            let Some(channel) = &mut *dispatcher.peer.channel.lock() else { return };
            if channel.handle_segment(Instant::now(), segment).is_err() {
                self.gaps.inc();
            }
            std::iter::from_fn(|| channel.poll_message()).collect()
        };
        // The middle of a long message causes no reply that could carry the acknowledgement.
        if messages.is_empty() {
            self.wake.notify_one();
        }
        for message in messages {
            match dispatcher.handle(&message) {
                Ok(ControlFlow::Continue(())) => {}
                Ok(ControlFlow::Break(())) => return self.give_up(from, "it has stopped"),
                Err(Unreadable) => {
                    return self.give_up(from, "it sent something that this release cannot read");
                }
            }
        }
    }

    /// Sends what every channel has, and returns when it began.
    fn send(&mut self) -> Instant {
        let (now, most) = (Instant::now(), self.nats.part_bytes());
        let mut failed = Vec::new();
        for Dispatcher { peer, .. } in self.dispatchers.values() {
            let Some(channel) = &mut *peer.channel.lock() else { continue };
            failed.extend(channel.failure(now).map(|cause| (peer.id, cause)));
            while let Some(segment) = channel.poll_segment(now, most) {
                let packet = Packet::Segment { from: self.id, session: peer.session, segment };
                self.publish(Some(peer.id), &packet);
            }
        }
        failed.into_iter().for_each(|(id, cause)| self.give_up(id, cause));
        now
    }

    fn give_up(&mut self, id: NodeId, cause: &str) {
        tracing::warn!(node = id, cause, "lost a node");
        self.dispatchers.remove(&id);
    }

    /// A packet that NATS cannot take now is dropped, like any that it loses on the way.
    fn publish(&self, to: Option<NodeId>, packet: &Packet) {
        if self.nats.check().is_ok() {
            unconstrained(self.nats.client.publish(self.subject(to), encode(packet)))
                .now_or_never();
        }
    }

    fn subject(&self, to: Option<NodeId>) -> String {
        format!("{}.v{VERSION}.{}", self.nats.name, to.map_or("all".into(), |id| id.to_string()))
    }
}

async fn woken_after(earliest: Instant, wake: &Notify) {
    if Instant::now() < earliest {
        sleep_until(earliest.into()).await;
    }
    wake.notified().await;
}
