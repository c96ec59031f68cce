//! The connection to NATS, and JetStream's key-value buckets on it.
//!
//! A bucket is used as the stream that it is. That works on nats-server 2.9 too, reads from the
//! leader rather than a replica that may lag, and deletes without leaving a marker for ever.

use std::fmt::Display;
use std::time::Duration;

use anyhow::Context;
use async_nats::connection::State;
use async_nats::jetstream::context::{ContextBuilder, PublishErrorKind};
use async_nats::jetstream::message::{PublishMessage, StreamMessage};
use async_nats::jetstream::stream::{
    self, DeleteMessageErrorKind, LastRawMessageErrorKind, Stream,
};
use async_nats::{Client, ConnectOptions, Event, jetstream};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use bytes::Bytes;
use futures_util::TryStreamExt;

use super::{StoreError, Stored};
use crate::config::settings::{NATS, NATS_CREDS_FILE};
use crate::config::{Cluster, NatsLogin};

/// How long any request may take. With no connection, it fails at once.
const TIMEOUT: Duration = Duration::from_secs(2);

/// A subject that outgrew NATS's 4 KiB line would cost the whole connection.
const MAX_KEY_BYTES: usize = 1024;

const MAX_PART_BYTES: usize = 256 << 10;

#[derive(Clone)]
pub struct Nats {
    pub client: Client,
    /// Keeps this cluster's subjects and buckets apart from any other's.
    pub name: String,
    replicas: usize,
}

impl Nats {
    pub async fn connect(settings: &Cluster) -> anyhow::Result<Self> {
        let mut options = ConnectOptions::new()
            .name("thinwire")
            .ping_interval(Duration::from_secs(2))
            .reconnect_delay_callback(|attempts| Duration::from_millis(50 * attempts.min(5) as u64))
            .event_callback(async |event| match event {
                Event::Connected => tracing::info!("connected to NATS"),
                event => tracing::warn!(%event, "trouble with NATS"),
            });
        options = match settings.login.clone() {
            None => options,
            Some(NatsLogin::Token(token)) => options.token(token),
            Some(NatsLogin::Password { user, password }) => {
                options.user_and_password(user, password)
            }
        };
        if let Some(file) = &settings.credentials {
            let about = || format!("{NATS_CREDS_FILE}: cannot use {}", file.display());
            options = options.credentials_file(file).await.with_context(about)?;
        }
        if let Some(file) = &settings.authority {
            options = options.add_root_certificates(file.clone()).require_tls(true);
        }
        if let Some(files) = &settings.identity {
            options = options
                .add_client_certificate(files.certificate.clone(), files.key.clone())
                .require_tls(true);
        }
        let client = options.connect(&settings.servers).await;
        let client = client.map_err(|error| anyhow::anyhow!("{NATS}: cannot connect: {error}"))?;
        Ok(Self { client, name: settings.name.clone(), replicas: settings.replicas })
    }

    pub fn check(&self) -> Stored<()> {
        match self.client.connection_state() {
            State::Connected => Ok(()),
            _ => Err(out_of_reach()),
        }
    }

    /// What surely fits in one message, with its headers.
    pub fn part_bytes(&self) -> usize {
        (self.client.max_payload() / 2).clamp(1, MAX_PART_BYTES)
    }

    /// Opens a bucket, or makes it. Its entries last for `max_age`, or for ever if that is zero.
    pub async fn bucket(&self, name: &str, max_age: Duration) -> anyhow::Result<Bucket> {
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
            || format!("{NATS}: cannot open the bucket {name}; is JetStream on (nats-server -js)?");
        let patient = jetstream::new(self.client.clone());
        let opened = patient.get_or_create_stream(&config).await.with_context(about)?;
        let replicas = opened.cached_info().config.num_replicas;
        if replicas < self.replicas {
            patient
                .update_stream(&config)
                .await
                .with_context(|| format!("cannot give {name} {} replicas", self.replicas))?;
        }
        let context =
            ContextBuilder::new().timeout(TIMEOUT).ack_timeout(TIMEOUT).build(self.client.clone());
        let stream = context.get_stream_no_info(&config.name).await?;
        Ok(Bucket { nats: self.clone(), context, stream, prefix })
    }
}

/// Keys are subjects: tokens with dots between them. [`token`] makes one of any text.
#[derive(Clone)]
pub struct Bucket {
    pub nats: Nats,
    context: jetstream::Context,
    stream: Stream<()>,
    prefix: String,
}

impl Bucket {
    /// The entry's `sequence` is its revision. Revisions only rise, across all keys.
    pub async fn get(&self, key: &str) -> Stored<Option<StreamMessage>> {
        self.nats.check()?;
        if key.len() > MAX_KEY_BYTES {
            return Ok(None);
        }
        match self.stream.get_last_raw_message_by_subject(&self.subject(key)).await {
            Ok(entry) => Ok(Some(entry)),
            Err(error) if error.kind() == LastRawMessageErrorKind::NoMessageFound => Ok(None),
            Err(error) => Err(failed(error)),
        }
    }

    /// Writes if the key is at this revision, where 0 stands for none. Returns the new one.
    pub async fn put(
        &self,
        key: &str,
        value: impl Into<Bytes>,
        revision: u64,
    ) -> Stored<Option<u64>> {
        self.nats.check()?;
        if key.len() > MAX_KEY_BYTES {
            return Err(StoreError::new("the name is too long"));
        }
        let message =
            PublishMessage::build().payload(value.into()).expected_last_subject_sequence(revision);
        match self.context.send_publish(self.subject(key), message).await.map_err(failed)?.await {
            Ok(ack) => Ok(Some(ack.sequence)),
            Err(error) if error.kind() == PublishErrorKind::WrongLastSequence => Ok(None),
            Err(error) => Err(failed(error)),
        }
    }

    /// Deletes the entry with this revision. Returns false if it has been replaced or deleted.
    pub async fn delete(&self, revision: u64) -> Stored<bool> {
        self.nats.check()?;
        match self.stream.delete_message(revision).await {
            Ok(deleted) => Ok(deleted),
            Err(error) => match error.kind() {
                DeleteMessageErrorKind::JetStream(refusal) if is_absence(&refusal) => Ok(false),
                _ => Err(failed(error)),
            },
        }
    }

    /// Deletes the entries under `stem` whose revisions are below `before`, or all if that is 0.
    pub async fn purge(&self, stem: &str, before: u64) -> Stored<()> {
        self.nats.check()?;
        let purge = self.stream.purge().filter(self.subject(&format!("{stem}.>"))).sequence(before);
        purge.await.map(drop).map_err(failed)
    }

    /// What follows `stem` in the keys that start with it, which is empty or ends with a dot.
    pub async fn keys(&self, stem: &str) -> Stored<Vec<String>> {
        self.nats.check()?;
        let stem = self.subject(stem);
        let subjects = self.stream.info_with_subjects(format!("{stem}>")).await.map_err(failed)?;
        subjects
            .map_ok(|(subject, _)| subject[stem.len()..].to_owned())
            .try_collect()
            .await
            .map_err(failed)
    }

    fn subject(&self, key: &str) -> String {
        format!("{}{key}", self.prefix)
    }
}

pub fn out_of_reach() -> StoreError {
    StoreError::new("this node cannot reach NATS; try again shortly")
}

/// The first character keeps it from being empty.
pub fn token(text: &str) -> String {
    format!("k{}", BASE64.encode(text))
}

pub fn from_token(token: &str) -> Option<String> {
    String::from_utf8(BASE64.decode(token.strip_prefix('k')?).ok()?).ok()
}

/// Servers say so under two codes, of which the second is also for real failures.
fn is_absence(error: &jetstream::Error) -> bool {
    error.error_code() == jetstream::ErrorCode::SEQUENCE_NOT_FOUND
        || error.error_code() == jetstream::ErrorCode::STREAM_MESSAGE_DELETE_FAILED
            && error.to_string().contains("no message")
}

fn failed(error: impl Display) -> StoreError {
    StoreError::new(format_args!("NATS: {error}"))
}
