//! Which runs of a frame's `emit` are one effect. tests/vectors/README.md gives the format.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use thinwire_rollback::{Call, EffectStatus, EffectUpdate, Effects, Emitted, Frame};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    snapshot: Option<Frame>,
    run: [Frame; 2],
    #[serde(default)]
    emits: Vec<(Frame, String, Value, Value)>,
    r#final: Frame,
    present: Option<Frame>,
    #[serde(default)]
    events: Vec<(String, Frame, String, Value, Value)>,
}

fn describe(update: EffectUpdate) -> (String, Frame, String, Value, Value) {
    let event = match update.status {
        EffectStatus::Predicted => "effect",
        EffectStatus::Final => "effectFinal",
        _ => "effectUndone",
    };
    (event.into(), update.frame, update.effect.name, update.effect.data, update.effect.key)
}

#[test]
fn effects_are_matched_as_in_the_shared_vectors() {
    let cases: BTreeMap<String, Vec<Step>> =
        serde_json::from_str(include_str!("../../../tests/vectors/effects.json")).unwrap();
    for (name, steps) in cases {
        let mut effects = Effects::new(30, 100);
        for step in steps {
            step.snapshot.into_iter().for_each(|frame| effects.reset(frame));
            let [from, to] = step.run;
            for frame in from..to {
                let emits = step.emits.iter().filter(|it| it.0 == frame).cloned();
                let calls =
                    emits.map(|(_, name, data, key)| Call::Emit(Emitted::new(name, data, key)));
                effects.record(frame, calls.chain([Call::Report(Value::Null)]).collect());
            }
            let updates = effects.update(step.r#final, to, step.present.unwrap_or(to));
            let events: Vec<_> = updates.into_iter().map(describe).collect();
            assert_eq!(events, step.events, "{name}: {step:?}");
        }
    }
}
