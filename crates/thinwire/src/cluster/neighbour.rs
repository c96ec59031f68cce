//! What one peer's posts mean to this node.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use bytes::Bytes;
use thinwire_native::NativeRoom;
use thinwire_noita::NoitaRoom;
use thinwire_okayworld::Instance;

use super::peer::Peer;
use super::post::Post;
use super::proxy::{self, Mirror};
use super::{Cluster, RoomKey};
use crate::host::{Answerer, Listed};
use crate::node::{Dialect, Node};

/// A peer with its rooms. Dropping it disconnects its clients from our rooms, and ours from its.
pub struct Neighbour {
    node: Arc<Node>,
    cluster: Arc<Cluster>,
    pub peer: Arc<Peer>,
    rooms: HashMap<RoomKey, Box<dyn Mirror>>,
}

impl Neighbour {
    pub fn new(node: Arc<Node>, cluster: Arc<Cluster>, peer: Arc<Peer>) -> Self {
        cluster.welcome(&peer);
        Self { node, cluster, peer, rooms: HashMap::new() }
    }

    /// An error is the reason to give the peer up.
    pub fn handle(&mut self, post: &[u8]) -> Result<(), &'static str> {
        const UNREADABLE: &str = "it sent something that this release cannot read";
        match postcard::from_bytes(post).map_err(|_| UNREADABLE)? {
            Post::Notice(notice) => self.node.hear(notice),
            Post::Status(status) => *self.peer.status.lock() = Some(status),
            Post::Listed(room, dialect, listed) => self.list(room, dialect, listed),
            Post::Introduced => {
                self.cluster.introduced.send_modify(|nodes| _ = nodes.insert(self.peer.id))
            }
            Post::Unlisted(room) => self.with(room, |mirror| mirror.unlist()),
            Post::Ended(room) => drop(self.rooms.remove(&room)),
            Post::Request { room, client, request, permit, question } => {
                let permit = permit.map(|ticket| self.peer.borrow(ticket));
                if let Some(inlet) = self.cluster.inlet(room) {
                    // Only a question can give a client a seat.
                    if question.is_some() {
                        self.peer.guests.lock().insert((room, client));
                    }
                    let answer = question.map(|question| self.answerer(room, question));
                    inlet.request(client, &request, permit, answer).map_err(|_| UNREADABLE)?;
                }
            }
            Post::Disconnect(room, client) => {
                self.peer.guests.lock().remove(&(room, client));
                self.cluster.inlet(room).inspect(|inlet| inlet.disconnect(client));
            }
            Post::Deliver { room, deliveries, permit } => {
                let permit = permit.map(|ticket| self.peer.borrow(ticket));
                self.with(room, |mirror| mirror.deliver(deliveries, permit));
            }
            Post::Answer { room, question, answer } => {
                self.with(room, |mirror| mirror.answer(question, &answer))
            }
            Post::Settled(ticket) => self.peer.settle(ticket),
            Post::Retiring => self.peer.retiring.store(true, Ordering::Relaxed),
            Post::Goodbye => return Err("it has stopped"),
        }
        Ok(())
    }

    fn list(&mut self, room: RoomKey, dialect: Dialect, listed: Listed) {
        let open = match dialect {
            Dialect::Noita => proxy::open::<NoitaRoom>,
            Dialect::Okayworld => proxy::open::<Instance>,
            Dialect::Native => proxy::open::<NativeRoom>,
        };
        match self.rooms.entry(room) {
            Entry::Occupied(known) => known.get().relist(listed),
            Entry::Vacant(new) => {
                new.insert(open(&self.node, self.peer.clone(), room, listed));
            }
        }
    }

    fn with(&self, room: RoomKey, act: impl FnOnce(&dyn Mirror)) {
        if let Some(mirror) = self.rooms.get(&room) {
            act(mirror.as_ref());
        }
    }

    fn answerer(&self, room: RoomKey, question: u64) -> Answerer<Bytes> {
        let peer = self.peer.clone();
        Box::new(move |answer| peer.post(&Post::Answer { room, question, answer }))
    }
}

impl Drop for Neighbour {
    fn drop(&mut self) {
        self.cluster.forget(&self.peer);
        self.peer.give_up();
        let guests = std::mem::take(&mut *self.peer.guests.lock());
        for (room, client) in guests {
            self.cluster.inlet(room).inspect(|inlet| inlet.disconnect(client));
        }
    }
}
