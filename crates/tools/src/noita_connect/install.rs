//! An installed app's archive, and its backup.
//!
//! A connected archive holds the SHA-256 of its original, in a file of its own. An update of the
//! app replaces the archive and that file with it. So a backup is only ever restored over an
//! archive that was made from it, and it is never the source of a new one.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};

use super::asar::{Archive, sha256};
use super::files;
use super::probe::Server;
use super::scripts::Scripts;

const ORIGINAL_HASH_FILE: &str = "thinwire-original.sha256";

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
        let archive = match files::read(&path) {
            Ok(bytes) => Archive::parse(bytes).map_err(|cause| {
                recoverable(&path, &cause).unwrap_or_else(|| unrecognised(&path, &cause))
            }),
            Err(cause) => {
                let is_gone = cause.kind() == ErrorKind::NotFound;
                let advice = is_gone.then(|| recoverable(&path, &"it is missing")).flatten();
                Err(advice.unwrap_or_else(|| anyhow!("cannot read {}: {cause}", path.display())))
            }
        }?;
        Ok(Self { path, archive })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn backup_path(&self) -> PathBuf {
        files::backup_of(&self.path)
    }

    pub fn scripts(&self) -> Result<Scripts<'_>> {
        Scripts::find(&self.archive).map_err(|cause| unrecognised(&self.path, &cause))
    }

    pub fn check_writable(&self) -> Result<()> {
        files::check_writable(&self.path).map_err(|cause| cannot_write(&self.path, cause.into()))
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
        let stage = || {
            let connected = files::stage(&self.path, |out| self.archive.write_with(&changes, out))?;
            // The app may have updated itself while the server was being checked.
            ensure!(
                files::read(&self.path)? == self.archive.bytes(),
                "it has just changed, so try again"
            );
            Ok(connected)
        };
        let connected = stage().map_err(|cause| cannot_write(&self.path, cause))?;
        if is_original {
            self.write_backup().map_err(|cause| cannot_write(&self.backup_path(), cause))?;
        }
        connected.persist(&self.path).map_err(|failure| {
            if is_original {
                // If this fails too, what stays is a harmless copy.
                _ = std::fs::remove_file(self.backup_path());
            }
            cannot_write(&self.path, failure.error.into())
        })?;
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
        std::fs::rename(backup, &self.path)
            .map_err(|cause| cannot_write(&self.path, cause.into()))?;
        Ok(Undo::Restored)
    }

    fn write_backup(&self) -> Result<()> {
        let copy = files::stage(&self.path, |out| Ok(out.write_all(self.archive.bytes())?))?;
        Ok(copy.persist(self.backup_path()).map_err(|failure| failure.error)?)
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
}

fn cannot_write(path: &Path, cause: anyhow::Error) -> anyhow::Error {
    let remedy = cause.downcast_ref().map_or("", files::remedy);
    anyhow!("cannot write {}: {cause}\nNothing was changed.{remedy}", path.display())
}

/// The error for a damaged or missing archive, if it has a backup that is whole. Such an archive no
/// longer says which original it came from, so restoring is left to the player.
fn recoverable(path: &Path, cause: &dyn Display) -> Option<anyhow::Error> {
    let backup = files::backup_of(path);
    Archive::parse(files::read(&backup).ok()?).ok()?;
    Some(anyhow!(
        "cannot use {}: {cause}\n\
         Nothing was changed. Its backup is whole: {}\n\
         To restore the app, rename the backup to {}. If the app was updated since it was \
         connected, reinstall it instead.",
        path.display(),
        backup.display(),
        path.file_name()?.display()
    ))
}

fn unrecognised(path: &Path, cause: &anyhow::Error) -> anyhow::Error {
    anyhow!(
        "{} is not a Noita Together app that Thinwire recognises: {cause}\n\
         Nothing was changed. Thinwire knows version 0.11.6 of the app.",
        path.display()
    )
}
