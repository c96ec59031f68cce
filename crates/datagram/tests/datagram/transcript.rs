//! What the client does on one bad link, to the byte and the millisecond. `tests/sdk/datagrams.test.js`
//! holds the SDK to the same file.

use std::path::Path;
use std::time::Instant;

use serde_json::{Value, json};
use thinwire_datagram::{Control, Mode};

use crate::harness::{Arrival, DELAY, Harness, ms};
use crate::pair::{Packet, Udp, Way};

struct Recorder {
    it: Harness,
    start: Instant,
    lines: Vec<String>,
    /// The messages that the client has been sent, and has not delivered.
    owed: Vec<Vec<u8>>,
}

impl Recorder {
    /// Adds a step, with all that the client has done since the last.
    fn record(&mut self, mut step: Value) {
        let it = &mut self.it;
        let delivered = self.owed.len() - it.direction(Way::Down).owed.len();
        let outputs = [
            ("socket", std::mem::take(&mut it.direction(Way::Up).on_socket)),
            ("datagrams", std::mem::take(&mut it.pair.sender(Way::Up).datagrams)),
            ("messages", self.owed.drain(..delivered).collect()),
        ];
        for (key, all) in outputs.into_iter().filter(|(_, all)| !all.is_empty()) {
            step[key] = all.iter().map(hex::encode).collect();
        }
        if step != json!({}) {
            let milliseconds = |at: Instant| (at - self.start).as_millis() as u64;
            step["at"] = milliseconds(it.now).into();
            step["deadline"] = it.pair.client.deadline().map(milliseconds).into();
            self.lines.push(step.to_string());
        }
    }

    fn run(&mut self, milliseconds: u64) {
        let end = self.it.now + ms(milliseconds);
        loop {
            let was_open = self.it.pair.client.channel.is_open();
            let Some(arrival) = self.it.step(end) else { return };
            let is_open = self.it.pair.client.channel.is_open();
            self.record(match arrival {
                Arrival::Packet(Way::Down, Packet::Handshake) => json!({ "open": true }),
                Arrival::Packet(Way::Down, Packet::Close) => json!({ "close": true }),
                Arrival::Packet(Way::Down, Packet::Datagram(bytes)) => {
                    json!({ "datagram": hex::encode(bytes) })
                }
                Arrival::Socket(Way::Down, bytes) => match Control::decode(&bytes).unwrap() {
                    Some(Control::Segment { .. }) => json!({ "segment": hex::encode(bytes) }),
                    Some(_) => json!({ "close": true }),
                    None => json!({ "plain": hex::encode(bytes) }),
                },
                Arrival::Timeout if was_open && !is_open => json!({ "timeout": true }),
                _ => json!({}),
            });
        }
    }

    fn play(&mut self, lengths: &[usize], pause_ms: u64) {
        for length in lengths {
            let message = self.it.send(Way::Up, *length);
            self.record(json!({ "send": hex::encode(message) }));
            self.run(pause_ms / 3);
            self.owed.push(self.it.send(Way::Down, (*length).min(1100)));
            self.run(pause_ms - pause_ms / 3);
        }
    }
}

#[test]
fn the_client_does_what_the_transcript_says() {
    let it = Harness::new(Mode::Always, 0.0, 3);
    let mut recorder = Recorder { start: it.now, it, lines: Vec::new(), owed: Vec::new() };
    recorder.play(&[5; 8], 250);
    let udp = Udp {
        delay: DELAY,
        loss: 0.1,
        burst: 0.3,
        duplication: 0.1,
        reordering: 0.1,
        blocked_until: None,
    };
    recorder.it.set_udp(udp);
    recorder.play(&[5; 25], 110);
    recorder.play(&[600, 600], 6);
    recorder.play(&[130, 1100, 5, 4095, 5, 5], 70);
    recorder.it.set_udp(Udp { blocked_until: Some(recorder.it.now + ms(4000)), ..udp });
    recorder.play(&[5; 12], 700);
    recorder.play(&[5; 10], 2200);

    let file = Path::new(&std::env::var("CARGO_MANIFEST_DIR").expect("cargo runs the tests"))
        .join("../../tests/vectors/datagrams.ndjson");
    if std::env::var_os("WRITE_FIXTURES").is_some() && !file.exists() {
        std::fs::write(&file, recorder.lines.join("\n") + "\n").unwrap();
    }
    let expected = std::fs::read_to_string(file).unwrap();
    for (number, (line, expected)) in (1..).zip(recorder.lines.iter().zip(expected.lines())) {
        assert_eq!(line, expected, "line {number}");
    }
    assert_eq!(recorder.lines.len(), expected.lines().count());
}
