//! The handshake of `permessage-deflate`, and compressed messages from clients.

use flate2::{Compress, FlushCompress};
use proptest::collection::vec;
use proptest::prelude::*;
use thinwire_rooms::websocket::{
    BINARY, COMPRESSED, FLUSH_MARKER, Incoming, PING, Reader, TEXT, negotiate,
};

use crate::harness::seeded;
use crate::websocket::{FINAL, frame};

const LIMIT: usize = 100_000;
const LARGE: usize = 20_000;
const WHOLE: u8 = FINAL | COMPRESSED | BINARY;

/// "Hello", as section 7.2.3.1 of RFC 7692 compresses it.
const HELLO: [u8; 7] = [0xf2, 0x48, 0xcd, 0xc9, 0xc9, 0x07, 0x00];

fn deflated(message: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(message.len() + 1000);
    let mut stream = Compress::new(flate2::Compression::fast(), false);
    stream.compress_vec(message, &mut out, FlushCompress::Sync).unwrap();
    out.truncate(out.len() - 4);
    out
}

/// All that a stream holds up to its first error, and the most that the reader held.
fn read_with(stream: &[u8], chunk: usize, skips: bool) -> (Vec<Result<Incoming, u16>>, usize) {
    let mut reader = Reader::new(LIMIT).announce_above(LARGE).allow_compression(true);
    let (mut results, mut most_bytes) = (Vec::new(), 0);
    for mut input in stream.chunks(chunk) {
        while !input.is_empty() || reader.is_busy() {
            let result = reader.read(&mut input).map_err(|close| close.code);
            most_bytes = most_bytes.max(reader.buffered_bytes());
            if skips && matches!(result, Ok(Some(Incoming::Large(_)))) {
                reader.skip_message();
            }
            results.extend(result.transpose());
            if results.last().is_some_and(Result::is_err) {
                return (results, most_bytes);
            }
        }
    }
    (results, most_bytes)
}

fn read(stream: &[u8], chunk: usize) -> Vec<Result<Incoming, u16>> {
    read_with(stream, chunk, false).0
}

#[test]
fn the_first_valid_offer_is_accepted() {
    let (alone, small) = ("; server_no_context_takeover", "; server_max_window_bits=10");
    for (offers, added, window_bytes, keeps_context) in [
        ("permessage-deflate; client_max_window_bits", "", 32768, true),
        ("permessage-deflate;client_max_window_bits=8;client_no_context_takeover", "", 32768, true),
        ("permessage-deflate; server_no_context_takeover", alone, 32768, false),
        ("permessage-deflate; server_max_window_bits = \"10\"", small, 1024, true),
        ("x-other; a=\"b\", permessage-deflate; what, permessage-deflate", "", 32768, true),
        ("permessage-deflate; server_max_window_bits=10, permessage-deflate", small, 1024, true),
    ] {
        let (agreed, response) = negotiate(offers).unwrap();
        assert_eq!(response, format!("permessage-deflate; client_no_context_takeover{added}"));
        assert_eq!((agreed.window_bytes, agreed.keeps_context), (window_bytes, keeps_context));
    }
}

#[test]
fn a_malformed_offer_is_declined() {
    for offers in
        ["", "x-webkit-deflate-frame", "permessage-deflated", "a; b=\",permessage-deflate,\""]
    {
        assert_eq!(negotiate(offers), None, "{offers}");
    }
    for parameters in [
        "",
        "unknown",
        "server_max_window_bits",
        "server_max_window_bits=7",
        "server_max_window_bits=16",
        "server_max_window_bits=09",
        "client_max_window_bits=+9",
        "client_max_window_bits=",
        "client_max_window_bits=\"9",
        "server_no_context_takeover=10",
        "client_max_window_bits; client_max_window_bits=9",
    ] {
        assert_eq!(negotiate(&format!("permessage-deflate; {parameters}")), None, "{parameters}");
    }
}

#[test]
fn reads_the_examples_of_rfc_7692() {
    let whole = |payload: &[u8]| frame(FINAL | COMPRESSED | TEXT, payload);
    let stream = [
        whole(&HELLO),
        [frame(COMPRESSED | TEXT, &HELLO[..3]), frame(FINAL, &HELLO[3..])].concat(),
        whole(b"\x00\x05\x00\xfa\xffHello\x00"),
        whole(b"\xf3\x48\xcd\xc9\xc9\x07\x00\x00"),
        whole(b"\xf2\x48\x05\x00\x00\x00\xff\xff\xca\xc9\xc9\x07\x00"),
        frame(FINAL | TEXT, b"Hello"),
    ];
    for chunk in [1, 1000] {
        assert_eq!(
            read(&stream.concat(), chunk),
            [(); 6].map(|()| Ok(Incoming::Text("Hello".into())))
        );
    }
    assert_eq!(read(&whole(&[0]), 1), [Ok(Incoming::Text(String::new()))]);
}

#[test]
fn each_breach_has_its_close_code() {
    for (breach, stream, code) in [
        ("a compressed ping", frame(FINAL | COMPRESSED | PING, b""), 1002),
        (
            "a marked continuation",
            [frame(BINARY, b""), frame(FINAL | COMPRESSED, b"")].concat(),
            1002,
        ),
        ("a message within a message", [frame(BINARY, b""), frame(WHOLE, &HELLO)].concat(), 1002),
        ("another reserved bit", frame(WHOLE | 0x20, &HELLO), 1002),
        ("an unknown type of block", frame(WHOLE, &[0xff; 4]), 1007),
        ("a stream that is cut short", frame(WHOLE, &HELLO[..4]), 1007),
        ("a reference to an earlier message", frame(WHOLE, &[0xf2, 0, 0x11, 0, 0]), 1007),
        ("broken UTF-8", frame(FINAL | COMPRESSED | TEXT, &deflated(&[0xc3])), 1007),
        ("empty blocks", frame(WHOLE, &[0, 0, 0, 0xff, 0xff].repeat(300)), 1008),
    ] {
        assert_eq!(read(&stream, 7), [Err(code)], "{breach}");
    }
}

#[test]
fn a_message_counts_by_what_it_inflates_to() {
    use Incoming::{Binary, Large, Skipped};
    let zeros = |length| frame(WHOLE, &deflated(&vec![0; length]));
    assert_eq!(read(&zeros(LARGE), 999), [Ok(Binary(vec![0; LARGE]))]);
    for length in [LARGE + 1, LIMIT] {
        assert_eq!(read(&zeros(length), 999), [Large(LIMIT), Binary(vec![0; length])].map(Ok));
        let skipped = vec![Ok(Large(LIMIT)), Ok(Skipped(length))];
        assert_eq!(read_with(&zeros(length), 999, true), (skipped, LARGE + 1));
    }
    for (length, skips) in [(LIMIT + 1, false), (LIMIT + 1, true), (50 * LIMIT, false)] {
        let (results, most_bytes) = read_with(&zeros(length), usize::MAX, skips);
        assert_eq!(results, [Ok(Large(LIMIT)), Err(1009)]);
        assert!(most_bytes <= LIMIT);
    }
}

/// The work that each call was charged, and the most that one call added to the message.
fn work_of_calls(mut stream: &[u8]) -> (Vec<usize>, usize) {
    let mut reader = Reader::new(16 << 20).allow_compression(true);
    let (mut work, mut most_bytes) = (Vec::new(), 0);
    while !stream.is_empty() || reader.is_busy() {
        let before = reader.buffered_bytes();
        reader.read(&mut stream).unwrap();
        work.push(reader.take_work_bytes());
        most_bytes = most_bytes.max(reader.buffered_bytes().saturating_sub(before));
    }
    (work, most_bytes)
}

fn work(stream: &[u8]) -> usize {
    work_of_calls(stream).0.iter().sum()
}

#[test]
fn an_empty_fragment_is_charged_as_it_is_read_and_takes_no_step_of_the_inflater() {
    assert_eq!(work(&frame(FINAL | BINARY, b"whole and plain")), 0);
    for first in [BINARY, COMPRESSED | BINARY] {
        assert_eq!(work(&[frame(first, b""), frame(0, b"").repeat(1000)].concat()), 1000 * 64);
    }
}

#[test]
fn compressed_bytes_and_resets_are_charged_before_their_message_ends() {
    let stored = [&[0, 0x10, 0x27, 0xef, 0xd8][..], &[7; 10_000]].concat();
    let (calls, _) = work_of_calls(&frame(COMPRESSED | BINARY, &stored));
    assert_eq!(calls[0], 8 * 2048 + 64);
    assert_eq!(calls.iter().sum::<usize>(), 8 * stored.len() + 64 * calls.len());

    let empty_streams = [3, 0].repeat(400);
    assert_eq!(work(&frame(COMPRESSED | BINARY, &empty_streams)), 400 * (8 * 2 + 64));
}

#[test]
fn one_call_inflates_one_fragment_at_most() {
    let fragment = [&deflated(&[0; 15_000]), &FLUSH_MARKER[..]].concat();
    let stream = [frame(COMPRESSED | BINARY, b""), frame(0, &fragment).repeat(20)].concat();
    assert_eq!(work_of_calls(&stream).1, 15_000);
}

#[test]
fn what_inflates_beyond_fifty_to_one_is_charged_again() {
    let surcharge =
        |payload: &[u8]| work(&frame(WHOLE, payload)) - work(&frame(COMPRESSED | BINARY, payload));
    let zeros = deflated(&vec![0; 1 << 20]);
    assert_eq!(surcharge(&zeros), (1 << 20) - 50 * zeros.len());
    assert_eq!(surcharge(&HELLO), 0);
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn messages_survive_any_fragments_and_chunks(
        messages in vec((vec(any::<u8>(), 0..3000), 1..6_usize, 1..4000_usize), 1..4),
        chunk in 1..5000_usize,
    ) {
        let (mut stream, mut expected) = (Vec::new(), Vec::new());
        for (part, copies, fragment_bytes) in messages {
            let message = part.repeat(copies);
            stream.extend(frame(COMPRESSED | BINARY, b""));
            for fragment in deflated(&message).chunks(fragment_bytes.max(20)) {
                stream.extend(frame(0, fragment));
            }
            stream.extend([frame(FINAL | PING, b""), frame(FINAL, b"")].concat());
            expected.extend([Incoming::Ping(Vec::new()), Incoming::Binary(message)].map(Ok));
        }
        prop_assert_eq!(read(&stream, chunk), expected);
    }

    #[test]
    fn damaged_messages_read_the_same_however_they_arrive(
        part in vec(any::<u8>(), 1..60),
        copies in 1..3000_usize,
        damage in vec(any::<(prop::sample::Index, u8)>(), 0..3),
        chunk in 1..20_usize,
    ) {
        let mut stream = frame(WHOLE, &deflated(&part.repeat(copies))).repeat(2);
        for (place, byte) in damage {
            *place.get_mut(&mut stream) = byte;
        }
        prop_assert!(read(&stream, chunk) == read(&stream, usize::MAX));
    }
}
