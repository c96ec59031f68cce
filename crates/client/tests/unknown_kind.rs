//! A server that welcomes the client to a kind of room which it does not know.

use futures_util::{SinkExt, StreamExt};
use serde_json::json;
use thinwire_client::{Client, Error, Fault, Login, RefusalCode};
use thinwire_native::wire::{ClientMessage, Op, Welcome};
use thinwire_rollback::Simulation;
use tokio::net::TcpListener;
use tokio_websockets::{Message, ServerBuilder};

/// Serves one connection, and returns the requests that arrived on it.
async fn serve(listener: &TcpListener) -> Vec<Op> {
    let tcp = listener.accept().await.unwrap().0;
    let mut socket = ServerBuilder::new().accept(tcp).await.unwrap().1;
    let mut requests = Vec::new();
    while let Some(Ok(message)) = socket.next().await {
        let (tag, body) = match ClientMessage::decode(message.as_payload()).unwrap() {
            ClientMessage::Hello { .. } => {
                (1, json!({ "token": "t", "user": { "id": "u1", "name": "Ann" } }))
            }
            ClientMessage::Request(Op::Leave) => {
                requests.push(Op::Leave);
                continue;
            }
            ClientMessage::Request(op) => {
                requests.push(op);
                (5, welcome())
            }
            other => panic!("the client is trying to play: {other:?}"),
        };
        socket.send(Message::binary([vec![tag], body.to_string().into()].concat())).await.unwrap();
    }
    requests
}

fn welcome() -> serde_json::Value {
    json!({
        "room": {
            "code": "BCD234", "game": "poker", "title": "Poker", "maxPlayers": 4,
            "password": false, "locked": false, "unlisted": false,
        },
        "owner": 1, "members": [], "player": 1, "key": "00ff", "epoch": 1,
        "kind": "hologram", "declaration": {}, "seed": 7, "time": 0,
        "received": 0, "heard": 0, "missed": false, "rewound": false,
    })
}

#[tokio::test]
async fn join_frees_the_seat_and_fails_as_unsupported() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("ws://{}", listener.local_addr().unwrap());
    let (client, _) = tokio::join!(Client::connect(&url, Login::guest("Ann")), serve(&listener));
    let client = client.unwrap();

    let rules = |_: &Welcome| -> Result<Box<dyn Simulation>, Fault> {
        panic!("the client took it for a rollback room")
    };
    let (joined, requests) = tokio::join!(client.join("poker", rules), serve(&listener));
    let Err(Error::Refused(refusal)) = joined else { panic!("{joined:?}") };
    assert_eq!(refusal.code, RefusalCode::Unsupported);
    assert!(refusal.message.contains("poker is a hologram game"), "{refusal}");
    assert_eq!(
        requests,
        [Op::Match { game: "poker".into(), options: None, former: None }, Op::Leave]
    );
}
