//! What a protocol provides in order to have its rooms hosted.

use serde::Serialize;
use serde::de::DeserializeOwned;
use thinwire_net::{Connections, SocketWriter};
use thinwire_rooms::{Listing, Room};

use crate::RoomHandle;

/// A [`Room`] that can run on any thread.
pub trait HostedRoom:
    Room<Request: Send, Answer: Send, Effect: Send, Report: Send> + Send + Sized + 'static
{
}

impl<R> HostedRoom for R where
    R: Room<Request: Send, Answer: Send, Effect: Send, Report: Send> + Send + 'static
{
}

/// The requests of a host's rooms.
pub type Request<H> = <<H as RoomHost>::Room as Room>::Request;
/// The answers to a host's requests.
pub type Answer<H> = <<H as RoomHost>::Room as Room>::Answer;
/// The effects of a host's rooms.
pub type Effect<H> = <<H as RoomHost>::Room as Room>::Effect;
/// The results of a host's effects.
pub type Report<H> = <<H as RoomHost>::Room as Room>::Report;

/// A room has come or gone.
#[derive(Clone, Copy)]
pub enum ListChange<'a> {
    /// It has opened, with this listing.
    Opened(&'a Listing),
    /// It has closed.
    Closed,
}

/// Carries out the effects of one room. Its constants and functions describe all rooms of its type.
pub trait RoomHost: Send + Sized + 'static {
    /// The room's state machine.
    type Room: HostedRoom;

    /// A request on its way to another node. See [`thinwire_cluster::wire`] before changing one.
    type WireRequest: Serialize + DeserializeOwned + From<Request<Self>> + Into<Request<Self>>;

    /// An answer on its way back.
    type WireAnswer: Serialize + DeserializeOwned + From<Answer<Self>> + Into<Answer<Self>>;

    /// Whether clients reconnect and resume by themselves, so that a draining node need not wait
    /// for them while another node can take over.
    const CLIENTS_RESUME: bool;

    /// Whether another node can restore the room from a save. If so, the room must stop when its
    /// node is no longer sure of its claim.
    fn is_durable(&self) -> bool {
        true
    }

    /// Carries out an effect. The room waits meanwhile, so only a rare effect may take time. A
    /// report that comes later goes through `room`.
    fn perform(
        &mut self,
        effect: Effect<Self>,
        room: &RoomHandle<Self::Room>,
    ) -> impl Future<Output = Option<Report<Self>>> + Send;

    /// Finishes pending work, such as the last save. The room's id stays claimed until it returns.
    fn finish(self) -> impl Future<Output = ()> + Send;

    /// Tells a member that the room has vanished without notice, because its node failed or its
    /// task panicked.
    fn abandon(id: &str, member: &SocketWriter);

    /// Tells this node's clients, if the protocol does so, that a room has come or gone on any
    /// node.
    fn announce(_connections: &Connections, _id: &str, _change: ListChange) {}
}
