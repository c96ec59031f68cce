//! Decides which files of a game's folder are public, and opens them.

use std::io;
use std::path::{Path, PathBuf};

use crate::file::File;

/// What a server that was started inside the folder may have left there, secrets included.
const SERVER_FILES: [&str; 2] = ["thinwire-data", "thinwire.toml"];

/// Why there is no file to send.
pub enum FileError {
    /// The file does not exist, cannot be read, or is not public.
    NotFound,
    /// The path names a folder that has an `index.html`. Its address needs a trailing slash.
    IsFolder,
    /// The path reaches a public file only through an alias, such as another letter case.
    Misspelled,
}

impl From<io::Error> for FileError {
    fn from(_: io::Error) -> Self {
        Self::NotFound
    }
}

/// Whether a file or folder of this name is served. That rules out `.` and `..`, and what Windows
/// takes as a separator, a drive or a stream.
pub fn is_public_name(name: &str) -> bool {
    !(name.is_empty()
        || name.starts_with('.')
        || name.contains(['\\', ':', '\0'])
        || SERVER_FILES.iter().any(|own| own.eq_ignore_ascii_case(name)))
}

/// Whether `name`, which must exist in `folder`, is spelled exactly as on disk. It blocks on I/O.
///
/// Most disks on Windows and macOS also find a file in another letter case, and some by a short
/// name such as `THINWI~1`. A game that relied on that would break on a Linux server, and such an
/// alias could reach a file that is hidden under its real name.
pub fn is_exact_name(folder: &Path, name: &str) -> bool {
    let other_case = match name.to_ascii_uppercase() {
        upper if upper == name => name.to_ascii_lowercase(),
        upper => upper,
    };
    // A disk that tells the cases apart has no aliases, which saves listing a large folder.
    folder.join(other_case).symlink_metadata().is_err()
        || folder.read_dir().into_iter().flatten().flatten().any(|it| it.file_name() == name)
}

/// Opens `path` under `root`, and blocks meanwhile. Symbolic links are resolved first, so the file
/// is judged by where it really is. Nothing in or under `secrets` is served.
pub fn open(root: &Path, path: &str, secrets: &[PathBuf]) -> Result<File, FileError> {
    let root = root.canonicalize()?;
    let real = root.join(path).canonicalize()?;
    let is_public = real
        .strip_prefix(&root)
        .is_ok_and(|inside| inside.iter().all(|name| name.to_str().is_some_and(is_public_name)));
    // Only secrets inside the root count, so a game that is kept in the data folder is served.
    let mut secrets = secrets.iter().filter_map(|secret| secret.canonicalize().ok());
    if !is_public || secrets.any(|secret| secret.starts_with(&root) && real.starts_with(secret)) {
        return Err(FileError::NotFound);
    }
    let mut folder = root;
    for name in path.split('/') {
        if !is_exact_name(&folder, name) {
            return Err(FileError::Misspelled);
        }
        folder.push(name);
    }
    // Only regular files are opened, because opening a named pipe would wait for a writer.
    match real.metadata()? {
        kind if kind.is_file() => Ok(File::on_disk(path, std::fs::File::open(real)?)?),
        kind if kind.is_dir() && real.join("index.html").is_file() => Err(FileError::IsFolder),
        _ => Err(FileError::NotFound),
    }
}
