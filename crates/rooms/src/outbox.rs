//! One client's queue, which decides when to write and what shares the write.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::{Class, Close, Compression, Format, Framing, Movement, QueuedMessage, WriteHooks};

/// About the most that one write carries. It bounds both the time that a room spends on one
/// receiver and the copy that is kept when a socket takes only a part.
const WRITE_BYTES: usize = 64 << 10;

/// A receiver with a backlog makes progress if it takes this much within [`Pacing::stall`].
const PROGRESS_BYTES: usize = 16 << 10;

/// The longest that a message may stay queued. It lets a message of 16 MiB through at 28 KiB a
/// second, and closes a slower reader before an ordinary sender's budget fills up behind it.
const MAX_AGE: Duration = Duration::from_secs(600);

/// A queue that grew past this many entries shrinks again when it empties.
const IDLE_CAPACITY: usize = 128;

/// When an outbox writes, and when it gives up on its receiver.
#[derive(Debug, Clone, Copy)]
pub struct Pacing {
    /// The least time between a write and the next, if a [`Class::Prompt`] message is waiting.
    pub prompt: Duration,
    /// The same for [`Class::Paced`]. A large room makes about one write per member in this time.
    pub paced: Duration,
    /// The same for [`Class::Lazy`].
    pub lazy: Duration,
    /// How long a receiver may make no progress. Heavy senders wait for it that long.
    pub stall: Duration,
    /// The most bytes queued for one receiver.
    pub budget_bytes: usize,
}

impl Default for Pacing {
    fn default() -> Self {
        Self {
            prompt: Duration::from_millis(4),
            paced: Duration::from_millis(50),
            lazy: Duration::from_millis(250),
            stall: Duration::from_secs(15),
            budget_bytes: 96 << 20,
        }
    }
}

/// What is left after a write.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WriteOutcome {
    /// Nothing.
    Empty,
    /// More than fitted in one write. Write again.
    More,
    /// The socket is full. Write again when it has room, or at [`Outbox::stall_deadline`].
    Blocked,
}

/// What a socket did with a write.
#[derive(Debug, Clone, Copy)]
pub struct SocketWrite {
    /// How many of the bytes it took.
    pub bytes: usize,
    /// Whether it still holds bytes that it cannot send, as TLS does. It then counts as full.
    pub backed_up: bool,
}

impl From<usize> for SocketWrite {
    fn from(bytes: usize) -> Self {
        Self { bytes, backed_up: false }
    }
}

/// What an outbox has done since it was last asked.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct WriteStats {
    /// Writes that the socket took, in whole or part.
    pub writes: u64,
    /// Their bytes.
    pub bytes: u64,
    /// Messages and batches that would each have been a write of their own.
    pub items: u64,
    /// Bytes left out by sending a position in place of a batch.
    pub trimmed_bytes: u64,
    /// Batches that a newer one replaced while the socket was full.
    pub replaced: u64,
    /// The longest queueing delay, measured at each write that emptied the outbox.
    pub waited: Duration,
}

#[derive(Debug)]
struct QueuedMovement {
    movement: Arc<Movement>,
    whole: bool,
    /// How many barriers were queued before it.
    epoch: u32,
}

impl QueuedMovement {
    fn bytes(&self) -> &[u8] {
        if self.whole { &self.movement.whole } else { &self.movement.position }
    }
}

/// All that is waiting to be written to one client.
///
/// Messages and movement have a queue each. Between two barriers the movement goes first, joined
/// into one message, and the other messages follow in their order.
#[derive(Debug)]
pub struct Outbox {
    pub(crate) pacing: Pacing,
    framing: Framing,
    hooks: WriteHooks,
    compression: Option<Compression>,
    messages: VecDeque<Arc<QueuedMessage>>,
    moves: VecDeque<QueuedMovement>,
    barriers_queued: u32,
    barriers_taken: u32,
    /// How many payload bytes of the first message have been gathered, if its frame has begun.
    head_taken: Option<usize>,
    /// Either the tail of the last write, which the socket did not accept, or a staged write.
    unsent: Vec<u8>,
    /// Whether `unsent` is a write that the socket has not been offered.
    is_staged: bool,
    queued_bytes: usize,
    last_write: Option<Instant>,
    due: Option<Instant>,
    waiting_since: Option<Instant>,
    /// While the socket is full: when it last made progress, and the bytes that it has accepted
    /// since.
    blocked: Option<(Instant, usize)>,
    closed: Option<Close>,
    /// How many rooms write here: one while seated, and perhaps two for a moment between rooms.
    pub(crate) rooms: u8,
    stats: WriteStats,
}

impl Outbox {
    /// An empty outbox.
    pub fn new(pacing: Pacing, framing: Framing, hooks: WriteHooks) -> Self {
        Self {
            pacing,
            framing,
            hooks,
            compression: None,
            messages: VecDeque::new(),
            moves: VecDeque::new(),
            barriers_queued: 0,
            barriers_taken: 0,
            head_taken: None,
            unsent: Vec::new(),
            is_staged: false,
            queued_bytes: 0,
            last_write: None,
            due: None,
            waiting_since: None,
            blocked: None,
            closed: None,
            rooms: 0,
            stats: WriteStats::default(),
        }
    }

    /// Lets the client's room compress what it writes here.
    #[must_use]
    pub fn with_compression(self, compression: Option<Compression>) -> Self {
        Self { compression, ..self }
    }

    pub(crate) fn compression(&self) -> Option<Compression> {
        self.compression
    }

    /// Queues a message, or closes the outbox if its receiver is too far behind to take it.
    pub fn push(&mut self, now: Instant, queued: Arc<QueuedMessage>) {
        if self.closed.is_some() {
            return;
        }
        let too_old = self.messages.front().is_some_and(|head| now > head.queued_at + MAX_AGE);
        if too_old || self.queued_bytes + queued.message.payload.len() > self.pacing.budget_bytes {
            return self.abort(now, Close::BACKLOG);
        }
        self.schedule(now, queued.message.class);
        self.enqueue(queued);
    }

    /// Queues a batch, `whole` or as a position. While the socket is full, it replaces the batches
    /// that are queued from the same sender.
    pub fn push_movement(&mut self, now: Instant, movement: Arc<Movement>, whole: bool) {
        if self.closed.is_some() {
            return;
        }
        if self.blocked.is_some() {
            let before = self.moves.len();
            self.moves.retain(|queued| queued.movement.sender != movement.sender);
            self.stats.replaced += (before - self.moves.len()) as u64;
        }
        if !whole {
            let saved = movement.whole.len().saturating_sub(movement.position.len());
            self.stats.trimmed_bytes += saved as u64;
        }
        self.stats.items += 1;
        self.schedule(now, if whole { Class::Paced } else { Class::Lazy });
        self.moves.push_back(QueuedMovement { movement, whole, epoch: self.barriers_queued });
    }

    /// Makes a write due now, even with nothing queued.
    pub fn request_write(&mut self, now: Instant) {
        self.due = Some(now);
    }

    /// Makes what is queued due now.
    pub(crate) fn expedite(&mut self, now: Instant) {
        self.due = self.due.map(|due| due.min(now));
    }

    /// Ends the stream with a close frame, after all that is queued. A second call does nothing.
    /// The client may never read again, so its queued messages give up their send permits.
    pub fn close(&mut self, now: Instant, close: Close) {
        if self.closed.is_none() {
            for queued in &mut self.messages {
                *queued = queued.without_permit();
            }
            let mut last = QueuedMessage::control_frame(now, (self.framing.close_frame)(&close));
            last.message.is_barrier = true;
            self.enqueue(Arc::new(last));
            self.closed = Some(close);
            self.due = Some(now);
        }
    }

    /// Closes, and discards all but what is needed to finish the frame in progress.
    pub fn abort(&mut self, now: Instant, close: Close) {
        let begun = self.messages.pop_front().filter(|_| self.head_taken.is_some());
        self.messages.clear();
        self.moves.clear();
        (self.queued_bytes, self.barriers_queued) = (0, self.barriers_taken);
        if let Some(queued) = begun {
            self.enqueue(queued);
        }
        let close = self.closed.take().unwrap_or(close);
        self.close(now, close);
    }

    /// When the next write is due. A full socket has no deadline, unless the outbox is closed:
    /// write when the socket becomes writable.
    pub fn due(&self) -> Option<Instant> {
        self.due.filter(|_| self.blocked.is_none() || self.closed.is_some())
    }

    /// While the socket is full, when its receiver counts as stalled.
    pub fn stall_deadline(&self) -> Option<Instant> {
        self.blocked.map(|(since, _)| since + self.pacing.stall)
    }

    /// The memory that a full socket or a closed connection keeps queued here. A message that
    /// several outboxes share is divided between them.
    pub fn backlog_bytes(&self) -> usize {
        let part =
            |queued: &Arc<QueuedMessage>| queued.message.payload.len() / Arc::strong_count(queued);
        let is_backed_up = self.blocked.is_some() || self.closed.is_some();
        if is_backed_up { self.messages.iter().map(part).sum() } else { 0 }
    }

    /// Like [`Outbox::abort`], but also drops a large message that is partly written. The stream
    /// then ends in mid-frame, without a close frame.
    pub fn shed(&mut self, now: Instant, close: Close) {
        self.abort(now, close);
        if self.queued_bytes > WRITE_BYTES {
            self.messages.clear();
            (self.head_taken, self.queued_bytes) = (None, 0);
            self.barriers_queued = self.barriers_taken;
        }
    }

    /// Why the outbox was closed, if it was.
    pub fn closed(&self) -> Option<&Close> {
        self.closed.as_ref()
    }

    /// Whether the client is in a room, as of the last message queued.
    pub fn is_seated(&self) -> bool {
        self.rooms > 0
    }

    /// Whether everything has been written.
    pub fn is_empty(&self) -> bool {
        self.unsent.is_empty() && self.messages.is_empty() && self.moves.is_empty()
    }

    /// The counts since the last call.
    pub fn take_stats(&mut self) -> WriteStats {
        std::mem::take(&mut self.stats)
    }

    /// Assembles the next write in advance, if it starts on a frame boundary and the socket is not
    /// full. A client that is moving between two rooms is skipped, since each room keeps its own
    /// compression history.
    pub(crate) fn stage(&mut self, now: Instant, scratch: &mut Vec<u8>) -> Option<&[u8]> {
        let is_clear = self.unsent.is_empty() && self.head_taken.is_none();
        if !is_clear || self.blocked.is_some() || self.rooms != 1 {
            return None;
        }
        scratch.clear();
        self.gather(now, scratch);
        (self.unsent, self.is_staged) = (scratch.clone(), true);
        Some(&self.unsent)
    }

    /// The staged write, unless it has been made.
    pub(crate) fn staged(&mut self) -> Option<&mut Vec<u8>> {
        self.is_staged.then_some(&mut self.unsent)
    }

    /// Makes one write of all that is queued. A socket that was full is tried even with nothing.
    pub fn write<T: Into<SocketWrite>>(
        &mut self,
        now: Instant,
        scratch: &mut Vec<u8>,
        socket: impl FnOnce(&[u8]) -> T,
    ) -> WriteOutcome {
        self.write_through(now, scratch, |_| {}, socket)
    }

    /// Like [`Outbox::write`], but a write that starts on a frame boundary first goes through
    /// `divert`. That may remove frames to send them another way, and prepend frames of its own.
    pub fn write_through<T: Into<SocketWrite>>(
        &mut self,
        now: Instant,
        scratch: &mut Vec<u8>,
        divert: impl FnOnce(&mut Vec<u8>),
        socket: impl FnOnce(&[u8]) -> T,
    ) -> WriteOutcome {
        scratch.clear();
        scratch.extend_from_slice(&std::mem::take(&mut self.unsent));
        self.is_staged = false;
        if scratch.is_empty() {
            let starts_frame = self.head_taken.is_none();
            self.gather(now, scratch);
            let has_ended = self.closed.is_some() && scratch.is_empty();
            if starts_frame && !has_ended {
                divert(scratch);
            }
        }
        let idle = scratch.is_empty() && self.blocked.is_none();
        let SocketWrite { bytes: taken, backed_up } =
            if idle { 0.into() } else { socket(scratch).into() };
        self.unsent.extend_from_slice(&scratch[taken..]);
        self.stats.writes += u64::from(taken > 0);
        self.stats.bytes += taken as u64;
        self.last_write = Some(now);
        if self.is_empty() && !backed_up {
            (self.due, self.blocked) = (None, None);
            let waited = now.duration_since(self.waiting_since.take().unwrap_or(now));
            self.stats.waited = self.stats.waited.max(waited);
            self.messages.shrink_to(IDLE_CAPACITY);
            self.moves.shrink_to(IDLE_CAPACITY);
            return WriteOutcome::Empty;
        }
        let full = backed_up || !self.unsent.is_empty();
        self.blocked = match self.blocked {
            Some((since, before)) if before + taken < PROGRESS_BYTES => {
                Some((since, before + taken))
            }
            blocked => (full || blocked.is_some()).then_some((now, 0)),
        };
        if full { WriteOutcome::Blocked } else { WriteOutcome::More }
    }

    fn enqueue(&mut self, queued: Arc<QueuedMessage>) {
        self.stats.items += 1;
        self.queued_bytes += queued.message.payload.len();
        self.barriers_queued = self.barriers_queued.wrapping_add(queued.message.is_barrier.into());
        self.messages.push_back(queued);
    }

    /// The delay counts from the last write, so it limits the rate of writes, and a message in a
    /// quiet room goes at once.
    fn schedule(&mut self, now: Instant, class: Class) {
        let wait = match class {
            Class::Prompt => self.pacing.prompt,
            Class::Paced => self.pacing.paced,
            Class::Lazy => self.pacing.lazy,
        };
        self.waiting_since.get_or_insert(now);
        let due = self.last_write.map_or(now, |last| last + wait);
        self.due = Some(self.due.map_or(due, |earlier| earlier.min(due)));
    }

    fn gather(&mut self, now: Instant, out: &mut Vec<u8>) {
        while out.len() < WRITE_BYTES {
            let between_frames = self.head_taken.is_none();
            if between_frames && self.moves.front().is_some_and(|m| m.epoch == self.barriers_taken)
            {
                self.gather_moves(out);
            } else if !self.gather_message(now, out) {
                break;
            }
        }
    }

    fn gather_moves(&mut self, out: &mut Vec<u8>) {
        let (mut count, mut length) = (0, 0);
        for queued in &self.moves {
            if queued.epoch != self.barriers_taken || length >= WRITE_BYTES {
                break;
            }
            count += 1;
            length += queued.bytes().len();
        }
        let start = out.len();
        (self.hooks.movement_prefix)(length, out);
        self.insert_header(Format::Binary, start, length, out);
        for queued in self.moves.drain(..count) {
            out.extend_from_slice(queued.bytes());
        }
    }

    /// Takes the first message, or as much of it as fits. Returns false if there is none.
    fn gather_message(&mut self, now: Instant, out: &mut Vec<u8>) -> bool {
        let Some(queued) = self.messages.front() else { return false };
        let message = &queued.message;
        if message.is_timed {
            let start = out.len();
            (self.hooks.finish_timed)(&message.payload, now.duration_since(queued.queued_at), out);
            self.insert_header(message.format, start, 0, out);
        } else {
            if self.head_taken.is_none() && !queued.is_control {
                (self.framing.put_header)(message.format, message.payload.len(), out);
            }
            let taken = self.head_taken.unwrap_or(0);
            let rest = &message.payload[taken..];
            let part = &rest[..rest.len().min(WRITE_BYTES.saturating_sub(out.len()))];
            out.extend_from_slice(part);
            if part.len() < rest.len() {
                self.head_taken = Some(taken + part.len());
                return true;
            }
        }
        self.head_taken = None;
        self.queued_bytes -= message.payload.len();
        self.barriers_taken = self.barriers_taken.wrapping_add(message.is_barrier.into());
        self.messages.pop_front();
        true
    }

    /// Frames the short payload that begins at `start`, of which `more_bytes` are still to come.
    fn insert_header(&self, format: Format, start: usize, more_bytes: usize, out: &mut Vec<u8>) {
        let end = out.len();
        (self.framing.put_header)(format, end - start + more_bytes, out);
        out[start..].rotate_left(end - start);
    }
}
