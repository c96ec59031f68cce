//! A stream reads the same however it arrives, and the reader never holds more than its limits,
//! compressed or not. Whatever the handshake agrees on, the server's own messages read back.

use thinwire_rooms::Close;
use thinwire_rooms::websocket::{
    self, BINARY, CLOSE, COMPRESSED, Incoming, PING, PONG, Reader, TEXT,
};

use crate::input::variants;

/// Small, so that an input can reach them and the limit on fragments.
const LIMIT: usize = 600;
const LARGE: usize = 200;

const FINAL: u8 = 0x80;

/// The first byte has the size of the chunks, and the second the reader's options.
pub fn check(input: &[u8]) {
    let Some((&[chunk, options], stream)) = input.split_first_chunk() else { return };
    let whole = read(stream, usize::MAX, options);
    assert_eq!(read(stream, usize::from(chunk) + 1, options), whole);
    for incoming in whole.0 {
        match incoming {
            Incoming::Binary(bytes) => assert!(bytes.len() <= LIMIT),
            Incoming::Text(text) => assert!(text.len() <= LIMIT),
            Incoming::Ping(payload) => assert!(payload.len() <= 125),
            Incoming::Large(bytes) | Incoming::Skipped(bytes) => assert!(bytes <= LIMIT),
            Incoming::Pong | Incoming::Close(_) => {}
        }
    }
    check_offers(&String::from_utf8_lossy(stream));
    check_round_trip(&stream[..stream.len().min(LARGE)]);
}

/// A response is itself an offer of the same terms.
fn check_offers(offers: &str) {
    if let Some((compression, response)) = websocket::negotiate(offers) {
        assert_eq!(websocket::negotiate(&response).map(|it| it.0), Some(compression));
    }
}

fn check_round_trip(message: &[u8]) {
    let stream = frame(FINAL | COMPRESSED | BINARY, &websocket::deflate(6, &[], message));
    assert_eq!(read(&stream, usize::MAX, 1), (vec![Incoming::Binary(message.into())], None));
}

fn read(stream: &[u8], chunk_bytes: usize, options: u8) -> (Vec<Incoming>, Option<Close>) {
    let (allows_compression, skips_large) = (options & 1 != 0, options & 2 != 0);
    let mut reader = Reader::new(LIMIT).announce_above(LARGE).allow_compression(allows_compression);
    let mut messages = Vec::new();
    for mut chunk in stream.chunks(chunk_bytes) {
        while !chunk.is_empty() || reader.is_busy() {
            match reader.read(&mut chunk) {
                Ok(message) => {
                    if skips_large && matches!(message, Some(Incoming::Large(_))) {
                        reader.skip_message();
                    }
                    messages.extend(message);
                }
                Err(close) => return (messages, Some(close)),
            }
            assert!(reader.buffered_bytes() <= if skips_large { LARGE } else { LIMIT });
        }
    }
    (messages, None)
}

/// Its mask is zero, so that a mutation of the payload means the same at any offset.
fn frame(first: u8, payload: &[u8]) -> Vec<u8> {
    let mut header = Vec::new();
    websocket::put_header(0, payload.len(), &mut header);
    (header[0], header[1]) = (first, header[1] | 0x80);
    [&header, &[0; 4][..], payload].concat()
}

pub fn seeds() -> Vec<Vec<u8>> {
    let plain = |first: u8, length: usize| frame(first, &vec![b'a'; length]);
    let whole = [(TEXT, 5), (BINARY, 200), (PING, 3), (PONG, 0), (CLOSE, 2)];
    let whole = whole.map(|(opcode, length)| plain(FINAL | opcode, length));
    let fragments = [plain(TEXT, 3), plain(0, 130), plain(FINAL | PING, 1), plain(FINAL, 2)];
    let deflated = |length| websocket::deflate(6, &[], &vec![b'a'; length]);
    let compressed =
        [5, 300, 700].map(|length| frame(FINAL | COMPRESSED | TEXT, &deflated(length)));
    let varied = websocket::deflate(
        6,
        &[],
        &(0..400).map(|n| (n * n % 23) as u8 ^ (n / 50) as u8).collect::<Vec<_>>(),
    );
    let (start, end) = varied.split_at(9);
    let split = [frame(COMPRESSED | BINARY, start), plain(FINAL | PING, 1), frame(FINAL, end)];
    let padded = frame(FINAL | COMPRESSED | BINARY, &[0, 0, 0, 0xff, 0xff].repeat(220));
    let offers =
        b"x; y=\"z\", permessage-deflate; client_max_window_bits; server_max_window_bits=10";
    let streams = [
        whole.concat(),
        fragments.concat(),
        compressed.concat(),
        split.concat(),
        padded,
        offers.into(),
    ];
    variants(3, &variants(4, &streams))
}
