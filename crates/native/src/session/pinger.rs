//! Pings, and the clock that their pongs set.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use thinwire_rollback::Clock;

use super::api::Mail;
use crate::wire::ClientMessage;

const SETTLING_INTERVAL: Duration = Duration::from_millis(200);
const SETTLED_INTERVAL: Duration = Duration::from_secs(2);

/// Ids take one byte. A connection is given up long before so many pings are unanswered.
const IDS: u64 = 128;

pub(super) struct Pinger {
    pub clock: Clock,
    unanswered: VecDeque<(u64, Instant)>,
    next_id: u64,
    last_ping: Option<Instant>,
    started: Instant,
}

impl Pinger {
    pub fn new(now: Instant, time: Duration) -> Self {
        let clock = Clock::new(now, time);
        Self { clock, unanswered: VecDeque::new(), next_id: 0, last_ping: None, started: now }
    }

    pub fn deadline(&self) -> Instant {
        let interval = if self.clock.is_settled() { SETTLED_INTERVAL } else { SETTLING_INTERVAL };
        self.last_ping.map_or(self.started, |last| last + interval)
    }

    pub fn ping_if_due(&mut self, now: Instant, mail: &mut Mail) {
        if now >= self.deadline() {
            let id = self.next_id;
            self.next_id = (id + 1) % IDS;
            self.last_ping = Some(now);
            self.unanswered.retain(|(older, _)| *older != id);
            self.unanswered.push_back((id, now));
            mail.send(&ClientMessage::Ping(id));
        }
    }

    pub fn handle_pong(&mut self, now: Instant, id: u64, arrived: Duration, held: Duration) {
        if let Some(at) = self.unanswered.iter().position(|(pending, _)| *pending == id) {
            self.clock.handle_pong(now, self.unanswered[at].1, arrived, held);
            self.unanswered.drain(..=at);
        }
    }
}
