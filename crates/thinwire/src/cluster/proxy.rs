//! Stands in for another node's room. Sessions reach it as they would the room itself, and it
//! paces the writes to this node's sockets as the room would.
//!
//! Deliveries are queued as they arrive, so they keep their order with the lobby's news and with
//! other rooms'. The proxy's own task makes the writes, and passes requests on.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use thinwire_rooms::{Delivery, Fanout, SendPermit};
use tokio::sync::Notify;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::sleep_until;
use tokio_util::task::AbortOnDropHandle;

use super::RoomKey;
use super::peer::Peer;
use super::post::{Post, encode};
use crate::host::{Answerer, Hosted, Listed, Mail, RoomHandle, abandon, next_mail};
use crate::net::SharedLink;
use crate::node::Node;

/// Another node's room, whatever its dialect. Dropping it abandons the members that it still has.
pub trait Mirror: Send {
    fn relist(&self, listed: Listed);

    fn unlist(&self);

    fn deliver(&self, deliveries: Vec<Delivery>, permit: Option<SendPermit>);

    fn answer(&self, question: u64, answer: &[u8]);
}

struct Proxy<R: Hosted> {
    node: Arc<Node>,
    id: String,
    handle: RoomHandle<R>,
    shared: Arc<Shared<R>>,
    _task: AbortOnDropHandle<()>,
}

struct Shared<R: Hosted> {
    fanout: Mutex<Fanout<SharedLink>>,
    /// A write is due sooner than the task knows.
    sooner: Notify,
    questions: Mutex<HashMap<u64, Answerer<R::Answer>>>,
}

/// Lists a peer's room here, and starts its proxy.
pub fn open<R: Hosted>(
    node: &Arc<Node>,
    peer: Arc<Peer>,
    room: RoomKey,
    listed: Listed,
) -> Box<dyn Mirror> {
    let (handle, mailbox) = RoomHandle::<R>::new(node.config.limits.bulk_bytes());
    let (fanout, sooner, questions) = Default::default();
    let (id, shared) = (listed.id.clone(), Arc::new(Shared { fanout, sooner, questions }));
    let _task = AbortOnDropHandle::new(tokio::spawn(run(shared.clone(), mailbox, peer, room)));
    R::rooms(node).list_remote(node, room, listed, handle.clone());
    Box::new(Proxy { node: node.clone(), id, handle, shared, _task })
}

impl<R: Hosted> Mirror for Proxy<R> {
    fn relist(&self, listed: Listed) {
        R::rooms(&self.node).relist(&self.node, &self.id, &self.handle, listed.listing);
    }

    fn unlist(&self) {
        R::rooms(&self.node).unlist(&self.node, &self.id, &self.handle);
    }

    fn deliver(&self, deliveries: Vec<Delivery>, permit: Option<SendPermit>) {
        let (now, mut fanout) = (Instant::now(), self.shared.fanout.lock());
        let due = fanout.due();
        for delivery in deliveries {
            fanout.apply(now, delivery, permit.as_ref(), |client| self.node.links.find(client));
        }
        if fanout.due() != due {
            self.shared.sooner.notify_one();
        }
    }

    fn answer(&self, question: u64, answer: &[u8]) {
        let asker = self.shared.questions.lock().remove(&question);
        if let (Some(asker), Ok(answer)) = (asker, postcard::from_bytes(answer)) {
            asker(answer);
        }
    }
}

impl<R: Hosted> Drop for Proxy<R> {
    fn drop(&mut self) {
        self.unlist();
        abandon::<R>(&self.id, &mut self.shared.fanout.lock());
    }
}

async fn run<R: Hosted>(
    shared: Arc<Shared<R>>,
    mut mailbox: UnboundedReceiver<Mail<R>>,
    peer: Arc<Peer>,
    room: RoomKey,
) {
    let (mut timer, mut asked) = (pin!(sleep_until(tokio::time::Instant::now())), 0);
    loop {
        let due = shared.fanout.lock().due();
        let mail = tokio::select! {
            mail = next_mail(&mut mailbox, timer.as_mut(), due) => mail,
            () = shared.sooner.notified() => None,
        };
        match mail {
            Some(Mail::Request { client, request, permit, answer }) => {
                let question = answer.map(|answer| {
                    asked += 1;
                    shared.questions.lock().insert(asked, answer);
                    asked
                });
                let permit = permit.and_then(|permit| peer.lend(permit));
                peer.post(&Post::Request {
                    room,
                    client,
                    request: encode(&request),
                    permit,
                    question,
                });
            }
            Some(Mail::Disconnect(client)) => peer.post(&Post::Disconnect(room, client)),
            // Orders travel as notices, and reports come from the room's own node.
            Some(Mail::Control(_) | Mail::Report(_)) | None => {}
        }
        shared.fanout.lock().flush(Instant::now());
    }
}
