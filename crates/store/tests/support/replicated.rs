//! Three nats-servers in a cluster, with a delay between them that keeps each write in flight.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tempfile::TempDir;
use thinwire_store::nats::{Nats, NatsSettings};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until};

use crate::nats::{NatsServer, after};

/// How many reads one direction of a route holds back.
const MAX_DELAYED_CHUNKS: usize = 4096;

pub struct ReplicatedNats {
    /// A connection that asks for three replicas.
    pub nats: Nats,
    delay_ms: Arc<AtomicU64>,
    _servers: Vec<(NatsServer, TempDir)>,
}

impl ReplicatedNats {
    /// None where there is no current nats-server, which the test command reports.
    pub async fn start() -> Option<Self> {
        let mut links = Vec::new();
        for _ in 0..3 {
            links.push(TcpListener::bind("127.0.0.1:0").await.unwrap());
        }
        let url = |link: &TcpListener| format!("nats://{}", link.local_addr().unwrap());
        let routes: Vec<_> = links.iter().map(url).collect();
        let (delay_ms, mut servers, mut addresses) = (Arc::default(), Vec::new(), Vec::new());
        for (index, link) in links.into_iter().enumerate() {
            let (folder, advertised) = (tempfile::tempdir().unwrap(), link.local_addr().unwrap());
            let config = format!(
                "server_name: n{index}\n\
                 cluster {{ name: c, listen: \"127.0.0.1:-1\", advertise: \"{advertised}\", routes: {routes:?} }}"
            );
            let Some((server, mut log)) = NatsServer::spawn(&program(), folder.path(), &config)
            else {
                assert!(std::env::var_os("CI").is_none(), "there is no current nats-server");
                return None;
            };
            let mut listening = [(); 2].map(|()| after(&mut log, "Listening for "));
            listening.sort();
            let [client, route] = listening.map(|it| it.rsplit(' ').next().unwrap().to_owned());
            std::thread::spawn(|| log.count());
            tokio::spawn(carry_routes(link, route, Arc::clone(&delay_ms)));
            addresses.push(client.parse().unwrap());
            servers.push((server, folder));
        }
        let (name, replicas) = ("thinwire".into(), 3);
        let settings = NatsSettings { servers: addresses, name, replicas, ..Default::default() };
        Some(Self { nats: Nats::connect(&settings).await.unwrap(), delay_ms, _servers: servers })
    }

    /// Opens something, once the servers have found each other and elected a leader.
    pub async fn open<T>(&self, open: impl AsyncFn(&Nats) -> anyhow::Result<T>) -> T {
        let give_up = Instant::now() + Duration::from_secs(60);
        loop {
            match open(&self.nats).await {
                Ok(opened) => return opened,
                Err(error) => assert!(Instant::now() < give_up, "{error:#}"),
            }
            sleep(Duration::from_millis(100)).await;
        }
    }

    /// Sets the delay each way between any two servers.
    pub fn delay_routes(&self, delay_ms: u64) {
        self.delay_ms.store(delay_ms, Ordering::Relaxed);
    }
}

fn program() -> PathBuf {
    let installed =
        || Path::new(env!("CARGO_TARGET_TMPDIR")).join("../current-nats/bin/nats-server");
    std::env::var_os("CURRENT_NATS").map_or_else(installed, PathBuf::from)
}

async fn carry_routes(link: TcpListener, server: String, delay_ms: Arc<AtomicU64>) {
    while let Ok((near, _)) = link.accept().await
        && let Ok(far) = TcpStream::connect(&server).await
    {
        let [near, far] = [near, far].map(|socket| {
            let _ = socket.set_nodelay(true);
            socket.into_split()
        });
        tokio::spawn(carry(near.0, far.1, delay_ms.clone()));
        tokio::spawn(carry(far.0, near.1, delay_ms.clone()));
    }
}

async fn carry(mut from: OwnedReadHalf, mut to: OwnedWriteHalf, delay_ms: Arc<AtomicU64>) {
    let (queue, mut queued) = mpsc::channel::<(Instant, Vec<u8>)>(MAX_DELAYED_CHUNKS);
    tokio::spawn(async move {
        while let Some((due, chunk)) = queued.recv().await {
            sleep_until(due).await;
            let _ = to.write_all(&chunk).await;
        }
    });
    let mut buffer = vec![0; 64 << 10];
    while let Ok(length @ 1..) = from.read(&mut buffer).await {
        let due = Instant::now() + Duration::from_millis(delay_ms.load(Ordering::Relaxed));
        let _ = queue.send((due, buffer[..length].to_vec())).await;
    }
}
