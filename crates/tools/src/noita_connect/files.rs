//! Replacing a file atomically, in a folder that the player may have no right to change.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use tempfile::{NamedTempFile, TempPath};

/// The app's archive has about 6 MiB, and is read whole.
const MAX_FILE_MIB: u64 = 512;

/// Windows' `ERROR_SHARING_VIOLATION`.
const IN_USE: i32 = 32;

/// Where an archive's backup is. Electron would take a name that ends in `.asar` for another
/// archive.
pub fn backup_of(archive: &Path) -> PathBuf {
    archive.with_added_extension("thinwire-backup")
}

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let file = File::open(path)?;
    if file.metadata()?.len() > MAX_FILE_MIB << 20 {
        return Err(io::Error::other(format!("it has over {MAX_FILE_MIB} MiB")));
    }
    file.take(MAX_FILE_MIB << 20).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Fails if the file is protected or, on Windows, in use.
pub fn check_writable(path: &Path) -> io::Result<()> {
    let mut options = OpenOptions::new();
    // A rename reports an open file as a lack of rights. Asking for sole access tells them apart.
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, 0);
    options.write(true).open(path).map(drop)
}

/// Writes a temporary file beside `model`, with the same permissions, and syncs it to the disk.
/// It is deleted unless it is persisted.
pub fn stage(
    model: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>,
) -> Result<TempPath> {
    let folder = model.parent().expect("a file is in a folder");
    let staged = NamedTempFile::with_prefix_in("thinwire-", folder)?;
    let (file, metadata) = (staged.as_file(), fs::metadata(model)?);
    let mut out = BufWriter::new(file);
    write(&mut out)?;
    out.flush()?;
    drop(out);
    // Keep the file's owner under `sudo`. For other users this may fail, which is harmless.
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        _ = fchown(file, Some(metadata.uid()), Some(metadata.gid()));
    }
    file.set_permissions(metadata.permissions())?;
    file.sync_all()?;
    Ok(staged.into_temp_path())
}

/// What the player can do about a failure to write, as a sentence with a leading space.
pub fn remedy(error: &io::Error) -> &'static str {
    match error.kind() {
        _ if cfg!(windows) && error.raw_os_error() == Some(IN_USE) => {
            " Close Noita Together, and try again."
        }
        ErrorKind::PermissionDenied if cfg!(windows) => {
            " The app is installed for all users. Close it, open a terminal with \
             \"Run as administrator\", and try again there."
        }
        ErrorKind::PermissionDenied => " Run this as the owner of the app's files, or with sudo.",
        ErrorKind::ReadOnlyFilesystem => {
            " Copy the app to a folder of your own, and give that to --app."
        }
        _ => "",
    }
}
