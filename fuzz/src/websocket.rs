//! A stream reads the same however it arrives, and yields no message over the limit.

use thinwire_rooms::Close;
use thinwire_rooms::websocket::{self, BINARY, CLOSE, Incoming, PING, PONG, Reader, TEXT};

use crate::input::variants;

/// Small, so that an input can reach it and the limit on fragments.
const LIMIT: usize = 600;

pub fn check(input: &[u8]) {
    let Some((&chunk, stream)) = input.split_first() else { return };
    let whole = read(stream, usize::MAX);
    assert_eq!(read(stream, usize::from(chunk) + 1), whole);
    for incoming in whole.0 {
        match incoming {
            Incoming::Binary(bytes) => assert!(bytes.len() <= LIMIT),
            Incoming::Text(text) => assert!(text.len() <= LIMIT),
            Incoming::Ping(payload) => assert!(payload.len() <= 125),
            Incoming::Large(bytes) | Incoming::Skipped(bytes) => assert!(bytes <= LIMIT),
            Incoming::Pong | Incoming::Close(_) => {}
        }
    }
}

fn read(stream: &[u8], chunk_bytes: usize) -> (Vec<Incoming>, Option<Close>) {
    let (mut reader, mut messages) = (Reader::new(LIMIT), Vec::new());
    for mut chunk in stream.chunks(chunk_bytes) {
        while !chunk.is_empty() {
            match reader.read(&mut chunk) {
                Ok(message) => messages.extend(message),
                Err(close) => return (messages, Some(close)),
            }
        }
    }
    (messages, None)
}

pub fn seeds() -> Vec<Vec<u8>> {
    let frame = |first: u8, length: usize| {
        let mut header = Vec::new();
        websocket::put_header(0, length, &mut header);
        (header[0], header[1]) = (first, header[1] | 0x80);
        [header, vec![1, 2, 3, 4], vec![b'a'; length]].concat()
    };
    let whole = [(TEXT, 5), (BINARY, 200), (PING, 3), (PONG, 0), (CLOSE, 2)];
    let whole = whole.map(|(opcode, length)| frame(0x80 | opcode, length));
    let fragments = [frame(TEXT, 3), frame(0, 130), frame(0x80 | PING, 1), frame(0x80, 2)];
    variants(3, &[whole.concat(), fragments.concat()])
}
