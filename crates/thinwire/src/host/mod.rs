//! Gives rooms what they lack: a task, a clock, sockets, a thread for their game, and the store.
//!
//! [`Rooms`] is a dialect's directory. Opening a room there starts its task, which a
//! [`RoomHandle`] reaches by mail. A session holds a [`Visit`], so that the room hears when the
//! connection ends, however it ends.

mod claims;
mod directory;
mod game_thread;
mod mail;
mod saver;
mod task;
mod vacancy;

pub use claims::{Claim, Claims, Fence};
pub use directory::{AnyRooms, Change, Listed, OpenError, Rooms};
pub use game_thread::{GameThread, yield_to_io};
pub use mail::{Answerer, Mail, RoomHandle, Visit};
pub use saver::Saver;
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use task::{abandon, next_mail};
use thinwire_rooms::Room;
pub use vacancy::Vacancy;

use crate::net::Link;
use crate::node::{Dialect, Node};

/// What can go to another node.
pub trait Portable: Serialize + DeserializeOwned + Send + 'static {}

impl<T: Serialize + DeserializeOwned + Send + 'static> Portable for T {}

/// A kind of room that this server runs.
pub trait Hosted:
    Room<Request: Portable, Answer: Portable, Effect: Send, Report: Send> + Send + Sized + 'static
{
    const DIALECT: Dialect;

    /// Whether another node can bring it back from a save. If so, it must stop when its node is no
    /// longer sure of its claim.
    const LASTING: bool;

    /// What carries out one room's effects.
    type Host: Host<Self>;

    fn rooms(node: &Node) -> &Rooms<Self>;

    /// Tells a member that the room is gone without a word of its own: its node failed, or it did.
    fn abandon(id: &str, member: &Link);

    /// Tells a dialect's lobby, on every node, that a room has come or gone.
    fn announce(_node: &Node, _id: &str, _change: Change) {}
}

pub trait Host<R: Hosted>: Send + 'static {
    /// Carries out an effect. The room waits meanwhile, so only a rare effect may take time. A
    /// report that comes later goes through `room`.
    fn perform(
        &mut self,
        effect: R::Effect,
        room: &RoomHandle<R>,
    ) -> impl Future<Output = Option<R::Report>> + Send;

    /// Ends what is in progress. No other room can take the id until it has.
    fn finish(self) -> impl Future<Output = ()> + Send;
}

/// Runs slow work here, after handing this thread's other tasks to another if the runtime can.
pub fn blocking<T>(work: impl FnOnce() -> T) -> T {
    match tokio::runtime::Handle::current().runtime_flavor() {
        tokio::runtime::RuntimeFlavor::MultiThread => tokio::task::block_in_place(work),
        _ => work(),
    }
}
