//! Opens what the settings describe. An error names the setting at fault.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use thinwire_host::HostingSettings;
use thinwire_identity::{Tokens, generated_secret};
use thinwire_net::{ConnectionPolicy, MemoryBudget, NetworkSettings, TlsError};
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

    /// Like [`open_store`](Self::open_store), for a command. It says on standard error which data
    /// folder it uses, since the default one depends on the working folder.
    pub async fn open_store_and_say_where(&self) -> Result<Store> {
        let is_new = !self.data.join(Sqlite::FILE).exists();
        let (store, folder) = (self.open_store().await?, self.data_folder());
        match (&self.cluster, is_new) {
            (Some(_), _) => {}
            (None, false) => eprintln!("Using the data folder {}", folder.display()),
            (None, true) => eprintln!(
                "Made a new data folder, {}. If your server has another, name that with --data.",
                folder.display()
            ),
        }
        Ok(store)
    }

    /// The data folder, as a path that is right from any working folder.
    pub fn data_folder(&self) -> PathBuf {
        std::path::absolute(&self.data).unwrap_or_else(|_| self.data.clone())
    }

    /// Fails unless the data folder has a store, so that a mistyped path is noticed.
    pub fn check_data_folder(&self) -> Result<()> {
        let folder = self.data_folder();
        let has_store = folder.join(Sqlite::FILE).try_exists();
        ensure!(
            has_store.with_context(|| format!("cannot read {}", folder.display()))?,
            "{} holds no Thinwire data. Name the folder with --data",
            folder.display()
        );
        Ok(())
    }

    /// Uses the configured secret. Only without one does it open the store, for the generated one.
    pub async fn tokens(&self, open_store: impl AsyncFnOnce() -> Result<Store>) -> Result<Tokens> {
        let secret = match &self.jwt_secret {
            Some(secret) => secret.clone(),
            None => generated_secret(&open_store().await?).await?,
        };
        Ok(Tokens::new(&secret, self.jwt_refresh.as_ref().unwrap_or(&secret)))
    }

    /// A budget of `--max-buffered-mib` over each divisor. It always fits four of the largest
    /// messages in all, and two for each address.
    fn message_budget(&self, total_divisor: usize, address_divisor: usize) -> MemoryBudget {
        let (buffered, largest) = (self.limits.buffered_bytes, self.limits.bulk_bytes());
        MemoryBudget {
            total_bytes: (buffered / total_divisor).max(4 * largest),
            address_bytes: (buffered / address_divisor).max(2 * largest),
        }
    }

    pub fn network_settings(&self) -> NetworkSettings {
        NetworkSettings {
            trusted_proxies: self.trusted_proxies.clone(),
            max_connections: self.limits.max_connections,
            connections_per_address: self.limits.connections,
            handshake_timeout: self.limits.handshake,
            large_messages: self.message_budget(2, 16),
            backlogs: self.message_budget(4, 8),
        }
    }

    pub fn hosting_settings(&self) -> HostingSettings {
        let limits = &self.limits;
        HostingSettings {
            max_rooms: limits.max_rooms,
            rooms_per_address: limits.rooms,
            max_cpu_load: limits.max_cpu_load,
            replay_bytes: limits.buffered_bytes / 8,
            replay_bytes_per_address: limits.buffered_bytes / 16,
            bulk_bytes: limits.bulk_bytes(),
            drain: self.drain,
        }
    }

    /// The policy that the settings give a protocol's connections. The protocol may tighten it.
    pub fn connection_policy(&self, protocol: Protocol, hooks: WriteHooks) -> ConnectionPolicy {
        ConnectionPolicy {
            protocol: protocol.name(),
            hooks,
            pacing: self.pacing,
            max_message_bytes: self.limits.max_message_bytes,
            messages_per_second: self.limits.messages_per_second,
            idle_timeout: self.limits.idle,
            compression: protocol == Protocol::Noita && self.noita.compression,
        }
    }
}

/// Adds the name of the setting whose file is at fault.
pub fn name_tls_setting(error: TlsError) -> anyhow::Error {
    match error {
        TlsError::Certificate(error) => error.context(TLS_CERT_FILE),
        TlsError::Key(error) => error.context(TLS_KEY_FILE),
    }
}
