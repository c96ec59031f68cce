//! One set of tests for both stores.

#[path = "support/nats.rs"]
mod nats;

use futures_util::future::join_all;
use nats::NatsServer;
use thinwire_store::nats::BucketSpec;
use thinwire_store::{Expect, RecordKind, SharedRecord, Sqlite, Store};

async fn on_each_store(test: impl AsyncFn(&Store)) {
    let folder = tempfile::tempdir().unwrap();
    test(&Store::Sqlite(Sqlite::open(folder.path()).unwrap())).await;
    if let Some((_server, address)) = NatsServer::start(folder.path()) {
        test(&Store::on_nats(&nats::connect(&address).await).await.unwrap()).await;
    }
}

fn spec(name: &'static str) -> BucketSpec {
    BucketSpec {
        name,
        max_age: std::time::Duration::ZERO,
        wanted_bytes: 1 << 20,
        account_percent: 1,
        tombstone: b"",
    }
}

async fn value(store: &Store, kind: RecordKind, key: &str) -> Option<Vec<u8>> {
    store.get(kind, key).await.unwrap().map(|record| record.value)
}

#[tokio::test]
async fn any_text_is_a_key_and_kinds_stay_apart() {
    on_each_store(async |store| {
        let keys = ["", " ", "*", ">", "__proto__", "a.b", "line\r\nPUB x 0", "日本"];
        for key in keys {
            store.put(RecordKind::Account, key, key.into(), Expect::Absent).await.unwrap().unwrap();
        }
        assert_eq!(store.keys(RecordKind::Account).await.unwrap(), keys);
        for key in keys {
            assert_eq!(value(store, RecordKind::Account, key).await, Some(key.into()));
            assert_eq!(value(store, RecordKind::Ban, key).await, None);
        }
        assert_eq!(value(store, RecordKind::Account, &"x".repeat(60_000)).await, None);
        assert!(store.keys(RecordKind::Ban).await.unwrap().is_empty());
    })
    .await;
}

#[tokio::test]
async fn a_write_happens_only_as_expected() {
    on_each_store(async |store| {
        let put = async |value: &str, expect| {
            store.put(RecordKind::Room, "r", value.into(), expect).await.unwrap()
        };
        let delete = async |expect| store.delete_if(RecordKind::Room, "r", expect).await.unwrap();
        let first = Expect::Revision(put("first", Expect::Absent).await.unwrap());
        assert_eq!(put("again", Expect::Absent).await, None);
        let second = Expect::Revision(put("second", first).await.unwrap());
        assert_eq!(put("stale", first).await, None);
        assert!(!delete(first).await);
        assert_eq!(value(store, RecordKind::Room, "r").await, Some("second".into()));

        assert!(delete(second).await && !delete(Expect::Anything).await);
        assert!(store.keys(RecordKind::Room).await.unwrap().is_empty());
        assert_eq!(put("stale", second).await, None);
        put("new", Expect::Absent).await.unwrap();
        assert_eq!((put("stale", first).await, put("stale", second).await), (None, None));
    })
    .await;
}

#[tokio::test]
async fn a_counter_gives_no_value_twice() {
    on_each_store(async |store| {
        let mut given: Vec<_> =
            join_all((0..30).map(|_| store.next("n"))).await.into_iter().flatten().collect();
        given.sort();
        assert_eq!(given, (1..=30).collect::<Vec<_>>());
    })
    .await;
}

#[tokio::test]
async fn a_large_value_is_replaced_whole_and_leaves_nothing_behind() {
    on_each_store(async |store| {
        let put = async |value| {
            store.put(RecordKind::World, "w", value, Expect::Anything).await.unwrap().unwrap()
        };
        put(vec![0; 100_000]).await;
        let writer = async {
            for round in 1..=10 {
                put(vec![round; 100_000]).await;
            }
        };
        let reader = async {
            for _ in 0..10 {
                let read = value(store, RecordKind::World, "w").await.unwrap();
                assert_eq!(read, vec![read[0]; 100_000]);
            }
        };
        tokio::join!(writer, reader);
        assert_eq!(value(store, RecordKind::World, "w").await, Some(vec![10; 100_000]));
        assert_eq!(store.keys(RecordKind::World).await.unwrap(), ["w"]);

        put(vec![1]).await;
        if let Some(nats) = store.nats() {
            let bucket = nats.bucket(spec("records")).await.unwrap();
            assert_eq!(bucket.keys("").await.unwrap().len(), 1);
        }
    })
    .await;
}

#[tokio::test]
async fn a_shared_record_is_written_once_and_again_if_it_is_deleted() {
    on_each_store(async |store| {
        let (encoded, encodings) = std::sync::mpsc::channel();
        let record = SharedRecord::new(RecordKind::Rules, "hash".into(), move || {
            encoded.send(()).unwrap();
            vec![7; 100_000]
        });
        join_all((0..10).map(|_| record.ensure(store))).await.into_iter().for_each(Result::unwrap);
        assert_eq!(encodings.try_iter().count(), 1);

        assert!(store.delete(RecordKind::Rules, "hash").await.unwrap());
        assert!(!store.contains(RecordKind::Rules, "hash").await.unwrap());
        record.ensure(store).await.unwrap();
        assert_eq!(value(store, RecordKind::Rules, "hash").await, Some(vec![7; 100_000]));
    })
    .await;
}

#[tokio::test]
async fn deleting_an_entry_that_was_replaced_or_deleted_is_no_failure() {
    let folder = tempfile::tempdir().unwrap();
    let Some((_server, address)) = NatsServer::start(folder.path()) else { return };
    let nats = nats::connect(&address).await;
    let bucket = nats.bucket(spec("test")).await.unwrap();
    bucket.put("older", "".into(), 0).await.unwrap();
    let first = bucket.put("key", "1".into(), 0).await.unwrap().unwrap();
    let second = bucket.put("key", "2".into(), first).await.unwrap().unwrap();
    assert!(!bucket.delete("key", first).await.unwrap());
    assert!(bucket.delete("key", second).await.unwrap());
    assert!(!bucket.delete("key", second).await.unwrap());
}
