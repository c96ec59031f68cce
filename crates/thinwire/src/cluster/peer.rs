//! Another node, for as long as one channel to it lasts.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};
use std::time::Instant;

use bytes::Bytes;
use parking_lot::Mutex;
use thinwire_rooms::{ClientId, SendPermit};
use tokio::sync::Notify;

use super::channel::Channel;
use super::post::{Post, Ticket, encode};
use super::{NodeId, RoomKey};

pub struct Peer {
    pub id: NodeId,
    pub session: u64,
    /// None once it has been given up. Posts to it are then dropped.
    pub(super) channel: Mutex<Option<Channel>>,
    /// What its sockets have yet to write, which stays charged to its senders here.
    lent: Mutex<Lent>,
    /// Its clients that have dealings with our rooms.
    pub(super) guests: Mutex<HashSet<(RoomKey, ClientId)>>,
    /// Its latest [`Post::Status`].
    pub(super) status: Mutex<Option<Bytes>>,
    pub(super) retiring: AtomicBool,
    wake_exchange: Arc<Notify>,
}

#[derive(Default)]
struct Lent {
    last: Ticket,
    permits: HashMap<Ticket, SendPermit>,
}

impl Peer {
    pub(super) fn new(id: NodeId, session: u64, wake_exchange: Arc<Notify>) -> Arc<Self> {
        let channel = Mutex::new(Some(Channel::new(Instant::now())));
        let (lent, guests, status, retiring) = Default::default();
        Arc::new(Self { id, session, channel, lent, guests, status, retiring, wake_exchange })
    }

    pub(super) fn post(&self, post: &Post) {
        self.post_encoded(&encode(post));
    }

    pub(super) fn post_encoded(&self, post: &[u8]) {
        if let Some(channel) = &mut *self.channel.lock() {
            channel.send(post);
            self.wake_exchange.notify_one();
        }
    }

    /// Keeps a permit until the peer settles it, or is given up.
    pub(super) fn lend(&self, permit: SendPermit) -> Option<Ticket> {
        let mut lent = self.lent.lock();
        self.channel.lock().as_ref()?;
        lent.last += 1;
        let ticket = lent.last;
        lent.permits.insert(ticket, permit);
        Some(ticket)
    }

    /// A permit that stands for one which the peer has lent.
    pub(super) fn borrow(self: &Arc<Self>, ticket: Ticket) -> SendPermit {
        Arc::new(Borrowed(Arc::downgrade(self), ticket))
    }

    pub(super) fn settle(&self, ticket: Ticket) {
        // Dropping a permit may post to a peer, so it happens outside the lock.
        let permit = self.lent.lock().permits.remove(&ticket);
        drop(permit);
    }

    pub(super) fn give_up(&self) {
        *self.channel.lock() = None;
        let permits = std::mem::take(&mut self.lent.lock().permits);
        drop(permits);
    }
}

struct Borrowed(Weak<Peer>, Ticket);

impl Drop for Borrowed {
    fn drop(&mut self) {
        if let Some(peer) = self.0.upgrade() {
            peer.post(&Post::Settled(self.1));
        }
    }
}
