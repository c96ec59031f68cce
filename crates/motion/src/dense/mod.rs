//! Thinwire's own coding, for any [`Schema`]. `docs/internals/movement.md` specifies its bits.
//!
//! An update is a batch of frames or a bare position. Each fills whole bytes, marks its own end
//! and decodes alone, so a server can join, skip or cut down updates without re-encoding any.
//!
//! Frames are passed as one flat slice: the first frame's values in channel order, then the
//! second frame's, and so on.

mod bits;
mod curve;
mod level;

use self::bits::{BitReader, BitWriter, bit_length, unzigzag, zigzag};
use self::curve::Domain;
use self::level::ValueRange;
use crate::error::{DecodeError, EncodeError};
use crate::schema::{Channel, Kind, MAX_FRAMES, MAX_POSITION_STEPS, Position, Schema, wrap};

const COUNT_BITS: u32 = MAX_FRAMES.ilog2();

/// What a receiver learns of one sender.
#[derive(Clone, Debug, PartialEq)]
pub enum Update {
    /// A batch of 1 to 32 frames, one after another.
    Frames(Vec<f64>),
    /// Only where the sender is.
    Position(Position),
}

/// What a server needs to know of a batch to route it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Summary {
    /// The batch's length in bytes.
    pub len: usize,
    /// How many frames it has.
    pub frames: usize,
    /// The position in its first frame.
    pub first: Position,
    /// The position in its last frame.
    pub last: Position,
}

/// Appends a batch of 1 to 32 frames to `out`, which an error leaves as it was.
pub fn encode(schema: &Schema, frames: &[f64], out: &mut Vec<u8>) -> Result<(), EncodeError> {
    let channels = schema.channels().len();
    if !frames.len().is_multiple_of(channels) {
        return Err(EncodeError::Shape { values: frames.len(), channels });
    }
    let count = frames.len() / channels;
    if !(1..=MAX_FRAMES).contains(&count) {
        return Err(EncodeError::FrameCount(count));
    }
    append(out, |writer| {
        writer.bit(true);
        write_position(writer, schema, schema.axes().map(|(index, _)| frames[index]))?;
        writer.bits(count as u64 - 1, COUNT_BITS);
        let column = &mut [0; MAX_FRAMES][..count];
        for (index, channel) in schema.channels().iter().enumerate() {
            let scale = channel.kind.scale();
            for (slot, frame) in column.iter_mut().zip(frames.chunks_exact(channels)) {
                *slot = channel.quantize(frame[index], scale)?;
            }
            write_column(writer, channel, column);
        }
        Ok(())
    })
}

/// Appends a bare position to `out`. One that came from [`inspect`] always fits.
pub fn encode_position(
    schema: &Schema,
    position: Position,
    out: &mut Vec<u8>,
) -> Result<(), EncodeError> {
    append(out, |writer| {
        writer.bit(false);
        write_position(writer, schema, position.into_iter())
    })
}

/// Decodes the update at the start of `bytes`, and says how many bytes it took.
pub fn decode(schema: &Schema, bytes: &[u8]) -> Result<(Update, usize), DecodeError> {
    let mut reader = BitReader::new(bytes);
    let has_frames = reader.bit()?;
    let origin = read_origin(&mut reader, schema)?;
    if !has_frames {
        return Ok((Update::Position(to_position(schema, origin)), reader.finish()?));
    }
    let count = reader.bits(COUNT_BITS)? as usize + 1;
    let channels = schema.channels().len();
    let mut frames = vec![0.0; count * channels];
    read_columns(&mut reader, schema, origin, count, |index, kind, column| {
        let scale = kind.scale();
        for (frame, &value) in frames.chunks_exact_mut(channels).zip(column) {
            frame[index] = value as f64 / scale;
        }
    })?;
    Ok((Update::Frames(frames), reader.finish()?))
}

/// Checks the batch at the start of `bytes`, without allocating. Whatever passes will [`decode`].
///
/// A bare position is refused, since only a server may send one.
pub fn inspect(schema: &Schema, bytes: &[u8]) -> Result<Summary, DecodeError> {
    let mut reader = BitReader::new(bytes);
    if !reader.bit()? {
        return Err(DecodeError::Malformed);
    }
    let origin = read_origin(&mut reader, schema)?;
    let frames = reader.bits(COUNT_BITS)? as usize + 1;
    let (mut end, mut axis) = (QuantizedPosition::default(), 0);
    read_columns(&mut reader, schema, origin, frames, |_, kind, column| {
        if let Kind::Position(_) = kind {
            end[axis] = column[frames - 1];
            axis += 1;
        }
    })?;
    let (first, last) = (to_position(schema, origin), to_position(schema, end));
    Ok(Summary { len: reader.finish()?, frames, first, last })
}

/// A position in steps of each axis's precision.
type QuantizedPosition = [i64; 3];

fn to_position(schema: &Schema, steps: QuantizedPosition) -> Position {
    let mut position = Position::default();
    for (axis, (_, precision)) in schema.axes().enumerate() {
        position[axis] = steps[axis] as f64 / Kind::Position(precision).scale();
    }
    position
}

fn append(
    out: &mut Vec<u8>,
    write: impl FnOnce(&mut BitWriter) -> Result<(), EncodeError>,
) -> Result<(), EncodeError> {
    let start = out.len();
    let mut writer = BitWriter::new(out);
    let written = write(&mut writer);
    writer.finish();
    written.inspect_err(|_| out.truncate(start))
}

fn write_position(
    writer: &mut BitWriter,
    schema: &Schema,
    coordinates: impl Iterator<Item = f64>,
) -> Result<(), EncodeError> {
    for ((index, _), value) in schema.axes().zip(coordinates) {
        let channel = &schema.channels()[index];
        writer.sized(zigzag(channel.quantize(value, channel.kind.scale())?));
    }
    Ok(())
}

fn read_origin(reader: &mut BitReader, schema: &Schema) -> Result<QuantizedPosition, DecodeError> {
    let mut origin = QuantizedPosition::default();
    for (slot, _) in origin.iter_mut().zip(schema.axes()) {
        *slot = unzigzag(reader.sized()?);
        if slot.abs() > MAX_POSITION_STEPS {
            return Err(DecodeError::Malformed);
        }
    }
    Ok(origin)
}

fn angle_bits(steps: u32) -> u32 {
    bit_length(u64::from(steps) - 1)
}

fn write_column(writer: &mut BitWriter, channel: &Channel, column: &[i64]) {
    match channel.kind {
        Kind::Position(_) => curve::write(writer, column, Domain::Line),
        Kind::Angle(steps) => {
            writer.bits(column[0].rem_euclid(steps.into()) as u64, angle_bits(steps));
            curve::write(writer, column, Domain::Circle(steps));
        }
        Kind::Flag => level::write(writer, column, ValueRange::Bit),
        Kind::Stable => level::write(writer, column, ValueRange::Integer),
    }
}

/// Hands `visit` each channel's index, kind and integer values.
fn read_columns(
    reader: &mut BitReader,
    schema: &Schema,
    origin: QuantizedPosition,
    count: usize,
    mut visit: impl FnMut(usize, Kind, &[i64]),
) -> Result<(), DecodeError> {
    let column = &mut [0; MAX_FRAMES][..count];
    let mut origin = origin.into_iter();
    for (index, channel) in schema.channels().iter().enumerate() {
        match channel.kind {
            Kind::Position(_) => {
                let first = origin.next().expect("a schema has at most three axes");
                curve::read(reader, first, column, Domain::Line)?;
            }
            Kind::Angle(steps) => {
                let first = reader.bits(angle_bits(steps))? as i64;
                if first >= steps.into() {
                    return Err(DecodeError::Malformed);
                }
                curve::read(reader, wrap(first, steps), column, Domain::Circle(steps))?;
            }
            Kind::Flag => level::read(reader, column, ValueRange::Bit)?,
            Kind::Stable => level::read(reader, column, ValueRange::Integer)?,
        }
        visit(index, channel.kind, column);
    }
    Ok(())
}
