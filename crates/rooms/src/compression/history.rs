//! Records who received each compressed message, to build the dictionary for the next one.

use std::collections::VecDeque;

use crate::{Seats, Slot};

/// If at least this many receivers share a history that differs from the others', the message is
/// compressed twice so that they keep it. A smaller group uses only the history that all of them
/// share.
const MIN_RECEIVERS_TO_SPLIT: usize = 8;

/// What an entry costs beyond its payload.
const OVERHEAD_BYTES: usize = size_of::<Entry>() + 16;

#[derive(Debug)]
struct Entry {
    receivers: Seats,
    payload: Box<[u8]>,
}

/// The latest messages that a room has sent compressed, oldest first.
///
/// A client's inflate window holds the tail of the compressed messages that it received, and
/// nothing else. So the entries that name a slot are a contiguous suffix of what its client has
/// inflated.
#[derive(Debug, Default)]
pub(super) struct History {
    entries: VecDeque<Entry>,
    bytes: usize,
}

impl History {
    /// Records a message, and drops the oldest until no more than `limit_bytes` are held.
    pub fn push(&mut self, receivers: Seats, payload: Box<[u8]>, limit_bytes: usize) {
        self.bytes += payload.len() + OVERHEAD_BYTES;
        self.entries.push_back(Entry { receivers, payload });
        while let Some(oldest) = self.entries.pop_front_if(|_| self.bytes > limit_bytes) {
            self.bytes -= oldest.payload.len() + OVERHEAD_BYTES;
        }
    }

    /// Stops relying on what the client in this slot has inflated.
    pub fn forget(&mut self, slot: Slot) {
        for entry in &mut self.entries {
            entry.receivers = entry.receivers.without(slot);
        }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Builds a dictionary from the last bytes that all `receivers` have inflated, up to
    /// `most_bytes`. With `may_split`, it leaves out a minority whose history differs. Returns the
    /// receivers that the dictionary is valid for, and the dictionary.
    pub fn dictionary(
        &self,
        mut receivers: Seats,
        most_bytes: usize,
        may_split: bool,
    ) -> (Seats, Vec<u8>) {
        let (mut parts, mut wanted) = (Vec::new(), most_bytes);
        for entry in self.entries.iter().rev() {
            let (with, without) = (receivers & entry.receivers, receivers - entry.receivers);
            if !with.is_empty() && !without.is_empty() {
                let majority = if with.len() >= without.len() { with } else { without };
                if !may_split || majority.len() < MIN_RECEIVERS_TO_SPLIT {
                    break;
                }
                receivers = majority;
            }
            if receivers == with {
                let part = &entry.payload[entry.payload.len().saturating_sub(wanted)..];
                parts.push(part);
                wanted -= part.len();
                if wanted == 0 {
                    break;
                }
            }
        }
        parts.reverse();
        (receivers, parts.concat())
    }
}
