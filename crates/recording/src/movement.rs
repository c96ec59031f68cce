//! The movement in a relay or Noita recording, as frames of Noita's shape.

use std::collections::VecDeque;
use std::io::{self, Read};

use anyhow::{Result, bail};
use prost::Message;
use serde_json::{Value, json};
use thinwire_motion::compact::{Coder, CompactPlayerFrames, Frame};
use thinwire_motion::dense::{self, Update};
use thinwire_motion::{Kind, Schema};

use crate::{Entry, Reader, Subject};

/// Reads batches, and skips all else.
pub struct MovementReader {
    /// The recording.
    pub reader: Reader,
    noita: Schema,
    /// For a relay game: the index of the channel that maps to each of Noita's, and its schema.
    relay: Option<(Vec<Option<usize>>, Schema)>,
}

/// One batch.
pub struct RecordedBatch {
    /// When it arrived, in milliseconds.
    pub t: u64,
    /// Its sender.
    pub user_id: String,
    /// Values of [`Frame::schema`], frame after frame.
    values: Vec<f64>,
    /// The same in the dense coding.
    pub dense: Vec<u8>,
}

impl MovementReader {
    /// Fails for a recording that has no movement.
    pub fn new(reader: Reader) -> Result<Self> {
        let noita = Frame::schema();
        let relay = match &reader.header.subject {
            Subject::Noita => None,
            Subject::Relay { declaration, .. } => {
                let schema = Schema::from_json(&declaration["motion"])?;
                Some((channel_map(&schema, &noita), schema))
            }
            Subject::Rollback { .. } => {
                bail!("a rollback recording holds no movement. `thinwire replay` reads it")
            }
        };
        Ok(Self { reader, noita, relay })
    }

    /// The next batch. A room relays some batches that cannot be encoded again, such as one far
    /// outside any world. Those are skipped, so that one odd client cannot spoil a recording.
    pub fn batch(&mut self) -> Result<Option<RecordedBatch>> {
        while let Some(entry) = self.reader.entry()? {
            if let Some(mut moved) = self.decode(entry)
                && dense::encode(&self.noita, &moved.values, &mut moved.dense).is_ok()
            {
                return Ok(Some(moved));
            }
        }
        Ok(None)
    }

    /// The batches as the lines of a trace.
    pub fn into_trace(self) -> impl Read + Send {
        TraceLines { movement: self, line: VecDeque::new() }
    }

    fn decode(&self, entry: Entry) -> Option<RecordedBatch> {
        let (t, user_id, values) = match (entry, &self.relay) {
            (Entry::Move { t, batch }, None) => {
                let batch = CompactPlayerFrames::decode(batch).ok()?;
                let frames = Coder::default().decode(&batch).ok()?;
                (t, batch.user_id?, frames.iter().flat_map(Frame::values).collect())
            }
            (Entry::Batch { t, player, batch }, Some((channel_map, schema))) => {
                let (Update::Frames(values), _) = dense::decode(schema, &batch).ok()? else {
                    return None;
                };
                let frames = values.chunks(schema.channels().len());
                let values = frames
                    .flat_map(|frame| channel_map.iter().map(|at| at.map_or(0.0, |at| frame[at])));
                (t, player.to_string(), values.collect())
            }
            _ => return None,
        };
        Some(RecordedBatch { t, user_id, values, dense: Vec::new() })
    }
}

impl RecordedBatch {
    fn to_trace(&self) -> Value {
        let frame = |&[x, y, arm_r, arm_scale_y, scale_x, anim, held]: &[f64; 7]| {
            let [arm_scale_y, scale_x] =
                [arm_scale_y, scale_x].map(|flag| if flag > 0.0 { 1 } else { -1 });
            json!({
                "x": x, "y": y, "armR": arm_r, "armScaleY": arm_scale_y, "scaleX": scale_x,
                "anim": anim as i32, "held": held as i32,
            })
        };
        let frames: Value = self.values.as_chunks().0.iter().map(frame).collect();
        json!({ "t": self.t, "userId": self.user_id, "frames": frames })
    }
}

struct TraceLines {
    movement: MovementReader,
    /// The unread rest of the current line.
    line: VecDeque<u8>,
}

impl Read for TraceLines {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let unreadable = |error| io::Error::other(format!("in the recording, {error:#}"));
        if self.line.is_empty()
            && let Some(moved) = self.movement.batch().map_err(unreadable)?
        {
            self.line = format!("{}\n", moved.to_trace()).into_bytes().into();
        }
        self.line.read(buffer)
    }
}

/// For each of Noita's channels, the first of the game's of the same kind that is not yet taken.
fn channel_map(game: &Schema, noita: &Schema) -> Vec<Option<usize>> {
    let mut free: Vec<_> = game.channels().iter().map(|channel| Some(channel.kind)).collect();
    let alike = |a: &Kind, b: &Kind| std::mem::discriminant(a) == std::mem::discriminant(b);
    let mut take =
        |kind| free.iter_mut().position(|free| free.take_if(|its| alike(its, kind)).is_some());
    noita.channels().iter().map(|channel| take(&channel.kind)).collect()
}
