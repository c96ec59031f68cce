//! okayworld's messages, played in an instance, and its `serverstate.json`.

#[allow(dead_code, reason = "the protocol's tests use the rest")]
#[path = "../../crates/okayworld/tests/okayworld/harness.rs"]
mod harness;

use harness::{Table, command, input};
use serde::de::IgnoredAny;
use serde_json::json;
use thinwire_okayworld::{ClientMessage, Request, ServerState, World, parse};
use thinwire_rooms::Room;

use crate::input::{scripts, steps};

/// Less than it takes to be closed for silence, so that a bystander need not play.
const MAX_PLAY_MS: u64 = 2500;
const BYSTANDER: u32 = 100;

/// Whatever two clients send, a third is told only JSON and keeps its seat, and every controller is
/// released once.
pub fn check_play(input: &[u8]) {
    let (mut table, ann, bob) = Table::pair();
    let bystander = table.join("cat", BYSTANDER);
    let (mut clients, mut entered, mut played_ms) = ([ann, bob], vec![1, 2, BYSTANDER], 0);
    for step in steps(input) {
        played_ms += step.wait_ms;
        if played_ms > MAX_PLAY_MS || table.harness.room.is_finished() {
            break;
        }
        let client = &mut clients[step.who];
        if step.drops {
            table.disconnect(*client);
            *client = table.login(["ann", "bob"][step.who], 0).unwrap_or(*client);
        }
        let controller = BYSTANDER + entered.len() as u32;
        if step.rejoins && table.enter(*client, controller).is_ok() {
            entered.push(controller);
        }
        for message in parse(step.message).unwrap_or_default() {
            if let ClientMessage::Play(play) = message {
                let _ = table.request(*client, Request::Play(play));
            }
        }
        table.wait(step.wait_ms);
    }
    table.wait(4);
    for message in table.harness.received(bystander) {
        serde_json::from_str::<IgnoredAny>(str::from_utf8(&message).unwrap()).unwrap();
    }
    // One of the game's commands makes it fail.
    assert!(table.harness.closed(bystander).is_none() || !table.faults.is_empty());

    clients.into_iter().chain([bystander]).for_each(|client| table.disconnect(client));
    while !table.harness.room.is_finished() && table.released.len() < entered.len() {
        assert!(played_ms < 60_000, "of {entered:?} only {:?} were released", table.released);
        table.harness.advance(std::time::Duration::from_millis(100));
        table.serve();
        played_ms += 100;
    }
    table.released.sort();
    assert_eq!(table.released, entered);
}

pub fn play_seeds() -> Vec<Vec<u8>> {
    let account =
        |kind| json!({ "k": kind, "u": "ann", "p": "sesame", "n": "den", "d": "", "r": null });
    let mut messages = vec![
        input(17, "left"),
        json!([command(18, "fire", 1), command(18, "spam", 2), input(18, "é")]),
        json!({ "k": "o", "f": 40, "o": "fire", "a": "far", "s": "01" }),
        json!({ "k": "g", "m": "hello" }),
        json!({ "k": "prelogin" }),
    ];
    messages.extend(["l", "selfServeCreateUser", "changeMyPassword", "getMyConfig"].map(account));
    messages.extend(["setMyConfig", "cleanShutdown", "dirtyShutdown"].map(account));
    let mut messages: Vec<_> = messages.iter().map(|it| it.to_string().into_bytes()).collect();
    messages.push(br#"{"k":"f","f":4.1e1,"i":"\ud83d\n\u0041"}"#.into());
    scripts(&messages)
}

/// Every world that can be imported or loaded can be stored, and comes back the same.
pub fn check_state(input: &[u8]) {
    let imported =
        ServerState::parse(input).into_iter().flat_map(|state| state.worlds.into_values());
    for world in imported.chain(World::decode(input)) {
        assert_eq!(World::decode(&world.encode()).unwrap(), world);
    }
}

pub fn state_seeds() -> Vec<Vec<u8>> {
    let saved = include_str!("../../crates/okayworld/tests/okayworld/serverstate.json");
    let utf16 = format!("\u{feff}{saved}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let stored = ServerState::parse(saved.as_bytes()).unwrap().worlds["ships"].encode();
    let by_hand =
        json!({ "instances": { "den": { "playsetName": "still", "state": { "a": [1] } } } });
    vec![saved.into(), utf16, stored, by_hand.to_string().into()]
}
