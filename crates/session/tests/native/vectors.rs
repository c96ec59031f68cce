//! The vectors that the JavaScript SDK is held to as well.

use serde::Serialize;
use serde_json::{Map, Value, json};
use thinwire_native::wire::{ClientMessage, ServerMessage, Target, WireAction, WireEvent, inflate};
use thinwire_rollback::{Declaration, Play, Random, hash};

fn vectors(file: &str, key: &str) -> Vec<Value> {
    let path = format!("{}/../../tests/vectors/native-{file}.json", env!("CARGO_MANIFEST_DIR"));
    let file: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    file[key].as_array().unwrap().clone()
}

fn to_hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn from_hex(text: &Value) -> Vec<u8> {
    let pairs = text.as_str().unwrap().as_bytes().chunks(2);
    pairs.map(|pair| u8::from_str_radix(str::from_utf8(pair).unwrap(), 16).unwrap()).collect()
}

fn typed(kind: &str, fields: impl Serialize) -> Value {
    let mut message = serde_json::to_value(fields).unwrap();
    message["type"] = kind.into();
    message
}

fn describe_client(message: &ClientMessage) -> Value {
    use ClientMessage::*;
    match message {
        Hello { login, name, resuming, capabilities } => {
            let mut login = json!(login);
            if !name.is_empty() {
                login["name"] = json!(name);
            }
            if *resuming {
                login["resuming"] = json!(true);
            }
            typed("hello", json!({ "login": login, "capabilities": capabilities }))
        }
        Request(op) => typed("request", json!({ "request": op })),
        Ping(id) => typed("ping", json!({ "id": id })),
        Input { stamp, input } => typed("input", json!({ "stamp": stamp, "input": to_hex(input) })),
        Command { stamp, index, argument } => {
            typed("command", json!({ "stamp": stamp, "index": index, "argument": argument }))
        }
        Batch(batch) => typed("batch", json!({ "batch": to_hex(batch) })),
        Tick { number, ping, batch } => {
            typed("tick", json!({ "number": number, "ping": ping, "batch": to_hex(batch) }))
        }
        Message { to, json } => {
            let target = match to {
                Target::Others => 0,
                Target::Owner => 1,
                Target::Player(player) => player + 1,
            };
            typed("message", json!({ "target": target, "json": json }))
        }
        Chat(text) => typed("chat", json!({ "text": text })),
        Desync { frame, state } => typed("desync", json!({ "frame": frame, "state": state })),
    }
}

fn describe_event(event: &WireEvent) -> Value {
    let mut message = match event.action {
        WireAction::Join { name, user } => typed("join", json!({ "name": name, "user": user })),
        WireAction::Input(input) => typed("input", json!({ "input": to_hex(input) })),
        WireAction::Command { index, argument } => {
            typed("command", json!({ "index": index, "argument": argument }))
        }
        WireAction::Leave => typed("leave", json!({})),
        WireAction::Saved(json) => typed("saved", json!({ "json": json })),
        WireAction::Owner => typed("owner", json!({})),
    };
    (message["player"], message["frame"]) = (event.player.into(), event.offset.into());
    message
}

fn describe_server(message: &ServerMessage) -> Value {
    use ServerMessage::*;
    match message {
        Accepted(body) => typed("accepted", body),
        Close(body) => typed("close", body),
        Refusal(body) => typed("refusal", body),
        Listing(body) => typed("listing", body),
        Leaderboard(body) => typed("leaderboard", body),
        Welcome(body) => typed("welcome", body),
        Room(body) => typed("room", body),
        Member(body) => typed("member", body),
        Gone(body) => typed("gone", body),
        Pong { id, arrived, held } => typed(
            "pong",
            json!({ "id": id, "time": arrived.as_micros(), "held": held.as_micros() }),
        ),
        Event(event) => describe_event(event),
        Motion(updates) => typed("motion", json!({ "updates": to_hex(updates) })),
        Message { serial, from, json } => {
            let value: Value = json.parse().unwrap();
            typed("message", json!({ "serial": serial, "sender": from, "value": value }))
        }
        Chat { serial, from, name, text } => {
            typed("chat", json!({ "serial": serial, "sender": from, "name": name, "text": text }))
        }
        Notice { offset, count, hash: None } => {
            typed("notice", json!({ "offset": offset, "count": count }))
        }
        Notice { offset, count, hash } => {
            typed("notice", json!({ "offset": offset, "count": count, "hash": hash }))
        }
        Ack(count) => typed("ack", json!({ "count": count })),
        Moved { number, frame } => typed("moved", json!({ "number": number, "frame": frame })),
        Refused { number, reason } => {
            typed("refused", json!({ "number": number, "reason": *reason as u8 }))
        }
        Snapshot(snapshot) => {
            let players = snapshot.players.iter().map(|it| {
                let player = json!({ "name": it.name, "user": it.user, "input": to_hex(it.input) });
                (it.player.to_string(), player)
            });
            json!({
                "type": "snapshot",
                "frame": snapshot.frame,
                "notice": snapshot.notice,
                "count": snapshot.count,
                "players": Map::from_iter(players),
                "events": Vec::from_iter(snapshot.events.iter().map(describe_event)),
                "state": snapshot.state,
            })
        }
        Speed(percent) => typed("speed", json!({ "percent": percent })),
        Effect(json) => {
            typed("effect", json!({ "effect": serde_json::from_str::<Value>(json).unwrap() }))
        }
        Unknown(tag) => panic!("no vector has the tag {tag}"),
    }
}

#[test]
fn client_messages_have_the_shared_bytes() {
    for vector in vectors("messages", "client") {
        let bytes = from_hex(&vector["hex"]);
        let message = ClientMessage::decode(&bytes).unwrap();
        assert_eq!(describe_client(&message), vector["message"]);
        assert_eq!(to_hex(&message.encode()), vector["hex"]);
    }
}

#[test]
fn a_hello_without_capabilities_means_rollback_and_relay() {
    for vector in vectors("messages", "fromOlderClients") {
        let bytes = from_hex(&vector["hex"]);
        let mut expected = vector["message"].clone();
        expected["capabilities"] = json!(["relay", "rollback"]);
        assert_eq!(describe_client(&ClientMessage::decode(&bytes).unwrap()), expected);
    }
}

#[test]
fn malformed_client_messages_are_refused_without_quoting_a_password() {
    for hex in vectors("messages", "malformedFromClient") {
        let bytes = from_hex(&hex);
        assert!(String::from_utf8_lossy(&bytes).contains("sesame"));
        let error = ClientMessage::decode(&bytes).unwrap_err();
        assert!(!format!("{error} {error:?}").contains("sesame"), "{error}");
    }
}

#[test]
fn server_messages_have_the_shared_bytes() {
    for vector in vectors("messages", "server") {
        let bytes = from_hex(&vector["hex"]);
        let message = ServerMessage::decode(&bytes).unwrap();
        assert_eq!(describe_server(&message), vector["message"]);
        assert_eq!(to_hex(&message.encode()), vector["hex"]);
    }
    for hex in vectors("messages", "malformedFromServer") {
        assert!(ServerMessage::decode(&from_hex(&hex)).is_err(), "{hex}");
    }
}

#[test]
fn compressed_messages_inflate_to_the_shared_bytes() {
    for vector in vectors("messages", "compressed") {
        assert_eq!(to_hex(&inflate(&from_hex(&vector["hex"])).unwrap()), vector["inflated"]);
    }
    for hex in vectors("messages", "malformedCompressed") {
        assert!(inflate(&from_hex(&hex)).is_err(), "{hex}");
    }
}

#[test]
fn inputs_pack_to_the_shared_bytes_and_unpack_to_the_shared_values() {
    for vector in vectors("rules", "inputs") {
        let declaration = Declaration::parse(&json!({ "input": vector["declared"] }).to_string());
        let Play::Rollback(game) = declaration.unwrap().play else { panic!("not a rollback game") };
        let packed = game.input.pack(vector["input"].as_object().unwrap()).unwrap();
        assert_eq!(to_hex(&packed), vector["hex"]);
        assert!(game.input.accepts(&packed));
        assert_eq!(Value::from(game.input.unpack(&packed)), vector["unpacked"]);
    }
}

#[test]
fn random_numbers_and_hashes_are_the_shared_ones() {
    for vector in vectors("rules", "random") {
        let (seed, frame) = (vector["seed"].as_u64().unwrap(), vector["frame"].as_i64().unwrap());
        let mut random = Random::for_frame(seed as u32, frame as u64);
        let words = [(); 3].map(|()| (random.fraction() * 2f64.powi(32)) as u32);
        assert_eq!(json!(words), vector["words"]);
    }
    for vector in vectors("rules", "hashes") {
        assert_eq!(hash(&vector["value"]), vector["hash"], "{}", vector["value"]);
    }
}
