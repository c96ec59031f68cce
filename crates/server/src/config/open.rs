//! Opens what the settings describe. An error names the setting at fault.

use anyhow::{Context, Result};
use thinwire_identity::{Tokens, generated_secret};
use thinwire_net::{ConnectionPolicy, TlsError};
use thinwire_rooms::WriteHooks;
use thinwire_store::nats::{ConnectError, Nats};
use thinwire_store::{Sqlite, Store};

use super::Config;
use super::settings::{NATS, NATS_CREDS_FILE, TLS_CERT_FILE, TLS_KEY_FILE};
use crate::Protocol;

impl Config {
    /// The cluster's store, or else the one in the data folder.
    pub async fn open_store(&self) -> Result<Store> {
        let Some(settings) = &self.cluster else {
            return Ok(Store::Sqlite(Sqlite::open(&self.data)?));
        };
        let nats = Nats::connect(settings).await.map_err(|error| match error {
            ConnectError::Credentials(..) => anyhow::Error::new(error).context(NATS_CREDS_FILE),
            ConnectError::Refused(_) => anyhow::Error::new(error).context(NATS),
        })?;
        Store::on_nats(&nats).await.context(NATS)
    }

    /// Uses the configured secret. Only without one does it open the store, for the generated one.
    pub async fn tokens(&self, open_store: impl AsyncFnOnce() -> Result<Store>) -> Result<Tokens> {
        let secret = match &self.jwt_secret {
            Some(secret) => secret.clone(),
            None => generated_secret(&open_store().await?).await?,
        };
        Ok(Tokens::new(&secret, self.jwt_refresh.as_ref().unwrap_or(&secret)))
    }

    /// The policy that the settings give a protocol's connections. The protocol may tighten it.
    pub(crate) fn connection_policy(
        &self,
        protocol: Protocol,
        hooks: WriteHooks,
    ) -> ConnectionPolicy {
        ConnectionPolicy {
            protocol: protocol.name(),
            hooks,
            pacing: self.pacing,
            max_message_bytes: self.limits.max_message_bytes,
            messages_per_second: self.limits.messages_per_second,
            idle_timeout: self.limits.idle,
        }
    }
}

/// Adds the name of the setting whose file is at fault.
pub(crate) fn name_tls_setting(error: TlsError) -> anyhow::Error {
    match error {
        TlsError::Certificate(error) => error.context(TLS_CERT_FILE),
        TlsError::Key(error) => error.context(TLS_KEY_FILE),
    }
}
