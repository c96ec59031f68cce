//! The games that this server offers: the examples, the operator's folders, and any in Rust.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use parking_lot::RwLock;
use rust_embed::Embed;
use thinwire_protocol::native::wire::GameEntry;
use thinwire_protocol::native::{GameSpec, GameText};
use thinwire_rollback::{Game, GameRules, Rules};
use thinwire_script::Limits;
use tokio::task::spawn_blocking;

use crate::config::settings::GAMES;

const RULES_FILE: &str = "game.js";

#[derive(Embed)]
#[folder = "embedded/games"]
pub struct Examples;

/// One version of a game.
pub struct Playable {
    pub spec: Arc<GameSpec>,
    /// A relay game never runs them.
    pub rules: Arc<dyn Rules>,
    /// Where the operator keeps it, unless it is built in.
    pub folder: Option<PathBuf>,
}

impl Playable {
    pub fn rust<G: Game>(name: &str, game: G) -> Result<Self> {
        let about = || format!("the game {name:?}");
        let text = GameText { name: name.into(), declaration: G::DECLARATION.into(), source: None };
        let rules = Arc::new(GameRules::new(game).with_context(about)?);
        Ok(Self { spec: GameSpec::new(text).with_context(about)?.into(), rules, folder: None })
    }

    pub fn from_folder(folder: &Path) -> Result<Self> {
        let file = folder.join(RULES_FILE);
        let source = std::fs::read_to_string(&file)
            .with_context(|| format!("cannot read {}", file.display()))?;
        let name =
            folder.canonicalize()?.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self {
            folder: Some(folder.to_owned()),
            ..Self::script(&name, &file.display().to_string(), &source)?
        })
    }

    /// Faults call the source `file`.
    pub fn script(name: &str, file: &str, source: &str) -> Result<Self> {
        let game = thinwire_script::Game::load(file, source, Limits::default())?;
        let text = GameText {
            name: name.into(),
            declaration: game.declaration_json().into(),
            source: Some(game.source().into()),
        };
        let spec = GameSpec::new(text).with_context(|| file.to_owned())?;
        Ok(Self { spec: spec.into(), rules: Arc::new(game), folder: None })
    }

    pub fn name(&self) -> &str {
        &self.spec.text().name
    }
}

pub struct Catalog {
    games: RwLock<BTreeMap<String, Arc<Playable>>>,
}

impl Catalog {
    /// The operator's games replace examples of the same name.
    pub fn load(folders: &[PathBuf], mut own: Vec<Playable>) -> Result<Self> {
        for folder in folders {
            own.extend(load_folders(folder).context(GAMES)?);
        }
        let mut games = BTreeMap::new();
        for game in own {
            let name = game.name().to_owned();
            ensure!(
                games.insert(name.clone(), Arc::new(game)).is_none(),
                "two games are called {name:?}"
            );
        }
        for file in Examples::iter() {
            if let Some((name, RULES_FILE)) = file.split_once('/')
                && !games.contains_key(name)
            {
                let source = Examples::get(&file).expect("it was just listed").data;
                games.insert(
                    name.to_owned(),
                    Playable::script(name, &file, str::from_utf8(&source)?)?.into(),
                );
            }
        }
        Ok(Self { games: RwLock::new(games) })
    }

    pub fn entries(&self) -> Vec<GameEntry> {
        self.games.read().values().map(|game| game.spec.entry()).collect()
    }

    /// The version that a new room gets.
    pub async fn current(&self, name: &str) -> Option<Arc<Playable>> {
        self.games.read().get(name).cloned()
    }

    /// The version that a saved room was playing.
    pub async fn version(&self, text: &GameText) -> Result<Arc<Playable>> {
        if let Some(same) = self.current(&text.name).await.filter(|game| game.spec.text() == text) {
            return Ok(same);
        }
        let (name, source) = (text.name.clone(), text.source.clone());
        let source =
            source.with_context(|| format!("the server no longer has that version of {name:?}"))?;
        spawn_blocking(move || {
            Playable::script(&name, &format!("{name}/{RULES_FILE}"), &source).map(Arc::new)
        })
        .await?
    }
}

/// A game's folder, or a folder of them.
fn load_folders(folder: &Path) -> Result<Vec<Playable>> {
    if folder.join(RULES_FILE).exists() {
        return Ok(vec![Playable::from_folder(folder)?]);
    }
    let entries = folder.read_dir().with_context(|| format!("cannot read {}", folder.display()))?;
    let visible =
        entries.flatten().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let folders = visible.map(|entry| entry.path()).filter(|path| path.join(RULES_FILE).exists());
    let games: Vec<_> = folders.map(|path| Playable::from_folder(&path)).collect::<Result<_>>()?;
    ensure!(
        !games.is_empty(),
        "neither {} nor a folder in it has a {RULES_FILE}",
        folder.display()
    );
    Ok(games)
}
