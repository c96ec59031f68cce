//! Connections on real sockets, with a protocol that only echoes.

use std::time::{Duration, Instant};

use futures_util::{SinkExt, StreamExt};
use thinwire_net::{Connection, ConnectionPolicy, Connections, Disconnect, Received};
use thinwire_rooms::{Class, Close, Message, User};
use tokio::io::AsyncWriteExt;
use tokio_websockets::Message as Frame;

use crate::sockets::{Socket, TestListener, next_text, policy};

/// Logs in under the first message's text, and sends back every message.
async fn echo(mut connection: Connection) -> Disconnect {
    let mut logged_in = false;
    loop {
        let text = match connection.receive().await {
            Ok(Received::Text(text)) => text,
            Ok(Received::Binary(_)) => return Close::fixed(1003, "text only").into(),
            Ok(Received::TooLarge) => "too large".into(),
            Err(cause) => return cause,
        };
        if !std::mem::replace(&mut logged_in, true) {
            connection.identify(&User { id: text.clone(), name: text.clone(), privileged: false });
        }
        connection.reply(Message::text(Class::Prompt, text)).await;
    }
}

async fn close_code(socket: &mut Socket) -> u16 {
    loop {
        if let Some((code, _)) = socket.next().await.unwrap().unwrap().as_close() {
            return code.into();
        }
    }
}

#[tokio::test]
async fn payloads_of_every_header_size_arrive_whole_and_in_order() {
    let listener = TestListener::start(Connections::new(policy()), 10, echo);
    let mut socket = listener.connect().await.unwrap();
    for length in [0, 125, 126, 65_535, 65_536] {
        socket.send(Frame::text("x".repeat(length))).await.unwrap();
        assert_eq!(next_text(&mut socket).await, "x".repeat(length));
    }
    socket.send(Frame::text("x".repeat(65_537))).await.unwrap();
    assert_eq!(next_text(&mut socket).await, "too large", "the client is in no room");
    socket.send(Frame::ping("ping")).await.unwrap();
    let pong = socket.next().await.unwrap().unwrap();
    assert!(pong.is_pong() && pong.as_payload()[..] == *b"ping");
}

#[tokio::test]
async fn a_user_can_be_found_and_closed_from_outside_their_session() {
    let connections = Connections::new(policy());
    let listener = TestListener::start(connections.clone(), 10, echo);
    let (mut ann, mut bob) = (listener.connect().await.unwrap(), listener.connect().await.unwrap());
    for (socket, name) in [(&mut ann, "ann"), (&mut bob, "bob")] {
        socket.send(Frame::text(name)).await.unwrap();
        next_text(socket).await;
    }
    let found = connections.select(|user| user.id == "ann");
    let [writer] = &found[..] else { panic!("ann has one connection") };
    writer.send(Message::text(Class::Lazy, "goodbye"), None);
    writer.close(Close::fixed(1008, "kicked"));
    assert_eq!((next_text(&mut ann).await, close_code(&mut ann).await), ("goodbye".into(), 1008));

    bob.send(Frame::text("still here")).await.unwrap();
    assert_eq!(next_text(&mut bob).await, "still here");
}

#[tokio::test]
async fn a_message_over_the_limit_closes_its_connection_with_that_reason() {
    let policy = ConnectionPolicy { max_message_bytes: 100, ..policy() };
    let listener = TestListener::start(Connections::new(policy), 10, echo);
    let mut socket = listener.connect().await.unwrap();
    socket.send(Frame::text("x".repeat(101))).await.unwrap();
    assert_eq!(close_code(&mut socket).await, 1009);
}

/// The time is only a lower bound, which a slow machine cannot break.
#[tokio::test]
async fn a_sender_is_slowed_in_the_middle_of_a_message_that_never_ends_well() {
    let policy = ConnectionPolicy { max_message_bytes: 1 << 30, ..policy() };
    let listener = TestListener::start(Connections::new(policy), 10, echo);
    let (began, mut socket) = (Instant::now(), listener.connect().await.unwrap());
    // At 64 bytes each, these are three seconds of the volume limit, whose burst is two.
    let empty = |opcode: u8| [opcode, 0x80, 0, 0, 0, 0];
    let stream = [&empty(1)[..], &empty(0).repeat((48 << 20) / 64), &empty(1)].concat();
    socket.get_mut().write_all(&stream).await.unwrap();
    assert_eq!(close_code(&mut socket).await, 1002);
    assert!(began.elapsed() > Duration::from_millis(900));
}

#[tokio::test]
async fn an_address_is_refused_beyond_its_connections() {
    let listener = TestListener::start(Connections::new(policy()), 2, echo);
    let _open = (listener.connect().await.unwrap(), listener.connect().await.unwrap());
    assert!(listener.connect().await.is_err());
    assert_eq!(listener.network.refused_connections.get(), 1);
}
