use std::sync::Arc;

use thinwire_rooms::{ClientId, Control, SendPermit};
use tokio::sync::{Notify, Semaphore, mpsc, oneshot};

use super::Hosted;
use crate::net::Connection;

pub type Answerer<T> = Box<dyn FnOnce(T) + Send>;

pub enum Mail<R: Hosted> {
    Request {
        client: ClientId,
        request: R::Request,
        permit: Option<SendPermit>,
        answer: Option<Answerer<R::Answer>>,
    },
    Disconnect(ClientId),
    Control(Control),
    Report(R::Report),
}

impl<R: Hosted> Mail<R> {
    pub(super) fn can_wait(&self) -> bool {
        matches!(self, Self::Request { request, .. } if R::can_wait(request))
    }
}

/// The way to a room. Mail to one that has ended is dropped.
///
/// The mailbox has no limit of its own. A client's mail is charged to its share, or else the
/// client waits for the answer before it sends more.
pub struct RoomHandle<R: Hosted> {
    mailbox: mpsc::UnboundedSender<Mail<R>>,
    /// The room's allowance for large messages.
    bulk: Arc<Semaphore>,
    /// Rung for mail that cannot wait. A room that is keeping a beat listens only to this.
    pub(super) bell: Arc<Notify>,
}

impl<R: Hosted> Clone for RoomHandle<R> {
    fn clone(&self) -> Self {
        Self { mailbox: self.mailbox.clone(), bulk: self.bulk.clone(), bell: self.bell.clone() }
    }
}

impl<R: Hosted> RoomHandle<R> {
    pub fn new(bulk_bytes: usize) -> (Self, mpsc::UnboundedReceiver<Mail<R>>) {
        let (mailbox, mail) = mpsc::unbounded_channel();
        (Self { mailbox, bulk: Arc::new(Semaphore::new(bulk_bytes)), bell: Arc::default() }, mail)
    }

    /// Sends a request of the server's own.
    pub fn tell(&self, request: R::Request) {
        self.post(Mail::Request { client: ClientId(0), request, permit: None, answer: None });
    }

    pub fn control(&self, control: Control) {
        self.post(Mail::Control(control));
    }

    pub fn report(&self, report: R::Report) {
        self.post(Mail::Report(report));
    }

    pub fn is(&self, other: &Self) -> bool {
        self.mailbox.same_channel(&other.mailbox)
    }

    pub fn post(&self, mail: Mail<R>) {
        let can_wait = mail.can_wait();
        let _ = self.mailbox.send(mail);
        if !can_wait {
            self.bell.notify_one();
        }
    }
}

/// One connection's dealings with one room. Dropping it tells the room that the client is gone.
pub struct Visit<R: Hosted> {
    pub room: RoomHandle<R>,
    client: ClientId,
}

impl<R: Hosted> Visit<R> {
    pub fn new(room: RoomHandle<R>, connection: &Connection) -> Self {
        Self { room, client: connection.link.id }
    }

    /// Sends a request at once. The answer is none if the room has ended, and comes after what the
    /// room had for the client has been queued.
    pub fn ask(&self, request: R::Request) -> impl Future<Output = Option<R::Answer>> + use<R> {
        self.ask_charged(request, None)
    }

    /// The same, with what the room sends for it charged to `permit`.
    pub fn ask_charged(
        &self,
        request: R::Request,
        permit: Option<SendPermit>,
    ) -> impl Future<Output = Option<R::Answer>> + use<R> {
        let (answer, answered) = oneshot::channel();
        let answer = Box::new(|it| drop(answer.send(it)));
        self.room.post(Mail::Request {
            client: self.client,
            request,
            permit,
            answer: Some(answer),
        });
        async { answered.await.ok() }
    }

    /// Passes on what the connection has just received, once its share has room for it.
    pub async fn forward(&self, connection: &Connection, request: R::Request) {
        let permit = Some(connection.charge(&self.room.bulk).await);
        self.room.post(Mail::Request { client: self.client, request, permit, answer: None });
    }
}

impl<R: Hosted> Drop for Visit<R> {
    fn drop(&mut self) {
        self.room.post(Mail::Disconnect(self.client));
    }
}
