//! Reads and writes one key-value bucket.
//!
//! A bucket is a stream underneath, and this uses the stream's API rather than the key-value one.
//! That works on nats-server 2.9 too, and reads from the leader rather than a replica that may lag.
//!
//! NATS does not order the removal of a message against a write that expects that message, so both
//! can succeed. A delete therefore swaps a tombstone in, like any other write, and then removes the
//! tombstone. One that a crash leaves behind is removed by whoever reads it next.

use std::error::Error;
use std::fmt::Display;
use std::time::{Duration, Instant};

use async_nats::jetstream::context::{ContextBuilder, PublishErrorKind};
use async_nats::jetstream::message::{PublishMessage, StreamMessage};
use async_nats::jetstream::stream::{DeleteMessageErrorKind, LastRawMessageErrorKind, Stream};
use async_nats::jetstream::{self, ErrorCode};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use bytes::Bytes;
use futures_util::TryStreamExt;
use futures_util::future::BoxFuture;

use super::Nats;
use super::stream::{stream_name, subject_prefix};
use crate::{StoreError, StoreResult};

/// How long any request may take. With no connection, it fails at once.
const TIMEOUT: Duration = Duration::from_secs(2);

/// The pauses before a write is sent again. Each is twice the last.
const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(64);

/// A subject that outgrew NATS's 4 KiB line would cost the whole connection.
const MAX_KEY_BYTES: usize = 1024;

/// The header that marks a tombstone, as in NATS's own key-value API.
const OPERATION: &str = "KV-Operation";
const DELETE: &str = "DEL";

/// How NATS says that the stream, the account or the server is full.
const NO_SPACE: [ErrorCode; 3] = [
    ErrorCode::STREAM_STORE_FAILED,
    ErrorCode::ACCOUNT_RESOURCES_EXCEEDED,
    ErrorCode::INSUFFICIENT_RESOURCES,
];

/// How a compare-and-swap ended.
enum Swap {
    Written(u64),
    Lost,
    NoSpace(StoreError),
}

/// A key-value bucket. Keys are subjects: tokens with dots between them. [`token`] makes one of any
/// text.
#[derive(Clone)]
pub struct KvBucket {
    pub(crate) nats: Nats,
    context: jetstream::Context,
    stream: Stream<()>,
    prefix: String,
    tombstone: &'static [u8],
}

impl KvBucket {
    pub(super) async fn new(
        nats: Nats,
        name: &str,
        tombstone: &'static [u8],
    ) -> anyhow::Result<Self> {
        let context =
            ContextBuilder::new().timeout(TIMEOUT).ack_timeout(TIMEOUT).build(nats.client.clone());
        let stream = context.get_stream_no_info(stream_name(name)).await?;
        Ok(Self { nats, context, stream, prefix: subject_prefix(name), tombstone })
    }

    /// Reads an entry. Its `sequence` is its revision. Revisions only rise, across all keys.
    pub fn get<'a>(&'a self, key: &'a str) -> BoxFuture<'a, StoreResult<Option<StreamMessage>>> {
        Box::pin(async move {
            self.nats.check()?;
            if key.len() > MAX_KEY_BYTES {
                return Ok(None);
            }
            match self.last_message(key).await? {
                // Remove the tombstone, or the caller's write at revision 0 would fail.
                Some(last) if is_tombstone(&last) => {
                    self.remove_tombstone(last.sequence).await;
                    Ok(None)
                }
                entry => Ok(entry),
            }
        })
    }

    /// Writes if the key is at this revision, where 0 stands for none. Returns the new one.
    pub fn put<'a>(
        &'a self,
        key: &'a str,
        value: Bytes,
        revision: u64,
    ) -> BoxFuture<'a, StoreResult<Option<u64>>> {
        Box::pin(async move {
            self.nats.check()?;
            if key.len() > MAX_KEY_BYTES {
                return Err(StoreError::new("the name is too long"));
            }
            match self
                .compare_and_swap(key, PublishMessage::build().payload(value), revision)
                .await?
            {
                Swap::Written(revision) => Ok(Some(revision)),
                Swap::Lost => Ok(None),
                Swap::NoSpace(error) => Err(error),
            }
        })
    }

    /// Deletes the entry if it is at this revision. Returns false if it has been replaced or
    /// deleted.
    pub fn delete<'a>(&'a self, key: &'a str, revision: u64) -> BoxFuture<'a, StoreResult<bool>> {
        Box::pin(async move {
            self.nats.check()?;
            let tombstone =
                PublishMessage::build().header(OPERATION, DELETE).payload(self.tombstone.into());
            match self.compare_and_swap(key, tombstone, revision).await? {
                Swap::Written(tombstone) => {
                    self.remove_tombstone(tombstone).await;
                    Ok(true)
                }
                Swap::Lost => Ok(false),
                // A full bucket has no room for a tombstone, so remove the entry directly. A
                // competing write can then win only if another delete frees space at that moment.
                Swap::NoSpace(_) => self.remove(revision).await,
            }
        })
    }

    /// Deletes the entries under `stem` whose revisions are below `before`, or all if that is 0.
    pub fn purge<'a>(&'a self, stem: &'a str, before: u64) -> BoxFuture<'a, StoreResult<()>> {
        Box::pin(async move {
            self.nats.check()?;
            let purge =
                self.stream.purge().filter(self.subject(&format!("{stem}.>"))).sequence(before);
            purge.await.map(drop).map_err(failed)
        })
    }

    /// What follows `stem` in the keys that start with it, which is empty or ends with a dot. A key
    /// whose tombstone is still there is included.
    pub fn keys<'a>(&'a self, stem: &'a str) -> BoxFuture<'a, StoreResult<Vec<String>>> {
        Box::pin(async move {
            self.nats.check()?;
            let stem = self.subject(stem);
            let subjects =
                self.stream.info_with_subjects(format!("{stem}>")).await.map_err(failed)?;
            subjects
                .map_ok(|(subject, _)| subject[stem.len()..].to_owned())
                .try_collect()
                .await
                .map_err(failed)
        })
    }

    /// The key's last message, which may be a tombstone.
    async fn last_message(&self, key: &str) -> StoreResult<Option<StreamMessage>> {
        match self.stream.get_last_raw_message_by_subject(&self.subject(key)).await {
            Ok(message) => Ok(Some(message)),
            Err(error) if error.kind() == LastRawMessageErrorKind::NoMessageFound => Ok(None),
            Err(error) => Err(failed(error)),
        }
    }

    /// Publishes if the key is at this revision.
    ///
    /// A replicated stream refuses a write, with error 10164, while another to the same key is
    /// being replicated. That one may yet be lost, or may be the very write that made `revision`.
    /// So the race is lost only once the key has changed, and until then the write is sent again.
    ///
    /// A write that no stream received is also sent again, as happens during a change of leader.
    async fn compare_and_swap(
        &self,
        key: &str,
        message: PublishMessage,
        revision: u64,
    ) -> StoreResult<Swap> {
        let message = message.expected_last_subject_sequence(revision);
        let (give_up, mut pause) = (Instant::now() + TIMEOUT, FIRST_PAUSE);
        loop {
            let sent = self.context.send_publish(self.subject(key), message.clone()).await;
            let error = match sent.map_err(failed)?.await {
                Ok(ack) => return Ok(Swap::Written(ack.sequence)),
                Err(error) => error,
            };
            let cause = error.source().and_then(|cause| cause.downcast_ref::<jetstream::Error>());
            let is_unreceived = error.kind() == PublishErrorKind::StreamNotFound;
            let obstacle = match cause.map(jetstream::Error::error_code) {
                _ if is_unreceived => "the bucket has no leader, or is gone",
                Some(ErrorCode::STREAM_WRONG_LAST_SEQUENCE) => return Ok(Swap::Lost),
                Some(ErrorCode::STREAM_WRONG_LAST_SEQUENCE_CONSTANT) => {
                    "an earlier write to the same key has not reached the replicas"
                }
                Some(code) if NO_SPACE.contains(&code) => return Ok(Swap::NoSpace(failed(error))),
                _ => return Err(failed(error)),
            };
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
            if !is_unreceived
                && self.last_message(key).await?.map_or(0, |last| last.sequence) != revision
            {
                return Ok(Swap::Lost);
            }
            if Instant::now() >= give_up {
                return Err(failed(obstacle));
            }
        }
    }

    /// Removes the message with this revision. Returns false if it has been replaced or removed.
    async fn remove(&self, revision: u64) -> StoreResult<bool> {
        match self.stream.delete_message(revision).await {
            Ok(removed) => Ok(removed),
            Err(error) => match error.kind() {
                // The code for a missing message is also used for real failures, so look for it.
                DeleteMessageErrorKind::JetStream(_) if self.lacks(revision).await => Ok(false),
                _ => Err(failed(error)),
            },
        }
    }

    /// The key is deleted whether or not this works. If it does not, the next reader tries again.
    async fn remove_tombstone(&self, revision: u64) {
        if let Err(error) = self.remove(revision).await {
            tracing::debug!(%error, "cannot remove a tombstone");
        }
    }

    async fn lacks(&self, revision: u64) -> bool {
        let found = self.stream.get_raw_message(revision).await;
        found.is_err_and(|error| error.kind() == LastRawMessageErrorKind::NoMessageFound)
    }

    fn subject(&self, key: &str) -> String {
        format!("{}{key}", self.prefix)
    }
}

/// Encodes any text as one token of a subject. The prefix keeps it from being empty.
pub fn token(text: &str) -> String {
    format!("k{}", BASE64.encode(text))
}

pub(crate) fn from_token(token: &str) -> Option<String> {
    String::from_utf8(BASE64.decode(token.strip_prefix('k')?).ok()?).ok()
}

fn is_tombstone(message: &StreamMessage) -> bool {
    message.headers.get(OPERATION).is_some_and(|operation| operation.as_str() == DELETE)
}

fn failed(error: impl Display) -> StoreError {
    StoreError::new(format_args!("NATS: {error}"))
}
