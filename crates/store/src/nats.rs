//! The connection to NATS, and JetStream's key-value buckets on it.
//!
//! A bucket is a stream underneath, and this uses the stream's API rather than the key-value one.
//! That works on nats-server 2.9 too, reads from the leader rather than a replica that may lag, and
//! deletes without leaving a tombstone.
//!
//! The operations return boxed futures. An `async fn` is compiled again in each crate that awaits
//! it, and these expand to a great deal of code.

use std::fmt::Display;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use async_nats::connection::State;
use async_nats::jetstream::context::{ContextBuilder, PublishErrorKind};
use async_nats::jetstream::message::{PublishMessage, StreamMessage};
use async_nats::jetstream::stream::{
    self, DeleteMessageErrorKind, LastRawMessageErrorKind, Stream,
};
use async_nats::{Client, ConnectOptions, Event, ServerAddr, jetstream};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use bytes::Bytes;
use futures_util::TryStreamExt;
use futures_util::future::BoxFuture;

use crate::{StoreError, StoreResult};

/// How long any request may take. With no connection, it fails at once.
const TIMEOUT: Duration = Duration::from_secs(2);

/// A subject that outgrew NATS's 4 KiB line would cost the whole connection.
const MAX_KEY_BYTES: usize = 1024;

const MAX_PART_BYTES: usize = 256 << 10;

/// How to reach NATS. It may hold a password, so it is not `Debug`.
#[derive(Default)]
pub struct NatsSettings {
    /// The servers to try.
    pub servers: Vec<ServerAddr>,
    /// A login that was given in a URL.
    pub login: Option<NatsLogin>,
    /// A NATS credentials file.
    pub credentials: Option<PathBuf>,
    /// The PEM certificate that signed the servers' own.
    pub authority: Option<PathBuf>,
    /// The PEM certificate and key to show to the servers.
    pub client_certificate: Option<(PathBuf, PathBuf)>,
    /// See [`Nats::name`].
    pub name: String,
    /// The least number of servers that keep each bucket.
    pub replicas: usize,
}

/// What a NATS server asks of its clients.
#[derive(Clone)]
pub enum NatsLogin {
    /// A token.
    Token(String),
    /// A user and a password.
    Password(String, String),
}

/// Why there is no connection.
#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    /// The credentials file cannot be read or parsed.
    #[error("cannot use {}", .0.display())]
    Credentials(PathBuf, #[source] std::io::Error),
    /// No server answered, or none accepted us.
    #[error("cannot connect: {0}")]
    Refused(async_nats::ConnectError),
}

/// A connection to NATS, which reconnects by itself. Clones share it.
#[derive(Clone)]
pub struct Nats {
    /// For plain publishing and subscribing.
    pub client: Client,
    /// Keeps this cluster's subjects and buckets apart from any other's.
    pub name: String,
    replicas: usize,
}

impl Nats {
    /// Makes the first connection.
    pub fn connect(settings: &NatsSettings) -> BoxFuture<'_, Result<Self, ConnectError>> {
        Box::pin(async move {
            let mut options = ConnectOptions::new()
                .name("thinwire")
                .ping_interval(Duration::from_secs(2))
                .reconnect_delay_callback(|attempts| {
                    Duration::from_millis(50 * attempts.min(5) as u64)
                })
                .event_callback(async |event| match event {
                    Event::Connected => tracing::info!("connected to NATS"),
                    event => tracing::warn!(%event, "trouble with NATS"),
                });
            options = match settings.login.clone() {
                None => options,
                Some(NatsLogin::Token(token)) => options.token(token),
                Some(NatsLogin::Password(user, password)) => {
                    options.user_and_password(user, password)
                }
            };
            if let Some(file) = &settings.credentials {
                let unusable = |error| ConnectError::Credentials(file.clone(), error);
                options = options.credentials_file(file).await.map_err(unusable)?;
            }
            if let Some(file) = &settings.authority {
                options = options.add_root_certificates(file.clone()).require_tls(true);
            }
            if let Some((certificate, key)) = &settings.client_certificate {
                options = options
                    .add_client_certificate(certificate.clone(), key.clone())
                    .require_tls(true);
            }
            let client = options.connect(&settings.servers).await.map_err(ConnectError::Refused)?;
            Ok(Self { client, name: settings.name.clone(), replicas: settings.replicas })
        })
    }

    /// Fails at once while there is no connection.
    pub fn check(&self) -> StoreResult<()> {
        match self.client.connection_state() {
            State::Connected => Ok(()),
            _ => Err(StoreError::new("this node cannot reach NATS; try again shortly")),
        }
    }

    /// The largest payload that is sure to fit in one message beside its headers.
    pub fn part_bytes(&self) -> usize {
        (self.client.max_payload() / 2).clamp(1, MAX_PART_BYTES)
    }

    /// Opens a bucket, or makes it. Its entries last for `max_age`, or for ever if that is zero.
    pub fn bucket<'a>(
        &'a self,
        name: &'a str,
        max_age: Duration,
    ) -> BoxFuture<'a, anyhow::Result<KvBucket>> {
        Box::pin(async move {
            let name = format!("{}-{name}", self.name);
            let prefix = format!("$KV.{name}.");
            let config = stream::Config {
                name: format!("KV_{name}"),
                subjects: vec![format!("{prefix}>")],
                max_messages_per_subject: 1,
                max_age,
                discard: stream::DiscardPolicy::New,
                num_replicas: self.replicas,
                ..Default::default()
            };
            let about =
                || format!("cannot open the bucket {name}; is JetStream on (nats-server -js)?");
            let unhurried = jetstream::new(self.client.clone());
            let opened = unhurried.get_or_create_stream(&config).await.with_context(about)?;
            let replicas = opened.cached_info().config.num_replicas;
            if replicas < self.replicas {
                unhurried
                    .update_stream(&config)
                    .await
                    .with_context(|| format!("cannot give {name} {} replicas", self.replicas))?;
            }
            let context = ContextBuilder::new()
                .timeout(TIMEOUT)
                .ack_timeout(TIMEOUT)
                .build(self.client.clone());
            let stream = context.get_stream_no_info(&config.name).await?;
            Ok(KvBucket { nats: self.clone(), context, stream, prefix })
        })
    }
}

/// A key-value bucket. Keys are subjects: tokens with dots between them. [`token`] makes one of any text.
#[derive(Clone)]
pub struct KvBucket {
    pub(crate) nats: Nats,
    context: jetstream::Context,
    stream: Stream<()>,
    prefix: String,
}

impl KvBucket {
    /// Reads an entry. Its `sequence` is its revision. Revisions only rise, across all keys.
    pub fn get<'a>(&'a self, key: &'a str) -> BoxFuture<'a, StoreResult<Option<StreamMessage>>> {
        Box::pin(async move {
            self.nats.check()?;
            if key.len() > MAX_KEY_BYTES {
                return Ok(None);
            }
            match self.stream.get_last_raw_message_by_subject(&self.subject(key)).await {
                Ok(entry) => Ok(Some(entry)),
                Err(error) if error.kind() == LastRawMessageErrorKind::NoMessageFound => Ok(None),
                Err(error) => Err(failed(error)),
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
            let message =
                PublishMessage::build().payload(value).expected_last_subject_sequence(revision);
            match self.context.send_publish(self.subject(key), message).await.map_err(failed)?.await
            {
                Ok(ack) => Ok(Some(ack.sequence)),
                Err(error) if error.kind() == PublishErrorKind::WrongLastSequence => Ok(None),
                Err(error) => Err(failed(error)),
            }
        })
    }

    /// Deletes the entry with this revision. Returns false if it has been replaced or deleted.
    pub fn delete(&self, revision: u64) -> BoxFuture<'_, StoreResult<bool>> {
        Box::pin(async move {
            self.nats.check()?;
            match self.stream.delete_message(revision).await {
                Ok(deleted) => Ok(deleted),
                Err(error) => match error.kind() {
                    // The code for a missing entry is also used for real failures, so look for it.
                    DeleteMessageErrorKind::JetStream(_) if self.lacks(revision).await => Ok(false),
                    _ => Err(failed(error)),
                },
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

    /// What follows `stem` in the keys that start with it, which is empty or ends with a dot.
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

fn failed(error: impl Display) -> StoreError {
    StoreError::new(format_args!("NATS: {error}"))
}
