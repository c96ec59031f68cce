//! Leaderboards of a thousand and of a million entries, on both stores.
//!
//! `cargo bench -p thinwire-results` prints the table in `docs/games/results.md`. JetStream needs nats-server.

#[allow(dead_code, reason = "it is shared with tests")]
#[path = "../../store/tests/support/nats.rs"]
mod nats;
#[allow(dead_code, reason = "only its encoder is used here")]
#[path = "../src/leaderboard/shard.rs"]
mod shard;
#[path = "../tests/results/support.rs"]
mod support;

use std::time::{Duration, Instant};

use thinwire_results::BoardId;
use thinwire_rollback::Ranking;
use thinwire_store::{Expect, RecordKind, Sqlite, Store};

use self::shard::{Entry, SHARDS, Shard, shard_of};
use self::support::{GAME, batch, node, pending, wins};

const SAMPLES: usize = 200;

#[tokio::main]
async fn main() {
    let folder = tempfile::tempdir().unwrap();
    let mut stores = vec![("SQLite", Store::Sqlite(Sqlite::open(folder.path()).unwrap()))];
    let server = nats::NatsServer::start_with(folder.path(), "");
    if let Some((_, address)) = &server {
        stores.push(("JetStream", Store::on_nats(&nats::connect(address).await).await.unwrap()));
    }
    println!(
        "| Store | Entries | First query | Top 10 | 100 from anywhere | A score | Query after it | Memory |"
    );
    // All stay loaded, so that none reuses memory that another has freed.
    let mut nodes = Vec::new();
    for entries in [1000, 1_000_000] {
        let users: Vec<_> =
            (0..entries).map(|it| (100_000_000_000_000_u64 + it).to_string()).collect();
        for (name, store) in &stores {
            fill(store, &users).await;
            let (results, board) = (node(store), BoardId::new(GAME, "wins", Ranking::Sum));
            let anyone = || &users[rand::random_range(..users.len())];
            let query = async |offset: u32, limit: u32| {
                let (user, began) = (anyone(), Instant::now());
                let page = results.leaderboard(&board, offset, limit, user).await.unwrap();
                let elapsed = began.elapsed();
                assert_eq!((page.total, page.entries.len()), (entries, limit as usize));
                assert_eq!(page.own.unwrap().user, *user);
                elapsed
            };
            let before = resident_bytes();
            let first = query(0, 10).await;
            let memory = resident_bytes().saturating_sub(before) as f64 / 1e6;
            let mut samples: [Vec<Duration>; 4] = Default::default();
            for sample in 0..SAMPLES {
                samples[0].push(query(0, 10).await);
                samples[1].push(query(rand::random_range(..entries as u32 - 100), 100).await);
                let win = pending(&format!("{entries}-{sample}"), [batch(1, wins(anyone(), 1.0))]);
                let began = Instant::now();
                results.apply(&win, &|| true).await.unwrap();
                samples[2].push(began.elapsed());
                samples[3].push(query(0, 10).await);
            }
            let medians = samples.map(|mut times| {
                times.sort();
                milliseconds(times[SAMPLES / 2])
            });
            let (first, medians) = (milliseconds(first), medians.join(" | "));
            println!("| {name} | {entries} | {first} | {medians} | {memory:.1} MB |");
            nodes.push(results);
        }
    }
}

/// Writes the shards directly, with guests' ids, names of 12 bytes, and few wins for most.
async fn fill(store: &Store, users: &[String]) {
    let mut members = vec![Vec::new(); SHARDS.into()];
    for (index, user) in users.iter().enumerate() {
        members[usize::from(shard_of(user))].push(index as u32);
    }
    for (number, members) in members.iter().enumerate().filter(|(_, it)| !it.is_empty()) {
        let entries = members.iter().map(|index| Entry {
            key: -(1.0 / rand::random_range(0.0001..1.0_f64)).floor(),
            since: rand::random::<u32>().into(),
            user: users[*index as usize].as_bytes(),
            name: b"Guest 123456",
        });
        let (key, shard) = (format!("{GAME}/wins/sum/{number}"), Shard::encode(entries.collect()));
        store.put(RecordKind::Scores, &key, shard, Expect::Anything).await.unwrap();
    }
}

fn milliseconds(time: Duration) -> String {
    format!("{:.2} ms", time.as_secs_f64() * 1000.0)
}

/// Zero where there is no /proc.
fn resident_bytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kib =
        status.split("VmRSS:").nth(1).and_then(|it| it.split_whitespace().next()?.parse().ok());
    kib.unwrap_or(0_u64) << 10
}
