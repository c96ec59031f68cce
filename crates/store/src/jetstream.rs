//! The store of a cluster: one bucket, whose values may be larger than NATS's messages.
//!
//! A record is the entry `KIND.KEY`. Its first byte says whether the value follows, or else a tag
//! and a count of entries `part.KIND.KEY.TAG.N`. The parts are written first, so a record changes
//! in one step whatever its size. This is a stored format.

use std::time::Duration;

use async_nats::jetstream::message::StreamMessage;

use crate::nats::{BucketSpec, KvBucket, Nats, from_token, token};
use crate::retry::{MAX_ATTEMPTS, back_off};
use crate::{Expect, Record, RecordKind, StoreError, StoreResult};

const WHOLE: u8 = 0;
const IN_PARTS: u8 = 1;

const RECORDS: BucketSpec = BucketSpec {
    name: "records",
    max_age: Duration::ZERO,
    wanted_bytes: 1 << 30,
    account_percent: 60,
    // This is the index of a part that does not exist. A release that knows no tombstones fails to
    // find the part, reads the record again, and by then finds it deleted.
    tombstone: &[IN_PARTS, b'0', b' ', b'1'],
};

/// A handle to the bucket of records.
#[derive(Clone)]
pub struct JetStream {
    bucket: KvBucket,
}

impl JetStream {
    pub(crate) async fn open(nats: &Nats) -> anyhow::Result<Self> {
        Ok(Self { bucket: nats.bucket(RECORDS).await? })
    }

    pub(crate) fn nats(&self) -> &Nats {
        &self.bucket.nats
    }

    pub(crate) async fn contains(&self, kind: RecordKind, key: &str) -> StoreResult<bool> {
        Ok(self.bucket.get(&entry_key(kind, key)).await?.is_some())
    }

    pub(crate) async fn get(&self, kind: RecordKind, key: &str) -> StoreResult<Option<Record>> {
        let key = entry_key(kind, key);
        for _ in 0..MAX_ATTEMPTS {
            let Some(head) = self.bucket.get(&key).await? else { return Ok(None) };
            let value = match &head.payload[..] {
                [WHOLE, value @ ..] => Some(value.to_vec()),
                [IN_PARTS, index @ ..] => self.join(&key, index).await?,
                _ => return Err(StoreError::new("a newer Thinwire wrote this record")),
            };
            // Parts go missing when a newer value has replaced theirs.
            if let Some(value) = value {
                return Ok(Some(Record { value, revision: head.sequence }));
            }
        }
        Err(StoreError::new("a part of the record is missing"))
    }

    pub(crate) async fn put(
        &self,
        kind: RecordKind,
        key: &str,
        value: Vec<u8>,
        expect: Expect,
    ) -> StoreResult<Option<u64>> {
        let key = entry_key(kind, key);
        for attempt in 0..MAX_ATTEMPTS {
            let old = self.bucket.get(&key).await?;
            if !expect.is_met(old.as_ref().map(|old| old.sequence)) {
                return Ok(None);
            }
            let (head, first_part) = self.split(&key, &value).await?;
            if let Some(revision) = self
                .bucket
                .put(&key, head.into(), old.as_ref().map_or(0, |old| old.sequence))
                .await?
            {
                if first_part.is_some() || old.as_ref().is_some_and(has_parts) {
                    self.purge_parts(&key, first_part.unwrap_or(revision)).await;
                }
                return Ok(Some(revision));
            }
            back_off(attempt).await;
        }
        Err(StoreError::contended())
    }

    pub(crate) async fn delete(
        &self,
        kind: RecordKind,
        key: &str,
        expect: Expect,
    ) -> StoreResult<bool> {
        let key = entry_key(kind, key);
        for attempt in 0..MAX_ATTEMPTS {
            let old = self.bucket.get(&key).await?.filter(|old| expect.is_met(Some(old.sequence)));
            let Some(old) = old else { return Ok(false) };
            if self.bucket.delete(&key, old.sequence).await? {
                if has_parts(&old) {
                    self.purge_parts(&key, old.sequence).await;
                }
                return Ok(true);
            }
            back_off(attempt).await;
        }
        Err(StoreError::contended())
    }

    pub(crate) async fn keys(&self, kind: RecordKind) -> StoreResult<Vec<String>> {
        let tokens = self.bucket.keys(&format!("{}.", kind.name())).await?;
        let mut keys: Vec<_> = tokens.iter().filter_map(|it| from_token(it)).collect();
        keys.sort();
        Ok(keys)
    }

    /// Writes the value's parts if it needs any. Returns the record's entry, and the revision of
    /// the first part.
    async fn split(&self, key: &str, value: &[u8]) -> StoreResult<(Vec<u8>, Option<u64>)> {
        let parts = value.chunks(self.nats().part_bytes());
        if parts.len() <= 1 {
            return Ok(([&[WHOLE], value].concat(), None));
        }
        let (tag, count, mut first) = (rand::random::<u64>(), parts.len(), None);
        for (number, part) in parts.enumerate() {
            let written = self
                .bucket
                .put(&format!("part.{key}.{tag}.{number}"), part.to_vec().into(), 0)
                .await;
            // Otherwise a value that does not fit would keep the bucket full.
            if written.is_err() {
                self.purge_parts(&format!("{key}.{tag}"), 0).await;
            }
            first = first.or(written?);
        }
        Ok(([&[IN_PARTS], format!("{tag} {count}").as_bytes()].concat(), first))
    }

    async fn join(&self, key: &str, index: &[u8]) -> StoreResult<Option<Vec<u8>>> {
        let parse = |(tag, count): (&str, &str)| {
            Some((tag.parse::<u64>().ok()?, count.parse::<usize>().ok()?))
        };
        let index =
            str::from_utf8(index).ok().and_then(|index| index.split_once(' ')).and_then(parse);
        let (tag, count) = index.ok_or_else(|| StoreError::new("the record is damaged"))?;
        let mut value = Vec::new();
        for number in 0..count {
            let Some(part) = self.bucket.get(&format!("part.{key}.{tag}.{number}")).await? else {
                return Ok(None);
            };
            value.extend_from_slice(&part.payload);
        }
        Ok(Some(value))
    }

    /// Parts older than `before` belong to a replaced value, or to a writer whose compare-and-swap
    /// is bound to fail. Any that stay are removed by the record's next large write.
    async fn purge_parts(&self, key: &str, before: u64) {
        if let Err(error) = self.bucket.purge(&format!("part.{key}"), before).await {
            tracing::debug!(%error, "cannot remove a record's old parts");
        }
    }
}

fn entry_key(kind: RecordKind, key: &str) -> String {
    format!("{}.{}", kind.name(), token(key))
}

fn has_parts(head: &StreamMessage) -> bool {
    head.payload.first() == Some(&IN_PARTS)
}
