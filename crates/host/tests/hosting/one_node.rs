//! Rooms on a single node.

use std::sync::Arc;

use tempfile::TempDir;
use thinwire_host::{AnyDirectory, Found, NodePhase, OpenError, RoomDirectory, RoomLimit};
use thinwire_net::ClientAddress;
use thinwire_store::{RecordKind, SharedRecord, Sqlite, Store};

use crate::chat::ChatHost;
use crate::node::{Node, ROOM, say};
use crate::sockets::next_text;

async fn start() -> (Node, TempDir) {
    let data = tempfile::tempdir().unwrap();
    (Node::start(Store::Sqlite(Sqlite::open(data.path()).unwrap())).await, data)
}

#[tokio::test]
async fn a_room_hears_of_a_lost_connection_and_is_relisted_before_its_members_do() {
    let (node, _data) = start().await;
    node.open_room().await;
    let (ann, mut bob) = (node.join("ann").await, node.join("bob").await);
    assert_eq!(node.rooms.list()[0].listing.players(), 2);
    drop(ann);
    assert_eq!(next_text(&mut bob).await, "ann left");
    assert_eq!(node.rooms.list()[0].listing.players(), 1);
}

fn from(ip: &str) -> ClientAddress {
    ClientAddress { ip: ip.parse().unwrap(), proxied: false }
}

async fn create(node: &Node, id: &str, ip: &str) -> Result<(), RoomLimit> {
    let permit = node.rooms.admit(from(ip)).await?;
    node.open(node.rooms.reserve(id).await.unwrap().for_new_room(permit));
    Ok(())
}

#[tokio::test]
async fn an_id_is_reserved_once() {
    let (node, _data) = start().await;
    let _first = node.rooms.reserve("a").await.unwrap();
    assert!(matches!(node.rooms.reserve("a").await, Err(OpenError::Taken)));
}

#[tokio::test]
async fn what_a_creator_sends_before_the_room_opens_is_handled_first() {
    let (node, _data) = start().await;
    let reservation = node.rooms.reserve(ROOM).await.unwrap();
    reservation.handle().tell("creator".into());
    node.open(reservation);
    let _ann = node.join("ann").await;
    let members = &node.rooms.list()[0].listing.members;
    assert_eq!(members.iter().map(|it| &it.name).collect::<Vec<_>>(), ["creator", "ann"]);
}

#[tokio::test]
async fn permits_count_against_the_limits_which_keep_no_saved_room_out() {
    let (node, _data) = start().await;
    create(&node, "a", "2001:db8::1").await.unwrap();
    let permit = node.rooms.admit(from("2001:db8::2")).await.unwrap();
    assert_eq!(create(&node, "b", "2001:db8::3").await, Err(RoomLimit::Address));
    create(&node, "b", "192.0.2.1").await.unwrap();
    assert_eq!(create(&node, "c", "192.0.2.2").await, Err(RoomLimit::Total));
    drop(permit);
    create(&node, "c", "2001:db8::3").await.unwrap();
    assert!(matches!(node.rooms.find_or_reserve("saved").await, Ok(Found::Reserved(_))));
}

#[tokio::test]
async fn loopback_is_charged_only_for_rooms_with_nobody_connected() {
    let (node, _data) = start().await;
    for id in ["a", ROOM] {
        create(&node, id, "127.0.0.1").await.unwrap();
    }
    assert_eq!(create(&node, "b", "127.0.0.1").await, Err(RoomLimit::Address));
    let _ann = node.join("ann").await;
    create(&node, "b", "127.0.0.1").await.unwrap();
}

#[tokio::test]
async fn whoever_wants_a_room_that_is_being_opened_waits_for_it() {
    let (node, _data) = start().await;
    let reservation = node.rooms.reserve(ROOM).await.unwrap();
    let (found, ()) =
        tokio::join!(biased; node.rooms.find_or_reserve(ROOM), async { node.open(reservation) });
    assert!(matches!(found, Ok(Found::Open(_))));
}

#[tokio::test]
async fn a_drain_reaches_a_room_that_was_reserved_before_it_and_opens_no_more() {
    let (node, _data) = start().await;
    node.open_room().await;
    let (mut ann, late) = (node.join("ann").await, node.rooms.reserve("late").await.unwrap());
    node.hosting.enter(NodePhase::Draining);
    assert_eq!(next_text(&mut ann).await, "drain");
    assert!(matches!(node.rooms.reserve("new").await, Err(OpenError::Draining)));

    node.hosting.enter(NodePhase::Stopping);
    assert_eq!(next_text(&mut ann).await, "shutdown");
    node.open(late);
    node.hosting.room_tasks.close();
    tokio::time::timeout(crate::sockets::PATIENCE, node.hosting.room_tasks.wait()).await.unwrap();
}

#[tokio::test]
async fn a_stop_waits_for_the_last_save_and_for_what_it_refers_to() {
    let (node, _data) = start().await;
    node.open_room().await;
    let mut ann = node.join("ann").await;
    say(&mut ann, "last").await;
    next_text(&mut ann).await;
    node.hosting.enter(NodePhase::Stopping);
    node.hosting.room_tasks.close();
    node.hosting.room_tasks.wait().await;
    let stored = async |kind, key| node.hosting.store.get(kind, key).await.unwrap().unwrap().value;
    assert_eq!(stored(RecordKind::Room, ROOM).await, b"last");
    assert_eq!(stored(RecordKind::Rules, "hash").await, b"rules");
}

#[tokio::test]
async fn a_room_that_panics_tells_its_members_and_is_unlisted() {
    let (node, _data) = start().await;
    node.open_room().await;
    let mut ann = node.join("ann").await;
    say(&mut ann, "panic").await;
    assert_eq!(next_text(&mut ann).await, "abandoned");
    assert_eq!(node.rooms.count(), 0);
}

#[tokio::test]
async fn a_directory_that_is_dropped_before_any_stop_frees_the_store() {
    let (node, _data) = start().await;
    let shared = || Arc::strong_count(&node.hosting);
    let before = shared();
    drop(RoomDirectory::<ChatHost>::new(node.hosting.clone(), node.rooms.connections().clone()));
    assert_eq!(shared(), before);
}

#[tokio::test]
async fn what_a_save_refers_to_is_stored_again_if_it_was_swept_meanwhile() {
    let (node, _data) = start().await;
    let store = &node.hosting.store;
    let rules = Arc::new(SharedRecord::new(RecordKind::Rules, "hash".into(), || "rules".into()));
    let reservation = node.rooms.reserve(ROOM).await.unwrap();
    let saver = reservation.saver(RecordKind::Room, Some(rules));
    // Once the second save is stored, all that comes with the first is done.
    for save in ["first", "second"] {
        saver.save(save.into());
        let stored = async || store.get(RecordKind::Room, ROOM).await.unwrap().map(|it| it.value);
        while stored().await != Some(save.into()) {}
    }
    assert!(store.delete(RecordKind::Rules, "hash").await.unwrap());
    saver.finish().await;
    assert!(store.contains(RecordKind::Rules, "hash").await.unwrap());
}
