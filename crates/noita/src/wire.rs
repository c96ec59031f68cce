//! Walks protobuf without decoding it, and without allocating.
//!
//! It accepts only what the app's decoder reads the same way. That decoder takes a 32-bit varint
//! to have at most five bytes or exactly ten, and cuts a tag to 32 bits; anything else would throw
//! it off in the middle of a message that holds other players' movement too.

use prost::encoding::{WireType, encode_key, encode_varint, encoded_len_varint, key_len};

/// The bytes are not what the protocol allows here.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub &'static str);

const CUT_SHORT: Malformed = Malformed("a field is cut short");
pub(super) const WRONG_TYPE: Malformed = Malformed("a field has the wrong type");

/// A field's value, as far as its wire type tells.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Value<'a> {
    /// An integer or a boolean, cut to 32 bits.
    Varint(u32),
    /// Four bytes.
    Float(f32),
    /// Text, a nested message or a packed list.
    Bytes(&'a [u8]),
    /// Something that no field of this protocol holds, but that a decoder can skip.
    Other,
}

/// One field of a message.
#[derive(Debug, Clone, Copy)]
pub struct Field<'a> {
    /// Its number.
    pub number: u32,
    /// Its value.
    pub value: Value<'a>,
    /// Where in the message its tag starts.
    pub start: usize,
    /// Where in the message it ends.
    pub end: usize,
}

/// The fields of a message, in the order written. An error is the last item.
pub fn fields(message: &[u8]) -> impl Iterator<Item = Result<Field<'_>, Malformed>> {
    let mut rest = message;
    std::iter::from_fn(move || {
        let start = message.len() - rest.len();
        let field = (!rest.is_empty()).then(|| take_field(&mut rest))?;
        if field.is_err() {
            rest = &[];
        }
        let end = message.len() - rest.len();
        Some(field.map(|(number, value)| Field { number, value, start, end }))
    })
}

/// The number and body of a message that is one choice among nested messages. The last one counts.
pub fn choice(message: &[u8]) -> Result<Option<(u32, &[u8])>, Malformed> {
    fields(message).try_fold(None, |chosen, field| match field? {
        Field { number, value: Value::Bytes(body), .. } => Ok(Some((number, body))),
        _ => Ok(chosen),
    })
}

/// The value that counts for a field which is not repeated, in a message that has been checked.
pub(crate) fn last(message: &[u8], number: u32) -> Option<Value<'_>> {
    fields(message).flatten().filter(|field| field.number == number).last().map(|it| it.value)
}

/// The number and body of each field that holds bytes, in a message that has been checked.
pub(crate) fn nested_fields(message: &[u8]) -> impl Iterator<Item = (u32, &[u8])> {
    fields(message).flatten().filter_map(|field| match field.value {
        Value::Bytes(body) => Some((field.number, body)),
        _ => None,
    })
}

/// Calls `each` on the integers that one field adds to a repeated one, packed or not.
pub(super) fn for_each_integer(value: Value, mut each: impl FnMut(u32)) -> Result<(), Malformed> {
    match value {
        Value::Varint(integer) => each(integer),
        Value::Bytes(mut packed) => {
            while !packed.is_empty() {
                let (integer, width) = take_varint(&mut packed)?;
                each(narrow(integer, width).ok_or(WRONG_TYPE)?);
            }
        }
        _ => return Err(WRONG_TYPE),
    }
    Ok(())
}

/// The size of a field that holds `length` bytes.
pub fn nested_size(number: u32, length: usize) -> usize {
    key_len(number) + encoded_len_varint(length as u64) + length
}

/// Appends what precedes the `length` bytes of a field.
pub fn open_nested(number: u32, length: usize, out: &mut Vec<u8>) {
    encode_key(number, WireType::LengthDelimited, out);
    encode_varint(length as u64, out);
}

/// Appends a field that holds bytes.
pub fn put_nested(number: u32, bytes: &[u8], out: &mut Vec<u8>) {
    open_nested(number, bytes.len(), out);
    out.extend_from_slice(bytes);
}

fn take_field<'a>(rest: &mut &'a [u8]) -> Result<(u32, Value<'a>), Malformed> {
    let tag = take_size(rest)?;
    let value = match tag & 7 {
        0 => {
            let (integer, width) = take_varint(rest)?;
            narrow(integer, width).map_or(Value::Other, Value::Varint)
        }
        1 => rest.split_off(..8).map(|_| Value::Other).ok_or(CUT_SHORT)?,
        2 => {
            let length = take_size(rest)? as usize;
            Value::Bytes(rest.split_off(..length).ok_or(CUT_SHORT)?)
        }
        5 => {
            let (bytes, after) = rest.split_first_chunk().ok_or(CUT_SHORT)?;
            *rest = after;
            Value::Float(f32::from_le_bytes(*bytes))
        }
        _ => return Err(Malformed("unknown wire type")),
    };
    match tag >> 3 {
        0 => Err(Malformed("a field has the number zero")),
        number => Ok((number, value)),
    }
}

/// A tag or a length.
fn take_size(rest: &mut &[u8]) -> Result<u32, Malformed> {
    let (size, width) = take_varint(rest)?;
    u32::try_from(size).ok().filter(|_| width <= 5).ok_or(Malformed("a tag or length is too wide"))
}

fn narrow(integer: u64, width: usize) -> Option<u32> {
    (width <= 5 || width == 10).then_some(integer as u32)
}

/// A varint and how many bytes it had.
fn take_varint(rest: &mut &[u8]) -> Result<(u64, usize), Malformed> {
    let mut integer = 0;
    for (index, &byte) in rest.iter().take(10).enumerate() {
        integer |= u64::from(byte & 0x7f) << (7 * index);
        // The tenth byte has room for one bit.
        if byte < if index == 9 { 2 } else { 0x80 } {
            *rest = &rest[index + 1..];
            return Ok((integer, index + 1));
        }
    }
    Err(CUT_SHORT)
}
