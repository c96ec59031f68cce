//! A client's numbered messages, kept so that each takes effect once or is reported.

use std::collections::VecDeque;

use thinwire_rollback::{Action, Frame};

use super::api::{Failure, Mail, SendId, SessionEvent};
use crate::wire::{Target, WINDOW};

/// How many messages to remember. A room that comes back from a save undoes confirmed ones too, and
/// this is over ten seconds of them at the highest rate.
const HISTORY: usize = 4 * WINDOW as usize;

#[derive(Clone, Debug)]
pub(super) enum Item {
    Event { frame: Frame, action: Action },
    Message { to: Target, json: String },
    Chat(String),
}

#[derive(Debug)]
pub(super) struct Entry {
    pub number: u64,
    pub item: Item,
    id: SendId,
}

impl Entry {
    /// An input cannot fail, since the next one replaces it.
    fn fail(&self, failure: Failure, mail: &mut Mail) {
        if !matches!(self.item, Item::Event { action: Action::Input(_), .. }) {
            mail.tell(SessionEvent::Failed { id: self.id, failure });
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Ledger {
    /// By rising number. One that has been reported is no longer here.
    entries: VecDeque<Entry>,
    /// The latest number. A rewound room gives numbers out again, so ids have their own counter.
    numbered: u64,
    ids: u64,
    confirmed: u64,
}

impl Ledger {
    pub fn confirmed(&self) -> u64 {
        self.confirmed
    }

    pub fn unconfirmed(&self) -> u64 {
        self.numbered - self.confirmed
    }

    pub fn has_room(&self) -> bool {
        self.unconfirmed() < WINDOW
    }

    pub fn add(&mut self, item: Item) -> (u64, SendId) {
        if self.entries.len() == HISTORY {
            self.entries.pop_front();
        }
        self.numbered += 1;
        self.ids += 1;
        self.entries.push_back(Entry { number: self.numbered, item, id: SendId(self.ids) });
        (self.numbered, SendId(self.ids))
    }

    pub fn confirm(&mut self, count: u64) {
        self.confirmed = count.clamp(self.confirmed, self.numbered);
    }

    /// Reports a failure once, however often the server repeats it.
    pub fn fail(&mut self, number: u64, failure: Failure, mail: &mut Mail) {
        if let Ok(at) = self.entries.binary_search_by_key(&number, |entry| entry.number) {
            self.entries[at].fail(failure, mail);
            self.entries.remove(at);
        }
    }

    /// Gives up all messages after `count`, so that the next one is `count + 1`.
    pub fn fail_after(&mut self, count: u64, failure: Failure, mail: &mut Mail) {
        let first = self.first_after(count);
        self.entries.drain(first..).for_each(|entry| entry.fail(failure, mail));
        (self.numbered, self.confirmed) = (count, count);
    }

    /// The messages that the server has not confirmed.
    pub fn pending(&mut self) -> impl Iterator<Item = &mut Entry> {
        self.entries.range_mut(self.first_after(self.confirmed)..)
    }

    fn first_after(&self, count: u64) -> usize {
        self.entries.partition_point(|entry| entry.number <= count)
    }
}
