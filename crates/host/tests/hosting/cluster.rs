//! Rooms on two nodes, with a real NATS server.

use std::sync::Arc;

use tempfile::TempDir;
use thinwire_host::{AnyDirectory, NodePhase, OpenError};
use thinwire_store::{Expect, RecordKind, Store};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Mutex;

use crate::nats::{self, NatsServer};
use crate::node::{Node, ROOM, say};
use crate::sockets::next_text;

struct TwoNodes {
    near: Node,
    far: Node,
    /// While this is locked, nothing that `far` sends reaches NATS.
    far_link: Arc<Mutex<()>>,
    _nats: (NatsServer, TempDir),
}

impl TwoNodes {
    async fn start() -> Option<Self> {
        let folder = tempfile::tempdir().unwrap();
        let (server, address) = NatsServer::start(folder.path())?;
        let node = async |address: &str| {
            Node::start(Store::on_nats(&nats::connect(address).await).await.unwrap()).await
        };
        let (near, far_link) = (node(&address).await, Arc::default());
        let far = node(&pausable_proxy(address, Arc::clone(&far_link)).await).await;
        Some(Self { near, far, far_link, _nats: (server, folder) })
    }

    /// Runs `look` on the near node, just after `act` on the far one. What that causes is held up
    /// until `look` has had time to finish without it.
    async fn while_far_is_delayed<T>(
        &self,
        act: impl FnOnce(),
        look: impl Future<Output = T>,
    ) -> T {
        let paused = self.far_link.lock().await;
        act();
        let resume = async {
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
            drop(paused);
        };
        tokio::join!(look, resume).0
    }
}

/// Passes one connection on to `target`, and returns its own address.
async fn pausable_proxy(target: String, pause: Arc<Mutex<()>>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(async move {
        let (mut from_node, mut to_node) = listener.accept().await.unwrap().0.into_split();
        let (mut from_nats, mut to_nats) = TcpStream::connect(target).await.unwrap().into_split();
        tokio::spawn(async move { tokio::io::copy(&mut from_nats, &mut to_node).await });
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from_node.read(&mut buffer).await {
            let _open = pause.lock().await;
            let _ = to_nats.write_all(&buffer[..length]).await;
        }
    });
    address
}

#[tokio::test]
async fn members_on_two_nodes_share_a_room_that_only_one_can_open() {
    let Some(TwoNodes { near, far, _nats, .. }) = TwoNodes::start().await else { return };
    near.open_room().await;
    assert!(matches!(far.rooms.reserve(ROOM).await, Err(OpenError::Taken)));
    let (mut ann, mut bob) = (near.join("ann").await, far.join("bob").await);
    say(&mut bob, "hello").await;
    assert_eq!([next_text(&mut ann).await, next_text(&mut ann).await], ["bob", "hello"]);
    assert_eq!((near.rooms.count_local(), far.rooms.count_local(), far.rooms.count()), (1, 0, 1));
    drop(bob);
    assert_eq!(next_text(&mut ann).await, "bob left");
}

#[tokio::test]
async fn a_room_is_found_although_its_listing_is_still_on_the_way() {
    let Some(nodes) = TwoNodes::start().await else { return };
    let reservation = nodes.far.rooms.reserve(ROOM).await.unwrap();
    let found =
        nodes.while_far_is_delayed(|| nodes.far.open(reservation), nodes.near.rooms.find(ROOM));
    assert!(found.await.unwrap().is_some());
}

#[tokio::test]
async fn whoever_takes_a_claim_knows_every_room_that_was_opened_before() {
    let Some(nodes) = TwoNodes::start().await else { return };
    let reservation = nodes.far.rooms.reserve(ROOM).await.unwrap();
    let count = async {
        let _turn = nodes.near.hosting.claims.take("match").await.unwrap();
        nodes.near.rooms.count()
    };
    assert_eq!(nodes.while_far_is_delayed(|| nodes.far.open(reservation), count).await, 1);
}

#[tokio::test]
async fn a_draining_node_hands_its_rooms_over_unless_no_other_would_take_them() {
    for (other_drains, expected) in [(false, "shutdown"), (true, "drain")] {
        let Some(TwoNodes { near, far, _nats, .. }) = TwoNodes::start().await else { return };
        near.open_room().await;
        let mut ann = near.join("ann").await;
        if other_drains {
            far.hosting.enter(NodePhase::Draining);
        }
        near.hosting.cluster.as_ref().unwrap().sync_with_all().await;
        near.hosting.enter(NodePhase::Draining);
        assert_eq!(next_text(&mut ann).await, expected);
    }
}

#[tokio::test]
async fn a_node_that_sends_something_unreadable_is_given_up_with_its_rooms() {
    let Some(TwoNodes { near, far, _nats, .. }) = TwoNodes::start().await else { return };
    far.open_room().await;
    let mut ann = near.join("ann").await;
    far.hosting.cluster.as_ref().unwrap().notify("from a later release".into());
    assert_eq!(next_text(&mut ann).await, "abandoned");
}

#[tokio::test]
async fn loading_a_save_fences_out_its_last_owner_and_leaves_an_unreadable_one_alone() {
    let Some(TwoNodes { near, _nats, .. }) = TwoNodes::start().await else { return };
    let store = &near.hosting.store;
    let revision =
        store.put(RecordKind::Room, ROOM, "save".into(), Expect::Absent).await.unwrap().unwrap();
    let reservation = near.rooms.reserve(ROOM).await.unwrap();

    let unreadable =
        reservation.load(RecordKind::Room, |_| Err::<(), _>("unreadable")).await.unwrap();
    assert_eq!(unreadable, Some(Err("unreadable")));
    assert_eq!(store.get(RecordKind::Room, ROOM).await.unwrap().unwrap().revision, revision);

    let loaded =
        reservation.load(RecordKind::Room, |save| Ok::<_, ()>(save.to_vec())).await.unwrap();
    assert_eq!(loaded, Some(Ok("save".into())));
    let late_write = store.put(RecordKind::Room, ROOM, "late".into(), Expect::Revision(revision));
    assert_eq!(late_write.await.unwrap(), None);
}

#[tokio::test]
async fn a_reservation_from_a_lease_that_has_lapsed_saves_nothing_in_the_next_term() {
    let Some(TwoNodes { near, far, far_link, _nats }) = TwoNodes::start().await else { return };
    let pause = || tokio::time::sleep(std::time::Duration::from_millis(50));
    let reservation = far.rooms.reserve(ROOM).await.unwrap();
    let cut_off = far_link.lock().await;
    while reservation.fence().holds() {
        pause().await;
    }
    drop(cut_off);
    while !far.rooms.reserve("another").await.is_ok_and(|it| it.fence().holds()) {
        pause().await;
    }

    let saver = reservation.saver(RecordKind::Room, None);
    saver.save("stale".into());
    saver.finish().await;
    assert!(!near.hosting.store.contains(RecordKind::Room, ROOM).await.unwrap());
}
