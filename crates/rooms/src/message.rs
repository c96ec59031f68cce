use std::any::Any;
use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{Slot, websocket};

/// How long a message may wait for others to share its packet. [`crate::Pacing`] has the times.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Class {
    /// Someone is waiting for it: inputs, commands, chat, replies.
    Prompt,
    /// It is played back with a delay anyway: movement in view, game events.
    Paced,
    /// Nobody would notice the wait: far positions, health, notices.
    Lazy,
}

/// A message that is never dropped and keeps its order. It is framed once, and clones share it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Message {
    pub(crate) bytes: Bytes,
    pub(crate) class: Class,
    pub(crate) barrier: bool,
    pub(crate) timed: bool,
}

impl Message {
    /// A binary WebSocket message.
    pub fn binary(class: Class, payload: &[u8]) -> Self {
        Self::framed(class, websocket::frame(websocket::BINARY, payload))
    }

    /// A text WebSocket message.
    pub fn text(class: Class, payload: &str) -> Self {
        Self::framed(class, websocket::frame(websocket::TEXT, payload.as_bytes()))
    }

    /// One whole WebSocket frame, header included.
    pub fn framed(class: Class, frame: Vec<u8>) -> Self {
        Self { bytes: frame.into(), class, barrier: false, timed: false }
    }

    /// A short message that tells the time, so [`Framing::render`] finishes it as it is written.
    pub fn timed(class: Class, template: Vec<u8>) -> Self {
        Self { timed: true, ..Self::framed(class, template) }
    }

    /// How long it may wait.
    pub fn class(&self) -> Class {
        self.class
    }

    /// Its size on the wire.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Keeps movement from passing this message in either direction: a join, a leave, a start.
    #[must_use]
    pub fn barrier(self) -> Self {
        Self { barrier: true, ..self }
    }
}

/// One batch of one sender's movement, in the two forms that can be joined into a message.
#[derive(Debug, Serialize, Deserialize)]
pub struct Movement {
    /// Whose older movement this supersedes.
    pub sender: Slot,
    /// The entry for receivers who have the sender in view.
    pub whole: Bytes,
    /// The entry for all others.
    pub position: Bytes,
}

/// The two things that an outbox must know of its client's dialect.
#[derive(Debug, Clone, Copy)]
pub struct Framing {
    /// Appends all that comes before joined [`Movement`] entries of the given total length,
    /// starting with the WebSocket header.
    pub open_moves: fn(entries_bytes: usize, out: &mut Vec<u8>),
    /// Appends the whole frame of a [`Message::timed`], given how long the outbox held it.
    pub render: fn(template: &[u8], held: Duration, out: &mut Vec<u8>),
}

impl Framing {
    /// Entries and templates go out as they are, in binary frames. A dialect overrides what it uses.
    pub const PLAIN: Self = Self {
        open_moves: |length, out| websocket::put_header(websocket::BINARY, length, out),
        render: |template, _, out| websocket::put_frame(websocket::BINARY, template, out),
    };
}

/// A part of a sender's share of the queues, which comes back to it when the last clone is dropped.
pub type Receipt = Arc<dyn Any + Send + Sync>;

/// A message on its way. Its sender is charged until the slowest receiver has written it.
#[derive(Debug)]
pub struct Parcel {
    pub(crate) message: Message,
    pub(crate) posted: Instant,
    _receipt: Option<Receipt>,
}

impl Parcel {
    /// Wraps a message for any number of outboxes.
    pub fn new(now: Instant, message: Message, receipt: Option<Receipt>) -> Arc<Self> {
        Arc::new(Self { message, posted: now, _receipt: receipt })
    }
}

/// Why a connection ends, as its WebSocket close frame says it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{reason} ({code})")]
pub struct Close {
    /// The close code.
    pub code: u16,
    /// For people. The frame carries its first 123 bytes.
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
    /// The client's socket took next to nothing for too long. Connecting again may help.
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

    pub(crate) fn message(&self) -> Message {
        let reason = &self.reason[..self.reason.floor_char_boundary(123)];
        let payload = [&self.code.to_be_bytes(), reason.as_bytes()].concat();
        Message::framed(Class::Prompt, websocket::frame(websocket::CLOSE, &payload)).barrier()
    }
}
