use std::time::Duration;

use tempfile::TempDir;
use thinwire::{Running, Server};
use thinwire_client::{Client, Event, Loader, Login, Room};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use crate::game::Tug;

pub const PATIENCE: Duration = Duration::from_secs(60);

pub fn server(data: &TempDir) -> Server {
    let data = data.path().to_str().unwrap();
    Server::new().set("listen", "127.0.0.1:0").set("data", data).game("tug", Tug)
}

pub async fn start() -> (Running, TempDir) {
    let data = TempDir::new().unwrap();
    (server(&data).start().await.unwrap(), data)
}

pub async fn guest(url: &str, name: &str) -> Client {
    Client::connect(url, Login::guest(name)).await.unwrap()
}

/// Runs a room until `pick` takes one of its events.
pub async fn event<R: Loader, T>(
    room: &mut Room<R>,
    mut pick: impl FnMut(Event) -> Option<T>,
) -> T {
    let search = async {
        loop {
            if let Some(found) = pick(room.next_event().await.unwrap()) {
                return found;
            }
        }
    };
    tokio::time::timeout(PATIENCE, search).await.expect("the event never came")
}

/// Runs a room as a game loop would until `done`, and returns the events on the way.
pub async fn until<R: Loader>(
    room: &mut Room<R>,
    mut done: impl FnMut(&mut Room<R>) -> bool,
) -> Vec<Event> {
    let (start, mut events) = (std::time::Instant::now(), Vec::new());
    while !done(room) {
        assert!(start.elapsed() < PATIENCE, "it never happened, after {events:?}");
        tokio::time::sleep(Duration::from_millis(10)).await;
        events.extend(std::iter::from_fn(|| room.try_event().unwrap()));
    }
    events
}

/// A fixed address in front of a server, whose connections a test can break.
pub struct Proxy {
    pub url: String,
    target: watch::Sender<String>,
}

impl Proxy {
    pub async fn new(server: &Running) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("ws://{}", listener.local_addr().unwrap());
        let (target, targets) = watch::channel(server.url().to_owned());
        tokio::spawn(async move {
            while let Ok((mut client, _)) = listener.accept().await {
                let mut targets = targets.clone();
                let address = targets.borrow_and_update().replace("http://", "");
                tokio::spawn(async move {
                    let Ok(mut server) = TcpStream::connect(address).await else { return };
                    tokio::select! {
                        _ = tokio::io::copy_bidirectional(&mut client, &mut server) => {}
                        _ = targets.changed() => {}
                    }
                });
            }
        });
        Self { url, target }
    }

    /// Breaks every connection, and sends new ones to `server`.
    pub fn cut(&self, server: &Running) {
        self.target.send_replace(server.url().to_owned());
    }
}
