//! What the server tells a client of another make that starts wrongly.

use futures_util::{SinkExt, StreamExt};
use thinwire_client::CloseCode;
use thinwire_native::wire::ServerMessage;
use tokio::time::timeout;
use tokio_websockets::{ClientBuilder, Message};

use crate::support::{PATIENCE, start};

#[tokio::test]
async fn a_wrong_start_is_closed_with_a_typed_reason() {
    let (server, _data) = start().await;
    let url = format!("{}/play", server.url().replace("http", "ws"));
    let binary = |bytes: &[u8]| Message::binary(bytes.to_vec());
    let (hello, ping) = (binary(b"\x01\x01{\"guest\":\"\"}"), binary(b"\x10\x00"));
    for (messages, code, cause) in [
        (vec![binary(b"\x01\x02anything")], CloseCode::Version, "the client version 2"),
        (vec![binary(b"\x01\x01{}")], CloseCode::Malformed, "a guest's name"),
        (vec![Message::text("hello")], CloseCode::Malformed, "binary"),
        (vec![ping.clone()], CloseCode::Malformed, "must be Hello"),
        (vec![hello, ping], CloseCode::Malformed, "before a seat"),
    ] {
        let (mut socket, _) = ClientBuilder::new().uri(&url).unwrap().connect().await.unwrap();
        for message in messages {
            socket.send(message).await.unwrap();
        }
        let closing = loop {
            let answer = timeout(PATIENCE, socket.next()).await.unwrap().unwrap().unwrap();
            if let Ok(ServerMessage::Close(closing)) = ServerMessage::decode(answer.as_payload()) {
                break closing;
            }
        };
        assert!(closing.code == code && closing.message.contains(cause), "{closing:?}");
        assert!(!closing.resume);
    }
}
