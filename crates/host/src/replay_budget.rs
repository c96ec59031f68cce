//! Shares the memory for messages that rooms keep for members who resume.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use thinwire_net::{AddressCounter, Counted};
use thinwire_rooms::Room;

/// Any room may keep this much. It is more than a quiet room ever does.
const FREE_BYTES: usize = 32 << 10;

/// Limits the rooms that keep more than `FREE_BYTES`. An address's share is split equally among its
/// rooms. While the total is exceeded, each address is also limited to an equal part of the total.
/// A room is trimmed only when its task next runs, so one address can exceed the total for a
/// moment. Even then, every other address keeps its equal part.
pub(crate) struct ReplayBudget {
    total_bytes: usize,
    address_bytes: usize,
    used_bytes: AtomicUsize,
    rooms: AddressCounter,
}

impl ReplayBudget {
    pub fn new(total_bytes: usize, address_bytes: usize) -> Arc<Self> {
        let (used_bytes, rooms) = Default::default();
        Arc::new(Self { total_bytes, address_bytes, used_bytes, rooms })
    }
}

/// One room's part of the budget.
pub(crate) struct ReplayShare {
    budget: Arc<ReplayBudget>,
    /// The room's address and its count, while it keeps more than `FREE_BYTES`.
    counted: Option<(Option<IpAddr>, Counted)>,
    charged_bytes: usize,
}

impl ReplayShare {
    pub fn new(budget: Arc<ReplayBudget>) -> Self {
        Self { budget, counted: None, charged_bytes: 0 }
    }

    /// Trims the room's replay buffer to its current allowance.
    pub fn enforce(&mut self, room: &mut impl Room, address: Option<IpAddr>) {
        if room.replay_bytes() <= FREE_BYTES {
            self.counted = None;
            return self.charge(0);
        }
        let (budget, key) = (&self.budget, address.unwrap_or(Ipv4Addr::UNSPECIFIED.into()));
        self.counted.take_if(|(counted_at, _)| *counted_at != address);
        let (_, counted) = self.counted.get_or_insert_with(|| (address, budget.rooms.count(key)));
        let is_exceeded = budget.used_bytes.load(Ordering::Relaxed) > budget.total_bytes;
        let of_total = is_exceeded.then(|| match address {
            Some(_) => budget.total_bytes / counted.addresses() / counted.at_address(),
            None => budget.total_bytes / counted.in_all(),
        });
        let of_address = address.map(|_| budget.address_bytes / counted.at_address());
        if let Some(part) = of_total.into_iter().chain(of_address).min() {
            room.trim_replay(part.max(FREE_BYTES));
        }
        self.charge(room.replay_bytes());
    }

    fn charge(&mut self, bytes: usize) {
        if bytes != self.charged_bytes {
            // `fetch_add` wraps, so a wrapped difference subtracts.
            let change = bytes.wrapping_sub(std::mem::replace(&mut self.charged_bytes, bytes));
            self.budget.used_bytes.fetch_add(change, Ordering::Relaxed);
        }
    }
}

impl Drop for ReplayShare {
    fn drop(&mut self) {
        self.charge(0);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use thinwire_rooms::{ClientId, Control, Listing, Output, WriteHooks};

    use super::*;

    const KIB: usize = 1 << 10;

    /// A room that does nothing but keep so many bytes.
    struct ReplayLog(usize);

    impl Room for ReplayLog {
        type Request = ();
        type Answer = ();
        type Effect = ();
        type Report = ();

        const WRITE_HOOKS: WriteHooks = WriteHooks::NONE;

        fn replay_bytes(&self) -> usize {
            self.0
        }

        fn trim_replay(&mut self, bytes: usize) {
            self.0 = self.0.min(bytes);
        }

        fn handle_request(&mut self, _: Instant, _: ClientId, (): (), _: &mut Output<()>) {}
        fn handle_disconnect(&mut self, _: Instant, _: ClientId, _: &mut Output<()>) {}
        fn handle_control(&mut self, _: Instant, _: Control, _: &mut Output<()>) {}
        fn handle_report(&mut self, _: Instant, (): (), _: &mut Output<()>) {}
        fn handle_timeout(&mut self, _: Instant, _: &mut Output<()>) {}

        fn deadline(&self) -> Option<Instant> {
            None
        }

        fn listing(&self) -> Listing {
            Listing::default()
        }

        fn is_finished(&self) -> bool {
            false
        }
    }

    /// Rooms that each have an address and keep so many KiB, under a budget of 2 MiB, 1 for each
    /// address. They take turns in order. Returns what each keeps after each of two rounds.
    fn kept_kib<const N: usize>(rooms: [(u32, usize); N]) -> [[usize; N]; 2] {
        let budget = ReplayBudget::new(2048 * KIB, 1024 * KIB);
        let mut rooms = rooms.map(|(address, kib)| {
            (ReplayShare::new(budget.clone()), ReplayLog(kib * KIB), Ipv4Addr::from_bits(address))
        });
        [(); 2].map(|()| {
            rooms.each_mut().map(|(share, room, address)| {
                share.enforce(room, Some((*address).into()));
                room.0 / KIB
            })
        })
    }

    #[test]
    fn an_address_that_exceeds_the_total_until_its_rooms_next_turns_costs_another_nothing() {
        let [first, second] = kept_kib([(1, 900), (2, 1024), (2, 1024), (2, 1024), (2, 1024)]);
        assert_eq!(first, [900, 1024, 512, 341, 256]);
        assert_eq!(second, [900, 256, 256, 256, 256]);
    }

    #[test]
    fn an_exceeded_total_is_divided_among_the_addresses_and_then_among_their_rooms() {
        let [_, kept] = kept_kib([(1, 1024), (2, 1024), (3, 1024), (4, 1024), (4, 1024)]);
        assert_eq!(kept, [512, 512, 512, 256, 256]);
    }
}
