//! The open connections of one protocol.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use thinwire_rooms::{ClientId, Pacing, User, WriteHooks};

use crate::{SocketWriter, Traffic};

/// How one protocol's connections are read and written.
#[derive(Debug, Clone, Copy)]
pub struct ConnectionPolicy {
    /// The protocol's name, for logs and for other nodes.
    pub protocol: &'static str,
    /// The callbacks with which an outbox encodes movement and timed messages as it writes them.
    pub hooks: WriteHooks,
    /// When its outboxes write, and when they give up on a receiver.
    pub pacing: Pacing,
    /// The largest message that a client may send.
    pub max_message_bytes: usize,
    /// How many small messages a client may keep sending. Ten seconds' worth may come at once.
    pub messages_per_second: f64,
    /// A client that sends no byte for this long is closed. It is pinged halfway.
    pub idle_timeout: Option<Duration>,
    /// Whether an offer of `permessage-deflate` is accepted. See [`thinwire_rooms::Compression`].
    pub compression: bool,
}

struct Entry {
    writer: SocketWriter,
    /// None until it has logged in.
    user: Option<User>,
}

/// The connections of one protocol on this node.
pub struct Connections {
    /// How they are read and written.
    pub policy: ConnectionPolicy,
    /// What they have read and written.
    pub traffic: Arc<Traffic>,
    next_id: AtomicU64,
    open: Mutex<HashMap<ClientId, Entry>>,
}

impl Connections {
    /// An empty table.
    pub fn new(policy: ConnectionPolicy) -> Arc<Self> {
        // Ids start at random, so that those of different nodes and runs do not collide.
        let next_id = AtomicU64::new(rand::random::<u64>() >> 1);
        Arc::new(Self { policy, traffic: Arc::default(), next_id, open: Mutex::default() })
    }

    /// The connection with this id, if it is open on this node.
    pub fn find(&self, client: ClientId) -> Option<SocketWriter> {
        self.open.lock().get(&client).map(|entry| entry.writer.clone())
    }

    /// Every connection, logged in or not.
    pub fn all(&self) -> Vec<SocketWriter> {
        self.open.lock().values().map(|entry| entry.writer.clone()).collect()
    }

    /// The logged-in connections whose user matches `wanted`.
    pub fn select(&self, wanted: impl Fn(&User) -> bool) -> Vec<SocketWriter> {
        let open = self.open.lock();
        let picked = open.values().filter(|entry| entry.user.as_ref().is_some_and(&wanted));
        picked.map(|entry| entry.writer.clone()).collect()
    }

    /// The user of each connection that has logged in.
    pub fn users(&self) -> Vec<User> {
        self.open.lock().values().filter_map(|entry| entry.user.clone()).collect()
    }

    /// The users whose sockets are too full to take what is queued.
    pub fn slow_users(&self) -> Vec<User> {
        let user_of = |entry: &Entry| Some((entry.user.clone()?, entry.writer.clone()));
        // Unlock the table first: a writer's own lock is held for the length of each write.
        let users: Vec<_> = self.open.lock().values().filter_map(user_of).collect();
        users.into_iter().filter(|(_, writer)| writer.is_slow()).map(|(user, _)| user).collect()
    }

    pub(crate) fn next_id(&self) -> ClientId {
        ClientId(self.next_id.fetch_add(1, Ordering::Relaxed))
    }

    pub(crate) fn identify(&self, client: ClientId, user: User) {
        self.open.lock().entry(client).and_modify(|entry| entry.user = Some(user));
    }

    pub(crate) fn register(&self, writer: SocketWriter) -> Registration<'_> {
        let client = writer.id();
        self.open.lock().insert(client, Entry { writer, user: None });
        self.traffic.connections.inc();
        Registration { connections: self, client }
    }
}

/// Keeps a connection listed until it is dropped.
pub(crate) struct Registration<'a> {
    connections: &'a Connections,
    client: ClientId,
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        self.connections.open.lock().remove(&self.client);
        self.connections.traffic.connections.dec();
    }
}
