//! A client's numbered messages, kept so that they can be sent again or reported as lost.

use std::collections::VecDeque;
use std::time::Instant;

use thinwire_native::wire::{Target, WINDOW};
use thinwire_rollback::{Action, Frame};

use crate::api::SendId;
use crate::rate_limit::RateLimit;

/// How many confirmed messages can still be reported as undone: over ten seconds' worth at the
/// highest rate.
const MAX_HISTORY: usize = 4096;

/// The content of a numbered message.
#[derive(Clone, Debug)]
pub(super) enum Payload {
    /// An input or a command. It is kept unencoded, because its stamp depends on the connection.
    Event {
        frame: Frame,
        action: Action,
        /// A command's place in the declaration. An input ignores it.
        index: u32,
    },
    Message {
        to: Target,
        json: String,
    },
    Chat(String),
}

#[derive(Debug)]
pub(super) struct Entry {
    pub number: u64,
    pub payload: Payload,
    /// What a failure is reported under. An input has none, because it cannot fail.
    id: Option<SendId>,
}

#[derive(Debug)]
pub(super) struct SendBuffer {
    pub rate_limit: RateLimit,
    confirmed: u64,
    unconfirmed: VecDeque<Entry>,
    /// Confirmed messages, which a room that is restored from a save may still undo.
    history: VecDeque<(u64, SendId)>,
    /// A rewound room uses numbers again, so ids have their own counter.
    last_id: u64,
}

impl SendBuffer {
    pub fn new(now: Instant) -> Self {
        Self {
            rate_limit: RateLimit::messages(now),
            confirmed: 0,
            unconfirmed: VecDeque::new(),
            history: VecDeque::new(),
            last_id: 0,
        }
    }

    pub fn confirmed(&self) -> u64 {
        self.confirmed
    }

    pub fn in_flight(&self) -> u64 {
        self.unconfirmed.len() as u64
    }

    /// Inputs are exempt from the rate limit, so that heavy sending does not freeze the controls.
    pub fn accepts_input(&self) -> bool {
        self.in_flight() < WINDOW
    }

    pub fn accepts_message(&self, now: Instant) -> bool {
        self.accepts_input() && self.rate_limit.allows(now, self.in_flight() + 1)
    }

    /// Returns the message's number and its id.
    pub fn push(&mut self, payload: Payload) -> (u64, SendId) {
        self.last_id += 1;
        let (number, id) = (self.confirmed + self.in_flight() + 1, SendId(self.last_id));
        let can_fail = !matches!(payload, Payload::Event { action: Action::Input(_), .. });
        self.unconfirmed.push_back(Entry { number, payload, id: can_fail.then_some(id) });
        (number, id)
    }

    pub fn confirm(&mut self, now: Instant, count: u64) {
        while let Some(entry) = self.unconfirmed.pop_front_if(|entry| entry.number <= count) {
            self.confirmed = entry.number;
            self.rate_limit.charge(now, 1);
            self.history.extend(entry.id.map(|id| (entry.number, id)));
        }
        self.history.drain(..self.history.len().saturating_sub(MAX_HISTORY));
    }

    /// Returns a refused message's id, but only once, because a resume repeats refusals.
    pub fn refuse(&mut self, number: u64) -> Option<SendId> {
        let at = self.unconfirmed.binary_search_by_key(&number, |entry| entry.number).ok()?;
        self.unconfirmed[at].id.take()
    }

    /// Drops every message after `count`, and returns their ids. The next number is `count + 1`.
    pub fn rewind(&mut self, count: u64) -> Vec<SendId> {
        let unconfirmed = self.unconfirmed.drain(..);
        self.history.extend(unconfirmed.filter_map(|entry| Some((entry.number, entry.id?))));
        self.confirmed = count;
        let kept = self.history.partition_point(|(number, _)| *number <= count);
        self.history.drain(kept..).map(|(_, id)| id).collect()
    }

    pub fn unconfirmed(&mut self) -> impl Iterator<Item = &mut Entry> {
        self.unconfirmed.iter_mut()
    }
}
