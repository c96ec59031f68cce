//! The lock on a data folder.

use std::fs::{File, TryLockError};
use std::path::Path;

use anyhow::Context;

/// The sole right to the rooms saved in a data folder. The system frees it when its process dies.
///
/// Accounts and statistics need no lock, so commands and other servers can share the folder.
pub struct DataLock {
    _file: File,
}

impl DataLock {
    /// Takes the lock, unless another process has it.
    pub fn try_take(folder: &Path) -> anyhow::Result<Option<Self>> {
        let path = folder.join("thinwire.lock");
        let about = || format!("cannot lock {}", path.display());
        // Windows locks a file only if it is open for reading or writing. Appending is neither.
        let file = File::options().create(true).write(true).truncate(false).open(&path);
        let file = file.with_context(about)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { _file: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_context(about),
        }
    }
}
