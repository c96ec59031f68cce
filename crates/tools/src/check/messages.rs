//! Error messages for frames that fail or diverge.

use serde_json::Value;
use thinwire_rollback::{Action, Event, Fault, Step, first_difference};
use thinwire_script::printable;

/// A frame of a full room can have hundreds of events.
const MAX_EVENTS_SHOWN: usize = 20;

/// Says how two saved states differ, unless it is only in the order of keys.
pub fn describe_difference(expected: &str, found: &str) -> Option<String> {
    if expected == found {
        return None;
    }
    match [expected, found].map(serde_json::from_str::<Value>) {
        [Ok(expected), Ok(found)] => Some(first_difference(&expected, &found)?.to_string()),
        // It is nested too deeply for the parser, or holds half of a surrogate pair.
        _ => Some("the saved states differ".into()),
    }
}

/// Describes a fault in the rules, with the step's events, which may have caused it.
pub fn step_error(step: &Step, how: &str, fault: &Fault) -> anyhow::Error {
    let describe = |Event { player, action, .. }: &Event| match action {
        Action::Join { name, .. } => Some(format!("\n  player {player} joined as {name:?}")),
        Action::Command { name, argument, .. } => {
            let argument = if argument.is_empty() { "null" } else { argument };
            Some(format!("\n  player {player} sent {name} with the argument {argument}"))
        }
        Action::Leave => Some(format!("\n  player {player} left")),
        Action::Saved(json) => Some(format!("\n  player {player} had saved {json}")),
        Action::Owner => Some(format!("\n  player {player} became the owner")),
        Action::Input(_) => None,
    };
    let mut events: Vec<String> = step.events.iter().filter_map(describe).collect();
    if events.len() > MAX_EVENTS_SHOWN {
        let more = events.split_off(MAX_EVENTS_SHOWN).len();
        events.push(format!("\n  and {more} more"));
    }
    let fault = printable(&fault.to_string());
    anyhow::anyhow!("frame {} failed{how}: {fault}{}", step.frame, events.concat())
}
