//! A game that the operator keeps in a folder, and may change while the server runs.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use thinwire_rollback::Fault;
use thinwire_script::{Diagnostics, MapLocation};

use super::{GameVersion, RULES_FILE};

/// Every player is sent the whole file on joining.
const MAX_SOURCE_BYTES: u64 = 4 << 20;

/// A game's folder, with the last version of its rules that loaded.
pub struct Folder {
    /// The game's name, which is the folder's.
    pub name: String,
    /// The folder, as the operator gave it.
    pub path: PathBuf,
    /// The diagnostics that `thinwire dev` has enabled. Each version adds its source map.
    pub diagnostics: Diagnostics,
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
    /// When the file with its source map was changed. A bundler may write that after the rules.
    map_changed: Option<SystemTime>,
    diagnostics: Diagnostics,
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
        let diagnostics = Diagnostics::default();
        Ok(Self { name, path, diagnostics, last_good: Mutex::default(), reading: Mutex::default() })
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
        let map = source.as_deref().ok().and_then(|text| MapLocation::find(text, Some(&file)));
        let map_changed = map.as_ref().and_then(MapLocation::changed);
        let is_new = last
            .as_ref()
            .is_none_or(|last| last.source != source || last.map_changed != map_changed);
        if is_new {
            let source_map = map.and_then(|map| {
                let warn = |problem: &String| tracing::warn!(game = self.name, "{problem}");
                map.read().inspect_err(warn).ok()
            });
            let diagnostics = Diagnostics { source_map, ..self.diagnostics.clone() };
            let loaded = source.as_ref().map_err(Fault::new);
            let problem = loaded.and_then(|text| self.load(text, diagnostics.clone())).err();
            let problem = problem.map(|fault| self.with_path(fault));
            *last = Some(Reading { source, map_changed, diagnostics, problem });
        }
        let problem = last.as_ref().and_then(|last| last.problem.clone());
        problem.map_or(Ok(()), |fault| Err(ReloadError { fault, is_new }))
    }

    /// The diagnostics of the rules as they were last read, with their source map.
    pub fn latest_diagnostics(&self) -> Diagnostics {
        self.reading.lock().as_ref().map(|last| last.diagnostics.clone()).unwrap_or_default()
    }

    /// A fault for the operator names the file by its path, and not as players know it.
    fn with_path(&self, fault: Fault) -> Fault {
        let in_folder = match &fault.file {
            Some(file) => file.strip_prefix(&self.name).and_then(|rest| rest.strip_prefix('/')),
            None => Some(RULES_FILE),
        };
        let path = in_folder.map(|file| self.path.join(file).display().to_string());
        Fault { file: path.or(fault.file), ..fault }
    }

    fn load(&self, source: &str, diagnostics: Diagnostics) -> Result<(), Fault> {
        let game = GameVersion::script(&self.name, source, diagnostics)?;
        if self.last_good().is_some_and(|it| it.spec.hash() != game.spec.hash()) {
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
    let folder = file.with_file_name(".");
    if file.ends_with(RULES_FILE) && !thinwire_assets::is_exact_name(&folder, RULES_FILE) {
        return Err("its name on disk has capitals, so Linux would not find it; rename it".into());
    }
    // Browsers always read a module as UTF-8. UTF-16 can pass for UTF-8, but is full of zeros.
    let text = String::from_utf8(std::fs::read(file).map_err(unreadable)?).ok();
    let text = text.filter(|text| !text.contains('\0'));
    let text = text.ok_or("it is not UTF-8; save it with that encoding")?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
