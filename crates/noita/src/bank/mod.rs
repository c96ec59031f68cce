//! The bank that a run's players share, when the server keeps it in place of the host's app.
//!
//! A withdrawal has two steps. [`Bank::reserve`] sets the goods aside, so that nobody else gets
//! them and saves leave them out. Once such a save is stored, [`Bank::pay_out`] removes them. Until
//! then the players still see them, so [`Bank::release`] can put them back without notifying
//! anyone.

pub(crate) mod messages;

use bytes::Bytes;
use indexmap::IndexMap;

use crate::wire::{self, Value};

/// What an item counts against the limit beyond its encoding: about the memory of its entry.
const ITEM_OVERHEAD_BYTES: usize = 128;

/// The app has a list for each kind. The number is that of the list in `cPlayerAddItem`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ItemKind {
    Spell = 1,
    Wand = 2,
    Flask = 3,
    Object = 4,
}

impl ItemKind {
    pub fn numbered(number: u32) -> Option<Self> {
        let all = [Self::Spell, Self::Wand, Self::Flask, Self::Object];
        all.into_iter().find(|kind| *kind as u32 == number)
    }
}

/// An item as its depositor's app encoded it, since decoding would lose the fields that are zero.
#[derive(Debug, Clone)]
pub(crate) struct Item {
    pub kind: ItemKind,
    pub id: String,
    pub encoded: Bytes,
}

impl Item {
    /// Returns none if the item has no id, since it could never be withdrawn. The bytes are copied,
    /// so that an item does not keep its whole deposit in memory.
    pub fn new(kind: ItemKind, encoded: &[u8]) -> Option<Self> {
        let Value::Bytes(id) = wire::last(encoded, 1)? else { return None };
        let id = str::from_utf8(id).ok().filter(|id| !id.is_empty())?.to_owned();
        Some(Self { kind, id, encoded: Bytes::copy_from_slice(encoded) })
    }

    fn size(&self) -> usize {
        self.encoded.len() + ITEM_OVERHEAD_BYTES
    }
}

/// What a player puts in.
#[derive(Debug)]
pub(crate) enum Deposit {
    Gold(u32),
    Items(Vec<Item>),
}

/// What a player asks to take out.
#[derive(Debug)]
pub(crate) enum Withdrawal {
    Gold(u32),
    /// By its id.
    Item(String),
}

/// What became of an item that was deposited.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Added {
    Yes,
    NoRoom,
    /// The app gives each deposit a new id, so this is a copy of one that the bank has.
    Duplicate,
}

#[derive(Debug)]
struct Entry {
    item: Item,
    is_reserved: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Bank {
    /// The balance, including `reserved_gold`.
    gold: u32,
    reserved_gold: u32,
    /// By id, in order of deposit.
    items: IndexMap<String, Entry>,
    bytes: usize,
}

impl Bank {
    pub fn is_empty(&self) -> bool {
        self.gold == 0 && self.items.is_empty()
    }

    /// Returns false if the balance would pass what the protocol can carry.
    pub fn add_gold(&mut self, amount: u32) -> bool {
        self.gold.checked_add(amount).map(|sum| self.gold = sum).is_some()
    }

    pub fn add_item(&mut self, item: &Item, max_bytes: usize) -> Added {
        if self.items.contains_key(&item.id) {
            return Added::Duplicate;
        }
        if self.bytes + item.size() > max_bytes {
            return Added::NoRoom;
        }
        self.bytes += item.size();
        self.items.insert(item.id.clone(), Entry { item: item.clone(), is_reserved: false });
        Added::Yes
    }

    /// Returns false if the goods are not there, or are reserved already.
    pub fn reserve(&mut self, withdrawal: &Withdrawal) -> bool {
        match withdrawal {
            Withdrawal::Gold(amount) if *amount <= self.gold - self.reserved_gold => {
                self.reserved_gold += amount;
                true
            }
            Withdrawal::Gold(_) => false,
            Withdrawal::Item(id) => self
                .items
                .get_mut(id)
                .is_some_and(|entry| !std::mem::replace(&mut entry.is_reserved, true)),
        }
    }

    /// Undoes a reservation.
    pub fn release(&mut self, reserved: &Withdrawal) {
        match reserved {
            Withdrawal::Gold(amount) => self.reserved_gold -= amount,
            Withdrawal::Item(id) => self.items[id].is_reserved = false,
        }
    }

    /// Removes what was reserved.
    pub fn pay_out(&mut self, reserved: &Withdrawal) {
        self.release(reserved);
        match reserved {
            Withdrawal::Gold(amount) => self.gold -= amount,
            Withdrawal::Item(id) => {
                self.bytes -= self.items.shift_remove(id).map_or(0, |entry| entry.item.size());
            }
        }
    }

    /// The gold and the items that the players see.
    pub fn shown(&self) -> (u32, impl Iterator<Item = &Item>) {
        (self.gold, self.items.values().map(|entry| &entry.item))
    }

    /// The gold and the items that are not reserved, and so belong in a save.
    pub fn unreserved(&self) -> (u32, impl Iterator<Item = &Item>) {
        let items = self.items.values().filter(|entry| !entry.is_reserved);
        (self.gold - self.reserved_gold, items.map(|entry| &entry.item))
    }
}
