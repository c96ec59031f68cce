//! One version of a game, loaded and checked.

use std::sync::Arc;

use anyhow::{Context, Result};
use thinwire_native::{GameSpec, GameText};
use thinwire_rollback::{Fault, Game, GameRules, Rules};
use thinwire_script::{Diagnostics, MapLocation, stand_ins};
use thinwire_store::{RecordKind, SharedRecord};

/// The file in a game's folder that holds its declaration and rules.
pub const RULES_FILE: &str = "game.js";

/// One version of a game. A room plays the same one from start to end.
pub struct GameVersion {
    /// Its declaration, source and hash.
    pub spec: Arc<GameSpec>,
    /// A relay game never runs them.
    pub rules: Arc<dyn Rules>,
    /// The stored copy of its texts, which its rooms' saves refer to by hash.
    pub record: Arc<SharedRecord>,
}

impl GameVersion {
    /// A game whose rules are in Rust.
    pub fn rust<G: Game>(name: &str, game: G) -> Result<Self> {
        let about = || format!("the game {name:?}");
        let text = GameText { name: name.into(), declaration: G::DECLARATION.into(), source: None };
        let rules = Arc::new(GameRules::new(game).with_context(about)?);
        Ok(Self::new(GameSpec::new(text).with_context(about)?, rules))
    }

    /// Players see faults, so those name `NAME/game.js` and not the operator's path to it.
    pub(crate) fn script(
        name: &str,
        source: &str,
        diagnostics: Diagnostics,
    ) -> Result<Self, Fault> {
        let file = format!("{name}/{RULES_FILE}");
        let game = thinwire_script::Game::load_traced(&file, source, diagnostics)?;
        let text = GameText {
            name: name.into(),
            declaration: game.declaration_json().into(),
            source: Some(game.source().into()),
        };
        let spec = GameSpec::with_stand_ins(text, Some(stand_ins()))
            .map_err(|error| Fault { file: Some(file), ..Fault::new(error) })?;
        Ok(Self::new(spec, Arc::new(game)))
    }

    /// The version that a room was saved with. It keeps the declaration that was stored, and so its
    /// hash, even if this release would derive another from the source.
    pub(crate) fn stored(text: GameText, source: &str) -> Result<Self> {
        let file = format!("{}/{RULES_FILE}", text.name);
        // A map in the game's folder would be that of a later version.
        let source_map = MapLocation::find(source, None).and_then(|inline| inline.read().ok());
        let diagnostics = Diagnostics { source_map, ..Diagnostics::default() };
        let rules = thinwire_script::Game::load_traced(&file, source, diagnostics)?;
        Ok(Self::new(GameSpec::with_stand_ins(text, Some(stand_ins()))?, Arc::new(rules)))
    }

    fn new(spec: GameSpec, rules: Arc<dyn Rules>) -> Self {
        let text = spec.text().clone();
        let record =
            SharedRecord::new(RecordKind::Rules, spec.hash().into(), move || text.rules_to_bytes());
        Self { spec: spec.into(), rules, record: record.into() }
    }

    /// The name of its game.
    pub fn name(&self) -> &str {
        &self.spec.text().name
    }
}
