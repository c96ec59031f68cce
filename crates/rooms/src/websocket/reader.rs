//! Parses a client's frames into messages, within limits on their size and on the work they cause.

use super::inflater::Inflater;
use super::{BINARY, CLOSE, COMPRESSED, CONTINUATION, FINAL, PING, PONG, TEXT, split_length};
use crate::{Close, transient_buffer};

/// A message may have about one fragment for each this many bytes of the size limit. That bounds a
/// stream of empty fragments.
const BYTES_PER_FRAGMENT: usize = 256;
/// A message may have this many fragments beyond those.
const BASE_FRAGMENTS: usize = 16;

/// The most compressed input, and the most output, that one call to `read` handles.
const STEP_INPUT_BYTES: usize = 2 << 10;
const STEP_OUTPUT_BYTES: usize = 16 << 10;

/// The work charged for each continuation fragment, even an empty one, and for each step of the
/// inflater. A reset ends a step, so resets are charged too. The unit is bytes of a plain message.
const WORK_BYTES_PER_STEP: usize = 64;

/// Tiny dynamic blocks take about 80 ns a byte to inflate. At this weight, 16 MiB of work a second
/// is a sixth of a core.
const WORK_BYTES_PER_COMPRESSED_BYTE: usize = 8;

/// Output beyond this compression ratio is charged a second time. Otherwise a short upload could
/// make the server send a thousand times as much to each member, at the full rate.
const ORDINARY_RATIO: usize = 50;

/// What a client sent. The length of a compressed message is what it inflates to.
#[derive(Debug, PartialEq, Eq)]
pub enum Incoming {
    /// A binary message.
    Binary(Vec<u8>),
    /// A text message.
    Text(String),
    /// The message in progress is larger than [`Reader::announce_above`], and has at most this many
    /// bytes. Keep reading to accept it, or else [skip](Reader::skip_message) it.
    Large(usize),
    /// The end of a message that was skipped, and its length.
    Skipped(usize),
    /// A ping, with the payload for its pong.
    Ping(Vec<u8>),
    /// A pong.
    Pong,
    /// The client is closing, with this code if it gave one.
    Close(Option<u16>),
}

#[derive(Debug)]
struct Frame {
    opcode: u8,
    is_final: bool,
    /// The masking key, rotated so that its first byte applies to the next byte of payload.
    mask: [u8; 4],
    remaining: usize,
}

impl Frame {
    /// Takes up to `most_bytes` of this frame's payload off the front of `input`.
    fn take<'a>(&mut self, input: &mut &'a [u8], most_bytes: usize) -> &'a [u8] {
        let (part, rest) = input.split_at(self.remaining.min(input.len()).min(most_bytes));
        (*input, self.remaining) = (rest, self.remaining - part.len());
        part
    }
}

/// Puts a client's messages together from bytes as they arrive.
#[derive(Debug)]
pub struct Reader {
    max_message_bytes: usize,
    announce_above: usize,
    header: [u8; 14],
    header_length: usize,
    frame: Option<Frame>,
    /// The opcode of the message in progress, and how many frames it has had.
    started: Option<(u8, usize)>,
    message: Vec<u8>,
    /// The sum of the payload lengths in the message's frame headers so far.
    declared_bytes: usize,
    is_skipping: bool,
    /// A control frame may come between the fragments of a message.
    control: Vec<u8>,
    allows_compression: bool,
    /// Only while a compressed message is in progress.
    inflater: Option<Box<Inflater>>,
    work_bytes: usize,
}

impl Reader {
    /// A reader that refuses larger messages as soon as it sees their length.
    pub fn new(max_message_bytes: usize) -> Self {
        Self {
            max_message_bytes,
            announce_above: usize::MAX,
            header: [0; 14],
            header_length: 0,
            frame: None,
            started: None,
            message: Vec::new(),
            declared_bytes: 0,
            is_skipping: false,
            control: Vec::new(),
            allows_compression: false,
            inflater: None,
            work_bytes: 0,
        }
    }

    /// Says whether messages may be compressed. Each must then stand alone.
    #[must_use]
    pub fn allow_compression(self, allows_compression: bool) -> Self {
        Self { allows_compression, ..self }
    }

    /// Makes the reader yield [`Incoming::Large`] as soon as a message is known to exceed `bytes`.
    #[must_use]
    pub fn announce_above(self, bytes: usize) -> Self {
        Self { announce_above: bytes, ..self }
    }

    /// Discards the message in progress as it arrives.
    pub fn skip_message(&mut self) {
        (self.is_skipping, self.message) = (true, Vec::new());
    }

    /// How much it holds of the message in progress.
    pub fn buffered_bytes(&self) -> usize {
        self.message.len()
    }

    /// The extra work that fragmentation and compression have caused, in bytes of a plain message.
    /// It grows during a message, so a sender can be throttled before the message ends.
    pub fn work_bytes(&self) -> usize {
        self.work_bytes
    }

    /// Returns [`Reader::work_bytes`], and counts from zero again.
    pub fn take_work_bytes(&mut self) -> usize {
        std::mem::take(&mut self.work_bytes)
    }

    /// Whether [`Reader::read`] has work to do even with no input.
    pub fn is_busy(&self) -> bool {
        self.inflater.as_ref().is_some_and(|inflater| {
            inflater.is_busy() || self.frame.as_ref().is_some_and(|frame| frame.remaining == 0)
        })
    }

    /// Consumes `input` up to the end of the next message at most. A compressed message takes many
    /// calls, so call again while there is input left or it [is busy](Reader::is_busy). An error is
    /// final.
    pub fn read(&mut self, input: &mut &[u8]) -> Result<Option<Incoming>, Close> {
        loop {
            let mut frame = match self.frame.take() {
                Some(frame) => frame,
                None => {
                    let was_small = self.declared_bytes <= self.announce_above;
                    let Some(frame) = self.read_header(input)? else { return Ok(None) };
                    let is_plain = self.inflater.is_none();
                    if is_plain && was_small && self.declared_bytes > self.announce_above {
                        let most = if frame.is_final {
                            self.declared_bytes
                        } else {
                            self.max_message_bytes
                        };
                        self.frame = Some(frame);
                        return Ok(Some(Incoming::Large(most)));
                    }
                    frame
                }
            };
            if frame.opcode >= CLOSE {
                unmask(frame.take(input, usize::MAX), &mut frame.mask, &mut self.control);
            } else if self.inflater.is_some() {
                let large = self.inflate(&mut frame, input)?;
                if large.is_some() || self.is_busy() {
                    self.frame = Some(frame);
                    return Ok(large);
                }
            } else if self.is_skipping {
                frame.take(input, usize::MAX);
            } else {
                self.make_room(self.declared_bytes);
                unmask(frame.take(input, usize::MAX), &mut frame.mask, &mut self.message);
            }
            if frame.remaining > 0 {
                self.frame = Some(frame);
                return Ok(None);
            }
            if frame.is_final {
                return self.finish(frame.opcode).map(Some);
            }
            // One step for each call, however many fragments the input holds.
            if self.inflater.is_some() {
                return Ok(None);
            }
        }
    }

    /// Takes one step in a compressed message, and announces it if that has made it large.
    fn inflate(&mut self, frame: &mut Frame, input: &mut &[u8]) -> Result<Option<Incoming>, Close> {
        let inflater = self.inflater.as_mut().expect("a compressed message is in progress");
        if !inflater.is_busy() {
            let part = frame.take(input, STEP_INPUT_BYTES);
            if part.is_empty() {
                return Ok(None);
            }
            unmask(part, &mut frame.mask, &mut inflater.input);
            self.work_bytes += part.len() * WORK_BYTES_PER_COMPRESSED_BYTE;
        }
        self.work_bytes += WORK_BYTES_PER_STEP;
        // One byte beyond the next threshold shows that the message passes it.
        let (before, limit) = (inflater.inflated_bytes(), self.max_message_bytes);
        let threshold = if before <= self.announce_above { self.announce_above } else { limit };
        let most_bytes = (threshold.min(limit) - before).min(STEP_OUTPUT_BYTES - 1) + 1;
        let (fragments, mut buffer) = (self.started.map_or(0, |it| it.1), [0; STEP_OUTPUT_BYTES]);
        let inflated = inflater.step(fragments, &mut buffer[..most_bytes])?;
        let length = before + inflated.len();
        if length > limit {
            return Err(too_large(limit));
        }
        if !self.is_skipping {
            self.make_room(length);
            self.message.extend_from_slice(inflated);
        }
        Ok((length > threshold).then_some(Incoming::Large(limit)))
    }

    fn read_header(&mut self, input: &mut &[u8]) -> Result<Option<Frame>, Close> {
        let had = self.header_length;
        let added = input.len().min(self.header.len() - had);
        self.header[had..had + added].copy_from_slice(&input[..added]);
        let header = &self.header[..had + added];
        if header.get(1).is_some_and(|second| second & 0x80 == 0) {
            return Err(violation("a client's frames must be masked"));
        }
        let parsed =
            split_length(header).and_then(|(n, rest)| Some((n, rest.split_first_chunk()?)));
        let Some((length, (&mask, beyond))) = parsed else {
            self.header_length += added;
            *input = &input[added..];
            return Ok(None);
        };
        *input = &input[added - beyond.len()..];
        self.header_length = 0;
        let (mut opcode, is_final) = (header[0] & !FINAL, header[0] & FINAL != 0);
        if self.allows_compression && matches!(opcode ^ COMPRESSED, TEXT | BINARY) {
            opcode ^= COMPRESSED;
            self.inflater = Some(Box::new(Inflater::new()));
        }
        self.begin(opcode, is_final, length)?;
        Ok(Some(Frame { opcode, is_final, mask, remaining: length as usize }))
    }

    /// Checks that such a frame may come now.
    fn begin(&mut self, opcode: u8, is_final: bool, length: u64) -> Result<(), Close> {
        let limit = self.max_message_bytes;
        self.started = match (opcode, self.started) {
            (CLOSE | PING | PONG, _) if is_final && length <= 125 => return Ok(()),
            (CLOSE | PING | PONG, _) => {
                return Err(violation("a control frame is fragmented or too long"));
            }
            (TEXT | BINARY, None) => Some((opcode, 1)),
            (CONTINUATION, Some((_, frames)))
                if frames > BASE_FRAGMENTS + limit / BYTES_PER_FRAGMENT =>
            {
                return Err(Close::FLOOD);
            }
            (CONTINUATION, Some((opcode, frames))) => {
                self.work_bytes += WORK_BYTES_PER_STEP;
                Some((opcode, frames + 1))
            }
            (CONTINUATION | TEXT | BINARY, _) => {
                return Err(violation("fragments are out of order"));
            }
            _ => return Err(violation("unknown opcode or reserved bit")),
        };
        if length > (limit - self.declared_bytes) as u64 {
            return Err(too_large(limit));
        }
        self.declared_bytes += length as usize;
        Ok(())
    }

    fn make_room(&mut self, length: usize) {
        if length > self.message.capacity() {
            let mut larger = transient_buffer(length.max(2 * self.message.len()));
            larger.extend_from_slice(&self.message);
            self.message = larger;
        }
    }

    fn finish(&mut self, opcode: u8) -> Result<Incoming, Close> {
        let control = std::mem::take(&mut self.control);
        match opcode {
            PING => return Ok(Incoming::Ping(control)),
            PONG => return Ok(Incoming::Pong),
            CLOSE => return read_close(&control).map(Incoming::Close),
            _ => {}
        }
        let (message, mut length) =
            (std::mem::take(&mut self.message), std::mem::take(&mut self.declared_bytes));
        if let Some(inflater) = self.inflater.take() {
            let ordinary_bytes = length.saturating_mul(ORDINARY_RATIO);
            length = inflater.finish()?;
            self.work_bytes += length.saturating_sub(ordinary_bytes);
        }
        match self.started.take() {
            _ if std::mem::take(&mut self.is_skipping) => Ok(Incoming::Skipped(length)),
            Some((TEXT, _)) => String::from_utf8(message)
                .map(Incoming::Text)
                .map_err(|_| Close::fixed(1007, "a text message is not UTF-8")),
            _ => Ok(Incoming::Binary(message)),
        }
    }
}

/// The code of a close frame, by sections 5.5.1 and 7.4 of RFC 6455 and IANA's registry.
fn read_close(payload: &[u8]) -> Result<Option<u16>, Close> {
    if payload.is_empty() {
        return Ok(None);
    }
    let (code, reason) =
        payload.split_first_chunk().ok_or(violation("a close frame has half of a code"))?;
    match (u16::from_be_bytes(*code), str::from_utf8(reason)) {
        (code @ (1000..=1003 | 1007..=1014 | 3000..=4999), Ok(_)) => Ok(Some(code)),
        (_, Ok(_)) => Err(violation("a close frame has a code that may not be sent")),
        (_, Err(_)) => Err(Close::fixed(1007, "a close frame's reason is not UTF-8")),
    }
}

fn too_large(limit: usize) -> Close {
    Close::new(1009, format!("a message may have at most {limit} bytes"))
}

fn violation(reason: &'static str) -> Close {
    Close::fixed(1002, reason)
}

fn unmask(masked: &[u8], mask: &mut [u8; 4], out: &mut Vec<u8>) {
    let start = out.len();
    out.extend_from_slice(masked);
    let (words, tail) = out[start..].as_chunks_mut::<4>();
    for word in words {
        *word = (u32::from_ne_bytes(*word) ^ u32::from_ne_bytes(*mask)).to_ne_bytes();
    }
    for (byte, key) in tail.iter_mut().zip(*mask) {
        *byte ^= key;
    }
    mask.rotate_left(masked.len() % 4);
}
