//! What rooms send, and how it is completed and framed when it is written.

use std::any::Any;
use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;

use crate::Slot;

/// How long a message may be delayed to share a packet with others. [`crate::Pacing`] has the
/// times.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// Someone is waiting for it: inputs, commands, chat, replies.
    Prompt,
    /// It is played back with a delay anyway: movement in view, game events.
    Paced,
    /// Nobody would notice the wait: far positions, health, notices.
    Lazy,
}

/// Whether a payload is bytes or UTF-8, for transports that tell the two apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// Any bytes.
    Binary,
    /// UTF-8.
    Text,
}

/// A payload and its class. It is never dropped and keeps its order. Clones share the payload.
#[derive(Debug, Clone)]
pub struct Message {
    /// What the client receives, without any transport's framing.
    pub payload: Bytes,
    /// Whether the payload is text.
    pub format: Format,
    /// How long it may be delayed.
    pub class: Class,
    /// See [`Message::barrier`].
    pub is_barrier: bool,
    /// See [`Message::timed`].
    pub is_timed: bool,
}

impl Message {
    /// A message in either format.
    pub fn new(format: Format, class: Class, payload: impl Into<Bytes>) -> Self {
        Self { payload: payload.into(), format, class, is_barrier: false, is_timed: false }
    }

    /// A binary message.
    pub fn binary(class: Class, payload: impl Into<Bytes>) -> Self {
        Self::new(Format::Binary, class, payload)
    }

    /// A text message.
    pub fn text(class: Class, payload: impl Into<String>) -> Self {
        Self::new(Format::Text, class, payload.into())
    }

    /// Keeps movement from passing this message in either direction: a join, a leave, a start.
    #[must_use]
    pub fn barrier(self) -> Self {
        Self { is_barrier: true, ..self }
    }

    /// Makes the payload a template, which [`WriteHooks::finish_timed`] completes at the moment of
    /// the write. This is for short messages that tell the time.
    #[must_use]
    pub fn timed(self) -> Self {
        Self { is_timed: true, ..self }
    }
}

/// One batch of one sender's movement, in the two forms that can be joined into a message.
#[derive(Debug)]
pub struct Movement {
    /// The sender. While a socket is full, this batch replaces that sender's older ones.
    pub sender: Slot,
    /// The entry for receivers who have the sender in view.
    pub whole: Bytes,
    /// The entry for all others.
    pub position: Bytes,
}

/// The parts of a protocol's payloads that can only be encoded at the moment of a write.
#[derive(Debug, Clone, Copy)]
pub struct WriteHooks {
    /// Appends what comes before merged [`Movement`] entries of the given total length.
    pub movement_prefix: fn(entries_bytes: usize, out: &mut Vec<u8>),
    /// Appends the payload of a [timed](Message::timed) message, given how long it was queued.
    pub finish_timed: fn(template: &[u8], delay: Duration, out: &mut Vec<u8>),
}

impl WriteHooks {
    /// Entries and templates go out as they are. A protocol overrides what it uses.
    pub const NONE: Self = Self {
        movement_prefix: |_, _| {},
        finish_timed: |template, _, out| out.extend_from_slice(template),
    };
}

/// How a transport delimits messages in its stream of bytes.
#[derive(Debug, Clone, Copy)]
pub struct Framing {
    /// Appends what comes before a payload of this length.
    pub put_header: fn(format: Format, payload_bytes: usize, out: &mut Vec<u8>),
    /// The last bytes of a stream that ends for this reason.
    pub close_frame: fn(close: &Close) -> Vec<u8>,
}

/// What a client can inflate, as its handshake agreed.
///
/// In a large room, such a client is also sent its own movement, so its protocol must ignore that.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compression {
    /// The size of the client's window, which limits back-references.
    pub window_bytes: usize,
    /// Whether back-references may reach into earlier messages (context takeover).
    pub keeps_context: bool,
}

impl Compression {
    /// All that DEFLATE allows. A client with less gets each message compressed on its own.
    pub const FULL: Self = Self { window_bytes: 32 << 10, keeps_context: true };
}

/// Part of a sender's allowance of queued bytes, returned to it when the last clone is dropped.
pub type SendPermit = Arc<dyn Any + Send + Sync>;

/// A message that outboxes share. Its sender is charged until the slowest receiver has written it.
#[derive(Debug)]
pub struct QueuedMessage {
    pub(crate) message: Message,
    pub(crate) queued_at: Instant,
    /// Whether this is one of the transport's own frames, which already has its header.
    pub(crate) is_control: bool,
    _permit: Option<SendPermit>,
}

impl QueuedMessage {
    /// Wraps a message for any number of outboxes.
    pub fn new(now: Instant, message: Message, permit: Option<SendPermit>) -> Arc<Self> {
        Arc::new(Self { message, queued_at: now, is_control: false, _permit: permit })
    }

    /// Wraps one of the transport's own frames, such as a ping, which is written as it is.
    pub fn control_frame(now: Instant, frame: Vec<u8>) -> Self {
        let message = Message::binary(Class::Prompt, frame);
        Self { message, queued_at: now, is_control: true, _permit: None }
    }

    /// A copy of the message that is not charged to its sender's budget.
    pub(crate) fn without_permit(&self) -> Arc<Self> {
        Arc::new(Self { message: self.message.clone(), _permit: None, ..*self })
    }
}

/// Why a connection ends.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{reason} ({code})")]
pub struct Close {
    /// The close code, from RFC 6455's list.
    pub code: u16,
    /// A human-readable reason. A transport may truncate it.
    pub reason: Cow<'static, str>,
}

impl Close {
    /// The exchange is over and nothing went wrong.
    pub const DONE: Self = Self::fixed(1000, "done");
    /// The process is stopping.
    pub const SHUTDOWN: Self = Self::fixed(1001, "the server is shutting down");
    /// Nothing arrived within the idle timeout. Connecting again may help.
    pub const IDLE: Self = Self::fixed(1001, "nothing was received within the idle timeout");
    /// The client passed the limit on messages a second.
    pub const FLOOD: Self = Self::fixed(1008, "too many messages");
    /// The client's socket made almost no progress for too long. Connecting again may help.
    pub const STALLED: Self = Self::fixed(1013, "the client stopped reading");
    /// The client reads, but its queue passed its size or age. Connecting again may help.
    pub const BACKLOG: Self = Self::fixed(1013, "the client fell too far behind");

    /// A reason known at compile time.
    pub const fn fixed(code: u16, reason: &'static str) -> Self {
        Self { code, reason: Cow::Borrowed(reason) }
    }

    /// Any reason.
    pub fn new(code: u16, reason: impl Into<Cow<'static, str>>) -> Self {
        Self { code, reason: reason.into() }
    }
}
