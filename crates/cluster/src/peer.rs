//! Another node, for as long as one channel to it lasts.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};
use std::time::Instant;

use bytes::Bytes;
use parking_lot::Mutex;
use thinwire_rooms::{ClientId, SendPermit};
use tokio::sync::{Notify, oneshot};

use crate::channel::Channel;
use crate::wire::{NodeId, PeerMessage, PermitId, RoomKey, encode};

pub struct Peer {
    pub id: NodeId,
    pub session: u64,
    /// None once the peer has been given up. Messages to it are then dropped.
    pub channel: Mutex<Option<Channel>>,
    /// The peer's clients that have sent our rooms a request needing an answer, and so may have
    /// seats.
    pub clients: Mutex<HashSet<(RoomKey, ClientId)>>,
    /// Its latest [`PeerMessage::Status`].
    pub status: Mutex<Option<Bytes>>,
    pub draining: AtomicBool,
    pending: Mutex<Pending>,
    wake_transport: Arc<Notify>,
}

/// What waits for a message from the peer.
#[derive(Default)]
struct Pending {
    last_permit: PermitId,
    /// The permits of messages that the peer has yet to write, which stay charged to their senders.
    permits: HashMap<PermitId, SendPermit>,
    /// The waiters for a sync reply, oldest first, which is the order of the replies.
    syncs: VecDeque<oneshot::Sender<()>>,
}

impl Peer {
    pub fn new(id: NodeId, session: u64, wake_transport: Arc<Notify>) -> Arc<Self> {
        let channel = Mutex::new(Some(Channel::new(Instant::now())));
        let (clients, status, draining, pending) = Default::default();
        Arc::new(Self { id, session, channel, clients, status, draining, pending, wake_transport })
    }

    pub fn send(&self, message: &PeerMessage) {
        self.send_encoded(&encode(message));
    }

    pub fn send_encoded(&self, message: &[u8]) {
        if let Some(channel) = &mut *self.channel.lock() {
            channel.send(message);
            self.wake_transport.notify_one();
        }
    }

    /// Keeps a permit until the peer releases it, or is given up.
    pub fn export_permit(&self, permit: SendPermit) -> Option<PermitId> {
        let mut pending = self.pending.lock();
        self.channel.lock().as_ref()?;
        pending.last_permit += 1;
        let id = pending.last_permit;
        pending.permits.insert(id, permit);
        Some(id)
    }

    /// A permit that stands for one which the peer keeps. Dropping it releases that one.
    pub fn import_permit(self: &Arc<Self>, id: PermitId) -> SendPermit {
        Arc::new(ImportedPermit(Arc::downgrade(self), id))
    }

    pub fn handle_release(&self, id: PermitId) {
        // Dropping a permit may send to a peer, so it happens outside the lock.
        let permit = self.pending.lock().permits.remove(&id);
        drop(permit);
    }

    /// Waits until all that the peer has queued for us so far is handled, or it is given up.
    pub async fn sync(&self) {
        let (done, reply) = oneshot::channel();
        {
            let mut pending = self.pending.lock();
            if self.channel.lock().is_none() {
                return;
            }
            pending.syncs.push_back(done);
            self.send(&PeerMessage::SyncRequest);
        }
        let _ = reply.await;
    }

    pub fn handle_sync_reply(&self) {
        if let Some(done) = self.pending.lock().syncs.pop_front() {
            let _ = done.send(());
        }
    }

    pub fn give_up(&self) {
        *self.channel.lock() = None;
        let pending = std::mem::take(&mut *self.pending.lock());
        drop(pending);
    }
}

struct ImportedPermit(Weak<Peer>, PermitId);

impl Drop for ImportedPermit {
    fn drop(&mut self) {
        if let Some(peer) = self.0.upgrade() {
            peer.send(&PeerMessage::Release(self.1));
        }
    }
}
