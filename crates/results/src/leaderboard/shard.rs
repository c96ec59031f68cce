//! One shard of a leaderboard: the entries of the users whose ids hash to it, best first.
//!
//! This is a stored format. After a byte for the version come the entries, each with its score as
//! an `f64`, its time as a `u64`, the lengths of its user's id and name as `u16`s, and those two
//! texts. Numbers are little-endian. A shard is searched in these same bytes.

use std::cmp::Ordering;
use std::ops::Range;

use ring::digest::{SHA256, digest};

/// With a million entries on a leaderboard, a shard has about 45 kB, and each score rewrites one.
/// More shards would make that write smaller, and every query slower.
pub const SHARDS: u16 = 1024;

const VERSION: u8 = 1;
const HEAD_BYTES: usize = 20;

/// The shard that holds a user's entry.
pub fn shard_of(user: &str) -> u16 {
    let hash = digest(&SHA256, user.as_bytes());
    u16::from_le_bytes([hash.as_ref()[0], hash.as_ref()[1]]) % SHARDS
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entry<'a> {
    /// The score, negated if higher ones are better. So the best entry is always the least.
    pub key: f64,
    /// When the score was reached, in milliseconds since 1970.
    pub since: u64,
    pub user: &'a [u8],
    pub name: &'a [u8],
}

/// A shard holds no NaN.
impl Eq for Entry<'_> {}

impl Ord for Entry<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        let by_key = self.key.partial_cmp(&other.key).unwrap_or(Ordering::Equal);
        by_key.then_with(|| (self.since, self.user).cmp(&(other.since, other.user)))
    }
}

impl PartialOrd for Entry<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum ShardError {
    LaterVersion,
    Damaged,
}

#[derive(Default)]
pub struct Shard {
    bytes: Box<[u8]>,
    /// Where each entry starts.
    starts: Box<[u32]>,
}

impl Shard {
    /// The stored form of these entries, which may be in any order.
    pub fn encode(mut entries: Vec<Entry>) -> Vec<u8> {
        entries.sort();
        let mut bytes = vec![VERSION];
        for Entry { key, since, user, name } in entries {
            let length = |text: &[u8]| u16::try_from(text.len()).expect("logins bound their texts");
            bytes.extend(key.to_le_bytes());
            bytes.extend(since.to_le_bytes());
            bytes.extend(length(user).to_le_bytes());
            bytes.extend(length(name).to_le_bytes());
            bytes.extend(user);
            bytes.extend(name);
        }
        bytes
    }

    pub fn decode(bytes: Vec<u8>) -> Result<Self, ShardError> {
        match bytes.first() {
            Some(&VERSION) => {}
            Some(2..32) => return Err(ShardError::LaterVersion),
            _ => return Err(ShardError::Damaged),
        }
        let (mut starts, mut start, mut previous) = (Vec::new(), 1, None);
        while start < bytes.len() {
            let entry = read_entry(&bytes[start..]);
            let entry = entry.filter(|it| it.key.is_finite() && previous < Some(*it));
            let entry = entry.ok_or(ShardError::Damaged)?;
            starts.push(u32::try_from(start).map_err(|_| ShardError::Damaged)?);
            start += HEAD_BYTES + entry.user.len() + entry.name.len();
            previous = Some(entry);
        }
        Ok(Self { bytes: bytes.into(), starts: starts.into() })
    }

    pub fn len(&self) -> usize {
        self.starts.len()
    }

    pub fn get(&self, index: usize) -> Option<Entry<'_>> {
        self.starts.get(index).map(|start| self.entry_at(*start))
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.starts.iter().map(|start| self.entry_at(*start))
    }

    /// The index of the first entry in `range` that is not `before`, or else the range's end.
    pub fn partition(&self, range: Range<usize>, before: impl Fn(&Entry) -> bool) -> usize {
        range.start + self.starts[range].partition_point(|start| before(&self.entry_at(*start)))
    }

    fn entry_at(&self, start: u32) -> Entry<'_> {
        read_entry(&self.bytes[start as usize..]).expect("it was read when the shard was decoded")
    }
}

fn read_entry(bytes: &[u8]) -> Option<Entry<'_>> {
    let (key, rest) = bytes.split_first_chunk()?;
    let (since, rest) = rest.split_first_chunk()?;
    let (user_bytes, rest) = rest.split_first_chunk()?;
    let (name_bytes, rest) = rest.split_first_chunk()?;
    let (user, rest) = rest.split_at_checked(u16::from_le_bytes(*user_bytes).into())?;
    let name = rest.get(..u16::from_le_bytes(*name_bytes).into())?;
    Some(Entry { key: f64::from_le_bytes(*key), since: u64::from_le_bytes(*since), user, name })
}
