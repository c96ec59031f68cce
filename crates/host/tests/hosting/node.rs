//! A node that serves the chat protocol.

use std::sync::Arc;
use std::time::Duration;

use futures_util::SinkExt;
use thinwire_cluster::wire::Unreadable;
use thinwire_cluster::{Cluster, Delegate, RemoteRoom, RoomProxy};
use thinwire_host::{
    AnyDirectory, Hosting, HostingSettings, RoomClient, RoomDirectory, RoomReservation,
};
use thinwire_net::{Connection, Connections, Disconnect, PerAddress, Received};
use thinwire_rooms::{Close, Drain, ListedRoom};
use thinwire_store::{RecordKind, SharedRecord, Store};
use tokio_websockets::Message as Frame;

use crate::chat::{ChatHost, ChatRoom};
use crate::sockets::{Socket, TestListener, next_text, policy};

/// The room that every client of a [`Node`] joins.
pub const ROOM: &str = "room";

pub struct Node {
    pub hosting: Arc<Hosting>,
    pub rooms: Arc<RoomDirectory<ChatHost>>,
    listener: TestListener,
}

impl Node {
    /// It is in a cluster if the store is on NATS, and has room for three rooms, two for each address.
    pub async fn start(store: Store) -> Self {
        let cluster = match store.nats() {
            Some(nats) => Some(Cluster::new(nats.clone()).await.unwrap()),
            None => None,
        };
        let hour = Duration::from_secs(3600);
        let drain = Drain { grace: hour, drop_dead: hour, notify_interval: hour };
        let settings = HostingSettings {
            max_rooms: 3,
            rooms_per_address: PerAddress { most: 2, exempt_loopback: true },
            max_cpu_load: None,
            replay_bytes: 1 << 20,
            replay_bytes_per_address: 1 << 20,
            bulk_bytes: 1 << 20,
            drain,
        };
        let hosting = Hosting::new(settings, store, cluster);
        let rooms = RoomDirectory::new(hosting.clone(), Connections::new(policy()));
        if let Some(cluster) = &hosting.cluster {
            cluster.join(Arc::new(Proxies(rooms.clone()))).await.unwrap();
        }
        let directory = rooms.clone();
        let session = |connection| session(directory, connection);
        Self {
            listener: TestListener::start(rooms.connections().clone(), 100, session),
            hosting,
            rooms,
        }
    }

    /// Its saves refer to the rules record `hash`.
    pub fn open(&self, reservation: RoomReservation<ChatHost>) {
        let rules =
            Arc::new(SharedRecord::new(RecordKind::Rules, "hash".into(), || "rules".into()));
        let saver = reservation.saver(RecordKind::Room, Some(rules));
        reservation.open(ChatRoom::default(), ChatHost(saver));
    }

    pub async fn open_room(&self) {
        self.open(self.rooms.reserve(ROOM).await.unwrap());
    }

    pub async fn join(&self, name: &str) -> Socket {
        let mut socket = self.listener.connect().await.unwrap();
        say(&mut socket, name).await;
        assert_eq!(next_text(&mut socket).await, name);
        socket
    }
}

pub async fn say(socket: &mut Socket, line: &str) {
    socket.send(Frame::text(line.to_owned())).await.unwrap();
}

async fn session(rooms: Arc<RoomDirectory<ChatHost>>, mut connection: Connection) -> Disconnect {
    let Ok(Some(room)) = rooms.find(ROOM).await else { return Close::DONE.into() };
    let client = RoomClient::new(room, &connection);
    while let Ok(Received::Text(line)) = connection.receive().await {
        client.ask(line).await;
    }
    Close::DONE.into()
}

struct Proxies(Arc<RoomDirectory<ChatHost>>);

impl Delegate for Proxies {
    fn handle_notice(&self, _: &[u8]) -> Result<(), Unreadable> {
        Err(Unreadable)
    }

    fn open_proxy(
        &self,
        _: &str,
        room: RemoteRoom,
        listed: ListedRoom,
    ) -> Result<Box<dyn RoomProxy>, Unreadable> {
        Ok(self.0.open_proxy(room, listed))
    }

    fn handle_lease_lapse(&self) {}
}
