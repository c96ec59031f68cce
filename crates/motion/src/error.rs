//! The errors of encoding and decoding.

/// Frames that cannot be encoded. Nothing was written.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum EncodeError {
    /// A value is NaN, infinite, too far from zero, or a fraction on a stable channel.
    #[error("channel {channel} cannot carry {value:?}")]
    Value {
        /// The channel's name.
        channel: String,
        /// What it was given.
        value: f64,
    },
    /// Split the frames into batches of at most [`MAX_FRAMES`](crate::MAX_FRAMES).
    #[error("a batch has 1 to 32 frames, not {0}")]
    FrameCount(usize),
    /// A frame needs exactly one value for each channel.
    #[error("got {values} values for frames of {channels} channels")]
    Shape {
        /// How many values were given.
        values: usize,
        /// How many channels the schema has.
        channels: usize,
    },
}

impl EncodeError {
    #[cold]
    pub(crate) fn value(channel: &str, value: f64) -> Self {
        Self::Value { channel: channel.into(), value }
    }
}

/// The bytes are not a valid batch. Its end is unknown, so drop any batches that follow it too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    /// The bytes end in mid-batch.
    #[error("the batch is cut short")]
    Truncated,
    /// A count, an index or a value is impossible.
    #[error("the batch is malformed")]
    Malformed,
}
