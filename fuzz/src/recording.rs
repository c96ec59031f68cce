//! A recording is refused, or gives entries that can be written again and a trace that is JSON.

use std::io::{BufRead, BufReader, Cursor};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use thinwire_recording::{Entry, Header, MAGIC, MovementReader, Reader, Subject, write_line};

use crate::input::{bytes, vectors};

/// A few bytes can stand for gigabytes, which take long to read and prove nothing.
const MAX_LINES: usize = 200;

/// An input is a file, or else the text of one, since few changes to a compressed file get past zstd.
pub fn check(input: &[u8]) {
    let file = if input.starts_with(&MAGIC) { input.to_vec() } else { compress(input) };
    let open = || Reader::new(Cursor::new(file.clone()));
    let Ok(mut reader) = open() else { return };
    for entry in std::iter::from_fn(|| reader.entry().ok().flatten()).take(MAX_LINES) {
        let (mut line, mut again) = (Vec::new(), Vec::new());
        write_line(&entry, &mut line);
        write_line(&serde_json::from_slice::<Entry>(&line).unwrap(), &mut again);
        assert_eq!(line, again);
    }
    let Ok(movement) = MovementReader::new(open().unwrap()) else { return };
    for line in BufReader::new(movement.into_trace()).lines().map_while(Result::ok).take(MAX_LINES)
    {
        let mut batch: Value = serde_json::from_str(&line).unwrap();
        let frames: Vec<thinwire_motion::compact::Frame> =
            serde_json::from_value(batch["frames"].take()).unwrap();
        assert!(!frames.is_empty());
    }
}

fn compress(text: &[u8]) -> Vec<u8> {
    zstd::bulk::compress(text, 1).unwrap()
}

pub fn seeds() -> Vec<Vec<u8>> {
    let (dense, compact) = (vectors("dense.json"), vectors("compact-frames.json"));
    let base64 = |vector| BASE64_STANDARD.encode(bytes(vector));
    let signed = [bytes(&compact[1]), b"\x7a\x03ann".into()].concat();
    let events = json!([
        { "type": "join", "player": 2, "name": "Bob", "user": "u2" },
        { "type": "command", "player": 2, "name": "fire", "argument": "[1]" },
        { "type": "input", "player": 2, "input": "AQ==" },
        { "type": "leave", "player": 1 },
    ]);
    let players = json!([{ "id": 1, "name": "Ann", "user": "u1", "input": "" }]);
    let entries = [
        json!({ "type": "start", "seed": 1, "frame": 0, "state": "{}", "players": players }),
        json!({ "type": "events", "frame": 3, "events": events }),
        json!({ "type": "hash", "frame": 30, "hash": 7 }),
        json!({ "type": "seat", "t": 0, "player": 1, "name": "Ann" }),
        json!({ "type": "batch", "t": 5, "player": 1, "batch": base64(&dense["batches"][2]) }),
        json!({ "type": "move", "t": 5, "batch": BASE64_STANDARD.encode(signed) }),
    ];
    let (game, declaration) = ("duel".to_owned(), json!({ "motion": dense["schemas"]["noita"] }));
    let subjects = [
        Subject::Rollback { game: game.clone(), declaration: json!({}), source: Some("".into()) },
        Subject::Relay { game, declaration },
        Subject::Noita,
    ];
    let files = subjects.map(|subject| {
        let mut text = Vec::new();
        write_line(&Header { version: 1, room: "A".into(), started: 0, subject }, &mut text);
        entries.iter().for_each(|entry| write_line(entry, &mut text));
        [compress(&text), text]
    });
    files.concat()
}
