//! Refuses new rooms before the running ones would be short of CPU.
//!
//! Loads are fractions of all the cores that the process may use. An address that has many rooms is
//! refused first, and so leaves room for the others.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use thinwire_net::{AddressCounter, Counted};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

/// An address with more rooms than this, open or lately created, gets another only while the load
/// is under `PART_FOR_MANY_ROOMS` of the limit.
const FEW_ROOMS: usize = 8;
const PART_FOR_MANY_ROOMS: f64 = 0.7;

/// A room counts against its address for at least this long, so that leaving it gains nothing.
const COUNTED_FOR: Duration = Duration::from_secs(10);

/// The load that is guaranteed to one address's games. The run queue reclaims any excess when
/// others need it, so the excess is ignored when admitting an address with few rooms.
const ADDRESS_SHARE: f64 = 0.25;

/// The assumed cost of a new room until the samples include it. It also paces a burst of rooms.
const NEW_ROOM_CORES: f64 = 0.01;

/// A game that waits this long while it uses under half a core is being starved of CPU.
const STARVED_WAIT: Duration = Duration::from_millis(500);

/// How long a new room waits for the load to fall. Clients give up on a server after ten seconds.
const LONGEST_WAIT: Duration = Duration::from_secs(4);

/// The CPU time used since the last sample.
pub(crate) struct LoadSample {
    pub elapsed: Duration,
    /// By the whole process.
    pub cpu: Duration,
    pub games: Vec<GameLoad>,
}

pub(crate) struct GameLoad {
    pub address: IpAddr,
    pub cpu: Duration,
    pub longest_wait: Duration,
}

/// Moving averages, in which each sample counts for half.
#[derive(Default)]
struct Load {
    total: f64,
    /// The total, less what addresses use beyond `ADDRESS_SHARE`.
    within_shares: f64,
    /// The assumed cost of the rooms that the averages do not yet include.
    unmeasured: f64,
}

pub(crate) struct Admission {
    cores: f64,
    /// The load at which no room is admitted.
    limit: Option<f64>,
    load: Mutex<Load>,
    sampled: Notify,
    rooms: AddressCounter,
}

impl Admission {
    pub fn new(cores: usize, limit: Option<f64>) -> Arc<Self> {
        let (load, sampled, rooms) = Default::default();
        Arc::new(Self { cores: cores as f64, limit, load, sampled, rooms })
    }

    /// Counts a room against its address until the result is dropped.
    pub fn count(&self, address: IpAddr) -> Arc<Counted> {
        Arc::new(self.rooms.count(address))
    }

    /// Waits until there is CPU for one more room, or times out. The room must keep the result. A
    /// creator that `is_exempt`, such as a load test, may use the whole limit with many rooms.
    pub async fn admit(&self, creator: IpAddr, is_exempt: bool) -> Option<Arc<Counted>> {
        let room = self.count(creator);
        let admitted = async {
            while !self.try_admit(room.at_address(), is_exempt) {
                self.sampled.notified().await;
            }
        };
        timeout(LONGEST_WAIT, admitted).await.ok()?;
        let still_counted = room.clone();
        tokio::spawn(async move {
            sleep(COUNTED_FOR).await;
            drop(still_counted);
        });
        Some(room)
    }

    pub fn add_sample(&self, sample: &LoadSample) {
        let as_load = |cpu: Duration| cpu.div_duration_f64(sample.elapsed) / self.cores;
        let mut by_address = HashMap::new();
        for game in &sample.games {
            *by_address.entry(game.address).or_insert(0.0) += as_load(game.cpu);
        }
        let beyond_shares: f64 = by_address.values().map(|it| (it - ADDRESS_SHARE).max(0.0)).sum();
        let is_starved = sample.games.iter().any(|game| {
            game.longest_wait >= STARVED_WAIT
                && game.cpu < sample.elapsed / 2
                && by_address[&game.address] < ADDRESS_SHARE
        });
        let total = as_load(sample.cpu);
        let (total, within_shares) =
            if is_starved { (1.0, 1.0) } else { (total, total - beyond_shares) };

        let mut load = self.load.lock();
        *load = Load {
            total: load.total.midpoint(total),
            within_shares: load.within_shares.midpoint(within_shares),
            unmeasured: load.unmeasured / 2.0,
        };
        self.sampled.notify_waiters();
    }

    pub fn is_overloaded(&self) -> bool {
        self.limit.is_some_and(|limit| self.load.lock().total >= limit)
    }

    fn try_admit(&self, rooms_of_address: usize, is_exempt: bool) -> bool {
        let Some(limit) = self.limit else { return true };
        let mut load = self.load.lock();
        let is_admitted = match rooms_of_address {
            ..=FEW_ROOMS => load.within_shares + load.unmeasured < limit,
            _ if is_exempt => load.total + load.unmeasured < limit,
            _ => load.total + load.unmeasured < limit * PART_FOR_MANY_ROOMS,
        };
        if is_admitted {
            load.unmeasured += NEW_ROOM_CORES / self.cores;
        }
        is_admitted
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    const MANY_ROOMS: usize = FEW_ROOMS + 1;

    /// Whether an address with one room, and one with many, get another on one core. Each game is
    /// its creator, its CPU time in a second, and its longest wait.
    fn admits(cpu_ms: u64, games: &[(u32, u64, u64)]) -> [bool; 2] {
        let (admission, ms) = (Admission::new(1, Some(0.85)), Duration::from_millis);
        let game = |&(creator, cpu_ms, wait_ms)| GameLoad {
            address: Ipv4Addr::from_bits(creator).into(),
            cpu: ms(cpu_ms),
            longest_wait: ms(wait_ms),
        };
        let games = games.iter().map(game).collect();
        let sample = LoadSample { elapsed: ms(1000), cpu: ms(cpu_ms), games };
        (0..8).for_each(|_| admission.add_sample(&sample));
        [1, MANY_ROOMS].map(|rooms| admission.try_admit(rooms, false))
    }

    #[test]
    fn an_address_with_many_rooms_is_refused_first() {
        let many_games = |cpu_ms| (0..10).map(|n| (n, cpu_ms, 0)).collect::<Vec<_>>();
        assert_eq!(admits(500, &many_games(30)), [true, true]);
        assert_eq!(admits(700, &many_games(50)), [true, false]);
        assert_eq!(admits(950, &many_games(70)), [false, false]);
    }

    #[test]
    fn one_address_that_fills_the_core_keeps_nobody_else_out() {
        assert_eq!(admits(1000, &[(1, 990, 1500)]), [true, false]);
        assert_eq!(admits(1000, &[(1, 9, 1500); 100]), [true, false]);
    }

    #[test]
    fn nobody_is_admitted_while_other_programs_starve_the_games() {
        assert_eq!(admits(100, &[(1, 50, 900)]), [false, false]);
    }

    #[test]
    fn a_burst_is_admitted_only_as_fast_as_its_cost_is_measured() {
        let admission = Admission::new(1, Some(0.85));
        assert_eq!((0..2000).filter(|_| admission.try_admit(MANY_ROOMS, false)).count(), 60);
        assert!(admission.try_admit(1, false) && admission.try_admit(MANY_ROOMS, true));
    }
}
