//! Shares the memory for messages that rooms keep for members who resume.

use std::net::{IpAddr, Ipv4Addr};

use thinwire_net::{AddressCounter, Counted};
use thinwire_rooms::Room;

/// Any room may keep this much. It is more than a quiet room ever does.
const FREE_BYTES: usize = 32 << 10;

/// The rooms that keep more than that have equal parts of the total, and those of one creator equal
/// parts of an address's share.
pub(crate) struct ReplayBudget {
    total_bytes: usize,
    address_bytes: usize,
    rooms: AddressCounter,
}

/// One room's place among those that share the budget.
pub(crate) struct ReplayShare {
    creator: Option<IpAddr>,
    counted: Option<Counted>,
}

impl ReplayBudget {
    pub fn new(total_bytes: usize, address_bytes: usize) -> Self {
        Self { total_bytes, address_bytes, rooms: AddressCounter::default() }
    }
}

impl ReplayShare {
    pub fn new(creator: Option<IpAddr>) -> Self {
        Self { creator, counted: None }
    }

    /// Cuts what the room keeps down to its present part.
    pub fn enforce(&mut self, budget: &ReplayBudget, room: &mut impl Room) {
        if room.replay_bytes() <= FREE_BYTES {
            self.counted = None;
            return;
        }
        let address = self.creator.unwrap_or(Ipv4Addr::UNSPECIFIED.into());
        let counted = self.counted.get_or_insert_with(|| budget.rooms.count(address));
        let of_total = budget.total_bytes / counted.in_all();
        let of_address = self.creator.map(|_| budget.address_bytes / counted.at_address());
        room.trim_replay(of_address.map_or(of_total, |it| it.min(of_total)).max(FREE_BYTES));
    }
}
