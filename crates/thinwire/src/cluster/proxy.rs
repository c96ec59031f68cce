//! Stands in for another node's room. Sessions reach it as they would the room itself, and it
//! paces the writes to this node's sockets as the room would.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use thinwire_rooms::{Delivery, Fanout, Receipt};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::sleep_until;

use super::RoomKey;
use super::peer::Peer;
use super::post::{Post, encode};
use crate::host::{Answerer, Hosted, Listed, Mail, RoomHandle, abandon, next_mail};
use crate::net::SharedLink;
use crate::node::Node;

/// The most that is taken from the room before writing.
const ECHOES_PER_TURN: usize = 64;

/// What comes back from the room.
pub enum Echo {
    Deliver(Vec<Delivery>, Option<Receipt>),
    Answer(u64, Bytes),
}

/// Another node's room, whatever its dialect. Dropping it ends the proxy.
pub trait Mirror: Send {
    fn relist(&self, listed: Listed);

    fn unlist(&self);

    fn echo(&self, echo: Echo);
}

struct Listing<R: Hosted> {
    node: Arc<Node>,
    id: String,
    handle: RoomHandle<R>,
    echoes: UnboundedSender<Echo>,
}

/// Lists a peer's room here, and starts its proxy.
pub fn open<R: Hosted>(
    node: &Arc<Node>,
    peer: Arc<Peer>,
    room: RoomKey,
    listed: Listed,
) -> Box<dyn Mirror> {
    let (handle, mail) = RoomHandle::<R>::new(node.config.limits.bulk_bytes());
    let (echoes, echoed) = unbounded_channel();
    let id = listed.id.clone();
    let (fanout, questions) = Default::default();
    let proxy =
        Proxy::<R> { node: node.clone(), id: id.clone(), peer, room, fanout, questions, asked: 0 };
    tokio::spawn(proxy.run(mail, echoed));
    R::rooms(node).list_remote(node, room, listed, handle.clone());
    Box::new(Listing { node: node.clone(), id, handle, echoes })
}

impl<R: Hosted> Mirror for Listing<R> {
    fn relist(&self, listed: Listed) {
        R::rooms(&self.node).relist(&self.node, &self.id, &self.handle, listed.listing);
    }

    fn unlist(&self) {
        R::rooms(&self.node).unlist(&self.node, &self.id, &self.handle);
    }

    fn echo(&self, echo: Echo) {
        let _ = self.echoes.send(echo);
    }
}

impl<R: Hosted> Drop for Listing<R> {
    fn drop(&mut self) {
        self.unlist();
    }
}

struct Proxy<R: Hosted> {
    node: Arc<Node>,
    id: String,
    peer: Arc<Peer>,
    room: RoomKey,
    fanout: Fanout<SharedLink>,
    questions: HashMap<u64, Answerer<R::Answer>>,
    asked: u64,
}

impl<R: Hosted> Proxy<R> {
    async fn run(
        mut self,
        mut mailbox: UnboundedReceiver<Mail<R>>,
        mut echoes: UnboundedReceiver<Echo>,
    ) {
        let mut timer = pin!(sleep_until(tokio::time::Instant::now()));
        while !(echoes.is_closed() && echoes.is_empty()) {
            tokio::select! {
                Some(mail) = mailbox.recv() => self.forward(mail),
                first = next_mail(&mut echoes, timer.as_mut(), self.fanout.due()) => {
                    let (now, rest) = (Instant::now(), std::iter::from_fn(|| echoes.try_recv().ok()));
                    first.into_iter().chain(rest).take(ECHOES_PER_TURN).for_each(|echo| self.handle(now, echo));
                    self.fanout.flush(now);
                }
            }
        }
        abandon::<R>(&self.id, &mut self.fanout);
    }

    fn forward(&mut self, mail: Mail<R>) {
        let room = self.room;
        match mail {
            Mail::Request { client, request, receipt, answer } => {
                let question = answer.map(|answer| {
                    self.asked += 1;
                    self.questions.insert(self.asked, answer);
                    self.asked
                });
                let receipt = receipt.and_then(|receipt| self.peer.lend(receipt));
                self.peer.post(&Post::Request {
                    room,
                    client,
                    request: encode(&request),
                    receipt,
                    question,
                });
            }
            Mail::Disconnect(client) => self.peer.post(&Post::Disconnect(room, client)),
            // Orders travel as notices, and reports come from the room's own node.
            Mail::Control(_) | Mail::Report(_) => {}
        }
    }

    fn handle(&mut self, now: Instant, echo: Echo) {
        match echo {
            Echo::Deliver(deliveries, receipt) => {
                for delivery in deliveries {
                    self.fanout.apply(now, delivery, receipt.as_ref(), |client| {
                        self.node.links.find(client)
                    });
                }
            }
            Echo::Answer(question, answer) => {
                if let (Some(asker), Ok(answer)) =
                    (self.questions.remove(&question), postcard::from_bytes(&answer))
                {
                    asker(answer);
                }
            }
        }
    }
}
