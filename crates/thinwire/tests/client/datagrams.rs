//! The Rust client on WebTransport, through a UDP relay that loses packets.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde_json::json;
use tempfile::TempDir;
use thinwire::{Running, Server};
use thinwire_client::{Client, Event, Login, NoRules, Room, Target, Transport};
use tokio::net::UdpSocket;

use crate::support::{guest, server, until};

/// What the server names as its public UDP port. It serves one client at a time.
struct Relay {
    /// It drops every so many packets of each direction, or none at 0.
    drops_every: Arc<AtomicUsize>,
}

impl Relay {
    async fn start(server: Server, drops_every: usize) -> (Self, Running) {
        let bind = || UdpSocket::bind("127.0.0.1:0");
        let (outside, inside) = (bind().await.unwrap(), bind().await.unwrap());
        let address = outside.local_addr().unwrap().to_string();
        let running = server.set("webtransport-address", address).start().await.unwrap();
        inside.connect(running.url().split_once("//").unwrap().1).await.unwrap();
        let relay = Self { drops_every: Arc::new(drops_every.into()) };
        let drops_every = relay.drops_every.clone();
        tokio::spawn(async move {
            let (mut up, mut down, mut counts, mut client) = ([0; 2048], [0; 2048], [0; 2], None);
            let mut passes = |way: usize| {
                counts[way] += 1_usize;
                !counts[way].is_multiple_of(drops_every.load(Ordering::Relaxed))
            };
            loop {
                tokio::select! {
                    Ok((length, from)) = outside.recv_from(&mut up) => if passes(0) {
                        client = Some(from);
                        let _ = inside.send(&up[..length]).await;
                    },
                    Ok(length) = inside.recv(&mut down) => if passes(1) && let Some(client) = client {
                        let _ = outside.send_to(&down[..length], client).await;
                    },
                }
            }
        });
        (relay, running)
    }
}

/// Sends the room's only member numbered messages of all sizes, until `done`. All must come back in order.
async fn echo_until(room: &mut Room, done: impl Fn(&Room) -> bool) {
    let (mut sent, me) = (Vec::new(), Target::Player(room.me()));
    let mut events = until(room, |room| {
        let padding = "x".repeat([0, 0, 0, 0, 0, 0, 0, 0, 1500, 6000][sent.len() % 10]);
        sent.push(json!([sent.len(), padding]));
        room.send(me, &sent[sent.len() - 1]).unwrap();
        sent.len() > 50 && done(room)
    })
    .await;
    let value = |event: &Event| match event {
        Event::Message { value, .. } => Some(value.clone()),
        Event::Interrupted(closing) => panic!("{closing}"),
        _ => None,
    };
    while events.iter().filter_map(value).count() < sent.len() {
        events.push(crate::support::event(room, Some).await);
    }
    assert_eq!(events.iter().filter_map(value).collect::<Vec<_>>(), sent);
}

fn is_on(transport: Transport) -> impl Fn(&Room) -> bool {
    move |room| room.stats().transport == transport
}

#[tokio::test]
async fn nothing_is_lost_or_repeated_when_udp_is_lossy_then_cut_then_back() {
    let data = TempDir::new().unwrap();
    let (relay, server) = Relay::start(server(&data), 10).await;
    let mut room = guest(server.url(), "Ann").await.join("caves", NoRules).await.unwrap();
    echo_until(&mut room, |room| room.stats().datagrams_lost >= 10).await;
    assert_eq!(room.stats().transport, Transport::WebTransport);
    relay.drops_every.store(1, Ordering::Relaxed);
    echo_until(&mut room, is_on(Transport::WebSocket)).await;
    relay.drops_every.store(10, Ordering::Relaxed);
    echo_until(&mut room, is_on(Transport::WebTransport)).await;
}

#[tokio::test]
async fn a_clean_link_goes_back_to_its_websocket() {
    let data = TempDir::new().unwrap();
    let server = server(&data).start().await.unwrap();
    let mut room = guest(server.url(), "Ann").await.join("caves", NoRules).await.unwrap();
    echo_until(&mut room, |room| room.stats().datagrams > 0 && is_on(Transport::WebSocket)(room))
        .await;
    let datagrams = room.stats().datagrams;
    // A session that had failed would be offered again after two seconds.
    let end = Instant::now() + Duration::from_secs(3);
    echo_until(&mut room, |_| Instant::now() > end).await;
    assert_eq!(room.stats().datagrams, datagrams);
}

#[tokio::test]
async fn with_udp_blocked_joining_and_play_do_not_wait() {
    let data = TempDir::new().unwrap();
    let (_relay, server) = Relay::start(server(&data), 1).await;
    let mut room = guest(server.url(), "Ann").await.join("caves", NoRules).await.unwrap();
    echo_until(&mut room, |_| true).await;
    assert!(room.is_testing_link(), "the handshake is still under way");
    assert_eq!((room.stats().transport, room.stats().datagrams), (Transport::WebSocket, 0));
}

#[tokio::test]
async fn it_has_the_operators_certificate_or_for_a_host_outside_that_its_own() {
    for public_host in ["localhost", "127.0.0.1"] {
        let data = TempDir::new().unwrap();
        let made = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
        let mut server =
            server(&data).set("webtransport", "always").set("webtransport-address", public_host);
        for (key, pem) in
            [("tls-cert-file", made.cert.pem()), ("tls-key-file", made.signing_key.serialize_pem())]
        {
            std::fs::write(data.path().join(key), pem).unwrap();
            server = server.set(key, data.path().join(key).to_str().unwrap());
        }
        let server = server.start().await.unwrap();
        let (url, pem) = (server.url().replace("127.0.0.1", "localhost"), made.cert.pem());
        let client = Client::connect_trusting(&url, Login::guest("Ann"), pem.as_bytes()).await;
        let mut room = client.unwrap().join("caves", NoRules).await.unwrap();
        echo_until(&mut room, is_on(Transport::WebTransport)).await;
    }
}

#[tokio::test]
async fn a_server_that_has_stopped_has_let_go_of_its_udp_port() {
    let data = TempDir::new().unwrap();
    let server = server(&data).set("webtransport", "always").start().await.unwrap();
    let mut room = guest(server.url(), "Ann").await.join("caves", NoRules).await.unwrap();
    echo_until(&mut room, is_on(Transport::WebTransport)).await;
    drop(room);
    server.stop().await;
    UdpSocket::bind(server.url().split_once("//").unwrap().1).await.unwrap();
}
