//! Acts on one peer's messages.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use bytes::Bytes;
use thinwire_rooms::{ClientId, ListedRoom};

use crate::membership::Membership;
use crate::peer::Peer;
use crate::wire::{CallId, PeerMessage, RoomKey, Unreadable, decode};
use crate::{AnswerCallback, Delegate, RemoteRoom, RoomProxy};

/// A peer with the proxies of its rooms. Dropping it disconnects the peer's clients from our rooms,
/// and ours from its.
pub struct Dispatcher {
    pub peer: Arc<Peer>,
    membership: Arc<Membership>,
    delegate: Arc<dyn Delegate>,
    proxies: HashMap<RoomKey, Box<dyn RoomProxy>>,
}

impl Dispatcher {
    pub fn new(peer: Arc<Peer>, membership: Arc<Membership>, delegate: Arc<dyn Delegate>) -> Self {
        membership.add_peer(&peer);
        Self { peer, membership, delegate, proxies: HashMap::new() }
    }

    /// Breaks if the peer has said goodbye.
    pub fn handle(&mut self, message: &[u8]) -> Result<ControlFlow<()>, Unreadable> {
        match decode(message)? {
            PeerMessage::Notice(notice) => self.delegate.handle_notice(&notice)?,
            PeerMessage::Status(status) => *self.peer.status.lock() = Some(status),
            PeerMessage::Listed { room, protocol, listed } => {
                self.list(room, &protocol, listed.0)?
            }
            PeerMessage::ListComplete => _ = self.membership.account_for(self.peer.id),
            PeerMessage::Unlisted(room) => _ = self.proxies.get(&room).map(|it| it.unlist()),
            PeerMessage::Ended(room) => drop(self.proxies.remove(&room)),
            PeerMessage::Request { room, client, request, permit, call } => {
                let client = ClientId(client);
                let permit = permit.map(|id| self.peer.import_permit(id));
                if let Some(local) = self.membership.room(room) {
                    // Only a request that awaits an answer can give its client a seat.
                    if call.is_some() {
                        self.peer.clients.lock().insert((room, client));
                    }
                    let answer = call.map(|call| self.answer_callback(room, call));
                    local.request(client, &request, permit, answer)?;
                }
            }
            PeerMessage::Disconnect { room, client } => {
                self.peer.clients.lock().remove(&(room, ClientId(client)));
                self.membership.room(room).inspect(|local| local.disconnect(ClientId(client)));
            }
            PeerMessage::Deliver { room, deliveries, permit } => {
                let permit = permit.map(|id| self.peer.import_permit(id));
                if let Some(proxy) = self.proxies.get(&room) {
                    proxy.deliver(&mut deliveries.into_iter().map(|wire| wire.0), permit);
                }
            }
            PeerMessage::Answer { room, call, answer } => {
                self.proxies.get(&room).map_or(Ok(()), |proxy| proxy.answer(call, &answer))?;
            }
            PeerMessage::Release(permit) => self.peer.handle_release(permit),
            PeerMessage::SyncRequest => self.peer.send(&PeerMessage::SyncReply),
            PeerMessage::SyncReply => self.peer.handle_sync_reply(),
            PeerMessage::Draining => self.peer.draining.store(true, Ordering::Relaxed),
            PeerMessage::Goodbye => return Ok(ControlFlow::Break(())),
        }
        Ok(ControlFlow::Continue(()))
    }

    fn list(&mut self, key: RoomKey, protocol: &str, listed: ListedRoom) -> Result<(), Unreadable> {
        match self.proxies.entry(key) {
            Entry::Occupied(known) => known.get().relist(listed),
            Entry::Vacant(new) => {
                let room = RemoteRoom { peer: self.peer.clone(), key };
                new.insert(self.delegate.open_proxy(protocol, room, listed)?);
            }
        }
        Ok(())
    }

    fn answer_callback(&self, room: RoomKey, call: CallId) -> AnswerCallback<Bytes> {
        let peer = self.peer.clone();
        Box::new(move |answer| peer.send(&PeerMessage::Answer { room, call, answer }))
    }
}

impl Drop for Dispatcher {
    fn drop(&mut self) {
        self.membership.remove_peer(&self.peer);
        // Unlist its rooms first, so that whoever waits for a sync no longer finds them.
        self.proxies.drain().for_each(|(_, proxy)| proxy.lose_contact());
        self.peer.give_up();
        let clients = std::mem::take(&mut *self.peer.clients.lock());
        for (room, client) in clients {
            self.membership.room(room).inspect(|local| local.disconnect(client));
        }
    }
}
