//! Outcomes: the saved data, scores and results of final frames, checked and merged.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::{Action, Call, Emitted, Fault, Features, Frame, PlayerId, Ranking, Step};

/// The most that a game keeps for one user, as JSON.
pub const MAX_SAVED_BYTES: usize = 8 << 10;
const MAX_RESULT_BYTES: usize = 16 << 10;
/// The limit on an effect's name, data and key together.
const MAX_EFFECT_BYTES: usize = 1 << 10;
/// The rules may wrap a player's argument, which has up to 32 levels. Saves and records wrap these
/// values again, and must stay within what parsers read.
const MAX_DEPTH: usize = 48;
const MAX_CALLS_PER_FRAME: usize = 1024;

/// A room may report this many results at once, and one more for each second of its frames and for
/// each join or leave.
const RESULT_BURST: Frame = 20;

/// Sums of whole numbers are exact up to here.
const MAX_SCORE: f64 = (1_u64 << 53) as f64;

/// What a run of final frames asked for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcomes {
    /// By user id.
    pub users: BTreeMap<String, UserOutcomes>,
    /// In the order that they were reported.
    pub results: Vec<GameResult>,
}

impl Outcomes {
    /// Whether the frames asked for nothing.
    pub fn is_empty(&self) -> bool {
        self.users.is_empty() && self.results.is_empty()
    }

    /// Merges in the outcomes of later frames.
    pub fn append(&mut self, later: Self) {
        for (user, UserOutcomes { name, saved, scores }) in later.users {
            let ours = self.users.entry(user).or_default();
            ours.name = name;
            ours.saved.extend(saved);
            scores.into_iter().for_each(|(board, score)| ours.add_score(board, score));
        }
        self.results.extend(later.results);
    }

    /// About how much they take as JSON.
    pub fn bytes(&self) -> usize {
        const ITEM_BYTES: usize = 64;
        let user = |it: &UserOutcomes| {
            let saved = it.saved.iter().map(|(key, value)| key.len() + value.to_string().len());
            saved.sum::<usize>() + ITEM_BYTES * (1 + it.scores.len())
        };
        let result =
            |it: &GameResult| it.value.to_string().len() + ITEM_BYTES * (1 + it.players.len());
        self.users.values().map(user).chain(self.results.iter().map(result)).sum()
    }
}

/// The changes to one user's records in one game.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct UserOutcomes {
    /// The name that they played under.
    pub name: String,
    /// The keys to set in their saved data. A null deletes its key.
    pub saved: Map<String, Value>,
    /// By leaderboard.
    pub scores: BTreeMap<String, Score>,
}

impl UserOutcomes {
    fn add_score(&mut self, board: String, new: Score) {
        (self.scores.entry(board))
            .and_modify(|score| score.value = new.ranking.combine(score.value, new.value))
            .or_insert(new);
    }
}

/// One user's scores on one leaderboard, already summed or reduced to the best.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Score {
    /// How it combines with the score that they have.
    pub ranking: Ranking,
    /// A finite number.
    pub value: f64,
}

/// One call of `report`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GameResult {
    /// The frame of the call.
    pub frame: Frame,
    /// What the rules reported.
    pub value: Value,
    /// Who took part in that frame.
    pub players: Vec<ResultPlayer>,
}

/// A player in a [`GameResult`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResultPlayer {
    /// Their number in the room, by which the result may refer to them.
    pub id: PlayerId,
    /// Their user's id.
    pub user: String,
    /// Their name.
    pub name: String,
}

/// Checks the calls of one room's final frames, and gathers their outcomes.
///
/// Saved data and scores need no limit on their rate, since those of one user are merged.
#[derive(Clone, Debug, Default)]
pub struct OutcomeCollector {
    leaderboards: BTreeMap<String, Ranking>,
    frame_rate: Frame,
    /// The rate limit on results, as a leaky bucket: the frame by which it will have drained, at
    /// one result a second.
    results_paid_by: Frame,
    outcomes: Outcomes,
}

impl OutcomeCollector {
    /// A collector for a game with these features and this frame rate.
    pub fn new(features: &Features, frame_rate: u32) -> Self {
        let leaderboards = features.leaderboards.clone();
        Self { leaderboards, frame_rate: frame_rate.into(), ..Self::default() }
    }

    /// Adds the calls that the rules made in `step`, and gives back its effects. If any call is
    /// invalid, none of the step's calls takes effect.
    pub fn collect(&mut self, step: &Step, calls: Vec<Call>) -> Result<Vec<Emitted>, Fault> {
        if calls.len() > MAX_CALLS_PER_FRAME {
            return Err(Fault::new(format!(
                "frame {} made over {MAX_CALLS_PER_FRAME} calls of emit, save, score and report",
                step.frame
            )));
        }
        let changes_users = calls.iter().any(|it| matches!(it, Call::Save(..) | Call::Score(..)));
        let users = changes_users.then(|| self.outcomes.users.clone());
        let results = self.outcomes.results.len();
        self.add_calls(step, calls).inspect_err(|_| {
            self.outcomes.results.truncate(results);
            if let Some(users) = users {
                self.outcomes.users = users;
            }
        })
    }

    fn add_calls(&mut self, step: &Step, calls: Vec<Call>) -> Result<Vec<Emitted>, Fault> {
        let mut effects = Vec::new();
        for call in calls {
            let (name, result) = match call {
                Call::Emit(effect) => ("emit", check_effect(effect).map(|it| effects.push(it))),
                Call::Save(player, values) => ("save", self.save(step, player, values)),
                Call::Score(player, board, it) => ("score", self.score(step, player, board, it)),
                Call::Report(value) => ("report", self.report(step, value)),
            };
            result.map_err(|problem| {
                Fault::new(format!("`{name}` on frame {}: {problem}", step.frame))
            })?;
        }
        let refund = joins_and_leaves(step) * self.frame_rate;
        self.results_paid_by = self.results_paid_by.saturating_sub(refund);
        Ok(effects)
    }

    /// Takes all that was collected since the last time.
    pub fn take(&mut self) -> Outcomes {
        std::mem::take(&mut self.outcomes)
    }

    fn save(&mut self, step: &Step, player: PlayerId, values: Value) -> Result<(), String> {
        check_depth(&values, MAX_DEPTH)?;
        let Value::Object(values) = values else {
            return Err("the values must be an object".into());
        };
        let saved = &mut self.user(step, player)?.saved;
        saved.extend(values);
        let bytes = serde_json::to_string(saved).expect("its keys are strings").len();
        check_size("a user's saved data", bytes, MAX_SAVED_BYTES)
    }

    fn score(
        &mut self,
        step: &Step,
        player: PlayerId,
        board: String,
        value: f64,
    ) -> Result<(), String> {
        let Some(&ranking) = self.leaderboards.get(&board) else {
            return Err(format!("the game declares no leaderboard named \"{board:.32}\""));
        };
        if !(-MAX_SCORE..=MAX_SCORE).contains(&value) {
            return Err(format!("a score must be a number within 2^53 of 0, and not {value:e}"));
        }
        self.user(step, player)?.add_score(board, Score { ranking, value });
        Ok(())
    }

    fn report(&mut self, step: &Step, value: Value) -> Result<(), String> {
        check_depth(&value, MAX_DEPTH)?;
        check_size("a result", value.to_string().len(), MAX_RESULT_BYTES)?;
        self.results_paid_by = self.results_paid_by.max(step.frame) + self.frame_rate;
        let burst = RESULT_BURST + joins_and_leaves(step);
        if self.results_paid_by > step.frame + burst * self.frame_rate {
            return Err(format!(
                "the limit is {RESULT_BURST} results at once, then one a second and one for each \
                 join or leave"
            ));
        }
        let players = step.players.iter().map(|(&id, player)| ResultPlayer {
            id,
            user: player.profile.to_string(),
            name: player.name.to_string(),
        });
        let result = GameResult { frame: step.frame, value, players: players.collect() };
        self.outcomes.results.push(result);
        Ok(())
    }

    fn user(&mut self, step: &Step, id: PlayerId) -> Result<&mut UserOutcomes, String> {
        let player =
            step.players.get(&id).ok_or_else(|| format!("player {id} is not in the game"))?;
        let user = self.outcomes.users.entry(player.profile.to_string()).or_default();
        user.name = player.name.to_string();
        Ok(user)
    }
}

/// Counts a step's joins and leaves. Each allows one more result: players control how often they
/// come and go, and must not push rules that report it over the limit.
fn joins_and_leaves(step: &Step) -> Frame {
    let actions = step.events.iter().map(|event| &event.action);
    actions.filter(|action| matches!(action, Action::Join { .. } | Action::Leave)).count() as Frame
}

fn check_effect(effect: Emitted) -> Result<Emitted, String> {
    let bytes = effect.name.len() + effect.data.to_string().len() + effect.key.to_string().len();
    check_size("an effect", bytes, MAX_EFFECT_BYTES).map(|()| effect)
}

fn check_depth(value: &Value, levels: usize) -> Result<(), String> {
    let too_deep = || format!("a value may be nested {MAX_DEPTH} levels deep at most");
    let inner = || levels.checked_sub(1).ok_or_else(too_deep);
    match value {
        Value::Array(items) => items.iter().try_for_each(|item| check_depth(item, inner()?)),
        Value::Object(entries) => entries.values().try_for_each(|it| check_depth(it, inner()?)),
        _ => Ok(()),
    }
}

fn check_size(what: &str, bytes: usize, limit: usize) -> Result<(), String> {
    match bytes > limit {
        true => Err(format!("{what} takes {bytes} bytes as JSON, and the limit is {limit}")),
        false => Ok(()),
    }
}
