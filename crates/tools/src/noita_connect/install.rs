//! An installed app's archive, and its backup.
//!
//! A connected archive holds the SHA-256 of its original, in a file of its own. An update of the
//! app replaces the archive and that file with it. So a backup is only ever restored over an
//! archive that was made from it, and it is never the source of a new one.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};

use super::asar::{Archive, sha256};
use super::files;
use super::probe::Server;
use super::scripts::Scripts;

const ORIGINAL_HASH_FILE: &str = "thinwire-original.sha256";

/// Electron would take a name that ends in `.asar` for another archive.
const BACKUP_EXTENSION: &str = "thinwire-backup";

pub struct Install {
    path: PathBuf,
    archive: Archive,
}

/// Whether the original is still there, after connecting.
pub enum Backup {
    Kept,
    Lost,
}

pub enum Undo {
    Restored,
    NotConnected,
    /// The app is not connected, and the backup is of an earlier one.
    Replaced,
}

impl Install {
    pub fn open(path: PathBuf) -> Result<Self> {
        let bytes = files::read(&path)
            .map_err(|cause| anyhow!("cannot read {}: {cause}", path.display()))?;
        let archive = Archive::parse(bytes).map_err(|cause| unrecognised(&path, &cause))?;
        Ok(Self { path, archive })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn backup_path(&self) -> PathBuf {
        self.path.with_added_extension(BACKUP_EXTENSION)
    }

    pub fn scripts(&self) -> Result<Scripts<'_>> {
        Scripts::find(&self.archive).map_err(|cause| unrecognised(&self.path, &cause))
    }

    pub fn check_writable(&self) -> Result<()> {
        files::check_writable(&self.path).map_err(|cause| self.cannot_write(cause.into()))
    }

    pub fn connect(&self, scripts: &Scripts, server: &Server) -> Result<Backup> {
        let mut changes = scripts.pointed_at(server);
        let is_original = self.original_hash().is_none();
        let backup = match is_original || self.has_backup()? {
            true => Backup::Kept,
            false => Backup::Lost,
        };
        if is_original {
            changes.insert(ORIGINAL_HASH_FILE.into(), sha256(self.archive.bytes()).into());
        }
        let replace = || {
            let connected = files::stage(&self.path, |out| self.archive.write_with(&changes, out))?;
            // The app may have updated itself while the server was being checked.
            ensure!(
                files::read(&self.path)? == self.archive.bytes(),
                "it has just changed, so try again"
            );
            if is_original {
                let copy =
                    files::stage(&self.path, |out| Ok(out.write_all(self.archive.bytes())?))?;
                copy.persist(self.backup_path()).map_err(|failure| failure.error)?;
            }
            connected.persist(&self.path).map_err(|failure| {
                if is_original {
                    // If this fails too, what stays is a harmless copy.
                    _ = std::fs::remove_file(self.backup_path());
                }
                failure.error.into()
            })
        };
        replace().map_err(|cause| self.cannot_write(cause))?;
        Ok(backup)
    }

    pub fn undo(&self) -> Result<Undo> {
        let backup = self.backup_path();
        if self.original_hash().is_none() {
            return Ok(if backup.exists() { Undo::Replaced } else { Undo::NotConnected });
        }
        ensure!(
            self.has_backup()?,
            "the backup {} is missing, or is not this app's original. Nothing was changed. \
             Reinstall the app to restore it.",
            backup.display()
        );
        self.check_writable()?;
        std::fs::rename(backup, &self.path).map_err(|cause| self.cannot_write(cause.into()))?;
        Ok(Undo::Restored)
    }

    fn original_hash(&self) -> Option<&[u8]> {
        self.archive.file(ORIGINAL_HASH_FILE)
    }

    /// Whether the backup is the original of this connected archive.
    fn has_backup(&self) -> Result<bool> {
        let path = self.backup_path();
        match files::read(&path) {
            Ok(bytes) => Ok(self.original_hash() == Some(sha256(&bytes).as_bytes())),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(false),
            Err(cause) => Err(anyhow!("cannot read {}: {cause}", path.display())),
        }
    }

    fn cannot_write(&self, cause: anyhow::Error) -> anyhow::Error {
        let remedy = cause.downcast_ref().map_or("", files::remedy);
        anyhow!("cannot write {}: {cause}\nNothing was changed.{remedy}", self.path.display())
    }
}

fn unrecognised(path: &Path, cause: &anyhow::Error) -> anyhow::Error {
    anyhow!(
        "{} is not a Noita Together app that Thinwire recognises: {cause}\n\
         Nothing was changed. Thinwire knows version 0.11.6 of the app.",
        path.display()
    )
}
