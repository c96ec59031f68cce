//! Who may open a WebTransport session, and what a client that misuses one brings on itself.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::{SinkExt, StreamExt};
use thinwire_datagram::{Control, Datagram, Offer};
use thinwire_net::{
    Connection, Connections, DatagramMode, Received, WebTransportListener, WebTransportSettings,
};
use thinwire_rooms::{Class, Message};
use tokio::time::timeout;
use wtransport::error::ConnectingError;
use wtransport::tls::Sha256Digest;
use wtransport::{ClientConfig, Endpoint};

use crate::sockets::{PATIENCE, Socket, TestListener, policy};

const EMPTY: Datagram =
    Datagram { is_probe: false, sequence: 0, missed: 0, ack: 0, offset: 0, bytes: &[] };

/// A server that offers datagrams at once, and echoes each message at a size that needs the WebSocket.
struct Echo {
    listener: TestListener,
    connections: Arc<Connections>,
    is_overloaded: Arc<AtomicBool>,
}

impl Echo {
    fn start(most_connections: usize) -> Self {
        let mode = DatagramMode::Always;
        let settings =
            WebTransportSettings { mode, address: None, public_host: None, public_port: None };
        let (address, is_overloaded) =
            (SocketAddr::from((Ipv4Addr::LOCALHOST, 0)), Arc::new(AtomicBool::new(false)));
        let flag = is_overloaded.clone();
        let udp = WebTransportListener::bind(address, settings, None, move || {
            flag.load(Ordering::SeqCst)
        });
        let (udp, connections) = (udp.unwrap(), Connections::new(policy()));
        let offers = udp.offers();
        let session = async move |mut connection: Connection| {
            connection.offer_datagrams(&offers);
            loop {
                match connection.receive().await {
                    Ok(Received::Binary(bytes)) => {
                        let echo = Message::binary(Class::Prompt, bytes.repeat(5000));
                        connection.writer.send(echo, None);
                    }
                    Ok(_) => {}
                    Err(cause) => return cause,
                }
            }
        };
        let listener = TestListener::start(connections.clone(), most_connections, session);
        tokio::spawn(udp.serve(listener.network.clone()));
        Self { listener, connections, is_overloaded }
    }

    async fn connect(&self) -> (Socket, Offer) {
        let mut socket = self.listener.connect().await.unwrap();
        let offer = next_offer(&mut socket).await;
        (socket, offer)
    }
}

async fn next(socket: &mut Socket) -> tokio_websockets::Message {
    timeout(PATIENCE, socket.next()).await.unwrap().unwrap().unwrap()
}

async fn next_offer(socket: &mut Socket) -> Offer {
    match Control::decode(next(socket).await.as_payload()) {
        Ok(Some(Control::Offer(offer))) => offer,
        _ => panic!("the message is no offer"),
    }
}

fn client_config(offer: &Offer) -> ClientConfig {
    let hash = hex::decode(offer.hash.as_ref().unwrap()).unwrap().try_into().unwrap();
    (ClientConfig::builder().with_bind_address((Ipv4Addr::LOCALHOST, 0).into()))
        .with_server_certificate_hashes([Sha256Digest::new(hash)])
        .build()
}

async fn open(offer: &Offer) -> Result<wtransport::Connection, ConnectingError> {
    let url = format!("https://127.0.0.1:{}/{}", offer.port, offer.token);
    Endpoint::client(client_config(offer)).unwrap().connect(url).await
}

/// Sends the first message of a session's stream, and waits for its echo on this WebSocket.
async fn assert_attached(session: &wtransport::Connection, socket: &mut Socket, byte: u8) {
    session.send_datagram(Datagram { bytes: &[1, byte], ..EMPTY }.encode()).unwrap();
    assert_eq!(next(socket).await.as_payload()[..], [byte; 5000]);
}

async fn close_reason(socket: &mut Socket) -> String {
    loop {
        if let Some((_, reason)) = next(socket).await.as_close() {
            return reason.into();
        }
    }
}

#[tokio::test]
async fn a_token_opens_one_session_for_its_own_connection() {
    let server = Echo::start(100);
    let ((mut ann, for_ann), (mut bob, for_bob)) = (server.connect().await, server.connect().await);
    for token in ["", "0123456789abcdef0123456789abcdef", &for_ann.token[1..]] {
        assert!(open(&Offer { token: token.into(), ..for_ann.clone() }).await.is_err());
    }
    let (of_bob, of_ann) = (open(&for_bob).await.unwrap(), open(&for_ann).await.unwrap());
    assert!(open(&for_ann).await.is_err());
    assert_attached(&of_bob, &mut bob, b'b').await;
    assert_attached(&of_ann, &mut ann, b'a').await;
}

#[tokio::test]
async fn an_offer_and_a_session_end_with_their_connection() {
    let server = Echo::start(100);
    let ((mut ann, for_ann), (mut bob, for_bob)) = (server.connect().await, server.connect().await);
    let session = open(&for_ann).await.unwrap();
    assert_attached(&session, &mut ann, b'a').await;
    for socket in [&mut ann, &mut bob] {
        socket.send(tokio_websockets::Message::close(None, "")).await.unwrap();
        close_reason(socket).await;
    }
    timeout(PATIENCE, session.closed()).await.unwrap();
    assert!(open(&for_bob).await.is_err());
    assert_eq!(server.connections.traffic.datagrams.connections.get(), 0);
}

#[tokio::test]
async fn a_malformed_datagram_closes_its_own_connection_and_no_other() {
    let server = Echo::start(100);
    let (mut bystander, offer) = server.connect().await;
    let (mut socket, for_garbage) = server.connect().await;
    let session = open(&for_garbage).await.unwrap();
    session.send_datagram([0xff]).unwrap();
    assert!(close_reason(&mut socket).await.contains("cannot be read"));
    assert_attached(&open(&offer).await.unwrap(), &mut bystander, b'c').await;
}

#[tokio::test]
async fn too_many_datagrams_cost_the_session_and_too_many_segments_the_connection() {
    let server = Echo::start(100);
    let (mut socket, offer) = server.connect().await;
    let session = open(&offer).await.unwrap();
    let flood = async {
        while (0..200).all(|_| session.send_datagram(EMPTY.encode()).is_ok()) {
            tokio::time::sleep(std::time::Duration::from_millis(1)).await;
        }
    };
    timeout(PATIENCE, flood).await.unwrap();
    assert_eq!(server.connections.traffic.connections.get(), 1);

    let segment = Control::Segment { offset: 0, bytes: &[0; 16_000] }.encode();
    for _ in 0..3000 {
        socket.send(tokio_websockets::Message::binary(segment.clone())).await.unwrap();
    }
    assert_eq!(close_reason(&mut socket).await, "too many messages");
}

#[tokio::test]
async fn an_address_has_a_limit_on_sessions_which_keeps_no_websocket_out() {
    let server = Echo::start(2);
    let (mut ann, for_ann) = server.connect().await;
    let session = open(&for_ann).await.unwrap();
    assert_attached(&session, &mut ann, b'a').await;
    let (_bob, for_bob) = server.connect().await;
    // A QUIC connection that never asks for a session.
    let (config, address) = (client_config(&for_bob), (Ipv4Addr::LOCALHOST, for_bob.port).into());
    let endpoint = wtransport::quinn::Endpoint::client((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
    let connecting = endpoint.connect_with(config.quic_config().clone(), address, "localhost");
    let _idle = connecting.unwrap().await.unwrap();
    assert!(open(&for_bob).await.is_err());
    assert_eq!(server.listener.network.refused_connections.get(), 1);
}

#[tokio::test]
async fn failed_handshakes_keep_their_places() {
    let server = Echo::start(1000);
    let (_socket, offer) = server.connect().await;
    let wrong = Offer { token: "wrong".into(), ..offer };
    for attempts in 1..=65 {
        assert!(open(&wrong).await.is_err());
        assert_eq!(server.listener.network.refused_connections.get(), u64::from(attempts > 64));
    }
}

#[tokio::test]
async fn an_overloaded_server_puts_its_offers_off() {
    let server = Echo::start(100);
    server.is_overloaded.store(true, Ordering::SeqCst);
    let mut socket = server.listener.connect().await.unwrap();
    socket.send(tokio_websockets::Message::binary(&b"a"[..])).await.unwrap();
    assert_eq!(next(&mut socket).await.as_payload()[..], [b'a'; 5000]);
    server.is_overloaded.store(false, Ordering::SeqCst);
    assert_attached(&open(&next_offer(&mut socket).await).await.unwrap(), &mut socket, b'b').await;
}
