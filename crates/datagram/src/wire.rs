//! Datagrams, and the WebSocket messages that go with them.

use serde::{Deserialize, Serialize};

/// What a client lists in its `Hello` if it can open WebTransport.
pub const CAPABILITY: &str = "datagrams";

/// The largest datagram. It fits QUIC's smallest packet, and every browser's limit.
pub const MAX_DATAGRAM_BYTES: usize = 1024;

/// The most of the stream that one datagram carries. The rest is room for a flag and four numbers.
pub(crate) const MAX_CHUNK_BYTES: usize = MAX_DATAGRAM_BYTES - 40;

/// A write that is larger goes on the WebSocket. This is room for a tick of 90 players in view.
pub(crate) const MAX_WRITE_BYTES: usize = 4 << 10;

/// How far the stream may run ahead of its acknowledgement, and so the most that either end
/// buffers.
pub(crate) const WINDOW_BYTES: usize = 16 << 10;

const OFFER: u8 = 0x30;
const SEGMENT: u8 = 0x31;
const DETACH: u8 = 0x32;
const STALL: u8 = 0x33;

/// How a peer has broken the protocol. The connection cannot go on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    /// A datagram or a message is cut short, too long or sent by the wrong end.
    #[error("a datagram, or a message about datagrams, cannot be read")]
    Unreadable,
    /// It acknowledges bytes, or reports the loss of datagrams, that were never sent.
    #[error("a datagram acknowledges what was never sent")]
    NeverSent,
    /// Its bytes are beyond the window, or on the WebSocket leave a gap.
    #[error("an offset is out of range")]
    Offset,
    /// The stream announces a message that belongs on the WebSocket.
    #[error("a message in datagrams is over {MAX_WRITE_BYTES} bytes")]
    MessageLength,
}

/// One datagram, in either direction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Datagram<'a> {
    /// Whether the sender is measuring the loss, and wants an answer at once.
    pub is_probe: bool,
    /// How many datagrams the sender has sent before this one, in this WebTransport session.
    pub sequence: u64,
    /// How many of the receiver's datagrams the sender has missed in this session.
    pub missed: u64,
    /// How many bytes of the receiver's stream the sender has, without a gap.
    pub ack: u64,
    /// Where `bytes` are in the sender's stream.
    pub offset: u64,
    /// A part of that stream, or none.
    pub bytes: &'a [u8],
}

impl<'a> Datagram<'a> {
    /// Reads a datagram.
    pub fn decode(datagram: &'a [u8]) -> Result<Self, Malformed> {
        if datagram.len() > MAX_DATAGRAM_BYTES {
            return Err(Malformed::Unreadable);
        }
        let ((is_probe, sequence, missed, ack, offset), bytes) = take(datagram)?;
        Ok(Self { is_probe, sequence, missed, ack, offset, bytes })
    }

    /// Writes a datagram.
    pub fn encode(&self) -> Vec<u8> {
        put(&(self.is_probe, self.sequence, self.missed, self.ack, self.offset), self.bytes)
    }
}

/// Where and how a client may open a WebTransport session. It holds a secret, so it is not `Debug`.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offer {
    /// The host, if it is not the WebSocket's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// The UDP port.
    pub port: u16,
    /// The session's path, without its slash. It opens one session, for this connection.
    pub token: String,
    /// The SHA-256 of the certificate in hex, if that is self-signed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hash: Option<String>,
}

/// A WebSocket message that belongs to this layer.
#[derive(Clone, PartialEq, Eq)]
pub enum Control<'a> {
    /// From the server: open a session, in place of any other.
    Offer(Offer),
    /// From either end: a part of its stream.
    Segment {
        /// Where the bytes are in the stream.
        offset: u64,
        /// The bytes. With none, it only keeps the WebSocket alive.
        bytes: &'a [u8],
    },
    /// From the server: the link loses nothing, so close the session.
    Detach,
    /// From the client: the WebSocket has stalled since `Detach`.
    Stall,
}

impl<'a> Control<'a> {
    /// Reads a WebSocket message, or gives none if its tag is another layer's.
    pub fn decode(message: &'a [u8]) -> Result<Option<Self>, Malformed> {
        Ok(Some(match message {
            [OFFER, json @ ..] => {
                Self::Offer(serde_json::from_slice(json).map_err(|_| Malformed::Unreadable)?)
            }
            [SEGMENT, rest @ ..] => match take(rest)? {
                (offset, bytes) if bytes.len() <= WINDOW_BYTES => Self::Segment { offset, bytes },
                _ => return Err(Malformed::Unreadable),
            },
            [DETACH, ..] => Self::Detach,
            [STALL] => Self::Stall,
            _ => return Ok(None),
        }))
    }

    /// Writes a WebSocket message.
    pub fn encode(&self) -> Vec<u8> {
        match self {
            Self::Offer(offer) => {
                put(&OFFER, &serde_json::to_vec(offer).expect("an offer is plain data"))
            }
            Self::Segment { offset, bytes } => put(&(SEGMENT, offset), bytes),
            Self::Detach => vec![DETACH],
            Self::Stall => vec![STALL],
        }
    }
}

/// A header and then `rest`. Postcard writes a `u8` or a `bool` as one byte, and a `u64` as LEB128.
pub(crate) fn put(header: &impl Serialize, rest: &[u8]) -> Vec<u8> {
    let mut bytes = postcard::to_allocvec(header).expect("a header is plain numbers");
    bytes.extend_from_slice(rest);
    bytes
}

fn take<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<(T, &'a [u8]), Malformed> {
    postcard::take_from_bytes(bytes).map_err(|_| Malformed::Unreadable)
}
