//! One version of a game, as a room needs it.

use std::sync::Arc;

use ring::digest::{Context, SHA256};
use serde_json::Value;
use thinwire_motion::Schema;
use thinwire_rollback::{Declaration, DeclarationError, Features, Holds, Options, Play};

use crate::wire::{self, DeflatedSource, GameEntry, GameKind, Refusal, RefusalCode};

/// The texts that make up one version of a game. A room keeps its version for life.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GameText {
    /// What requests call it.
    pub name: String,
    /// Its declaration, as JSON.
    pub declaration: Arc<str>,
    /// Its `game.js`, unless its rules are in Rust.
    pub source: Option<Arc<str>>,
}

impl GameText {
    /// Identifies this version of the rules: a SHA-256 of the declaration and the source, in
    /// lower-case hex. Saves refer to their rules by it, so how it is computed must never change.
    pub fn hash(&self) -> String {
        // The length delimits the declaration. The flag distinguishes no source from an empty one.
        let mut hash = Context::new(&SHA256);
        hash.update(&(self.declaration.len() as u64).to_be_bytes());
        hash.update(self.declaration.as_bytes());
        hash.update(&[u8::from(self.source.is_some())]);
        hash.update(self.source.as_deref().unwrap_or_default().as_bytes());
        hash.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

/// A game whose declaration has been checked.
#[derive(Debug)]
pub struct GameSpec {
    text: GameText,
    hash: String,
    declaration: Declaration,
    holds: Holds,
    may_have_outcomes: bool,
    features: Features,
    json: Value,
    schema: Option<Schema>,
    stand_ins: Option<Arc<str>>,
    deflated_source: Option<DeflatedSource>,
}

impl GameSpec {
    /// Checks a game's declaration, its movement channels included. It also deflates the source, so
    /// do not call it on a thread that serves sockets.
    pub fn new(text: GameText) -> Result<Self, DeclarationError> {
        Self::with_stand_ins(text, None)
    }

    /// Like [`GameSpec::new`], for a game whose rules a JavaScript client loads with the module
    /// `stand_ins`.
    pub fn with_stand_ins(
        text: GameText,
        stand_ins: Option<&str>,
    ) -> Result<Self, DeclarationError> {
        let declaration = Declaration::parse(&text.declaration)?;
        let schema = match &declaration.play {
            Play::Relay(relay) => Some(read_schema(&relay.motion)?),
            Play::Rollback(_) => None,
        };
        let json = serde_json::from_str(&text.declaration).expect("it has just been parsed");
        let holds = Holds::declared(&json)?;
        let stand_ins = stand_ins.filter(|_| matches!(declaration.play, Play::Rollback(_)));
        let deflated_source =
            text.source.as_deref().and_then(|source| DeflatedSource::new(source, stand_ins));
        let stand_ins = stand_ins.map(Arc::from);
        let (features, hash) = (Features::parse(&text.declaration)?, text.hash());
        let mentions = |call| text.source.as_ref().is_none_or(|source| source.contains(call));
        // Many games have a field named `score`, but only one with a leaderboard can make that
        // call.
        let may_have_outcomes =
            mentions("save") || mentions("report") || !features.leaderboards.is_empty();
        Ok(Self {
            may_have_outcomes,
            text,
            hash,
            declaration,
            holds,
            features,
            json,
            schema,
            stand_ins,
            deflated_source,
        })
    }

    /// The texts that it was made from.
    pub fn text(&self) -> &GameText {
        &self.text
    }

    /// The [hash](GameText::hash) of those texts.
    pub fn hash(&self) -> &str {
        &self.hash
    }

    /// The declaration as it goes into a welcome.
    pub(crate) fn declaration_json(&self) -> &Value {
        &self.json
    }

    /// The stand-ins as they go into a welcome.
    pub(crate) fn stand_ins(&self) -> Option<Arc<str>> {
        self.stand_ins.clone()
    }

    /// The source as it goes into a compressed welcome, if it is long enough for one.
    pub(crate) fn deflated_source(&self) -> Option<&DeflatedSource> {
        self.deflated_source.as_ref()
    }

    /// The movement channels, if it is a relay game.
    pub(crate) fn schema(&self) -> Option<&Schema> {
        self.schema.as_ref()
    }

    /// Its declaration.
    pub fn declaration(&self) -> &Declaration {
        &self.declaration
    }

    /// How long it wants seats and empty rooms kept.
    pub fn holds(&self) -> Holds {
        self.holds
    }

    /// Its options and leaderboards.
    pub fn features(&self) -> &Features {
        &self.features
    }

    /// Whether its declaration alone shows that clients need [`RULES_2`](wire::RULES_2) to run its
    /// rules.
    pub fn needs_rules_2(&self) -> bool {
        let has_script = self.kind() == wire::ROLLBACK && self.text.source.is_some();
        has_script && self.features != Features::default()
    }

    /// Checks the options that a client chose, and fills in the defaults.
    pub fn complete_options(&self, chosen: &Options) -> Result<Options, Refusal> {
        (self.features.options.complete(chosen))
            .map_err(|error| Refusal::new(RefusalCode::Invalid, error))
    }

    /// False only if its rules cannot save, score or report. Nothing then waits for a leaver's
    /// outcomes.
    pub(crate) fn may_have_outcomes(&self) -> bool {
        self.may_have_outcomes
    }

    /// The kind of its rooms, as the protocol names it.
    pub fn kind(&self) -> &'static str {
        match self.declaration.play {
            Play::Rollback(_) => wire::ROLLBACK,
            Play::Relay(_) => wire::RELAY,
        }
    }

    /// How it appears in a listing.
    pub fn entry(&self) -> GameEntry {
        let Declaration { title, max_players, .. } = &self.declaration;
        GameEntry {
            name: self.text.name.clone(),
            title: title.as_ref().unwrap_or(&self.text.name).clone(),
            kind: match self.kind() {
                wire::ROLLBACK => GameKind::Rollback,
                wire::RELAY => GameKind::Relay,
                _ => GameKind::Other,
            },
            max_players: *max_players,
        }
    }
}

/// A room's options as its [`Listing`](thinwire_rooms::Listing) has them.
pub fn listed_options(options: &Options) -> String {
    match options.is_empty() {
        true => String::new(),
        false => serde_json::to_string(options).expect("its keys are strings"),
    }
}

pub(super) fn read_schema(motion: &Value) -> Result<Schema, DeclarationError> {
    Schema::from_json(motion)
        .map_err(|error| DeclarationError { field: error.field, problem: error.problem.into() })
}
