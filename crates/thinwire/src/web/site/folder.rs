//! Which files of a game's folder anyone may fetch.

use std::path::{Path, PathBuf};

use super::file::{File, Missing};

/// What a server that was started inside the folder may have left there, secrets included.
const OUR_OWN: [&str; 2] = ["thinwire-data", "thinwire.toml"];

/// Whether a file or folder of this name is served. That rules out `.` and `..`, and what Windows
/// takes as a separator, a drive or a stream.
pub fn is_public_name(name: &str) -> bool {
    !(name.is_empty()
        || name.starts_with('.')
        || name.contains(['\\', ':', '\0'])
        || OUR_OWN.iter().any(|own| own.eq_ignore_ascii_case(name)))
}

/// Opens `path` under `root`, and blocks meanwhile. Links are followed first, so the file is judged
/// by where it really is. Nothing in or under `secrets` is served.
pub fn open(root: &Path, path: &str, secrets: &[PathBuf]) -> Result<File, Missing> {
    let root = root.canonicalize()?;
    let real = root.join(path).canonicalize()?;
    let is_public = real
        .strip_prefix(&root)
        .is_ok_and(|inside| inside.iter().all(|name| name.to_str().is_some_and(is_public_name)));
    // A game that is itself kept in the data folder is still served.
    let mut secrets = secrets.iter().filter_map(|secret| secret.canonicalize().ok());
    if !is_public || secrets.any(|secret| secret.starts_with(&root) && real.starts_with(secret)) {
        return Err(Missing::NotFound);
    }
    // Opening a named pipe would wait for a writer.
    match real.metadata()? {
        kind if kind.is_file() => Ok(File::on_disk(path, std::fs::File::open(real)?)?),
        kind if kind.is_dir() && real.join("index.html").is_file() => Err(Missing::Slash),
        _ => Err(Missing::NotFound),
    }
}
