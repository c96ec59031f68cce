//! A listener on loopback, for the tests of every crate that needs one.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::routing::get;
use futures_util::StreamExt;
use thinwire_net::{
    Connection, ConnectionPolicy, Connections, Disconnect, Endpoint, Listener, MemoryBudget,
    Network, NetworkSettings, PerAddress, Upgrade,
};
use thinwire_rooms::{Pacing, WriteHooks};
use tokio::net::TcpStream;
use tokio_websockets::{ClientBuilder, MaybeTlsStream, WebSocketStream};

/// Only a test that is failing waits this long.
pub const PATIENCE: Duration = Duration::from_secs(20);

pub type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

pub fn policy() -> ConnectionPolicy {
    ConnectionPolicy {
        protocol: "test",
        hooks: WriteHooks::NONE,
        pacing: Pacing::default(),
        max_message_bytes: 1 << 20,
        messages_per_second: 300.0,
        idle_timeout: None,
        compression: false,
    }
}

pub struct TestListener {
    pub network: Arc<Network>,
    pub address: String,
}

impl TestListener {
    /// Runs `session` on each connection, of which there may be `most` at once.
    pub fn start<F: Future<Output = Disconnect> + Send + 'static>(
        connections: Arc<Connections>,
        most: usize,
        session: impl FnOnce(Connection) -> F + Clone + Send + Sync + 'static,
    ) -> Self {
        let connect = async |upgrade: Upgrade| upgrade.accept(connections, session);
        Self::serve(most, Router::new().route("/", get(connect)))
    }

    /// Serves `routes` to at most `most` connections at once.
    pub fn serve(most: usize, routes: Router) -> Self {
        let budget = MemoryBudget { total_bytes: 8 << 20, address_bytes: 2 << 20 };
        let network = Network::new(NetworkSettings {
            trusted_proxies: Vec::new(),
            connections_per_address: PerAddress { most, exempt_loopback: false },
            handshake_timeout: PATIENCE,
            max_connections: 1000,
            large_messages: budget,
            backlogs: budget,
        });
        let listener = Listener::bind(&Endpoint::Tcp(SocketAddr::from((Ipv4Addr::LOCALHOST, 0))));
        let listener = listener.unwrap();
        let address = listener.url(false).unwrap().replace("http://", "");
        network.tasks.spawn(listener.serve(network.clone(), None, routes));
        Self { network, address }
    }

    pub async fn connect(&self) -> Result<Socket, tokio_websockets::Error> {
        let url = format!("ws://{}", self.address);
        Ok(ClientBuilder::new().uri(&url).unwrap().connect().await?.0)
    }
}

impl Drop for TestListener {
    fn drop(&mut self) {
        self.network.stopping.cancel();
    }
}

pub async fn next_text(socket: &mut Socket) -> String {
    let message = tokio::time::timeout(PATIENCE, socket.next()).await.unwrap().unwrap().unwrap();
    message.as_text().expect("the message is text").to_owned()
}
