//! A room's side of the cluster: requests from other nodes, and deliveries to them.

use std::sync::Arc;

use bytes::Bytes;
use thinwire_rooms::{ClientId, Delivery, Seats, SendPermit};

use super::peer::Peer;
use super::post::{Post, encode};
use super::{Cluster, RoomKey};
use crate::host::{Answerer, Hosted, Mail, RoomHandle};

/// A room of ours, whatever its dialect.
pub(super) trait Inlet: Send + Sync {
    fn request(
        &self,
        client: ClientId,
        request: &[u8],
        permit: Option<SendPermit>,
        answer: Option<Answerer<Bytes>>,
    ) -> postcard::Result<()>;

    fn disconnect(&self, client: ClientId);
}

impl<R: Hosted> Inlet for RoomHandle<R> {
    fn request(
        &self,
        client: ClientId,
        request: &[u8],
        permit: Option<SendPermit>,
        answer: Option<Answerer<Bytes>>,
    ) -> postcard::Result<()> {
        let answer = answer
            .map(|reply| Box::new(move |answer| reply(encode(&answer))) as Answerer<R::Answer>);
        self.post(Mail::Request {
            client,
            request: postcard::from_bytes(request)?,
            permit,
            answer,
        });
        Ok(())
    }

    fn disconnect(&self, client: ClientId) {
        self.post(Mail::Disconnect(client));
    }
}

/// The other nodes that hold sockets of one room's members. Each gets a delivery once, however
/// many of its seats it is for. Dropping this tells them that the room has ended.
pub struct Outposts {
    cluster: Arc<Cluster>,
    room: RoomKey,
    outposts: Vec<(Arc<Peer>, Seats)>,
}

impl Outposts {
    pub fn new(cluster: Arc<Cluster>, room: RoomKey) -> Self {
        Self { cluster, room, outposts: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.outposts.is_empty()
    }

    pub fn deliver(&mut self, deliveries: &[Delivery], permit: Option<&SendPermit>) {
        for delivery in deliveries {
            if let Delivery::Attach(_, client) = delivery
                && let Some(peer) = self.cluster.node_of(self.room, *client)
                && !self.outposts.iter().any(|(known, _)| Arc::ptr_eq(known, &peer))
            {
                self.outposts.push((peer, Seats::NONE));
            }
        }
        let room = self.room;
        self.outposts.retain_mut(|(peer, seats)| {
            let holds = |client| peer.guests.lock().contains(&(room, client));
            let deliveries: Vec<_> =
                deliveries.iter().filter_map(|it| share_of(it, seats, holds)).collect();
            if !deliveries.is_empty() {
                let queued =
                    deliveries.iter().any(|delivery| matches!(delivery, Delivery::Send(..)));
                let permit = permit.filter(|_| queued).and_then(|permit| peer.lend(permit.clone()));
                peer.post(&Post::Deliver { room, deliveries, permit });
            }
            !seats.is_empty()
        });
    }
}

impl Drop for Outposts {
    fn drop(&mut self) {
        self.cluster.broadcast(&Post::Ended(self.room));
        for peer in self.cluster.peers() {
            peer.guests.lock().retain(|(room, _)| *room != self.room);
        }
    }
}

/// What a step means to the node with these `seats`, which it keeps up to date.
fn share_of(
    delivery: &Delivery,
    seats: &mut Seats,
    holds: impl Fn(ClientId) -> bool,
) -> Option<Delivery> {
    let concerned = match delivery {
        Delivery::Attach(slot, client) if holds(*client) => {
            *seats = seats.with(*slot);
            true
        }
        Delivery::Attach(slot, _) | Delivery::Detach(slot) => {
            let had = std::mem::replace(seats, seats.without(*slot)).contains(*slot);
            return had.then_some(Delivery::Detach(*slot));
        }
        Delivery::Send(to, _) | Delivery::Close(to, _) => seats.meets(*to),
        Delivery::Move { whole, position, .. } => seats.meets(*whole) || seats.meets(*position),
    };
    concerned.then(|| delivery.clone())
}
