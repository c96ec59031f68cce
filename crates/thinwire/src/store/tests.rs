//! One set of tests for both stores.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use futures_util::future::join_all;

use super::*;
use crate::config::Sources;

/// A real nats-server, whose messages are small so that large values come cheap.
struct NatsServer(Child);

impl NatsServer {
    /// With its URL. None where it is not installed, which the test command reports.
    fn start(folder: &std::path::Path) -> Option<(Self, String)> {
        let file = folder.join("nats.conf");
        std::fs::write(&file, "max_payload: 16384").unwrap();
        let spawn = |program| {
            let mut command = Command::new(program);
            command
                .args(["-js", "-a", "127.0.0.1", "-p", "-1", "-sd"])
                .arg(folder)
                .arg("-c")
                .arg(&file);
            command.stderr(Stdio::piped()).spawn().ok()
        };
        let Some(mut child) = spawn("nats-server").or_else(|| spawn("/usr/sbin/nats-server"))
        else {
            assert!(std::env::var_os("CI").is_none(), "nats-server is not installed");
            return None;
        };
        let mut log = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
        let url = log.find_map(|line| {
            Some(format!("nats://{}", line.split_once("client connections on ")?.1))
        });
        std::thread::spawn(|| log.count());
        Some((Self(child), url.expect("nats-server says where it listens")))
    }
}

impl Drop for NatsServer {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

async fn on_each_store(test: impl AsyncFn(&Store)) {
    let folder = tempfile::tempdir().unwrap();
    test(&Store::Sqlite(Sqlite::open(folder.path()).unwrap())).await;
    if let Some((_server, url)) = NatsServer::start(folder.path()) {
        let mut sources = Sources::default();
        sources.add_flag("nats", vec![url]).unwrap();
        test(&Store::open(&Config::new(&sources).unwrap()).await.unwrap()).await;
    }
}

async fn value(store: &Store, kind: Kind, key: &str) -> Option<Vec<u8>> {
    store.get(kind, key).await.unwrap().map(|record| record.value)
}

#[tokio::test]
async fn any_text_is_a_key_and_kinds_stay_apart() {
    on_each_store(async |store| {
        let keys = ["", " ", "*", ">", "__proto__", "a.b", "line\r\nPUB x 0", "日本"];
        for key in keys {
            store.put(Kind::Account, key, key.into(), Expect::Absent).await.unwrap().unwrap();
        }
        assert_eq!(store.keys(Kind::Account).await.unwrap(), keys);
        for key in keys {
            assert_eq!(value(store, Kind::Account, key).await, Some(key.into()));
            assert_eq!(value(store, Kind::Ban, key).await, None);
        }
        assert_eq!(value(store, Kind::Account, &"x".repeat(60_000)).await, None);
        assert!(store.keys(Kind::Ban).await.unwrap().is_empty());
    })
    .await;
}

#[tokio::test]
async fn a_write_happens_only_as_expected() {
    on_each_store(async |store| {
        let put = async |value: &str, expect| {
            store.put(Kind::Room, "r", value.into(), expect).await.unwrap()
        };
        let delete = async |expect| store.delete_if(Kind::Room, "r", expect).await.unwrap();
        let first = Expect::Revision(put("first", Expect::Absent).await.unwrap());
        assert_eq!(put("again", Expect::Absent).await, None);
        let second = Expect::Revision(put("second", first).await.unwrap());
        assert_eq!(put("stale", first).await, None);
        assert!(!delete(first).await);
        assert_eq!(value(store, Kind::Room, "r").await, Some("second".into()));

        assert!(delete(second).await && !delete(Expect::Anything).await);
        assert!(store.keys(Kind::Room).await.unwrap().is_empty());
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
            store.put(Kind::World, "w", value, Expect::Anything).await.unwrap().unwrap()
        };
        put(vec![0; 100_000]).await;
        let writer = async {
            for round in 1..=10 {
                put(vec![round; 100_000]).await;
            }
        };
        let reader = async {
            for _ in 0..10 {
                let read = value(store, Kind::World, "w").await.unwrap();
                assert_eq!(read, vec![read[0]; 100_000]);
            }
        };
        tokio::join!(writer, reader);
        assert_eq!(value(store, Kind::World, "w").await, Some(vec![10; 100_000]));
        assert_eq!(store.keys(Kind::World).await.unwrap(), ["w"]);

        put(vec![1]).await;
        if let Some(nats) = store.nats() {
            let bucket = nats.bucket("records", std::time::Duration::ZERO).await.unwrap();
            assert_eq!(bucket.keys("").await.unwrap().len(), 1);
        }
    })
    .await;
}
