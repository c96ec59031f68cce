//! Finds the commands that never change the state, by playing frames again without them.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use thinwire_rollback::{Action, Call, Event, RollbackDeclaration, Simulation, Step};
use thinwire_script::GameSimulation;

use super::messages::{describe_difference, step_error};

/// The result of some frames. Calls count too, so a command that only emits a sound is not idle.
pub struct Played {
    pub state: String,
    pub calls: Vec<Call>,
}

impl Played {
    fn differs(&self, other: &Self) -> bool {
        self.calls != other.calls || describe_difference(&self.state, &other.state).is_some()
    }
}

/// The commands that have not been seen to change the state, and how often each was sent.
pub struct IdleCommands(BTreeMap<Arc<str>, u64>);

impl IdleCommands {
    pub fn new(declaration: &RollbackDeclaration) -> Self {
        Self(declaration.commands.iter().map(|command| (command.name.clone(), 0)).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, u64)> {
        self.0.iter().map(|(name, sent)| (&**name, *sent))
    }

    /// Replays `steps` in `spare` without the commands that seem idle, and stops tracking those
    /// that made a difference. The steps led from the state `before` to `after`.
    pub fn learn(
        &mut self,
        spare: &mut GameSimulation,
        before: &str,
        steps: &[Step],
        after: &Played,
    ) -> Result<()> {
        let mut sent = Vec::new();
        for name in steps.iter().flat_map(|step| &step.events).filter_map(command_name) {
            if let Some(count) = self.0.get_mut(name) {
                *count += 1;
                sent.extend((!sent.contains(name)).then(|| name.clone()));
            }
        }
        if sent.is_empty() {
            return Ok(());
        }
        let mut play_without = |names: &[Arc<str>]| -> Result<Played> {
            spare.load(before)?;
            let mut calls = Vec::new();
            for mut step in steps.iter().cloned() {
                step.events
                    .retain(|event| command_name(event).is_none_or(|it| !names.contains(it)));
                spare.step(&step).map_err(|fault| step_error(&step, "", &fault))?;
                calls.extend(spare.take_calls());
            }
            Ok(Played { state: spare.save()?, calls })
        };
        // Usually none of them has an effect, which one run without all of them shows.
        let without_any = play_without(&sent)?;
        if !after.differs(&without_any) {
            return Ok(());
        }
        for name in &sent {
            // A command may have an effect only together with another, or only without it.
            let others: Vec<_> = sent.iter().filter(|other| *other != name).cloned().collect();
            if others.is_empty()
                || after.differs(&play_without(std::slice::from_ref(name))?)
                || without_any.differs(&play_without(&others)?)
            {
                self.0.remove(name);
            }
        }
        Ok(())
    }
}

fn command_name(event: &Event) -> Option<&Arc<str>> {
    if let Action::Command { name, .. } = &event.action { Some(name) } else { None }
}
