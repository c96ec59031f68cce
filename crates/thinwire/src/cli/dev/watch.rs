//! Notices changes to a folder's files.
//!
//! It compares listings. A game has few files, and unlike the system's notifications that also works
//! in containers and on network drives, and with editors that save by renaming.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// A folder with more is watched only so far, its shallowest files first.
const MAX_ENTRIES: usize = 5000;

/// Each file's time of change and length.
type Listing = BTreeMap<PathBuf, (Option<SystemTime>, u64)>;

pub struct Watcher {
    root: PathBuf,
    /// The server's data, which may lie in the folder.
    ignored: PathBuf,
    reported: Listing,
    previous: Listing,
}

impl Watcher {
    pub fn new(root: &Path, ignored: &Path) -> Self {
        let (root, ignored) = (root.to_owned(), ignored.to_owned());
        let listing = list(&root, &ignored);
        Self { root, ignored, reported: listing.clone(), previous: listing }
    }

    /// A file that was changed, added or removed. It is reported once two polls in a row have seen
    /// the same, so that a save which is under way is not.
    pub fn poll(&mut self) -> Option<PathBuf> {
        let before = std::mem::replace(&mut self.previous, list(&self.root, &self.ignored));
        let (now, then) = (&self.previous, &self.reported);
        if *now != before {
            return None;
        }
        let changed =
            now.keys().chain(then.keys()).find(|&it| now.get(it) != then.get(it))?.clone();
        self.reported = before;
        Some(changed)
    }
}

fn list(root: &Path, ignored: &Path) -> Listing {
    let ignored = ignored.canonicalize().ok();
    let mut listing = Listing::new();
    let mut folders = vec![root.to_owned()];
    let mut next = 0;
    while let Some(folder) = folders.get(next) {
        next += 1;
        let room = MAX_ENTRIES.saturating_sub(listing.len() + folders.len());
        for entry in folder.read_dir().into_iter().flatten().flatten().take(room) {
            let (path, name) = (entry.path(), entry.file_name());
            let name = name.to_string_lossy();
            // Editors keep their backups and swap files under such names.
            if name.starts_with(['.', '#']) || name.ends_with('~') || name == "node_modules" {
                continue;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                if path.canonicalize().ok() != ignored {
                    folders.push(path);
                }
            } else if let Ok(file) = path.metadata() {
                listing.insert(path, (file.modified().ok(), file.len()));
            }
        }
    }
    listing
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::Watcher;

    #[test]
    fn a_change_is_reported_once_it_is_complete() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name| folder.path().join(name);
        fs::create_dir(at("art")).unwrap();
        let mut watcher = Watcher::new(folder.path(), &at("data"));

        fs::write(at("art/ship.svg"), "<").unwrap();
        assert_eq!(watcher.poll(), None);
        fs::write(at("art/ship.svg"), "<svg/>").unwrap();
        assert_eq!([(); 3].map(|()| watcher.poll()), [None, Some(at("art/ship.svg")), None]);
        fs::remove_file(at("art/ship.svg")).unwrap();
        assert_eq!([(); 3].map(|()| watcher.poll()), [None, Some(at("art/ship.svg")), None]);

        fs::create_dir(at("data")).unwrap();
        for name in ["data/store", ".game.js.swp", "game.js~"] {
            fs::write(at(name), "").unwrap();
        }
        assert_eq!([(); 2].map(|()| watcher.poll()), [None, None]);
    }
}
