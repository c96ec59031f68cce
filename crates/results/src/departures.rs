//! Lets a user who leaves a room and joins another at once see what the first has just saved.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

/// A leave is final after half a second, and its outcomes need a few writes. If they take longer
/// than this, or their node has died, the user joins with the data that is already stored.
const LONGEST_WAIT: Duration = Duration::from_secs(3);

/// Each room's code, and when to stop waiting for it.
type Rooms = Vec<(String, Instant)>;

/// The users whose last outcomes in some room are still on their way, on any node.
#[derive(Default)]
pub struct Departures {
    /// By game and user.
    unsettled: Mutex<HashMap<(String, String), Rooms>>,
    settled: Notify,
}

impl Departures {
    pub fn begin(&self, game: String, user: String, room: String) {
        let mut unsettled = self.unsettled.lock();
        let rooms = unsettled.entry((game, user)).or_default();
        rooms.retain(|(other, _)| *other != room);
        rooms.push((room, Instant::now() + LONGEST_WAIT));
    }

    pub fn settle(&self, game: String, user: String, room: &str) {
        if let Some(rooms) = self.unsettled.lock().get_mut(&(game, user)) {
            rooms.retain(|(other, _)| other != room);
        }
        self.settled.notify_waiters();
    }

    /// Waits until the rooms that the user has left by now have settled.
    pub async fn wait(&self, game: &str, user: &str) {
        let (key, give_up) = ((game.to_owned(), user.to_owned()), Instant::now() + LONGEST_WAIT);
        loop {
            let settled = self.settled.notified();
            let last = self.unsettled.lock().get(&key).and_then(|it| Some(it.last()?.1));
            let Some(deadline) = last else { return };
            if timeout_at(deadline.min(give_up), settled).await.is_err() {
                return;
            }
        }
    }

    /// Like [`Self::wait`], for every game.
    pub async fn wait_in_all_games(&self, user: &str) {
        let left: Vec<_> =
            self.unsettled.lock().keys().filter(|it| it.1 == user).cloned().collect();
        join_all(left.iter().map(|(game, user)| self.wait(game, user))).await;
    }

    /// Forgets the departures whose deadlines have passed.
    pub fn sweep(&self) {
        let now = Instant::now();
        self.unsettled.lock().retain(|_, rooms| rooms.iter().any(|(_, deadline)| *deadline > now));
    }
}
