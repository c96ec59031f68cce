//! `Compressed`: a large message whose end is deflated.
//!
//! What differs between receivers stays plain, at the start. The end is a game's rules or a state,
//! so it is deflated once for all of them.

use std::borrow::Cow;
use std::io::{Read, Write};
use std::sync::Arc;

use flate2::Compression;
use flate2::bufread::ZlibDecoder;
use flate2::write::ZlibEncoder;
use thinwire_rooms::{Class, Message};

use super::server::{COMPRESSED, SNAPSHOT, WELCOME};
use super::{Reader, Welcome, WireError, WireSnapshot, Writer};

/// The largest message that a `Compressed` may stand for.
pub const MAX_INFLATED_BYTES: usize = 64 << 20;

const _: () = assert!(MAX_INFLATED_BYTES >= 2 * thinwire_rollback::MAX_STATE_BYTES);

/// Shorter rules and states take only a few packets, and are sent plain.
pub(crate) const MIN_DEFLATED_BYTES: usize = 4 << 10;

/// A state is deflated while a joiner waits, so it gets a faster level than the rules do.
const STATE_LEVEL: Compression = Compression::new(2);

/// Returns the message that a `Compressed` stands for, and any other message as it is.
pub fn inflate(bytes: &[u8]) -> Result<Cow<'_, [u8]>, WireError> {
    let [COMPRESSED, body @ ..] = bytes else { return Ok(bytes.into()) };
    let mut reader = Reader(body);
    let mut whole = reader.blob()?.to_vec();
    let allowed = (MAX_INFLATED_BYTES + 1).saturating_sub(whole.len());
    let mut end = ZlibDecoder::new(reader.rest()).take(allowed as u64);
    end.read_to_end(&mut whole).map_err(|_| WireError::Deflate)?;
    Reader(&whole).at_most(MAX_INFLATED_BYTES, "an inflated message")?;
    Ok(whole.into())
}

/// The deflated end of a game's welcomes: its `source`, any `standIns`, and the closing brace.
#[derive(Debug)]
pub(crate) struct DeflatedSource(Vec<u8>);

impl DeflatedSource {
    /// Returns none if the texts are too short to be worth it.
    pub fn new(source: &str, stand_ins: Option<&str>) -> Option<Self> {
        (source.len() + stand_ins.map_or(0, str::len) >= MIN_DEFLATED_BYTES).then(|| {
            let mut end = Writer::default().rest(r#","source":"#).json(&source);
            if let Some(stand_ins) = stand_ins {
                end = end.rest(r#","standIns":"#).json(&stand_ins);
            }
            let end = end.rest("}").finish();
            let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
            Self(encoder.write_all(&end).and_then(|()| encoder.finish()).expect(IN_MEMORY))
        })
    }

    /// A welcome with these texts in place of its own.
    pub fn welcome(&self, welcome: Welcome) -> Message {
        let start = Welcome { source: None, stand_ins: None, ..welcome };
        let mut start = Writer::tag(WELCOME).json(&start).finish();
        start.pop();
        compressed(&start, &self.0).barrier()
    }
}

/// The deflated end of a state's snapshots. It is made a slice at a time.
pub(crate) struct DeflatedState {
    state: Arc<str>,
    /// None once the whole state has gone through it, since it holds about 300 KiB.
    encoder: Option<ZlibEncoder<Vec<u8>>>,
    deflated: Vec<u8>,
}

impl DeflatedState {
    pub fn new(state: Arc<str>) -> Self {
        let encoder = Some(ZlibEncoder::new(Vec::new(), STATE_LEVEL));
        Self { state, encoder, deflated: Vec::new() }
    }

    /// Whether it was made from this very copy of a state.
    pub fn is_of(&self, state: &Arc<str>) -> bool {
        Arc::ptr_eq(&self.state, state)
    }

    pub fn is_finished(&self) -> bool {
        self.encoder.is_none()
    }

    /// Deflates up to `bytes` more bytes of the state.
    pub fn advance(&mut self, bytes: usize) {
        let Some(mut encoder) = self.encoder.take() else { return };
        let rest = &self.state.as_bytes()[encoder.total_in() as usize..];
        encoder.write_all(&rest[..bytes.min(rest.len())]).expect(IN_MEMORY);
        match rest.len() > bytes {
            true => self.encoder = Some(encoder),
            false => self.deflated = encoder.finish().expect(IN_MEMORY),
        }
    }

    /// A snapshot with this state in place of its own. It must be finished.
    pub fn snapshot(&self, snapshot: WireSnapshot) -> Message {
        let start = WireSnapshot { state: "", ..snapshot }.write(Writer::tag(SNAPSHOT));
        compressed(&start.finish(), &self.deflated)
    }
}

const IN_MEMORY: &str = "a vector takes every write";

fn compressed(start: &[u8], deflated: &[u8]) -> Message {
    Message::binary(Class::Prompt, Writer::tag(COMPRESSED).blob(start).rest(deflated).finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_inflates_up_to_the_limit_and_no_further() {
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(&[0; 1000]).unwrap();
        let end = encoder.finish().unwrap();
        let inflated_size = |size: usize| {
            let message = Writer::tag(COMPRESSED).blob(vec![0; size - 1000]).rest(&end).finish();
            inflate(&message).map(|whole| whole.len())
        };
        assert_eq!(inflated_size(MAX_INFLATED_BYTES), Ok(MAX_INFLATED_BYTES));
        assert!(matches!(inflated_size(MAX_INFLATED_BYTES + 1), Err(WireError::TooLong(..))));
    }
}
