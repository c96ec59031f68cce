//! Races between writers of one key, in a bucket with three replicas.

#[allow(dead_code, reason = "these tests start no single server")]
#[path = "support/nats.rs"]
mod nats;
#[path = "support/replicated.rs"]
mod replicated;

use std::time::Duration;

use futures_util::future::join_all;
use replicated::ReplicatedNats;
use thinwire_store::{Expect, RecordKind, Store};
use tokio::time::sleep;

/// A write is in flight for twice this long.
const DELAY_MS: u64 = 40;

async fn delayed_store(delay_ms: u64) -> Option<(ReplicatedNats, Store)> {
    let cluster = ReplicatedNats::start().await?;
    let store = cluster.open(Store::on_nats).await;
    cluster.delay_routes(delay_ms);
    Some((cluster, store))
}

async fn put(store: &Store, key: &str, value: u8, expect: Expect) -> Option<u64> {
    store.put(RecordKind::Room, key, vec![value], expect).await.unwrap()
}

#[tokio::test]
async fn of_a_delete_and_an_update_of_one_revision_exactly_one_succeeds() {
    let Some((_cluster, store)) = delayed_store(DELAY_MS).await else { return };
    let race = async |(delete_after_ms, update_after_ms): (u64, u64)| {
        let key = format!("{delete_after_ms} {update_after_ms}");
        let first = Expect::Revision(put(&store, &key, 1, Expect::Absent).await.unwrap());
        let delete = async {
            sleep(Duration::from_millis(delete_after_ms)).await;
            store.delete_if(RecordKind::Room, &key, first).await.unwrap()
        };
        let update = async {
            sleep(Duration::from_millis(update_after_ms)).await;
            put(&store, &key, 2, first).await.is_some()
        };
        let (deleted, updated) = tokio::join!(delete, update);
        assert_ne!(deleted, updated, "with the pauses {key}");
        assert_eq!(store.contains(RecordKind::Room, &key).await.unwrap(), updated);
        updated.then_some(key)
    };
    let pauses = (1..=20).flat_map(|step| [(0, step * DELAY_MS / 4), (step * DELAY_MS / 4, 0)]);
    let mut kept: Vec<_> = join_all(pauses.map(race)).await.into_iter().flatten().collect();
    kept.sort();
    assert_eq!(store.keys(RecordKind::Room).await.unwrap(), kept);
}

#[tokio::test]
async fn the_losers_of_a_race_are_told_so_and_do_not_fail() {
    let Some((_cluster, store)) = delayed_store(DELAY_MS).await else { return };
    let mut expect = Expect::Absent;
    for _ in 0..3 {
        let writes = join_all((0..10).map(|value| put(&store, "r", value, expect))).await;
        let won: Vec<_> = writes.into_iter().flatten().collect();
        assert_eq!(won.len(), 1);
        expect = Expect::Revision(won[0]);
    }
}

#[tokio::test]
async fn eighty_at_once_each_get_a_value_of_a_counter() {
    let Some((_cluster, store)) = delayed_store(2).await else { return };
    let given = join_all((0..80).map(|_| store.next("n"))).await;
    let mut given: Vec<_> = given.into_iter().map(Result::unwrap).collect();
    given.sort();
    assert_eq!(given, (1..=80).collect::<Vec<_>>());
}
