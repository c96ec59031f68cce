//! A room's deliveries to its members on other nodes.

use std::sync::Arc;

use thinwire_rooms::{ClientId, Delivery, Seats, SendPermit};

use crate::membership::Membership;
use crate::peer::Peer;
use crate::wire::rooms::WireDelivery;
use crate::wire::{PeerMessage, RoomKey};

/// The other nodes that hold sockets of one room's members. Each gets a delivery once, however
/// many of its seats it is for. Dropping this tells them that the room has ended.
pub struct RemoteFanout {
    membership: Arc<Membership>,
    room: RoomKey,
    nodes: Vec<(Arc<Peer>, Seats)>,
}

impl RemoteFanout {
    pub(crate) fn new(membership: Arc<Membership>, room: RoomKey) -> Self {
        Self { membership, room, nodes: Vec::new() }
    }

    /// Whether all members are on this node.
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// Sends each node its part of the deliveries. What they queue is charged to `permit`.
    pub fn deliver(&mut self, deliveries: &[Delivery], permit: Option<&SendPermit>) {
        let room = self.room;
        let has_client = |peer: &Peer, client| peer.clients.lock().contains(&(room, client));
        for delivery in deliveries {
            if let Delivery::Attach(_, client) = delivery
                && let Some(peer) =
                    self.membership.peers().into_iter().find(|peer| has_client(peer, *client))
                && !self.nodes.iter().any(|(known, _)| Arc::ptr_eq(known, &peer))
            {
                self.nodes.push((peer, Seats::NONE));
            }
        }
        self.nodes.retain_mut(|(peer, seats)| {
            let part = |delivery| part_for_node(delivery, seats, |client| has_client(peer, client));
            let deliveries: Vec<_> = deliveries.iter().filter_map(part).map(WireDelivery).collect();
            if !deliveries.is_empty() {
                let queues = deliveries.iter().any(|wire| matches!(wire.0, Delivery::Send(..)));
                let permit =
                    permit.filter(|_| queues).and_then(|it| peer.export_permit(it.clone()));
                peer.send(&PeerMessage::Deliver { room, deliveries, permit });
            }
            !seats.is_empty()
        });
    }
}

impl Drop for RemoteFanout {
    fn drop(&mut self) {
        self.membership.broadcast(&PeerMessage::Ended(self.room));
        for peer in self.membership.peers() {
            peer.clients.lock().retain(|(room, _)| *room != self.room);
        }
    }
}

/// The part of a delivery that concerns one node. Attaches and detaches update its `seats`.
fn part_for_node(
    delivery: &Delivery,
    seats: &mut Seats,
    has_client: impl Fn(ClientId) -> bool,
) -> Option<Delivery> {
    let concerned = match delivery {
        Delivery::Attach(slot, client) if has_client(*client) => {
            *seats = seats.with(*slot);
            true
        }
        Delivery::Attach(slot, _) | Delivery::Detach(slot) => {
            let had = std::mem::replace(seats, seats.without(*slot)).contains(*slot);
            return had.then_some(Delivery::Detach(*slot));
        }
        Delivery::Send(to, _) | Delivery::Close(to, _) | Delivery::Flush(to) => seats.meets(*to),
        Delivery::Move { whole, position, .. } => seats.meets(*whole) || seats.meets(*position),
    };
    concerned.then(|| delivery.clone())
}
