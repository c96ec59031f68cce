//! The receiving end of the stream, which puts its parts in order and cuts it into messages.

use std::collections::VecDeque;

use crate::wire::{MAX_WRITE_BYTES, Malformed, WINDOW_BYTES};

#[derive(Default)]
pub(crate) struct Receiver {
    /// How many bytes have arrived without a gap.
    received: u64,
    /// The received bytes, from the first message that has not been taken.
    unread: VecDeque<u8>,
    /// What has arrived beyond a gap, by its distance from `received`.
    early: VecDeque<Option<u8>>,
}

impl Receiver {
    pub fn received(&self) -> u64 {
        self.received
    }

    /// Takes the bytes that are new.
    pub fn insert(&mut self, offset: u64, bytes: &[u8]) -> Result<(), Malformed> {
        let ahead = offset.saturating_add(bytes.len() as u64).saturating_sub(self.received);
        if ahead > WINDOW_BYTES as u64 {
            return Err(Malformed::Offset);
        }
        let ahead = ahead as usize;
        self.early.resize(ahead.max(self.early.len()), None);
        for (place, byte) in self.early.range_mut(..ahead).rev().zip(bytes.iter().rev()) {
            *place = Some(*byte);
        }
        while let Some(Some(byte)) = self.early.pop_front_if(|place| place.is_some()) {
            self.unread.push_back(byte);
            self.received += 1;
        }
        Ok(())
    }

    /// The next whole message that is not empty.
    pub fn poll_message(&mut self) -> Result<Option<Vec<u8>>, Malformed> {
        loop {
            let unread = self.unread.make_contiguous();
            let (length, rest) = match postcard::take_from_bytes::<usize>(unread) {
                Ok((length, rest)) if length <= MAX_WRITE_BYTES => (length, rest),
                Err(postcard::Error::DeserializeUnexpectedEnd) => return Ok(None),
                _ => return Err(Malformed::MessageLength),
            };
            let Some((message, after)) = rest.split_at_checked(length) else { return Ok(None) };
            let (message, left) = (message.to_vec(), after.len());
            self.unread.drain(..self.unread.len() - left);
            if !message.is_empty() {
                return Ok(Some(message));
            }
        }
    }
}
