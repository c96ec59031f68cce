//! What concerns all protocols at once: notices, and other nodes' rooms.

use std::sync::Arc;

use thinwire_cluster::wire::{Unreadable, decode};
use thinwire_cluster::{Delegate, RemoteRoom, RoomProxy};
use thinwire_host::{AnyDirectory, Hosting, NodePhase};
use thinwire_rooms::{Close, Control, ListedRoom};
use thinwire_store::StoreResult;

use super::native::NativeService;
use super::noita::NoitaService;
use super::okayworld::OkayworldService;
use crate::Protocol;
use crate::notice::Notice;

pub struct Protocols {
    pub noita: Arc<NoitaService>,
    pub okayworld: Arc<OkayworldService>,
    pub native: Arc<NativeService>,
    pub hosting: Arc<Hosting>,
    /// This node's id in a cluster, and otherwise where it listens.
    pub node_name: String,
}

impl Protocols {
    pub fn directory(&self, protocol: Protocol) -> &dyn AnyDirectory {
        match protocol {
            Protocol::Noita => &*self.noita.rooms,
            Protocol::Okayworld => &*self.okayworld.rooms,
            Protocol::Native => &*self.native.rooms,
        }
    }

    pub fn directories(&self) -> impl Iterator<Item = (Protocol, &dyn AnyDirectory)> {
        Protocol::ALL.into_iter().map(|protocol| (protocol, self.directory(protocol)))
    }

    /// Restores every saved room that is not open. It fails only for Noita rooms, and must then be
    /// called again: unlike native rooms, they are not restored on demand.
    pub async fn restore_all(&self) -> StoreResult<()> {
        tokio::join!(self.noita.restore_all(), self.native.restore_all()).0
    }

    /// Has every node act on a notice, this one included.
    pub fn publish(&self, notice: Notice) {
        notice.send_to_peers(&self.hosting);
        self.act_on(notice);
    }

    fn act_on(&self, notice: Notice) {
        match notice {
            Notice::Control(Some((protocol, id)), control) => {
                if let Some(protocol) = Protocol::named(&protocol) {
                    self.directory(protocol).control(Some(&id), &control);
                }
            }
            Notice::Control(None, control) => self.control_all(&control),
            Notice::Expel { user, reason } => self.expel(&user, &reason),
            Notice::Drain { node } if node == self.node_name => {
                self.hosting.enter(NodePhase::Draining)
            }
            Notice::Drain { .. } => {}
            Notice::NoitaConnected { user, rank } => self.noita.ranks.close_below(&user, rank),
            Notice::OkayworldChat(line) => self.okayworld.chat(&line),
            Notice::OkayworldReleased(controller) => self.okayworld.release(controller),
            Notice::OkayworldShutdown { clean, reason } => self.okayworld.shut_down(clean, &reason),
            Notice::Results(change) => self.native.results.handle_change(change),
        }
    }

    fn control_all(&self, control: &Control) {
        self.directories().for_each(|(_, directory)| directory.control(None, control));
    }

    fn expel(&self, user: &str, reason: &str) {
        // Close Noita connections before the kick, which would make the app wipe the explanation.
        for writer in self.noita.rooms.connections().select(|it| it.id == user) {
            let (explanation, close) = thinwire_noita::reply::banned(reason);
            writer.send(explanation, None);
            writer.close(close);
        }
        self.control_all(&Control::Kick { user: user.into(), reason: reason.into() });
        for (_, directory) in self.directories().filter(|(it, _)| *it != Protocol::Noita) {
            for writer in directory.connections().select(|it| it.id == user) {
                // These protocols' rooms close a member's connection, with their own messages.
                if !writer.is_seated() {
                    writer.close(Close::new(1008, reason.to_owned()));
                }
            }
        }
    }
}

impl Delegate for Protocols {
    fn handle_notice(&self, notice: &[u8]) -> Result<(), Unreadable> {
        decode(notice).map(|notice| self.act_on(notice))
    }

    fn open_proxy(
        &self,
        protocol: &str,
        room: RemoteRoom,
        listed: ListedRoom,
    ) -> Result<Box<dyn RoomProxy>, Unreadable> {
        Ok(self.directory(Protocol::named(protocol).ok_or(Unreadable)?).open_proxy(room, listed))
    }

    fn handle_lease_lapse(&self) {
        self.okayworld.log_out_all();
    }
}
