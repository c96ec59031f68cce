use std::fs::{File, TryLockError};
use std::path::Path;

use anyhow::{Context, bail};

use crate::config::Config;

/// The sole right to the rooms saved in a data folder. The system frees it when its process dies.
///
/// Accounts and statistics need no lock, so commands and other servers can share the folder.
pub struct DataLock {
    _file: File,
}

impl DataLock {
    /// None if another process has it.
    pub fn try_take(folder: &Path) -> anyhow::Result<Option<Self>> {
        let path = folder.join("thinwire.lock");
        let about = || format!("cannot lock {}", path.display());
        let file = File::options().create(true).append(true).open(&path).with_context(about)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { _file: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_context(about),
        }
    }

    /// Takes it for a single node, which can do without unless it runs okayworld's lasting worlds.
    pub fn take(config: &Config) -> anyhow::Result<Option<Self>> {
        if config.cluster.is_some() {
            return Ok(None);
        }
        let (lock, folder) = (Self::try_take(&config.data)?, config.data.display());
        match (&lock, &config.okayworld) {
            (None, Some(_)) => {
                bail!("another Thinwire is using {folder}; stop it, or choose other --data")
            }
            (None, None) => tracing::warn!(%folder, "another Thinwire is using this data folder"),
            _ => {}
        }
        Ok(lock)
    }
}
