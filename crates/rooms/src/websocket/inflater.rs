//! Inflates one message from a client as it arrives, in steps of bounded work.

use std::fmt;

use zlib_rs::{Inflate, InflateFlush, Status};

use super::{FLUSH_MARKER, WINDOW_BITS};
use crate::Close;

/// An empty stored block that ends a stream.
const FINAL_BLOCK: [u8; 5] = [1, 0, 0, 0xff, 0xff];

/// Empty blocks cost CPU but produce no output, so no size limit catches them. The compressed input
/// may therefore exceed the output so far by only a quarter, plus this.
const SLACK_BYTES: usize = 1 << 10;

/// Extra slack for each fragment, since a sender may flush at the end of each.
const SLACK_BYTES_PER_FRAGMENT: usize = 16;

const DAMAGED: Close = Close::fixed(1007, "a compressed message does not inflate");
const PADDED: Close = Close::fixed(1008, "a compressed message is far longer than its content");

pub(super) struct Inflater {
    stream: Inflate,
    /// Compressed bytes that it has been given and has not yet used.
    pub input: Vec<u8>,
    consumed_bytes: usize,
    inflated_bytes: usize,
    /// Whether another step may yield something without more input.
    has_output: bool,
    /// Whether it is at the very start, or just after a final block.
    is_between_streams: bool,
}

impl Inflater {
    pub fn new() -> Self {
        Self {
            stream: Inflate::new(false, WINDOW_BITS),
            input: Vec::new(),
            consumed_bytes: 0,
            inflated_bytes: 0,
            has_output: false,
            is_between_streams: true,
        }
    }

    pub fn inflated_bytes(&self) -> usize {
        self.inflated_bytes
    }

    /// Whether it needs another step before it is given more input.
    pub fn is_busy(&self) -> bool {
        self.has_output || !self.input.is_empty()
    }

    /// Inflates into `out`, and returns the part that it filled. `fragments` is how many of the
    /// message's fragments have begun.
    pub fn step<'a>(&mut self, fragments: usize, out: &'a mut [u8]) -> Result<&'a [u8], Close> {
        let slack = self.inflated_bytes / 4 + SLACK_BYTES + fragments * SLACK_BYTES_PER_FRAGMENT;
        let allowed = self.input.len().min(self.inflated_bytes + slack - self.consumed_bytes);
        let before = (self.stream.total_in(), self.stream.total_out());
        let status = self.stream.decompress(&self.input[..allowed], out, InflateFlush::NoFlush);
        let consumed = (self.stream.total_in() - before.0) as usize;
        let produced = (self.stream.total_out() - before.1) as usize;
        self.input.drain(..consumed);
        self.consumed_bytes += consumed;
        self.inflated_bytes += produced;
        self.is_between_streams &= consumed == 0;
        // On an error, return the output so far first. The next step fails with the same error.
        self.has_output = produced == out.len() || status.is_err();
        match status {
            Err(_) if produced == 0 => return Err(DAMAGED),
            // A sender that cannot flush ends its block as the final one, and starts another.
            Ok(Status::StreamEnd) => {
                self.stream.reset(false);
                self.is_between_streams = true;
            }
            _ if consumed + produced == 0 && !self.input.is_empty() => return Err(PADDED),
            _ => {}
        }
        Ok(&out[..produced])
    }

    /// Checks that the message ended where its sender flushed, and was not cut short.
    pub fn finish(mut self) -> Result<usize, Close> {
        let end = [&FLUSH_MARKER[..], &FINAL_BLOCK].concat();
        let is_whole = self.is_between_streams
            || self.stream.decompress(&end, &mut [], InflateFlush::NoFlush)
                == Ok(Status::StreamEnd);
        if is_whole { Ok(self.inflated_bytes) } else { Err(DAMAGED) }
    }
}

impl fmt::Debug for Inflater {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Inflater({} bytes from {})", self.inflated_bytes, self.consumed_bytes)
    }
}
