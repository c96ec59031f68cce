//! The sender's side: frames in, batches out, and silence while nothing changes.

use crate::dense;
use crate::error::EncodeError;
use crate::schema::{MAX_FRAMES, Schema};

/// Gathers one player's frames into dense batches.
///
/// Once a batch has ended on two equal frames, nothing more is sent until a frame differs. The
/// repeated frame is how [`Playback`](crate::Playback) tells an idle sender from a late batch.
#[derive(Clone, Debug)]
pub struct Batcher {
    schema: Schema,
    batch_frames: usize,
    pending: Vec<f64>,
    /// The latest frame, quantized, so that a change below the precision is not seen as movement.
    latest: Vec<i64>,
    is_resting: bool,
}

impl Batcher {
    /// Makes batches of `batch_frames` frames, from 1 to 32.
    pub fn new(schema: Schema, batch_frames: usize) -> Result<Self, EncodeError> {
        if !(1..=MAX_FRAMES).contains(&batch_frames) {
            return Err(EncodeError::FrameCount(batch_frames));
        }
        let (pending, latest) = (Vec::new(), Vec::new());
        Ok(Self { schema, batch_frames, pending, latest, is_resting: false })
    }

    /// Takes the next frame, and returns a batch when one is full. A refused frame changes nothing.
    pub fn push(&mut self, frame: &[f64]) -> Result<Option<Vec<u8>>, EncodeError> {
        let channels = self.schema.channels();
        if frame.len() != channels.len() {
            return Err(EncodeError::Shape { values: frame.len(), channels: channels.len() });
        }
        let rounded = channels
            .iter()
            .zip(frame)
            .map(|(channel, &value)| channel.quantize(value, channel.kind.scale()));
        let rounded = rounded.collect::<Result<Vec<_>, _>>()?;
        let is_still = rounded == self.latest;
        if is_still && self.is_resting && self.pending.is_empty() {
            return Ok(None);
        }
        (self.latest, self.is_resting) = (rounded, is_still);
        self.pending.extend(frame);
        if self.pending.len() < self.batch_frames * channels.len() {
            return Ok(None);
        }
        let mut batch = Vec::new();
        dense::encode(&self.schema, &self.pending, &mut batch)?;
        self.pending.clear();
        Ok(Some(batch))
    }

    /// Sends the next batch even if nothing changes. Call it when the last one may have been lost.
    pub fn wake(&mut self) {
        self.is_resting = false;
    }
}
