//! The games that this server offers: the examples, the operator's folders, and any in Rust.

mod folder;
mod playable;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
pub use folder::{Folder, read_source};
pub use playable::Playable;
use thinwire_native::GameText;
use thinwire_native::wire::GameEntry;
use tokio::task::spawn_blocking;

use crate::config::settings::GAMES;

pub const RULES_FILE: &str = "game.js";

enum Source {
    Example(Arc<Playable>),
    Rust(Arc<Playable>),
    Folder(Arc<Folder>),
}

impl Source {
    fn latest(&self) -> Option<Arc<Playable>> {
        match self {
            Self::Example(game) | Self::Rust(game) => Some(game.clone()),
            Self::Folder(folder) => folder.good(),
        }
    }
}

/// Where the files of a game's page are.
pub enum Pages<'a> {
    Embedded,
    Folder(&'a Path),
}

pub struct Catalog {
    games: BTreeMap<String, Source>,
    /// The game that `thinwire dev` is serving.
    developed: Option<String>,
}

impl Catalog {
    /// The operator's games replace examples of the same name.
    pub fn load(folders: &[PathBuf], in_rust: Vec<Playable>) -> Result<Self> {
        let mut catalog = Self { games: BTreeMap::new(), developed: None };
        for game in in_rust {
            catalog.add(game.name().to_owned(), Source::Rust(game.into()))?;
        }
        for path in folders {
            for folder in Folder::find(path).context(GAMES)? {
                folder.reload().map_err(|(fault, _)| fault).context(GAMES)?;
                catalog.add(folder.name.clone(), Source::Folder(folder.into()))?;
            }
        }
        for (name, source) in thinwire_games::rules() {
            if !catalog.games.contains_key(&name) {
                let game = Playable::script(&name, &source)?;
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

    pub fn developed(&self) -> Option<&str> {
        self.developed.as_deref()
    }

    pub fn entries(&self) -> Vec<GameEntry> {
        self.games.values().filter_map(|source| Some(source.latest()?.spec.entry())).collect()
    }

    pub fn pages(&self, name: &str) -> Option<Pages<'_>> {
        match self.games.get(name)? {
            Source::Example(_) => Some(Pages::Embedded),
            Source::Folder(folder) => Some(Pages::Folder(&folder.path)),
            Source::Rust(_) => None,
        }
    }

    /// The version that a new room gets: what the folder has now, or else the last that loaded.
    pub async fn current(&self, name: &str) -> Option<Arc<Playable>> {
        let source = self.games.get(name)?;
        // `thinwire dev` reloads its game by itself, once a save is complete.
        if let Source::Folder(folder) = source
            && self.developed() != Some(name)
        {
            let folder = folder.clone();
            if let Ok(Err((fault, true))) = spawn_blocking(move || folder.reload()).await {
                tracing::error!(game = name, fault = fault.to_string(), "keeping the old rules");
            }
        }
        source.latest()
    }

    /// The version that a saved room was playing.
    pub async fn version(&self, text: &GameText) -> Result<Arc<Playable>> {
        if let Some(same) = self.current(&text.name).await.filter(|game| game.spec.text() == text) {
            return Ok(same);
        }
        let (name, source) = (text.name.clone(), text.source.clone());
        let source =
            source.with_context(|| format!("the server no longer has that version of {name:?}"))?;
        Ok(spawn_blocking(move || Playable::script(&name, &source)).await??.into())
    }
}
