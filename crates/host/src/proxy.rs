//! Stands in for another node's room. Sessions reach it as they would the room itself, and it
//! paces the writes to this node's sockets as the room would.
//!
//! Deliveries are queued as they arrive, so they stay in order with lobby updates and with other
//! rooms' deliveries. The proxy's own task makes the writes, and forwards requests.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use parking_lot::Mutex;
use thinwire_cluster::wire::{CallId, Unreadable, decode, encode};
use thinwire_cluster::{AnswerCallback, RemoteRoom, RoomProxy};
use thinwire_net::SocketWriter;
use thinwire_rooms::{Delivery, Fanout, ListedRoom, SendPermit};
use tokio::sync::Notify;
use tokio::time::sleep_until;
use tokio_util::task::AbortOnDropHandle;

use crate::mailbox::{Mailbox, RoomEvent, receive_until};
use crate::table::{Entry, RoomTable};
use crate::{Answer, RoomHandle, RoomHost};

struct Proxy<H: RoomHost> {
    table: Arc<RoomTable<H>>,
    id: String,
    handle: RoomHandle<H::Room>,
    shared: Arc<Shared<H>>,
    _task: AbortOnDropHandle<()>,
}

/// What the cluster's task and the proxy's both use.
struct Shared<H: RoomHost> {
    fanout: Mutex<Fanout<SocketWriter>>,
    deadline_changed: Notify,
    calls: Mutex<HashMap<CallId, AnswerCallback<Answer<H>>>>,
}

/// Lists a peer's room here, and starts its proxy.
pub(crate) fn open<H: RoomHost>(
    table: Arc<RoomTable<H>>,
    room: RemoteRoom,
    listed: ListedRoom,
) -> Box<dyn RoomProxy> {
    let (handle, mailbox) = RoomHandle::new(table.hosting.settings.bulk_bytes);
    let (fanout, deadline_changed, calls) = Default::default();
    let shared = Arc::new(Shared { fanout, deadline_changed, calls });
    let (id, key, remote_node) = (listed.id.clone(), room.key(), Some(room.node()));
    let _task = AbortOnDropHandle::new(tokio::spawn(run(shared.clone(), mailbox, room)));
    table.insert(Entry { listed: listed.into(), handle: handle.clone(), key, remote_node });
    Box::new(Proxy { table, id, handle, shared, _task })
}

impl<H: RoomHost> RoomProxy for Proxy<H> {
    fn relist(&self, listed: ListedRoom) {
        self.table.update(&self.id, &self.handle, listed.listing);
    }

    fn unlist(&self) {
        self.table.remove(&self.id, &self.handle);
    }

    fn lose_contact(&self) {
        self.handle.is_out_of_contact.store(true, Ordering::Release);
    }

    fn deliver(&self, deliveries: &mut dyn Iterator<Item = Delivery>, permit: Option<SendPermit>) {
        let (now, mut fanout) = (Instant::now(), self.shared.fanout.lock());
        let (due, connections) = (fanout.due(), &self.table.connections);
        for delivery in deliveries {
            fanout.apply(now, delivery, permit.as_ref(), |client| connections.find(client));
        }
        if fanout.due() != due {
            self.shared.deadline_changed.notify_one();
        }
    }

    fn answer(&self, call: CallId, answer: &[u8]) -> Result<(), Unreadable> {
        // An unreadable answer gets the peer dropped, and only that ends the caller's wait.
        let answer = decode::<H::WireAnswer>(answer)?;
        let callback = self.shared.calls.lock().remove(&call);
        if let Some(callback) = callback {
            callback(answer.into());
        }
        Ok(())
    }
}

impl<H: RoomHost> Drop for Proxy<H> {
    fn drop(&mut self) {
        self.unlist();
        self.shared.fanout.lock().abandon(Instant::now(), |member| H::abandon(&self.id, member));
    }
}

async fn run<H: RoomHost>(shared: Arc<Shared<H>>, mut mailbox: Mailbox<H::Room>, room: RemoteRoom) {
    let (mut timer, mut last_call) = (pin!(sleep_until(tokio::time::Instant::now())), 0);
    loop {
        let due = shared.fanout.lock().due();
        let event = tokio::select! {
            event = receive_until(&mut mailbox, timer.as_mut(), due) => event,
            () = shared.deadline_changed.notified() => None,
        };
        match event {
            Some(RoomEvent::Request { client, request, permit, answer }) => {
                let call = answer.map(|callback| {
                    last_call += 1;
                    shared.calls.lock().insert(last_call, callback);
                    last_call
                });
                room.request(client, encode(&H::WireRequest::from(request)), permit, call);
            }
            Some(RoomEvent::Disconnect(client)) => room.disconnect(client),
            // Controls reach other nodes as notices, and reports arise on the room's own node.
            Some(RoomEvent::Control(_) | RoomEvent::Report(_)) | None => {}
        }
        shared.fanout.lock().flush(Instant::now());
    }
}
