//! The folder of recordings, kept under its cap by deleting the oldest.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;

const FOLDER: &str = "recordings";

/// No other file in the folder is counted, listed or deleted.
pub(crate) const EXTENSION: &str = ".ndjson.zst";

/// A recording on disk.
#[derive(Clone, Debug)]
pub struct RecordingFile {
    /// The file's name: its game, its room and when it started.
    pub name: String,
    /// Where it is.
    pub path: PathBuf,
    /// Its size.
    pub bytes: u64,
    /// When it was last written to.
    pub modified: SystemTime,
}

/// The recordings in a data folder, newest first, whether or not recording is on. It blocks.
pub fn list(data: &Path) -> io::Result<Vec<RecordingFile>> {
    let entries = match fs::read_dir(data.join(FOLDER)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let listed = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok().filter(|name| name.ends_with(EXTENSION))?;
        // On Windows the entry's own metadata lags behind a file that is being written.
        let metadata = entry.path().symlink_metadata().ok().filter(fs::Metadata::is_file)?;
        Some(RecordingFile {
            name,
            path: entry.path(),
            bytes: metadata.len(),
            modified: metadata.modified().ok()?,
        })
    };
    let mut list: Vec<_> = entries.flatten().filter_map(listed).collect();
    list.sort_by_key(|listed| std::cmp::Reverse(listed.modified));
    Ok(list)
}

#[derive(Clone)]
pub(crate) struct CappedFolder(Arc<Mutex<Folder>>);

struct Folder {
    data: PathBuf,
    max_bytes: u64,
    /// An upper bound, since the operator can delete files. It is recounted when it reaches the
    /// cap.
    used_bytes: u64,
    /// The names of those being written, which are never deleted.
    open: HashSet<String>,
}

impl CappedFolder {
    pub fn new(data: &Path, max_bytes: u64) -> Self {
        // Starting at the cap makes the first write count what is there.
        let folder =
            Folder { data: data.into(), max_bytes, used_bytes: max_bytes, open: HashSet::new() };
        Self(Arc::new(Mutex::new(folder)))
    }

    pub fn file(&self, name: String) -> CappedFile {
        CappedFile { folder: self.clone(), name, file: None }
    }
}

impl Folder {
    fn free_space(&mut self, bytes: u64) -> io::Result<()> {
        let fits = |used: u64| used.checked_add(bytes).is_some_and(|sum| sum <= self.max_bytes);
        if fits(self.used_bytes) {
            return Ok(());
        }
        let (open, mut ended): (Vec<_>, Vec<_>) =
            list(&self.data)?.into_iter().partition(|listed| self.open.contains(&listed.name));
        let size = |files: &[RecordingFile]| files.iter().map(|listed| listed.bytes).sum::<u64>();
        self.used_bytes = size(&open) + size(&ended);
        if !fits(size(&open)) {
            return Err(io::Error::other("the rooms being recorded fill --record-max-mib"));
        }
        while !fits(self.used_bytes)
            && let Some(oldest) = ended.pop()
        {
            fs::remove_file(&oldest.path)?;
            self.used_bytes -= oldest.bytes;
        }
        Ok(())
    }

    fn create(&mut self, name: &str) -> io::Result<File> {
        let folder = self.data.join(FOLDER);
        fs::create_dir_all(&folder)?;
        let file = File::create_new(folder.join(name))?;
        self.open.insert(name.into());
        Ok(file)
    }
}

/// One recording's file, which is made by the first write.
pub(crate) struct CappedFile {
    folder: CappedFolder,
    pub name: String,
    file: Option<File>,
}

impl CappedFile {
    /// Appends to the file, and blocks. The lock is held throughout, so a recount misses no write.
    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let mut folder = self.folder.0.lock();
        folder.free_space(bytes.len() as u64)?;
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(folder.create(&self.name)?),
        };
        folder.used_bytes += bytes.len() as u64;
        file.write_all(bytes)
    }
}

impl Drop for CappedFile {
    fn drop(&mut self) {
        if self.file.is_some() {
            self.folder.0.lock().open.remove(&self.name);
        }
    }
}
