//! The staged writes of one round, and the messages that they have in common.

use std::ops::Range;
use std::time::Instant;

use crate::websocket::{self, CLOSE};
use crate::{Outbox, Seats, Slot};

/// A shorter message is left alone: it would shrink by little, and inflating it costs every client.
const MIN_MESSAGE_BYTES: usize = 64;

/// A message that is in one or more of the staged writes.
#[derive(Debug)]
pub(super) struct SharedMessage {
    pub opcode: u8,
    pub payload: Box<[u8]>,
    pub receivers: Seats,
    /// Its compressed frames, and who gets each. Any other receiver gets it plain.
    pub frames: Vec<(Seats, Vec<u8>)>,
}

/// Where a message is in one slot's staged write.
#[derive(Debug)]
struct Occurrence {
    slot: Slot,
    frame: Range<usize>,
    /// The message's place in its layer.
    index: usize,
}

/// The writes that a room makes at one time. Slots are staged in rising order.
#[derive(Debug, Default)]
pub(crate) struct Round {
    /// Layer `n` has the `n`th compressible message of each write. Compressing layer by layer
    /// visits each receiver's messages in order, which its history depends on.
    layers: Vec<Vec<SharedMessage>>,
    occurrences: Vec<Occurrence>,
    scratch: Vec<u8>,
}

impl Round {
    /// Puts a slot's next write together, and notes the messages in it that could be compressed.
    pub fn stage(&mut self, now: Instant, slot: Slot, outbox: &mut Outbox) {
        let Some(compression) = outbox.compression() else { return };
        let Some(staged) = outbox.stage(now, &mut self.scratch) else { return };
        let (mut rest, mut end, mut depth) = (staged, 0, 0);
        while let Some((opcode, payload)) = websocket::split_frame(&mut rest) {
            let frame = end..staged.len() - rest.len();
            end = frame.end;
            // A message that fits in the window cannot refer back beyond it.
            let fits = payload.len() <= compression.window_bytes
                || compression.window_bytes == 1 << websocket::WINDOW_BITS;
            if opcode >= CLOSE || payload.len() < MIN_MESSAGE_BYTES || !fits {
                continue;
            }
            if depth == self.layers.len() {
                self.layers.push(Vec::new());
            }
            let index = add_receiver(&mut self.layers[depth], opcode, payload, slot);
            self.occurrences.push(Occurrence { slot, frame, index });
            depth += 1;
        }
    }

    pub(super) fn messages(&mut self) -> impl Iterator<Item = &mut SharedMessage> {
        self.layers.iter_mut().flatten()
    }

    /// Puts the compressed frames in a slot's staged write. Returns false if it is too late,
    /// because the client's own task has made that write meanwhile.
    pub fn substitute(&mut self, slot: Slot, outbox: &mut Outbox) -> bool {
        let first = self.occurrences.partition_point(|it| it.slot < slot);
        let occurrences = self.occurrences[first..].iter().take_while(|it| it.slot == slot);
        let mut replacements = (occurrences.zip(&self.layers))
            .filter_map(|(Occurrence { frame, index, .. }, layer)| {
                let (_, compressed) = layer[*index].frames.iter().find(|it| it.0.contains(slot))?;
                Some((frame, compressed))
            })
            .peekable();
        if replacements.peek().is_none() {
            return true;
        }
        let Some(staged) = outbox.staged() else { return false };
        self.scratch.clear();
        let mut copied = 0;
        for (plain, compressed) in replacements {
            self.scratch.extend_from_slice(&staged[copied..plain.start]);
            self.scratch.extend_from_slice(compressed);
            copied = plain.end;
        }
        self.scratch.extend_from_slice(&staged[copied..]);
        staged.clone_from(&self.scratch);
        true
    }
}

/// Returns the message's place in the layer.
fn add_receiver(layer: &mut Vec<SharedMessage>, opcode: u8, payload: &[u8], slot: Slot) -> usize {
    let known = layer.iter().position(|it| it.opcode == opcode && *it.payload == *payload);
    let index = known.unwrap_or_else(|| {
        let (payload, receivers, frames) = (payload.into(), Seats::NONE, Vec::new());
        layer.push(SharedMessage { opcode, payload, receivers, frames });
        layer.len() - 1
    });
    layer[index].receivers = layer[index].receivers.with(slot);
    index
}
