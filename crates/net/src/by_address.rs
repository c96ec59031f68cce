//! Per-address values and counts, which are forgotten once they are unused.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

/// A shared value for each address, which is forgotten when its last user drops it.
pub struct AddressMap<T> {
    entries: Mutex<HashMap<IpAddr, Weak<T>>>,
}

impl<T> Default for AddressMap<T> {
    fn default() -> Self {
        Self { entries: Mutex::default() }
    }
}

impl<T> AddressMap<T> {
    /// The address's value, which `make` supplies if nobody has one.
    pub fn get_or_make(&self, address: IpAddr, make: impl FnOnce() -> T) -> Arc<T> {
        let mut entries = self.entries.lock();
        if let Some(value) = entries.get(&address).and_then(Weak::upgrade) {
            return value;
        }
        // Sweep only when the table would have to grow, which keeps the amortised cost constant.
        if entries.len() == entries.capacity() {
            entries.retain(|_, value| value.strong_count() > 0);
            let live = entries.len();
            entries.reserve(live);
        }
        let value = Arc::new(make());
        entries.insert(address, Arc::downgrade(&value));
        value
    }
}

/// Counts things such as connections or rooms, in all and by address.
#[derive(Default)]
pub struct AddressCounter {
    all: Arc<()>,
    addresses: Arc<()>,
    by_address: AddressMap<CountedAddress>,
}

/// Holds one clone of [`AddressCounter::addresses`] while its address has anything.
struct CountedAddress(Arc<()>);

impl AddressCounter {
    /// Counts one more. To enforce a limit, count first and drop the result if it is over, so that
    /// two callers cannot both pass the check.
    pub fn count(&self, address: IpAddr) -> Counted {
        let same_address =
            self.by_address.get_or_make(address, || CountedAddress(self.addresses.clone()));
        Counted { all: self.all.clone(), same_address }
    }
}

/// One thing, counted until this is dropped.
pub struct Counted {
    all: Arc<()>,
    same_address: Arc<CountedAddress>,
}

impl Counted {
    /// How many are counted now, this one included.
    pub fn in_all(&self) -> usize {
        Arc::strong_count(&self.all) - 1
    }

    /// How many distinct addresses have anything counted.
    pub fn addresses(&self) -> usize {
        Arc::strong_count(&self.same_address.0) - 1
    }

    /// How many are counted at this one's address, this one included.
    pub fn at_address(&self) -> usize {
        Arc::strong_count(&self.same_address)
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    #[test]
    fn counts_until_dropped_and_forgets_addresses_that_hold_nothing() {
        let (counter, address) = (AddressCounter::default(), |n| Ipv4Addr::from_bits(n).into());
        let [first, second, other] = [1, 1, 2].map(|n| counter.count(address(n)));
        assert_eq!((first.in_all(), first.at_address(), other.at_address()), (3, 2, 1));
        assert_eq!(first.addresses(), 2);
        drop(second);
        (3..10_000).for_each(|n| drop(counter.count(address(n))));
        assert_eq!((first.in_all(), first.at_address(), first.addresses()), (2, 1, 2));
        assert!(counter.by_address.entries.lock().len() < 16);
    }
}
