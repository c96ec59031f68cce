//! A game that the operator keeps in a folder, and may change while the server runs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use thinwire_rollback::Fault;

use super::{GameVersion, RULES_FILE};

/// Every player is sent the whole file on joining.
const MAX_SOURCE_BYTES: u64 = 4 << 20;

/// A game's folder, with the last version of its rules that loaded.
pub struct Folder {
    /// The game's name, which is the folder's.
    pub name: String,
    /// The folder, as the operator gave it.
    pub path: PathBuf,
    last_good: Mutex<Option<Arc<GameVersion>>>,
    /// The latest reading of the file. It is held during a reload, so that each version loads once.
    reading: Mutex<Option<Reading>>,
}

/// Why a folder's rules did not load.
pub struct ReloadError {
    /// What is wrong with them.
    pub fault: Fault,
    /// False if the last reload found the file just the same.
    pub is_new: bool,
}

struct Reading {
    source: Result<String, String>,
    problem: Option<Fault>,
}

impl Folder {
    /// A folder whose rules have not been read yet.
    pub fn new(path: &Path) -> Result<Self> {
        let resolved =
            path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?;
        // A link is called by its own name, and `.` by its folder's.
        let name = path.file_name().or(resolved.file_name()).and_then(|name| name.to_str());
        let name = name.with_context(|| format!("{} has no name in UTF-8", path.display()))?;
        let (name, path) = (name.to_owned(), path.to_owned());
        Ok(Self { name, path, last_good: Mutex::default(), reading: Mutex::default() })
    }

    /// The game in `path`, or else one for each folder in it that has a game.
    pub(super) fn find(path: &Path) -> Result<Vec<Self>> {
        if path.join(RULES_FILE).exists() {
            return Ok(vec![Self::new(path)?]);
        }
        let entries = path.read_dir().with_context(|| format!("cannot read {}", path.display()))?;
        let folders: Vec<_> = entries
            .flatten()
            .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
            .filter(|entry| entry.path().join(RULES_FILE).exists())
            .map(|entry| Self::new(&entry.path()))
            .collect::<Result<_>>()?;
        ensure!(
            !folders.is_empty(),
            "neither {} nor a folder in it has a {RULES_FILE}",
            path.display()
        );
        Ok(folders)
    }

    pub(super) fn last_good(&self) -> Option<Arc<GameVersion>> {
        self.last_good.lock().clone()
    }

    /// Loads the rules if they have changed, and blocks meanwhile. If they are wrong, the version
    /// before stays in use.
    pub fn reload(&self) -> Result<(), ReloadError> {
        let mut last = self.reading.lock();
        let file = self.path.join(RULES_FILE);
        let source = read_source(&file);
        let is_new = last.as_ref().is_none_or(|last| last.source != source);
        if is_new {
            let loaded = source.as_ref().map_err(Fault::new).and_then(|text| self.load(text));
            let file = Some(file.display().to_string());
            *last = Some(Reading { source, problem: loaded.err().map(|it| Fault { file, ..it }) });
        }
        let problem = last.as_ref().and_then(|last| last.problem.clone());
        problem.map_or(Ok(()), |fault| Err(ReloadError { fault, is_new }))
    }

    fn load(&self, source: &str) -> Result<(), Fault> {
        let previous = self.last_good();
        if previous.as_ref().is_some_and(|it| it.spec.text().source.as_deref() == Some(source)) {
            return Ok(());
        }
        let game = GameVersion::script(&self.name, source)?;
        if previous.is_some() {
            tracing::info!(game = self.name, "new rooms get the changed rules");
        }
        *self.last_good.lock() = Some(game.into());
        Ok(())
    }
}

/// The text of a `game.js`, or what keeps it from being read.
pub fn read_source(file: &Path) -> Result<String, String> {
    let unreadable = |error| format!("cannot read it: {error}");
    if file.metadata().map_err(unreadable)?.len() > MAX_SOURCE_BYTES {
        return Err(format!("it is over {} MiB", MAX_SOURCE_BYTES >> 20));
    }
    // Browsers always read a module as UTF-8. UTF-16 can pass for UTF-8, but is full of zeros.
    let text = String::from_utf8(std::fs::read(file).map_err(unreadable)?).ok();
    let text = text.filter(|text| !text.contains('\0'));
    let text = text.ok_or("it is not UTF-8; save it with that encoding")?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
