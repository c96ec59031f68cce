//! Slots, and sets of them.

use std::array::from_fn;
use std::ops::{BitAnd, BitOr, Sub};

/// The most seats in any room, spectators and held seats included.
pub const MAX_SEATS: usize = 1 << u8::BITS;

/// A seat's place in its room's tables. It is given out again once its holder has left.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot(pub u8);

impl Slot {
    pub(crate) fn index(self) -> usize {
        self.0.into()
    }
}

/// A set of slots, with a bit for each: the audience of a message.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Seats(pub [u64; MAX_SEATS / 64]);

impl Seats {
    /// Nobody.
    pub const NONE: Self = Self([0; MAX_SEATS / 64]);

    /// This set and one slot more.
    #[must_use]
    pub fn with(mut self, slot: Slot) -> Self {
        self.0[slot.index() / 64] |= 1 << (slot.index() % 64);
        self
    }

    /// This set and one slot less.
    #[must_use]
    pub fn without(mut self, slot: Slot) -> Self {
        self.0[slot.index() / 64] &= !(1 << (slot.index() % 64));
        self
    }

    /// Whether the slot is in the set.
    pub fn contains(self, slot: Slot) -> bool {
        self.0[slot.index() / 64] >> (slot.index() % 64) & 1 == 1
    }

    /// Whether the two sets have a slot in common.
    pub fn meets(self, other: Self) -> bool {
        !(self & other).is_empty()
    }

    /// How many slots are in the set.
    pub fn len(self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Whether the set is empty.
    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    /// The slots, in rising order.
    pub fn iter(mut self) -> impl Iterator<Item = Slot> {
        std::iter::from_fn(move || {
            let (index, word) = self.0.iter_mut().enumerate().find(|(_, word)| **word != 0)?;
            let bit = word.trailing_zeros() as usize;
            *word &= *word - 1;
            Some(Slot((index * 64 + bit) as u8))
        })
    }
}

impl BitAnd for Seats {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl BitOr for Seats {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl Sub for Seats {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(from_fn(|word| self.0[word] & !other.0[word]))
    }
}

impl From<Slot> for Seats {
    fn from(slot: Slot) -> Self {
        Self::NONE.with(slot)
    }
}

impl FromIterator<Slot> for Seats {
    fn from_iter<I: IntoIterator<Item = Slot>>(slots: I) -> Self {
        slots.into_iter().fold(Self::NONE, Self::with)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holds_slots_across_its_words() {
        let seats: Seats = [255, 0, 64, 63, 7].map(Slot).into_iter().collect();
        let seats = seats.without(Slot(7));
        assert_eq!(seats.iter().collect::<Vec<_>>(), [0, 63, 64, 255].map(Slot));
        assert!(seats.contains(Slot(64)) && !seats.contains(Slot(65)));
    }
}
