//! Closes a user's connections to this node once they have a newer one, here or on another node.

use std::collections::HashMap;

use parking_lot::Mutex;
use thinwire_net::SocketWriter;
use thinwire_noita::SUPERSEDED;
use thinwire_rooms::ClientId;

/// The open connections of each user. Of two, the one with the higher rank is the newer.
#[derive(Default)]
pub struct Ranks(Mutex<HashMap<String, UserConnections>>);

#[derive(Default)]
struct UserConnections {
    /// The highest rank that has been announced. It may come before a connection learns its own.
    newest: u64,
    open: Vec<(SocketWriter, Option<u64>)>,
}

impl Ranks {
    /// Adds a connection whose rank is not yet known.
    pub(super) fn add(&self, user: &str, writer: SocketWriter) {
        self.0.lock().entry(user.into()).or_default().open.push((writer, None));
    }

    pub(super) fn set(&self, user: &str, connection: ClientId, rank: u64) {
        let mut users = self.0.lock();
        let open = users.get_mut(user).into_iter().flat_map(|it| &mut it.open);
        open.filter(|(writer, _)| writer.id() == connection).for_each(|it| it.1 = Some(rank));
    }

    pub(super) fn remove(&self, user: &str, connection: ClientId) {
        let mut users = self.0.lock();
        let Some(connections) = users.get_mut(user) else { return };
        connections.open.retain(|(writer, _)| writer.id() != connection);
        if connections.open.is_empty() {
            users.remove(user);
        }
    }

    /// Closes those of the user's connections that rank below this, or below an earlier call's.
    pub fn close_below(&self, user: &str, rank: u64) {
        let older: Vec<_> = {
            let mut users = self.0.lock();
            let Some(UserConnections { newest, open }) = users.get_mut(user) else { return };
            *newest = rank.max(*newest);
            let older = open.iter().filter(|(_, rank)| rank.is_some_and(|rank| rank < *newest));
            older.map(|(writer, _)| writer.clone()).collect()
        };
        older.iter().for_each(|writer| writer.close(SUPERSEDED));
    }
}
