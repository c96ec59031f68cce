//! WebSocket framing (RFC 6455), the server's side.
//!
//! The libraries frame each message once per receiver, and keep a read buffer as large as the
//! largest message that a connection ever carried. Here a broadcast is framed once, and a
//! connection between messages holds no buffer at all.

mod reader;

pub use reader::{Incoming, Reader};

use crate::transient_buffer;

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

const FINAL: u8 = 0x80;

/// The longest header of a frame from the server.
pub const MAX_HEADER_BYTES: usize = 10;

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

/// Appends a whole frame.
pub fn put_frame(opcode: u8, payload: &[u8], out: &mut Vec<u8>) {
    put_header(opcode, payload.len(), out);
    out.extend_from_slice(payload);
}

/// A whole frame.
pub fn frame(opcode: u8, payload: &[u8]) -> Vec<u8> {
    let mut out = transient_buffer(MAX_HEADER_BYTES + payload.len());
    put_frame(opcode, payload, &mut out);
    out
}

/// Takes one of the server's frames off the front of `bytes`, if it is all there.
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
