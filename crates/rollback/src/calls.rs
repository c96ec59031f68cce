//! What the rules call during a frame, to reach the world outside their state.

use serde_json::Value;

use crate::PlayerId;

/// One call, as the rules made it. [`OutcomeCollector`](crate::OutcomeCollector) checks it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Call {
    /// See [`Output::emit`].
    Emit(Emitted),
    /// See [`Output::save`].
    Save(PlayerId, Value),
    /// See [`Output::score`].
    Score(PlayerId, String, f64),
    /// See [`Output::report`].
    Report(Value),
}

/// An effect, such as a sound or sparks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Emitted {
    /// What kind of effect it is.
    pub name: String,
    /// What a client needs to play it.
    pub data: Value,
    /// What distinguishes it from other effects of the same name, or null.
    pub key: Value,
}

impl Emitted {
    /// An effect with these parts.
    pub fn new(name: impl Into<String>, data: Value, key: Value) -> Self {
        Self { name: name.into(), data, key }
    }
}

/// The calls of one frame of rules in Rust.
///
/// Saved data, scores and results count only on the server's final frames, and take effect exactly
/// once. A call that is wrong, or passes a limit, ends the room with an error that says so.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Output(Vec<Call>);

impl Output {
    /// Tells clients of an effect. Each gets it once, however often the frame is run. Effects with
    /// the same `name` and `key` on nearby frames count as one that a rollback has moved.
    pub fn emit(&mut self, name: &str, data: Value, key: impl Into<Value>) {
        self.0.push(Call::Emit(Emitted::new(name, data, key.into())));
    }

    /// Sets the keys of the object `values` in the data that this game keeps for the player's user.
    /// A null deletes its key.
    pub fn save(&mut self, player: PlayerId, values: Value) {
        self.0.push(Call::Save(player, values));
    }

    /// Enters a score for the player's user on one of the declared leaderboards.
    pub fn score(&mut self, player: PlayerId, board: &str, score: impl Into<f64>) {
        self.0.push(Call::Score(player, board.into(), score.into()));
    }

    /// Hands a result, such as a match's winner, to the operator's backend.
    pub fn report(&mut self, result: Value) {
        self.0.push(Call::Report(result));
    }

    /// The calls so far, for a unit test to look at.
    pub fn calls(&self) -> &[Call] {
        &self.0
    }

    pub(crate) fn into_calls(self) -> Vec<Call> {
        self.0
    }
}
