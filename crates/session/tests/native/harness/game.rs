use std::cell::{Cell, RefCell};
use std::hash::{DefaultHasher, Hasher};

use serde_json::{Value, json};
use thinwire_rollback::{Action, Call, Digest, Emitted, Fault, Options, Rules, Simulation, Step};

/// At 30 frames a second, a new room's present is frame 15.
pub const ROLLBACK: &str = r#"{
    "maxPlayers": 8,
    "input": { "left": "flag", "right": "flag", "mark": { "range": [0, 4095] } },
    "commands": { "fire": {}, "build": { "perFrame": 2, "maxBytes": 8 }, "crash": {} }
}"#;

pub const RELAY: &str = r#"{
    "maxPlayers": 8,
    "motion": { "x": { "position": 0.1 }, "y": { "position": 0.1 } },
    "batch": 3,
    "view": 400
}"#;

thread_local! {
    static STEPS: Cell<u64> = const { Cell::new(0) };
    static CALLS: RefCell<Vec<Call>> = const { RefCell::new(Vec::new()) };
    static COPIES: Cell<u64> = const { Cell::new(0) };
}

/// A game whose state depends on all that has happened, and on its order. Each command emits
/// an effect, with its argument for data and its player for key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Checksum(pub u32);

impl Checksum {
    /// How many steps and copies all instances on this thread have made since the last call.
    pub fn take_work() -> (u64, u64) {
        (STEPS.take(), COPIES.take())
    }

    pub fn after(self, step: &Step) -> Self {
        let mut hasher = DefaultHasher::new();
        hasher.write_u64(step.frame << 32 | u64::from(self.0));
        for event in &step.events {
            hasher.write_u32(event.player << 2 | u32::from(event.action.rank()));
            if let Action::Command { name, argument, .. } = &event.action {
                hasher.write(name.as_bytes());
                hasher.write(argument.as_bytes());
            }
        }
        for (id, player) in &step.players {
            hasher.write_u32(*id);
            hasher.write(&player.input);
        }
        Self(hasher.finish() as u32)
    }
}

impl Rules for Checksum {
    fn start(
        &self,
        _: u32,
        _: &Options,
        state: Option<&str>,
    ) -> Result<Box<dyn Simulation>, Fault> {
        let mut game = *self;
        state.map(|state| game.load(state)).transpose()?;
        Ok(Box::new(game))
    }
}

impl Simulation for Checksum {
    fn step(&mut self, step: &Step) -> Result<(), Fault> {
        for event in &step.events {
            if matches!(&event.action, Action::Command { name, .. } if &**name == "crash") {
                return Err(Fault {
                    file: Some("game.js".into()),
                    line: Some(7),
                    ..Fault::new("oops")
                });
            }
        }
        STEPS.set(STEPS.get() + 1);
        *self = self.after(step);
        let effects = step.events.iter().filter_map(|event| match &event.action {
            Action::Command { name, argument, .. } => {
                Some(Call::Emit(Emitted::new(&**name, json!(&**argument), event.player.into())))
            }
            _ => None,
        });
        CALLS.set(effects.collect());
        Ok(())
    }

    fn take_calls(&mut self) -> Vec<Call> {
        CALLS.take()
    }

    fn save(&mut self) -> Result<String, Fault> {
        Ok(json!({ "world": { "sum": self.0 } }).to_string())
    }

    fn load(&mut self, state: &str) -> Result<(), Fault> {
        let state: Value = serde_json::from_str(state).map_err(Fault::new)?;
        self.0 = state["world"]["sum"].as_u64().ok_or_else(|| Fault::new("no sum"))? as u32;
        Ok(())
    }

    fn hash(&mut self) -> Result<Option<Digest>, Fault> {
        Ok(Some(Digest::Word(self.0)))
    }

    fn copy_from(&mut self, other: &mut Self) -> Result<(), Fault> {
        COPIES.set(COPIES.get() + 1);
        *self = *other;
        Ok(())
    }
}
