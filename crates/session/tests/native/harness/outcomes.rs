//! Rules that have outcomes, and a store that applies them as the server's does.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use thinwire_native::{GameSpec, OutcomeBatch, Save};
use thinwire_rollback::{
    Action, Call, Digest, Fault, Features, Options, OutcomeCollector, Rules, Simulation, Step,
};

use super::Checksum;

/// `ROLLBACK`, with the leaderboard that makes its rooms run [`Scoring`].
pub const SCORED: &str = r#"{
    "maxPlayers": 8,
    "input": { "left": "flag", "right": "flag", "mark": { "range": [0, 4095] } },
    "commands": { "fire": {}, "build": { "perFrame": 2, "maxBytes": 8 }, "crash": {} },
    "leaderboards": { "marks": "sum" }
}"#;

pub fn rules_for(game: &GameSpec) -> Arc<dyn Rules> {
    match game.features().leaderboards.is_empty() {
        true => Arc::new(Checksum::default()),
        false => Arc::new(Scoring::default()),
    }
}

/// Scores and saves each command's number, reports every 16th, and scores a half for leaving. A command
/// with text saves that under a key of its own.
#[derive(Default)]
struct Scoring {
    game: Checksum,
    calls: Vec<Call>,
}

fn calls_of(step: &Step) -> Vec<Call> {
    let mut calls = Vec::new();
    for event in &step.events {
        let score = |value| Call::Score(event.player, "marks".into(), value);
        match &event.action {
            Action::Command { argument, .. } => match argument.parse::<u32>() {
                Ok(mark) => {
                    calls.push(score(mark.into()));
                    calls.push(Call::Save(event.player, json!({ "last": mark })));
                    calls.extend(mark.is_multiple_of(16).then(|| Call::Report(mark.into())));
                }
                Err(_) => {
                    calls.push(Call::Save(event.player, json!({ &**argument: "x".repeat(8000) })))
                }
            },
            Action::Leave => calls.push(score(0.5)),
            _ => {}
        }
    }
    calls
}

impl Rules for Scoring {
    fn start(
        &self,
        _: u32,
        _: &Options,
        state: Option<&str>,
    ) -> Result<Box<dyn Simulation>, Fault> {
        let mut game = Self::default();
        state.map(|state| game.load(state)).transpose()?;
        Ok(Box::new(game))
    }

    fn outcome_collector(&self) -> OutcomeCollector {
        OutcomeCollector::new(&Features::parse(SCORED).unwrap(), 1)
    }
}

impl Simulation for Scoring {
    fn step(&mut self, step: &Step) -> Result<(), Fault> {
        self.calls = calls_of(step);
        self.game.step(step)
    }

    fn take_calls(&mut self) -> Vec<Call> {
        [std::mem::take(&mut self.calls), self.game.take_calls()].concat()
    }

    fn save(&mut self) -> Result<String, Fault> {
        self.game.save()
    }

    fn load(&mut self, state: &str) -> Result<(), Fault> {
        self.game.load(state)
    }

    fn hash(&mut self) -> Result<Option<Digest>, Fault> {
        self.game.hash()
    }
}

/// What outcomes add up to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Totals {
    pub scores: BTreeMap<String, f64>,
    /// By user and key.
    pub saved: BTreeMap<(String, String), Value>,
    pub results: Vec<Value>,
}

impl Totals {
    /// Those of these frames, if each counts once.
    pub fn of<'a>(steps: impl Iterator<Item = &'a Step>) -> Self {
        let mut totals = Self::default();
        for (step, call) in
            steps.flat_map(|it| calls_of(it).into_iter().map(move |call| (it, call)))
        {
            let user = |player| step.players[&player].profile.to_string();
            match call {
                Call::Score(id, _, value) => *totals.scores.entry(user(id)).or_default() += value,
                Call::Save(id, Value::Object(values)) => {
                    totals.saved.extend(values.into_iter().map(|(key, it)| ((user(id), key), it)));
                }
                Call::Report(value) => totals.results.push(value),
                call => unreachable!("{call:?}"),
            }
        }
        totals
    }
}

/// Applies a stored save's sealed batches after a while, and tells the room as much later again.
#[derive(Default)]
pub struct OutcomeStore {
    pub lag: Duration,
    pub totals: Totals,
    /// How many batches came again after they had been applied.
    pub repeats: usize,
    pub ignores_marks: bool,
    /// The users who have left, and whose last outcomes have not settled.
    pub unsettled: BTreeSet<String>,
    applied: BTreeMap<u64, Arc<OutcomeBatch>>,
    /// The sealed batches of the latest save.
    sealed: Vec<Arc<OutcomeBatch>>,
    work: Option<(Instant, Work)>,
}

enum Work {
    Apply(Vec<Arc<OutcomeBatch>>),
    Tell(u64),
}

impl OutcomeStore {
    pub fn handle_stored(&mut self, now: Instant, save: &Save) {
        self.sealed = save.sealed_outcomes().map(|it| it.batches).unwrap_or_default();
        self.begin(now);
    }

    fn begin(&mut self, now: Instant) {
        if !self.sealed.is_empty() {
            self.work.get_or_insert((now + self.lag, Work::Apply(self.sealed.clone())));
        }
    }

    pub fn depart(&mut self, user: String, is_settled: bool) {
        match is_settled {
            true => self.unsettled.remove(&user),
            false => self.unsettled.insert(user),
        };
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.work.as_ref().map(|(due, _)| *due)
    }

    /// The number to tell the room of, if it is time.
    pub fn poll(&mut self, now: Instant) -> Option<u64> {
        match self.work.take_if(|(due, _)| *due <= now)?.1 {
            Work::Tell(number) => {
                self.sealed.retain(|batch| batch.number > number);
                self.begin(now);
                Some(number)
            }
            Work::Apply(batches) => {
                self.apply(&batches);
                self.work = Some((now + self.lag, Work::Tell(batches.last()?.number)));
                self.poll(now)
            }
        }
    }

    /// Forgets all that only the process knew.
    pub fn crash(&mut self) {
        (self.sealed, self.work, self.unsettled) = Default::default();
    }

    pub fn apply(&mut self, batches: &[Arc<OutcomeBatch>]) {
        for batch in batches {
            if let Some(earlier) = self.applied.insert(batch.number, batch.clone()) {
                assert_eq!(earlier, *batch, "a batch changed after it was applied");
                self.repeats += 1;
                if !self.ignores_marks {
                    continue;
                }
            }
            let Totals { scores, saved, results } = &mut self.totals;
            for (user, outcomes) in batch.outcomes.users.clone() {
                for score in outcomes.scores.values() {
                    *scores.entry(user.clone()).or_default() += score.value;
                }
                saved.extend(outcomes.saved.into_iter().map(|(key, it)| ((user.clone(), key), it)));
            }
            results.extend(batch.outcomes.results.iter().map(|result| result.value.clone()));
        }
    }
}
