//! A session's side of a room.

use thinwire_net::Connection;
use thinwire_rooms::{ClientId, SendPermit};
use tokio::sync::oneshot;

use crate::mailbox::RoomEvent;
use crate::{HostedRoom, RoomHandle};

/// Sends one connection's requests to one room. Dropping it tells the room that the client is gone.
pub struct RoomClient<R: HostedRoom> {
    /// The room.
    pub room: RoomHandle<R>,
    client: ClientId,
}

impl<R: HostedRoom> RoomClient<R> {
    /// The room hears nothing of the connection until its first request.
    pub fn new(room: RoomHandle<R>, connection: &Connection) -> Self {
        Self { room, client: connection.writer.id() }
    }

    /// Sends a request at once. The answer is none if the room has ended. It arrives only after
    /// the messages that the request caused have been queued for the client.
    pub fn ask(&self, request: R::Request) -> impl Future<Output = Option<R::Answer>> + use<R> {
        self.ask_charged(request, None)
    }

    /// Like [`Self::ask`], and charges the messages that the request causes to `permit`.
    pub fn ask_charged(
        &self,
        request: R::Request,
        permit: Option<SendPermit>,
    ) -> impl Future<Output = Option<R::Answer>> + use<R> {
        let (answer, answered) = oneshot::channel();
        let answer = Some(Box::new(|it| drop(answer.send(it))) as _);
        self.room.send(RoomEvent::Request { client: self.client, request, permit, answer });
        async { answered.await.ok() }
    }

    /// As [`Self::forward`], and waits for the answer.
    pub async fn ask_with(
        &self,
        connection: &Connection,
        request: R::Request,
    ) -> Option<R::Answer> {
        self.ask_charged(request, Some(connection.charge(&self.room.bulk).await)).await
    }

    /// Passes on what the connection has just received, once its budget has room for it.
    pub async fn forward(&self, connection: &Connection, request: R::Request) {
        let permit = Some(connection.charge(&self.room.bulk).await);
        self.room.send(RoomEvent::Request { client: self.client, request, permit, answer: None });
    }
}

impl<R: HostedRoom> Drop for RoomClient<R> {
    fn drop(&mut self) {
        self.room.send(RoomEvent::Disconnect(self.client));
    }
}
