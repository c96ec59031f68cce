//! One version of a game, loaded and checked.

use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result};
use thinwire_native::{GameSpec, GameText};
use thinwire_rollback::{Fault, Game, GameRules, Rules};
use thinwire_script::Limits;

use super::RULES_FILE;

pub struct Playable {
    pub spec: Arc<GameSpec>,
    /// A relay game never runs them.
    pub rules: Arc<dyn Rules>,
    /// When it took the place of another version. Rooms that are older play that one.
    pub since: SystemTime,
}

impl Playable {
    pub fn rust<G: Game>(name: &str, game: G) -> Result<Self> {
        let about = || format!("the game {name:?}");
        let text = GameText { name: name.into(), declaration: G::DECLARATION.into(), source: None };
        let rules = Arc::new(GameRules::new(game).with_context(about)?);
        Ok(Self::new(GameSpec::new(text).with_context(about)?, rules))
    }

    /// Players hear of faults, so those name `NAME/game.js` and not where the operator keeps it.
    pub fn script(name: &str, source: &str) -> Result<Self, Fault> {
        let file = format!("{name}/{RULES_FILE}");
        let game = thinwire_script::Game::load(&file, source, Limits::default())?;
        let text = GameText {
            name: name.into(),
            declaration: game.declaration_json().into(),
            source: Some(game.source().into()),
        };
        let spec =
            GameSpec::new(text).map_err(|error| Fault { file: Some(file), ..Fault::new(error) })?;
        Ok(Self::new(spec, Arc::new(game)))
    }

    fn new(spec: GameSpec, rules: Arc<dyn Rules>) -> Self {
        Self { spec: spec.into(), rules, since: SystemTime::UNIX_EPOCH }
    }

    pub fn name(&self) -> &str {
        &self.spec.text().name
    }
}
