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
    /// The frame that the last batch ended on.
    previous: Vec<f64>,
    /// Whether the pending frames follow a silence.
    follows_silence: bool,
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
        let (pending, previous, latest) = Default::default();
        let (follows_silence, is_resting) = (true, false);
        Ok(Self { schema, batch_frames, pending, previous, follows_silence, latest, is_resting })
    }

    /// How many frames make a full batch.
    pub fn batch_frames(&self) -> usize {
        self.batch_frames
    }

    /// How many frames wait for the next batch.
    pub fn pending_frames(&self) -> usize {
        self.pending.len() / self.schema.channels().len()
    }

    /// Takes the next frame. The caller decides when to [`cut`](Self::cut), and up to
    /// [`MAX_FRAMES`] may wait. A refused frame changes nothing.
    pub fn add(&mut self, frame: &[f64]) -> Result<(), EncodeError> {
        let channels = self.schema.channels();
        if frame.len() != channels.len() {
            return Err(EncodeError::Shape { values: frame.len(), channels: channels.len() });
        }
        if self.pending_frames() == MAX_FRAMES {
            return Err(EncodeError::FrameCount(MAX_FRAMES + 1));
        }
        let rounded = channels
            .iter()
            .zip(frame)
            .map(|(channel, &value)| channel.quantize(value, channel.kind.scale()));
        let rounded = rounded.collect::<Result<Vec<_>, _>>()?;
        let is_still = rounded == self.latest;
        if !(is_still && self.is_resting && self.pending.is_empty()) {
            (self.latest, self.is_resting) = (rounded, is_still);
            self.pending.extend(frame);
        }
        Ok(())
    }

    /// Encodes the pending frames as a batch, if there are any.
    ///
    /// A short batch that follows a silence is padded at its start with the resting frame. Its
    /// receivers would otherwise run out of frames long before the next batch.
    pub fn cut(&mut self) -> Option<Vec<u8>> {
        let width = self.schema.channels().len();
        let first = self.pending.get(..width)?;
        if self.follows_silence {
            let missing = self.batch_frames.saturating_sub(self.pending_frames());
            let padding = self.previous.get(..width).unwrap_or(first).repeat(missing);
            self.pending.splice(..0, padding);
        }
        let mut batch = Vec::new();
        dense::encode(&self.schema, &self.pending, &mut batch).expect("`add` checked the frames");
        self.previous = self.pending.split_off(self.pending.len() - width);
        self.pending.clear();
        self.follows_silence = self.is_resting;
        Some(batch)
    }

    /// Starts again on a new connection, with batches of `batch_frames` frames. The latest frame is
    /// sent again, since the receivers may have missed it.
    pub fn restart(&mut self, batch_frames: usize) -> Result<(), EncodeError> {
        let width = self.schema.channels().len();
        let last = self.pending.rchunks(width).next().unwrap_or(&self.previous).to_vec();
        *self = Self {
            pending: last.clone(),
            previous: last,
            latest: std::mem::take(&mut self.latest),
            is_resting: true,
            ..Self::new(self.schema.clone(), batch_frames)?
        };
        Ok(())
    }

    /// Sends the next batch even if nothing changes. Call it when the last one may have been lost.
    pub fn wake(&mut self) {
        (self.is_resting, self.follows_silence) = (false, true);
    }
}
