//! The task that drives one room: mail and time in, writes and effects out.
//!
//! A wake-up costs more than the message that caused it, since the caches have gone cold. So while
//! a crowded room has movement coming in, it keeps a *beat*: it leaves what can wait in its mailbox,
//! and once in each paced wait takes all of it and makes all the writes.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Instant;

use thinwire_rooms::{Fanout, Output, SendPermit, earliest};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::coop::cooperative;
use tokio::time::{Sleep, sleep_until};

use super::mail::Mail;
use super::{Claim, Fence, Host, Hosted, RoomHandle};
use crate::cluster::{Outposts, RoomKey};
use crate::net::SharedLink;
use crate::node::Node;

/// The most mail handled before writing. Under load, what comes together shares its writes.
const MAIL_PER_TURN: usize = 256;

/// From so many members on, a room keeps a beat. Smaller ones would only gain delay.
const CROWD: usize = 16;

pub struct RoomTask<R: Hosted> {
    node: Arc<Node>,
    id: String,
    room: R,
    handle: RoomHandle<R>,
    out: Output<R::Effect>,
    fanout: Fanout<SharedLink>,
    outposts: Option<Outposts>,
    fence: Fence,
    /// The next beat, while it keeps one.
    beat: Option<Instant>,
    /// Whether mail that could wait has come since the last beat.
    moving: bool,
    /// None once it is unlisted.
    listed: Option<RoomKey>,
}

impl<R: Hosted> RoomTask<R> {
    pub fn new(node: Arc<Node>, id: String, room: R, handle: RoomHandle<R>, claim: &Claim) -> Self {
        let outposts = node.cluster.clone().map(|cluster| Outposts::new(cluster, claim.key()));
        let (out, fanout) = Default::default();
        Self {
            node,
            id,
            room,
            handle,
            out,
            fanout,
            outposts,
            fence: claim.fence(),
            beat: None,
            moving: false,
            listed: Some(claim.key()),
        }
    }

    pub async fn run(
        mut self,
        mut mailbox: UnboundedReceiver<Mail<R>>,
        mut host: R::Host,
        claim: Claim,
    ) {
        tracing::debug!(dialect = R::DIALECT.name(), room = self.id, "opened");
        let mut timer = pin!(sleep_until(tokio::time::Instant::now()));
        while !self.room.is_finished() {
            let first = self.wait(&mut mailbox, timer.as_mut()).await;
            if R::LASTING && !self.fence.holds() {
                tracing::warn!(
                    dialect = R::DIALECT.name(),
                    room = self.id,
                    "gave up a room with its lease"
                );
                break;
            }
            let rest = std::iter::from_fn(|| mailbox.try_recv().ok());
            for mail in first.into_iter().chain(rest).take(MAIL_PER_TURN) {
                self.moving |= mail.can_wait();
                self.handle(mail);
                self.perform(&mut host).await;
                if self.room.is_finished() {
                    break;
                }
            }
            let now = Instant::now();
            if !self.room.is_finished() && self.room.deadline().is_some_and(|due| due <= now) {
                self.room.handle_timeout(now, &mut self.out);
                self.deliver(now, None);
                self.perform(&mut host).await;
            }
            self.write(now);
            if !mailbox.is_empty() {
                self.handle.bell.notify_one();
            }
        }
        tracing::debug!(dialect = R::DIALECT.name(), room = self.id, "closed");
        drop((self, mailbox));
        host.finish().await;
        drop(claim);
    }

    /// Waits until there is something to do, and returns any mail that it has taken.
    async fn wait(
        &mut self,
        mailbox: &mut UnboundedReceiver<Mail<R>>,
        mut timer: Pin<&mut Sleep>,
    ) -> Option<Mail<R>> {
        let deadline = earliest(self.room.deadline(), self.fanout.due());
        let Some(beat) = self.beat else { return next_mail(mailbox, timer, deadline).await };
        set(timer.as_mut(), deadline.map_or(beat, |deadline| deadline.min(beat)));
        tokio::select! {
            biased;
            () = timer => None,
            // By itself it would never give other tasks their turn.
            () = cooperative(self.handle.bell.notified()) => None,
        }
    }

    fn write(&mut self, now: Instant) {
        if self.beat.is_some_and(|beat| beat > now) {
            return self.fanout.flush(now);
        }
        // Another node paces its own sockets, and would add its wait to the beat's.
        let crowded =
            self.fanout.members() >= CROWD && self.outposts.as_ref().is_none_or(Outposts::is_empty);
        let next = now + self.node.config.pacing.paced;
        let goes_on = std::mem::take(&mut self.moving) && crowded;
        let was_on = std::mem::replace(&mut self.beat, goes_on.then_some(next)).is_some();
        // What was in the mailbox has had its wait, whenever its receivers were last written to.
        self.fanout.flush_until(now, if was_on || goes_on { next } else { now });
    }

    fn handle(&mut self, mail: Mail<R>) {
        let (now, room, out) = (Instant::now(), &mut self.room, &mut self.out);
        match mail {
            Mail::Request { client, request, permit, answer } => {
                let answered = room.handle_request(now, client, request, out);
                self.deliver(now, permit.as_ref());
                return answer.map_or((), |answer| answer(answered));
            }
            Mail::Disconnect(client) => room.handle_disconnect(now, client, out),
            Mail::Control(control) => room.handle_control(now, control, out),
            Mail::Report(report) => room.handle_report(now, report, out),
        }
        self.deliver(now, None);
    }

    /// The directory hears first, so that nobody who acts on a message finds the list behind it.
    fn deliver(&mut self, now: Instant, permit: Option<&SendPermit>) {
        if self.room.is_finished() {
            self.unlist();
        } else if std::mem::take(&mut self.out.relist) {
            R::rooms(&self.node).relist(&self.node, &self.id, &self.handle, self.room.listing());
        }
        if let Some(outposts) = &mut self.outposts {
            outposts.deliver(&self.out.deliveries, permit);
        }
        for delivery in self.out.deliveries.drain(..) {
            self.fanout.apply(now, delivery, permit, |client| self.node.links.find(client));
        }
        if self.out.ignored > 0 {
            let ignored = std::mem::take(&mut self.out.ignored);
            self.node.metrics.traffic(R::DIALECT).ignored.inc_by(ignored);
        }
    }

    async fn perform(&mut self, host: &mut R::Host) {
        while !self.out.effects.is_empty() {
            for effect in std::mem::take(&mut self.out.effects) {
                if let Some(report) = host.perform(effect, &self.handle).await {
                    self.handle(Mail::Report(report));
                }
            }
        }
    }

    fn unlist(&mut self) {
        if let Some(key) = self.listed.take() {
            self.node.cluster.as_ref().inspect(|cluster| cluster.unlist(key));
            R::rooms(&self.node).unlist(&self.node, &self.id, &self.handle);
        }
    }
}

impl<R: Hosted> Drop for RoomTask<R> {
    fn drop(&mut self) {
        self.unlist();
        abandon::<R>(&self.id, &mut self.fanout);
    }
}

/// A room that finishes has let go of its clients. One that panics or is cut off has not.
pub fn abandon<R: Hosted>(id: &str, fanout: &mut Fanout<SharedLink>) {
    fanout.abandon(Instant::now(), |member| R::abandon(id, member));
}

/// The next mail, or none once the deadline has passed.
pub async fn next_mail<T>(
    mailbox: &mut UnboundedReceiver<T>,
    mut timer: Pin<&mut Sleep>,
    deadline: Option<Instant>,
) -> Option<T> {
    let Some(deadline) = deadline else { return mailbox.recv().await };
    set(timer.as_mut(), deadline);
    tokio::select! {
        biased;
        mail = mailbox.recv() => mail,
        () = timer => None,
    }
}

fn set(timer: Pin<&mut Sleep>, deadline: Instant) {
    if timer.deadline() != deadline.into() {
        timer.reset(deadline.into());
    }
}
