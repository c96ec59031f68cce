//! The games by name, each in its latest version.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use thinwire_config::Config;
use thinwire_config::settings::GAMES;
use thinwire_native::wire::GameEntry;
use tokio::task::spawn_blocking;

use super::{Folder, GameVersion, ReloadError};

enum Source {
    Example(Arc<GameVersion>),
    Rust(Arc<GameVersion>),
    Folder(Arc<Folder>),
}

impl Source {
    fn latest(&self) -> Option<Arc<GameVersion>> {
        match self {
            Self::Example(game) | Self::Rust(game) => Some(game.clone()),
            Self::Folder(folder) => folder.last_good(),
        }
    }
}

/// Where the files of a game's page are.
pub enum Pages<'a> {
    /// In the binary.
    Embedded,
    /// On disk.
    Folder(&'a Path),
}

/// The games that new rooms can play.
pub struct Catalog {
    games: BTreeMap<String, Source>,
    /// The game that `thinwire dev` is serving.
    developed: Option<String>,
}

impl Catalog {
    /// Loads the examples and the operator's games, which replace examples of the same name.
    pub fn load(config: &Config, in_rust: Vec<GameVersion>) -> Result<Self> {
        let mut catalog = Self { games: BTreeMap::new(), developed: None };
        for game in in_rust {
            catalog.add(game.name().to_owned(), Source::Rust(game.into()))?;
        }
        for path in &config.games {
            for folder in Folder::find(path).context(GAMES)? {
                folder.reload().map_err(|error| error.fault).context(GAMES)?;
                catalog.add(folder.name.clone(), Source::Folder(folder.into()))?;
            }
        }
        for (name, source) in thinwire_games::rules() {
            if config.examples && !catalog.games.contains_key(&name) {
                let game = GameVersion::script(&name, &source, Default::default())?;
                catalog.add(name, Source::Example(game.into()))?;
            }
        }
        Ok(catalog)
    }

    fn add(&mut self, name: String, source: Source) -> Result<()> {
        ensure!(!self.games.contains_key(&name), "two games are called {name:?}");
        self.games.insert(name, source);
        Ok(())
    }

    /// Adds the game that is being worked on, which need not load yet, in place of any namesake.
    pub fn develop(&mut self, folder: Arc<Folder>) {
        self.developed = Some(folder.name.clone());
        self.games.insert(folder.name.clone(), Source::Folder(folder));
    }

    /// The name of the game that is being worked on.
    pub fn developed(&self) -> Option<&str> {
        self.developed.as_deref()
    }

    /// The version of each game that loaded last.
    pub fn versions(&self) -> impl Iterator<Item = Arc<GameVersion>> {
        self.games.values().filter_map(Source::latest)
    }

    /// The games as a listing shows them.
    pub fn entries(&self) -> Vec<GameEntry> {
        self.versions().map(|game| game.spec.entry()).collect()
    }

    /// Where a game has its page, if it has one.
    pub fn pages(&self, name: &str) -> Option<Pages<'_>> {
        match self.games.get(name)? {
            Source::Example(_) => Some(Pages::Embedded),
            Source::Folder(folder) => Some(Pages::Folder(&folder.path)),
            Source::Rust(_) => None,
        }
    }

    /// The version that a new room gets: what the folder has now, or else the last that loaded.
    pub async fn current(&self, name: &str) -> Option<Arc<GameVersion>> {
        let source = self.games.get(name)?;
        // `thinwire dev` reloads its game by itself, once the editor has finished writing it.
        if let Source::Folder(folder) = source
            && self.developed() != Some(name)
        {
            let folder = folder.clone();
            if let Ok(Err(ReloadError { fault, is_new: true })) =
                spawn_blocking(move || folder.reload()).await
            {
                tracing::error!(game = name, fault = fault.to_string(), "keeping the old rules");
            }
        }
        source.latest()
    }
}
