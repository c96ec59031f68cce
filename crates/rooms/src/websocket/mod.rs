//! WebSocket framing (RFC 6455) and compression (RFC 7692), the server's side.
//!
//! WebSocket libraries copy each message into every receiver's buffer, and keep a read buffer as
//! large as the largest message that a connection ever carried. Here all receivers share one
//! payload, and a connection holds no buffer between messages.
//!
//! Rooms and outboxes never use this module. The server hands an outbox [`FRAMING`], and the
//! fan-out replaces its frames with compressed ones where the handshake has [agreed](negotiate) on
//! that.

mod deflater;
mod inflater;
mod negotiation;
mod reader;

pub use deflater::deflate;
pub use negotiation::negotiate;
pub use reader::{Incoming, Reader};

use crate::{Close, Format, Framing};

const CONTINUATION: u8 = 0;
/// The opcode of a text message.
pub const TEXT: u8 = 1;
/// The opcode of a binary message.
pub const BINARY: u8 = 2;
/// The opcode of a close frame.
pub const CLOSE: u8 = 8;
/// The opcode of a ping.
pub const PING: u8 = 9;
/// The opcode of a pong.
pub const PONG: u8 = 10;

/// The bit beside the opcode, RSV1, that marks a compressed message.
pub const COMPRESSED: u8 = 0x40;
const FINAL: u8 = 0x80;

/// Every flush of a DEFLATE stream ends in these bytes, so a compressed message leaves them out.
pub const FLUSH_MARKER: [u8; 4] = [0, 0, 0xff, 0xff];

/// DEFLATE's largest window, as a power of two.
pub const WINDOW_BITS: u8 = 15;

/// A control frame's payload has at most 125 bytes, and a close frame's begins with its code.
const MAX_REASON_BYTES: usize = 123;

/// How an outbox writes to a WebSocket.
pub const FRAMING: Framing = Framing {
    put_header: |format, length, out| {
        put_header(if format == Format::Text { TEXT } else { BINARY }, length, out);
    },
    close_frame: |Close { code, reason }| {
        let reason = &reason[..reason.floor_char_boundary(MAX_REASON_BYTES)];
        frame(CLOSE, &[&code.to_be_bytes(), reason.as_bytes()].concat())
    },
};

/// Appends the header of an unfragmented message with a payload of `length` bytes.
pub fn put_header(opcode: u8, length: usize, out: &mut Vec<u8>) {
    out.push(FINAL | opcode);
    match length {
        0..126 => out.push(length as u8),
        126..65536 => {
            out.push(126);
            out.extend_from_slice(&(length as u16).to_be_bytes());
        }
        _ => {
            out.push(127);
            out.extend_from_slice(&(length as u64).to_be_bytes());
        }
    }
}

/// A whole frame.
pub fn frame(opcode: u8, payload: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    put_header(opcode, payload.len(), &mut out);
    out.extend_from_slice(payload);
    out
}

/// Takes one of the server's frames off the front of `bytes`, if it is all there. The opcode keeps
/// its [`COMPRESSED`] bit.
pub fn split_frame<'a>(bytes: &mut &'a [u8]) -> Option<(u8, &'a [u8])> {
    let (length, rest) = split_length(bytes)?;
    let (payload, rest) = rest.split_at_checked(length as usize)?;
    let opcode = bytes[0] & !FINAL;
    *bytes = rest;
    Some((opcode, payload))
}

/// The payload length in a header, and what follows that length.
fn split_length(header: &[u8]) -> Option<(u64, &[u8])> {
    let ([_, second], rest) = header.split_first_chunk()?;
    match second & 0x7f {
        126 => rest.split_first_chunk().map(|(n, rest)| (u16::from_be_bytes(*n).into(), rest)),
        127 => rest.split_first_chunk().map(|(n, rest)| (u64::from_be_bytes(*n), rest)),
        length => Some((length.into(), rest)),
    }
}
