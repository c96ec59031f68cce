//! Run-length coding of flag and stable channels: the first value, then each change with its frame.

use super::bits::{BitReader, BitWriter, bit_length};
use crate::error::DecodeError;

/// Which values a channel can hold.
#[derive(Clone, Copy)]
pub(super) enum ValueRange {
    Bit,
    Integer,
}

/// Stable values are mostly small indices, so negative numbers get only every sixteenth code.
fn write_integer(writer: &mut BitWriter, value: i64) {
    let code = if value < 0 { -16 * value - 1 } else { value + value / 15 };
    writer.golomb(code as u64, 1);
}

fn read_integer(reader: &mut BitReader) -> Result<i64, DecodeError> {
    let code = reader.golomb(1)? as i64;
    let value = if code % 16 == 15 { -(code + 1) / 16 } else { code - code / 16 };
    i32::try_from(value).map(i64::from).map_err(|_| DecodeError::Malformed)
}

/// How many bits it takes to index any frame of `run` after its first.
fn gap_bits(run: &[i64]) -> u32 {
    bit_length(run.len() as u64 - 2)
}

pub(super) fn write(writer: &mut BitWriter, mut values: &[i64], range: ValueRange) {
    match range {
        ValueRange::Bit => writer.bit(values[0] == 1),
        ValueRange::Integer => write_integer(writer, values[0]),
    }
    while let [level, later @ ..] = values
        && !later.is_empty()
    {
        let gap = later.iter().position(|value| value != level);
        writer.bit(gap.is_some());
        let Some(gap) = gap else { break };
        writer.bits(gap as u64, gap_bits(values));
        values = &later[gap..];
        if let ValueRange::Integer = range {
            write_integer(writer, values[0]);
        }
    }
}

pub(super) fn read(
    reader: &mut BitReader,
    mut values: &mut [i64],
    range: ValueRange,
) -> Result<(), DecodeError> {
    let mut level = match range {
        ValueRange::Bit => reader.bit()?.into(),
        ValueRange::Integer => read_integer(reader)?,
    };
    while values.len() > 1 && reader.bit()? {
        let held = reader.bits(gap_bits(values))? as usize + 1;
        if held >= values.len() {
            return Err(DecodeError::Malformed);
        }
        values[..held].fill(level);
        values = &mut values[held..];
        level = match range {
            ValueRange::Bit => 1 - level,
            ValueRange::Integer => read_integer(reader)?,
        };
    }
    values.fill(level);
    Ok(())
}
