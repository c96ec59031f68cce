//! Pings, whose pongs set the clock and confirm the control messages sent before them.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use thinwire_native::wire::ClientMessage;
use thinwire_rollback::Clock;

use crate::rate_limit::RateLimit;
use crate::uplink::Uplink;

const SETTLING_INTERVAL: Duration = Duration::from_millis(200);
const SETTLED_INTERVAL: Duration = Duration::from_secs(2);

/// With this many pings unanswered the link has stalled, and more would all arrive at once.
const STALLED_PINGS: usize = 4;

/// Ping ids wrap here, to stay short on the wire. A connection times out long before this many
/// pings are unanswered.
const IDS: u32 = 128;

struct Ping {
    id: u32,
    sent_at: Instant,
    /// When it was meant to be sent.
    due_at: Instant,
    /// How many control messages had been sent, this ping included.
    control_sent: u64,
}

/// The pings of one connection.
pub(super) struct Pinger {
    pub clock: Clock,
    pub uplink: Uplink,
    unanswered: VecDeque<Ping>,
    next_id: u32,
    last_ping: Option<Instant>,
    started: Instant,
    control_limit: RateLimit,
    control_sent: u64,
    control_confirmed: u64,
}

impl Pinger {
    pub fn new(now: Instant, time: Duration) -> Self {
        Self {
            clock: Clock::new(now, time),
            uplink: Uplink::new(now, time),
            unanswered: VecDeque::new(),
            next_id: 0,
            last_ping: None,
            started: now,
            control_limit: RateLimit::control(now),
            control_sent: 0,
            control_confirmed: 0,
        }
    }

    pub fn deadline(&self) -> Instant {
        let is_settling = !self.clock.is_settled() && self.unanswered.len() < STALLED_PINGS;
        let interval = if is_settling { SETTLING_INTERVAL } else { SETTLED_INTERVAL };
        self.last_ping.map_or(self.started, |last| last + interval)
    }

    /// The ping to send now, if one is due. The caller counts it like any other control message.
    pub fn poll_ping(&mut self, now: Instant) -> Option<ClientMessage<'static>> {
        (now >= self.deadline()).then(|| ClientMessage::Ping(self.ping(now, now).into()))
    }

    /// Returns the id of a ping to piggyback on the packet that was due at `due_at`, unless it can
    /// wait for the next packet, a `period` later. So in a room that ticks, a ping needs no packet
    /// of its own.
    pub fn poll_shared_ping(
        &mut self,
        now: Instant,
        due_at: Instant,
        period: Duration,
    ) -> Option<u32> {
        let is_eager = self.uplink.needs_samples() && self.unanswered.is_empty();
        let interval = if is_eager { SETTLING_INTERVAL } else { SETTLED_INTERVAL };
        let is_due = now + period * 3 / 2 > self.last_ping? + interval;
        is_due.then(|| self.ping(now, due_at))
    }

    fn ping(&mut self, now: Instant, due_at: Instant) -> u32 {
        let id = self.next_id;
        self.next_id = (id + 1) % IDS;
        self.last_ping = Some(now);
        self.unanswered.retain(|older| older.id != id);
        let control_sent = self.control_sent + 1;
        self.unanswered.push_back(Ping { id, sent_at: now, due_at, control_sent });
        id
    }

    pub fn handle_pong(&mut self, now: Instant, id: u64, arrived: Duration, held: Duration) {
        let Some(at) = self.unanswered.iter().position(|ping| u64::from(ping.id) == id) else {
            return;
        };
        let Ping { sent_at, due_at, control_sent, .. } = self.unanswered[at];
        self.unanswered.drain(..=at);
        self.clock.handle_pong(now, sent_at, arrived, held);
        self.uplink.add_sample(due_at, arrived);
        self.control_limit.charge(now, control_sent - self.control_confirmed);
        self.control_confirmed = control_sent;
    }

    pub fn count_control(&mut self) {
        self.control_sent += 1;
    }

    pub fn allows_request(&self, now: Instant) -> bool {
        self.control_limit.allows(now, self.control_sent - self.control_confirmed + 1)
    }
}
