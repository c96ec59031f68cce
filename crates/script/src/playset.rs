//! okayworld's playsets, which js/playsets.js drives.

use std::sync::Arc;

use rquickjs::convert::List;
use rquickjs::{Function, Object, Persistent};
use thinwire_rollback::{Digest, Fault, Options, Rules, Simulation, StateSize, Step};

use crate::arguments::playset_lists;
use crate::engine::{
    BUILTIN_PREFIX, Engine, Limits, ObjectHandle, ScriptFile, on_large_stack, run_module,
    run_script,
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
        let source = Arc::new(ScriptFile::new(file, text, limits));
        let found: Vec<List<(String, String)>> = on_large_stack(limits, || {
            let mut engine = Engine::new(source.clone())?;
            let driver = register(&mut engine, &source)?;
            engine.call(&driver, "describe", ())
        })?;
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
    fn start(
        &self,
        _seed: u32,
        _: &Options,
        state: Option<&str>,
    ) -> Result<Box<dyn Simulation>, Fault> {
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
        self.engine.run(|ctx| {
            let run: Function = self.instance.clone().restore(ctx)?.get("step")?;
            run.call(playset_lists(ctx, step)?)
        })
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
