//! okayworld's playsets, which js/playsets.js drives.

use std::sync::Arc;

use rquickjs::convert::List;
use rquickjs::{Function, Object, Persistent};
use serde_json::json;
use thinwire_rollback::{Action, Digest, Event, Fault, Rules, Simulation, StateSize, Step};

use crate::engine::{
    BUILTIN_PREFIX, Engine, Limits, ObjectHandle, ScriptFile, run_module, run_script,
};

/// One of the playsets that a script registers.
///
/// JavaScript strings need not be valid Unicode, so inputs, arguments and saved states are JSON
/// string literals. A state to load may also be any other JSON value, which is used as it is.
#[derive(Clone, Debug)]
pub struct Playset {
    source: Arc<ScriptFile>,
    name: String,
    limits: String,
}

impl Playset {
    /// Runs a playsets script, and returns all that it registers. Faults name it as `file`.
    pub fn load_all(file: &str, text: &str, limits: Limits) -> Result<Vec<Self>, Fault> {
        let source = Arc::new(ScriptFile { file: file.into(), text: text.into(), limits });
        let mut engine = Engine::new(source.clone())?;
        let driver = register(&mut engine, &source)?;
        let found: Vec<List<(String, String)>> = engine.call(&driver, "describe", ())?;
        if found.is_empty() {
            return Err(source.fault("the script never calls registerPlayset"));
        }
        let playset = |List((name, limits))| Self { source: source.clone(), name, limits };
        Ok(found.into_iter().map(playset).collect())
    }

    /// What its `getName` returns.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it lets a controller send, as JSON: `{commands: {name: perFrame}, input, argument}`.
    pub fn limits(&self) -> &str {
        &self.limits
    }
}

impl Rules for Playset {
    fn start(&self, _seed: u32, state: Option<&str>) -> Result<Box<dyn Simulation>, Fault> {
        let state =
            state.ok_or_else(|| Fault::new("a playset needs a saved state to start from"))?;
        let mut engine = Engine::new(self.source.clone())?;
        let driver = register(&mut engine, &self.source)?;
        let instance = engine.run(|ctx| {
            let start: Function = driver.restore(ctx)?.get("start")?;
            Ok(Persistent::save(ctx, start.call::<_, Object>((self.name(),))?))
        })?;
        let mut simulation = PlaysetSimulation { instance, engine };
        simulation.load(state)?;
        Ok(Box::new(simulation))
    }
}

/// Runs the script, and returns the driver's exports.
fn register(engine: &mut Engine, source: &ScriptFile) -> Result<ObjectHandle, Fault> {
    engine.run(|ctx| {
        let name = format!("{BUILTIN_PREFIX}playsets.js");
        let driver = run_module(ctx, &name, include_str!("../js/playsets.js"))?;
        run_script(ctx, source)?;
        Ok(Persistent::save(ctx, driver))
    })
}

struct PlaysetSimulation {
    instance: ObjectHandle,
    engine: Engine,
}

impl Simulation for PlaysetSimulation {
    fn step(&mut self, step: &Step) -> Result<(), Fault> {
        self.engine.call(&self.instance, "step", (arguments(step),))
    }

    fn save(&mut self) -> Result<String, Fault> {
        let state: String = self.engine.call(&self.instance, "save", ())?;
        StateSize(state.len()).check().map(|()| state)
    }

    fn load(&mut self, state: &str) -> Result<(), Fault> {
        self.engine.call(&self.instance, "load", (state,)).map_err(|fault| Fault {
            message: format!("the saved state cannot be read: {}", fault.message),
            ..fault
        })
    }

    fn hash(&mut self) -> Result<Option<Digest>, Fault> {
        let json: Option<String> = self.engine.call(&self.instance, "hash", ())?;
        Ok(json.map(|json| json.parse().map_or(Digest::Json(json), Digest::Word)))
    }
}

/// The lists that `advanceGameState` takes, as a JSON array.
fn arguments(step: &Step) -> String {
    let [mut connects, mut commands, mut disconnects] = [const { Vec::new() }; 3];
    for Event { player, action, .. } in &step.events {
        match action {
            Action::Join { name, profile } => {
                connects.push(json!({ "c": player, "u": name, "d": profile }).to_string());
            }
            Action::Command { name, argument, .. } => {
                commands.push(format!(r#"{{"c":{player},"o":{},"a":{argument}}}"#, json!(name)));
            }
            Action::Input(_) => {}
            Action::Leave => disconnects.push(player.to_string()),
        }
    }
    let input = |(id, input): (_, &[u8])| {
        let literal =
            if input.is_empty() { r#""""#.into() } else { String::from_utf8_lossy(input) };
        format!(r#"{{"c":"{id}","i":{literal}}}"#)
    };
    let mut inputs: Vec<_> = step.players.iter().map(|(id, at)| input((id, &at.input))).collect();
    // Match okayworld's client, which sorts these ids as strings: "10" before "9". Sorting whole
    // entries does that, since each starts with its id and a quote sorts before any digit.
    inputs.sort();
    let lists = [connects, commands, inputs, disconnects].map(|list| list.join(","));
    format!("[[{}]]", lists.join("],["))
}
