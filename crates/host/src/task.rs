//! The task that drives one room: events and time in, writes and effects out.
//!
//! A wake-up costs more than the message that caused it, since the caches have gone cold. So while
//! a crowded room has movement coming in, it works in *rounds*: requests that can wait stay in the
//! mailbox, and once per paced batching delay the room handles them all and makes all its writes.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::{Duration, Instant};

use thinwire_cluster::{RemoteFanout, RoomKey};
use thinwire_net::SocketWriter;
use thinwire_rooms::{Delivery, Fanout, Output, Room, SendPermit, earliest};
use tokio::task::coop::cooperative;
use tokio::time::{Sleep, sleep_until, timeout};

use crate::claims::Fence;
use crate::mailbox::{Mailbox, RoomEvent, receive_until, set_timer};
use crate::replay_budget::ReplayShare;
use crate::table::{Charge, RoomTable};
use crate::{Claim, Effect, RoomHandle, RoomHost};

/// The most events handled before writing. Under load, those that arrive together share writes.
const EVENTS_PER_TURN: usize = 256;

/// A room with at least this many members works in rounds. In a smaller one they only add delay.
const MIN_MEMBERS_FOR_ROUNDS: usize = 16;

const CHECK_FENCE_EVERY: Duration = Duration::from_secs(1);

pub(crate) struct RoomTask<H: RoomHost> {
    table: Arc<RoomTable<H>>,
    id: String,
    room: H::Room,
    handle: RoomHandle<H::Room>,
    out: Output<Effect<H>>,
    fanout: Fanout<SocketWriter>,
    remote_fanout: Option<RemoteFanout>,
    fence: Fence,
    /// When an idle room next checks its fence. None if the room may outlive its node's lease.
    next_fence_check: Option<Instant>,
    /// None while the room handles every event at once.
    next_round: Option<Instant>,
    /// Whether a request that could wait has come since the last round.
    had_deferrable: bool,
    /// The key under which the room is listed. None once it is unlisted.
    listed: Option<RoomKey>,
    replay_share: ReplayShare,
    charge: Option<Charge>,
}

impl<H: RoomHost> RoomTask<H> {
    pub fn new(
        table: Arc<RoomTable<H>>,
        id: String,
        room: H::Room,
        handle: RoomHandle<H::Room>,
        claim: &Claim,
        charge: Option<Charge>,
    ) -> Self {
        charge.as_ref().map(|charge| handle.charged_to.set(charge.address));
        let replay_share = ReplayShare::new(table.hosting.replay_budget.clone());
        Self {
            remote_fanout: table.hosting.cluster.as_ref().map(|it| it.fanout(claim.key())),
            table,
            id,
            room,
            handle,
            out: Output::default(),
            fanout: Fanout::default(),
            fence: claim.fence(),
            next_fence_check: None,
            next_round: None,
            had_deferrable: false,
            listed: Some(claim.key()),
            replay_share,
            charge,
        }
    }

    pub async fn run(mut self, mut mailbox: Mailbox<H::Room>, mut host: H, claim: Claim) {
        let dialect = self.table.protocol();
        tracing::debug!(dialect, room = self.id, "opened");
        let mut timer = pin!(sleep_until(tokio::time::Instant::now()));
        let is_fenced = host.is_durable() && self.fence.can_lapse();
        self.next_fence_check = is_fenced.then(|| Instant::now() + CHECK_FENCE_EVERY);
        while !self.room.is_finished() {
            let first = self.wait(&mut mailbox, timer.as_mut()).await;
            if is_fenced && !self.fence.holds() {
                tracing::warn!(dialect, room = self.id, "gave up a room with its lease");
                break;
            }
            let rest = std::iter::from_fn(|| mailbox.try_recv().ok());
            for event in first.into_iter().chain(rest).take(EVENTS_PER_TURN) {
                self.had_deferrable |= event.can_wait();
                self.handle(event);
                self.perform_effects(&mut host).await;
                if self.room.is_finished() {
                    break;
                }
            }
            let now = Instant::now();
            if let Some(check) = self.next_fence_check.as_mut().filter(|check| **check <= now) {
                *check = now + CHECK_FENCE_EVERY;
            }
            if !self.room.is_finished() && self.room.deadline().is_some_and(|due| due <= now) {
                self.room.handle_timeout(now, &mut self.out);
                self.deliver(now, None);
                self.perform_effects(&mut host).await;
            }
            self.write(now);
            self.replay_share.enforce(&mut self.room, self.charge.as_ref().map(|it| it.address));
            if !mailbox.is_empty() {
                self.handle.urgent.notify_one();
            }
        }
        tracing::debug!(dialect, room = self.id, "closed");
        while self.room.is_settling()
            && let Some(event) = self.next_while_held(&mut mailbox).await
        {
            self.handle(event);
            self.perform_effects(&mut host).await;
        }
        drop((self, mailbox));
        host.finish().await;
        drop(claim);
    }

    /// The next event, or none once the room may be another node's.
    async fn next_while_held(
        &mut self,
        mailbox: &mut Mailbox<H::Room>,
    ) -> Option<RoomEvent<H::Room>> {
        while self.fence.holds() {
            if let Ok(event) = timeout(CHECK_FENCE_EVERY, mailbox.recv()).await {
                return event;
            }
        }
        None
    }

    /// Waits until there is something to do, and returns any event that it has taken meanwhile.
    async fn wait(
        &mut self,
        mailbox: &mut Mailbox<H::Room>,
        mut timer: Pin<&mut Sleep>,
    ) -> Option<RoomEvent<H::Room>> {
        let deadline =
            earliest(earliest(self.room.deadline(), self.fanout.due()), self.next_fence_check);
        let Some(round) = self.next_round else {
            return receive_until(mailbox, timer, deadline).await;
        };
        set_timer(timer.as_mut(), deadline.map_or(round, |deadline| deadline.min(round)));
        tokio::select! {
            biased;
            () = timer => None,
            // `Notify` does not yield to the scheduler, so a busy room would starve other tasks.
            () = cooperative(self.handle.urgent.notified()) => None,
        }
    }

    fn write(&mut self, now: Instant) {
        if self.next_round.is_some_and(|round| round > now) {
            return self.fanout.flush(now);
        }
        // Another node paces its own sockets, and its delay would add to the round's.
        let crowded = self.fanout.members() >= MIN_MEMBERS_FOR_ROUNDS
            && self.remote_fanout.as_ref().is_none_or(RemoteFanout::is_empty);
        let next = now + self.table.connections.policy.pacing.paced;
        let has_rounds = std::mem::take(&mut self.had_deferrable) && crowded;
        let had_rounds =
            std::mem::replace(&mut self.next_round, has_rounds.then_some(next)).is_some();
        // These were already delayed by one round, so flush now.
        self.fanout.flush_until(now, if had_rounds || has_rounds { next } else { now });
    }

    fn handle(&mut self, event: RoomEvent<H::Room>) {
        let (now, room, out) = (Instant::now(), &mut self.room, &mut self.out);
        match event {
            RoomEvent::Request { client, request, permit, answer } => {
                let answered = room.handle_request(now, client, request, out);
                self.deliver(now, permit.as_ref());
                return answer.map_or((), |answer| answer(answered));
            }
            RoomEvent::Disconnect(client) => room.handle_disconnect(now, client, out),
            RoomEvent::Control(control) => room.handle_control(now, control, out),
            RoomEvent::Report(report) => room.handle_report(now, report, out),
        }
        self.deliver(now, None);
    }

    fn deliver(&mut self, now: Instant, permit: Option<&SendPermit>) {
        // Update the directory before notifying clients, who may look the room up in response.
        if self.room.is_finished() {
            self.unlist();
        } else if std::mem::take(&mut self.out.relist) {
            self.table.update(&self.id, &self.handle, self.room.listing());
        }
        if let Some(remote_fanout) = &mut self.remote_fanout {
            remote_fanout.deliver(&self.out.deliveries, permit);
        }
        if self.charge.is_none() {
            self.charge_to_first_member();
        }
        let connections = &self.table.connections;
        for delivery in self.out.deliveries.drain(..) {
            self.fanout.apply(now, delivery, permit, |client| connections.find(client));
        }
        if self.out.ignored > 0 {
            connections.traffic.ignored.inc_by(std::mem::take(&mut self.out.ignored));
        }
    }

    /// Charges a restored room to its first local member, since a save names no creator's address.
    fn charge_to_first_member(&mut self) {
        let member = self.out.deliveries.iter().find_map(|delivery| match delivery {
            Delivery::Attach(_, client) => self.table.connections.find(*client),
            _ => None,
        });
        if let Some(address) = member.map(|member| member.subscriber()) {
            self.charge = Some(self.table.charge(address));
            let _ = self.handle.charged_to.set(address);
        }
    }

    async fn perform_effects(&mut self, host: &mut H) {
        while !self.out.effects.is_empty() {
            for effect in std::mem::take(&mut self.out.effects) {
                if let Some(report) = host.perform(effect, &self.handle).await {
                    self.handle(RoomEvent::Report(report));
                }
            }
        }
    }

    fn unlist(&mut self) {
        if let Some(key) = self.listed.take() {
            self.table.hosting.cluster.as_ref().inspect(|cluster| cluster.unlist(key));
            self.table.remove(&self.id, &self.handle);
        }
    }
}

/// A room that finishes has detached its clients. After a panic or a lost lease, this tells them.
impl<H: RoomHost> Drop for RoomTask<H> {
    fn drop(&mut self) {
        self.unlist();
        self.fanout.abandon(Instant::now(), |member| H::abandon(&self.id, member));
    }
}
