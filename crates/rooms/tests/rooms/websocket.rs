//! The reader of clients' frames.

use proptest::collection::vec;
use proptest::prelude::*;
use thinwire_rooms::Close;
use thinwire_rooms::websocket::{self, BINARY, CLOSE, Incoming, PING, Reader, TEXT};

use crate::harness::seeded;

const LIMIT: usize = 100_000;
pub const FINAL: u8 = 0x80;
const MASK: [u8; 4] = [0x37, 0xfa, 0x21, 0x3d];

/// A client's frame with this first byte.
pub fn frame(first: u8, payload: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    websocket::put_header(0, payload.len(), &mut out);
    (out[0], out[1]) = (first, out[1] | 0x80);
    out.extend(MASK);
    out.extend(payload.iter().zip(MASK.iter().cycle()).map(|(byte, key)| byte ^ key));
    out
}

/// All that a stream holds up to its first error, when it arrives `chunk` bytes at a time.
fn read(stream: &[u8], chunk: usize) -> Vec<Result<Incoming, Close>> {
    let (mut reader, mut results) = (Reader::new(LIMIT), Vec::new());
    for mut input in stream.chunks(chunk) {
        while !input.is_empty() {
            results.extend(reader.read(&mut input).transpose());
            if results.last().is_some_and(Result::is_err) {
                return results;
            }
        }
    }
    results
}

#[test]
fn reads_the_example_of_rfc_6455() {
    let hello = [0x81, 0x85, 0x37, 0xfa, 0x21, 0x3d, 0x7f, 0x9f, 0x4d, 0x51, 0x58];
    assert_eq!(read(&hello, 1), [Ok(Incoming::Text("Hello".into()))]);
}

#[test]
fn a_character_may_be_split_by_a_ping() {
    let stream = [
        frame(TEXT, &[0xc3]),
        frame(FINAL | PING, b"hi"),
        frame(FINAL, &[0xa9]),
        frame(FINAL | CLOSE, &[3, 232, b'x']),
    ];
    let expected =
        [Incoming::Ping(b"hi".into()), Incoming::Text("é".into()), Incoming::Close(Some(1000))];
    assert_eq!(read(&stream.concat(), 3), expected.map(Ok));
}

#[test]
fn each_breach_has_its_close_code() {
    let endless = [vec![0x82, 0xff], vec![0xff; 8], MASK.into()].concat();
    let half = vec![0; LIMIT / 2 + 1];
    for (breach, stream, code) in [
        ("no mask", vec![0x82, 0x00], 1002),
        ("a reserved bit", frame(FINAL | 0x40 | BINARY, b""), 1002),
        ("an unknown opcode", frame(FINAL | 3, b""), 1002),
        ("a long ping", frame(FINAL | PING, &[0; 126]), 1002),
        ("a fragmented ping", frame(PING, b""), 1002),
        ("a stray continuation", frame(FINAL, b""), 1002),
        ("a message within a message", frame(BINARY, b"").repeat(2), 1002),
        ("broken UTF-8", frame(FINAL | TEXT, &[0xc3]), 1007),
        ("half of a close code", frame(FINAL | CLOSE, &[3]), 1002),
        (
            "a close code that is only for reports",
            frame(FINAL | CLOSE, &1005_u16.to_be_bytes()),
            1002,
        ),
        ("an unassigned close code", frame(FINAL | CLOSE, &2999_u16.to_be_bytes()), 1002),
        ("a close reason in broken UTF-8", frame(FINAL | CLOSE, &[3, 232, 0xc3]), 1007),
        ("empty fragments", [frame(BINARY, b""), frame(0, b"").repeat(1000)].concat(), 1008),
        ("a length alone that is too large", endless, 1009),
        ("fragments that add up", [frame(BINARY, &half), frame(FINAL, &half)].concat(), 1009),
    ] {
        let codes: Vec<_> = read(&stream, 7).into_iter().map(|r| r.map_err(|c| c.code)).collect();
        assert_eq!(codes, [Err(code)], "{breach}");
    }
}

#[test]
fn every_length_up_to_the_limit_goes_both_ways() {
    for length in [0, 1, 125, 126, 127, 65_535, 65_536, LIMIT] {
        let payload = vec![9; length];
        let ours = websocket::frame(BINARY, &payload);
        assert_eq!(websocket::split_frame(&mut &ours[..]), Some((BINARY, &payload[..])));
        assert_eq!(websocket::split_frame(&mut &ours[..ours.len() - 1]), None);
        assert_eq!(read(&frame(FINAL | BINARY, &payload), 999), [Ok(Incoming::Binary(payload))]);
    }
}

#[test]
fn a_large_message_is_announced_before_it_is_held_and_can_be_skipped() {
    let (small, ping) = (frame(FINAL | BINARY, &[1; 10]), frame(FINAL | PING, b""));
    let fragmented = [frame(BINARY, &[1; 8]), frame(0, &[1; 8]), ping, frame(FINAL, &[1; 8])];
    let stream = [frame(FINAL | BINARY, &[1; 11]), fragmented.concat(), small].concat();
    let (mut reader, mut seen) = (Reader::new(LIMIT).announce_above(10), Vec::new());
    for mut input in stream.chunks(3) {
        while !input.is_empty() {
            let incoming = reader.read(&mut input).unwrap();
            assert!(reader.buffered_bytes() <= 10);
            if let Some(Incoming::Large(_)) = incoming {
                reader.skip_message();
            }
            seen.extend(incoming);
        }
    }
    use Incoming::{Binary, Large, Ping, Skipped};
    let expected =
        [Large(11), Skipped(11), Large(LIMIT), Ping(Vec::new()), Skipped(24), Binary(vec![1; 10])];
    assert_eq!(seen, expected);
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn messages_survive_any_fragments_and_chunks(
        messages in vec(vec(vec(any::<u8>(), 0..200), 1..4), 0..4),
        chunk in 1..300_usize,
    ) {
        let mut stream = Vec::new();
        for fragments in &messages {
            for (index, fragment) in fragments.iter().enumerate() {
                let opcode = if index == 0 { BINARY } else { 0 };
                let end = if index + 1 == fragments.len() { FINAL } else { 0 };
                stream.extend(frame(opcode | end, fragment));
            }
        }
        let expected: Vec<_> = messages.iter().map(|m| Ok(Incoming::Binary(m.concat()))).collect();
        prop_assert_eq!(read(&stream, chunk), expected);
    }

    #[test]
    fn damaged_streams_read_the_same_however_they_arrive(
        frames in vec((prop::sample::select(&[0_u8, 1, 2, 128, 129, 130, 136, 137, 138]), 0..140_usize), 1..6),
        damage in vec(any::<(prop::sample::Index, u8)>(), 0..6),
        chunk in 1..20_usize,
    ) {
        let mut stream: Vec<u8> = frames.iter().flat_map(|&(b, n)| frame(b, &vec![65; n])).collect();
        for (place, byte) in damage {
            *place.get_mut(&mut stream) = byte;
        }
        prop_assert_eq!(read(&stream, chunk), read(&stream, usize::MAX));
    }
}
