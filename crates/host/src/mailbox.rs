//! How events reach a room's task.

use std::net::IpAddr;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use thinwire_cluster::AnswerCallback;
use thinwire_net::Budget;
use thinwire_rooms::{ClientId, Control, Room, SendPermit};
use tokio::sync::Notify;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::time::Sleep;

/// One call of a [`Room`]'s `handle_*` methods.
pub(crate) enum RoomEvent<R: Room> {
    Request {
        client: ClientId,
        request: R::Request,
        permit: Option<SendPermit>,
        answer: Option<AnswerCallback<R::Answer>>,
    },
    Disconnect(ClientId),
    Control(Control),
    Report(R::Report),
}

impl<R: Room> RoomEvent<R> {
    pub fn can_wait(&self) -> bool {
        matches!(self, Self::Request { request, .. } if R::can_wait(request))
    }
}

pub(crate) type Mailbox<R> = UnboundedReceiver<RoomEvent<R>>;

/// The sending end of a room's mailbox. What is sent to a room that has ended is dropped.
///
/// The mailbox has no limit of its own. A client's request is charged to its budget, or else the
/// client waits for the answer before it sends more.
pub struct RoomHandle<R: Room> {
    events: UnboundedSender<RoomEvent<R>>,
    /// The room's budget for large messages.
    pub(crate) bulk: Budget,
    /// Notified for an event that cannot wait. Between rounds, only this wakes a room.
    pub(crate) urgent: Arc<Notify>,
    /// The address that the room is charged to: its creator's, or for a room from a save that of
    /// the first member who connects to its node.
    pub(crate) charged_to: Arc<OnceLock<IpAddr>>,
    pub(crate) is_out_of_contact: Arc<AtomicBool>,
}

impl<R: Room> Clone for RoomHandle<R> {
    fn clone(&self) -> Self {
        Self {
            events: self.events.clone(),
            bulk: self.bulk.clone(),
            urgent: self.urgent.clone(),
            charged_to: self.charged_to.clone(),
            is_out_of_contact: self.is_out_of_contact.clone(),
        }
    }
}

impl<R: Room> RoomHandle<R> {
    pub(crate) fn new(bulk_bytes: usize) -> (Self, Mailbox<R>) {
        let (events, mailbox) = mpsc::unbounded_channel();
        (
            Self {
                events,
                bulk: Budget::new(bulk_bytes),
                urgent: Arc::default(),
                charged_to: Arc::default(),
                is_out_of_contact: Arc::default(),
            },
            mailbox,
        )
    }

    /// Sends a request of the server's own, and expects no answer.
    pub fn tell(&self, request: R::Request) {
        self.send(RoomEvent::Request { client: ClientId(0), request, permit: None, answer: None });
    }

    /// Sends the result of an effect.
    pub fn report(&self, report: R::Report) {
        self.send(RoomEvent::Report(report));
    }

    /// Whether the room is on a node that fell silent. Only such a room may have handled a request
    /// that got no answer.
    pub fn is_out_of_contact(&self) -> bool {
        self.is_out_of_contact.load(Ordering::Acquire)
    }

    /// Whether both handles reach the same mailbox. A room that is opened again has a new one.
    pub fn is(&self, other: &Self) -> bool {
        self.events.same_channel(&other.events)
    }

    pub(crate) fn send(&self, event: RoomEvent<R>) {
        let can_wait = event.can_wait();
        let _ = self.events.send(event);
        if !can_wait {
            self.urgent.notify_one();
        }
    }
}

/// The next event, or none once the deadline has passed.
pub(crate) async fn receive_until<R: Room>(
    mailbox: &mut Mailbox<R>,
    mut timer: Pin<&mut Sleep>,
    deadline: Option<Instant>,
) -> Option<RoomEvent<R>> {
    let Some(deadline) = deadline else { return mailbox.recv().await };
    set_timer(timer.as_mut(), deadline);
    tokio::select! {
        biased;
        event = mailbox.recv() => event,
        () = timer => None,
    }
}

/// Resetting a timer takes the runtime's lock, so this skips it when nothing changes.
pub(crate) fn set_timer(timer: Pin<&mut Sleep>, deadline: Instant) {
    if timer.deadline() != deadline.into() {
        timer.reset(deadline.into());
    }
}
