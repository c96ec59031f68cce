//! Bit strings, most significant bit first, and the number codes written into them.

use crate::error::DecodeError;

/// The widest field. No valid code comes near it, and JavaScript holds it exactly.
const MAX_FIELD_BITS: u32 = 40;

/// How many bits a number has, without its leading zeros.
pub(super) fn bit_length(number: u64) -> u32 {
    u64::BITS - number.leading_zeros()
}

/// Counts 0, -1, 1, -2, 2 as 0, 1, 2, 3, 4.
pub(super) fn zigzag(number: i64) -> u64 {
    (number << 1 ^ number >> 63) as u64
}

pub(super) fn unzigzag(code: u64) -> i64 {
    (code >> 1) as i64 ^ -((code & 1) as i64)
}

/// The length of [`BitWriter::golomb`]'s output.
pub(super) fn golomb_bits(code: u64, order: u32) -> u32 {
    2 * bit_length(code + (1 << order)) - 1 - order
}

pub(super) struct BitWriter<'a> {
    out: &'a mut Vec<u8>,
    /// The bits not yet in `out` are the lowest `pending_bits` of this.
    pending: u64,
    pending_bits: u32,
}

impl<'a> BitWriter<'a> {
    pub(super) fn new(out: &'a mut Vec<u8>) -> Self {
        Self { out, pending: 0, pending_bits: 0 }
    }

    #[inline]
    pub(super) fn bits(&mut self, value: u64, width: u32) {
        debug_assert!(width <= MAX_FIELD_BITS && bit_length(value) <= width);
        if self.pending_bits + width > u64::BITS {
            self.flush();
        }
        self.pending = self.pending << width | value;
        self.pending_bits += width;
    }

    pub(super) fn bit(&mut self, is_set: bool) {
        self.bits(is_set.into(), 1);
    }

    /// Exponential-Golomb: `order + 1` bits for the smallest codes, and two more per doubling.
    #[inline]
    pub(super) fn golomb(&mut self, code: u64, order: u32) {
        let shifted = code + (1 << order);
        let width = bit_length(shifted);
        let zeros = width - 1 - order;
        if zeros + width <= MAX_FIELD_BITS {
            return self.bits(shifted, zeros + width);
        }
        self.bits(0, zeros);
        self.bits(shifted, width);
    }

    /// Five bits of length, then the bits under the leading one. It suits any magnitude.
    pub(super) fn sized(&mut self, code: u64) {
        let length = bit_length(code);
        self.bits(length.into(), 5);
        if length > 0 {
            self.bits(code - (1 << (length - 1)), length - 1);
        }
    }

    /// Fills the last byte with zeros.
    pub(super) fn finish(mut self) {
        self.bits(0, self.pending_bits.wrapping_neg() % 8);
        self.flush();
    }

    fn flush(&mut self) {
        let word = self.pending.unbounded_shl(u64::BITS - self.pending_bits);
        self.out.extend_from_slice(&word.to_be_bytes()[..self.pending_bits as usize / 8]);
        self.pending_bits %= 8;
    }
}

pub(super) struct BitReader<'a> {
    bytes: &'a [u8],
    offset_bits: usize,
}

impl<'a> BitReader<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, offset_bits: 0 }
    }

    /// At least the next 57 bits, at the top of a word, with zeros past the end.
    #[inline]
    fn peek(&self) -> u64 {
        let rest = &self.bytes[self.offset_bits / 8..];
        let word = match rest.first_chunk() {
            Some(chunk) => u64::from_be_bytes(*chunk),
            None => (0..).zip(rest).map(|(i, &byte)| u64::from(byte) << (56 - 8 * i)).sum(),
        };
        word << (self.offset_bits % 8)
    }

    #[inline]
    fn skip(&mut self, width: u32) -> Result<(), DecodeError> {
        let end = self.offset_bits + width as usize;
        if end.div_ceil(8) > self.bytes.len() {
            return Err(DecodeError::Truncated);
        }
        self.offset_bits = end;
        Ok(())
    }

    #[inline]
    pub(super) fn bits(&mut self, width: u32) -> Result<u64, DecodeError> {
        let value = self.peek().unbounded_shr(u64::BITS - width);
        self.skip(width).map(|()| value)
    }

    pub(super) fn bit(&mut self) -> Result<bool, DecodeError> {
        Ok(self.bits(1)? == 1)
    }

    #[inline]
    pub(super) fn golomb(&mut self, order: u32) -> Result<u64, DecodeError> {
        let word = self.peek();
        let zeros = word.leading_zeros().min(MAX_FIELD_BITS);
        let width = zeros + 1 + order;
        if zeros + width <= MAX_FIELD_BITS {
            self.skip(zeros + width)?;
            return Ok((word >> (u64::BITS - zeros - width)) - (1 << order));
        }
        self.skip(zeros)?;
        if width > MAX_FIELD_BITS {
            return Err(DecodeError::Malformed);
        }
        Ok(self.bits(width)? - (1 << order))
    }

    pub(super) fn sized(&mut self) -> Result<u64, DecodeError> {
        match self.bits(5)? as u32 {
            0 => Ok(0),
            length => Ok(1 << (length - 1) | self.bits(length - 1)?),
        }
    }

    /// Checks that the last byte is filled with zeros, and returns the bytes read.
    pub(super) fn finish(mut self) -> Result<usize, DecodeError> {
        match self.bits((self.offset_bits.wrapping_neg() % 8) as u32)? {
            0 => Ok(self.offset_bits / 8),
            _ => Err(DecodeError::Malformed),
        }
    }
}
