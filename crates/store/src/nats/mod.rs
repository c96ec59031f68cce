//! The connection to NATS, and JetStream's key-value buckets on it.
//!
//! The operations return boxed futures. An `async fn` is compiled again in each crate that awaits
//! it, and these expand to a great deal of code.

mod bucket;
mod stream;
mod version;

use std::path::PathBuf;
use std::time::Duration;

use async_nats::connection::State;
use async_nats::{Client, ConnectOptions, Event, ServerAddr};
use futures_util::future::BoxFuture;

pub(crate) use self::bucket::from_token;
pub use self::bucket::{KvBucket, token};
pub use self::stream::BucketSpec;
use crate::{StoreError, StoreResult};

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

    /// Opens a bucket, or makes it. Fails if NATS cannot compare and swap in it atomically.
    pub fn bucket(&self, spec: BucketSpec) -> BoxFuture<'_, anyhow::Result<KvBucket>> {
        Box::pin(async move {
            let name = format!("{}-{}", self.name, spec.name);
            stream::prepare(self, &name, &spec).await?;
            KvBucket::new(self.clone(), &name, spec.tombstone).await
        })
    }
}
