//! Native games, which js/game.js runs in the sandbox that the SDK uses too.

use std::sync::Arc;

use rquickjs::{Ctx, Exception, Function, Module, Object, Persistent, Value};
use thinwire_rollback::{
    Call, Declaration, Digest, Fault, Features, Options, OutcomeCollector, Play, Rules, Simulation,
    StateSize, Step,
};

use crate::arguments::FrameBuilder;
use crate::audit::{Audit, audit};
use crate::calls::read_call;
use crate::console::Moment;
use crate::diagnostics::{Diagnostics, Tracer};
use crate::engine::{
    BUILTIN_PREFIX, Engine, Limits, ObjectHandle, ScriptFile, on_large_stack, run_module,
};
use crate::state_watch::StateWatch;
use crate::state_writer::{self, MAX_WRITTEN_BYTES, Written};

/// A game.js that loads, and whose declaration is valid.
#[derive(Clone, Debug)]
pub struct Game {
    pub(crate) source: Arc<ScriptFile>,
    declaration: Declaration,
    declaration_json: String,
    features: Features,
}

impl Game {
    /// Runs the top level of a game.js, and checks its declaration. Faults name it as `file`.
    pub fn load(file: &str, text: &str, limits: Limits) -> Result<Self, Fault> {
        Self::load_with(ScriptFile::new(file, text, limits), parse_declaration)
    }

    /// Like [`Game::load`] with the default limits, but with stack traces and other diagnostics.
    pub fn load_traced(file: &str, text: &str, diagnostics: Diagnostics) -> Result<Self, Fault> {
        let source = ScriptFile::new(file, text, Limits::default());
        let tracer = Some(Tracer::new(diagnostics));
        Self::load_with(ScriptFile { tracer, ..source }, parse_declaration)
    }

    /// Loads the source that a server sent with `declaration`. That server may be newer than this
    /// client, so the source may declare things that [`Game::load`] would refuse.
    pub fn from_server(text: &str, declaration: Declaration) -> Result<Self, Fault> {
        Self::load_with(ScriptFile::new("game.js", text, Limits::default()), |_| Ok(declaration))
    }

    fn load_with(
        source: ScriptFile,
        declare: impl FnOnce(&str) -> Result<Declaration, Fault>,
    ) -> Result<Self, Fault> {
        let source = Arc::new(source);
        let declaration_json: String = on_large_stack(source.limits, || {
            Engine::new(source.clone())?.run(|ctx| call_driver(ctx, &source, "describe")?.get())
        })?;
        let declaration =
            declare(&declaration_json).map_err(|fault| source.fault(fault.message))?;
        // Only a newer server's source can fail here, and its clients get their states from it.
        let features = Features::parse(&declaration_json).unwrap_or_default();
        Ok(Self { source, declaration, declaration_json, features })
    }

    /// Its declaration.
    pub fn declaration(&self) -> &Declaration {
        &self.declaration
    }

    /// Its declaration as written: the default export without its functions.
    pub fn declaration_json(&self) -> &str {
        &self.declaration_json
    }

    /// Its options and leaderboards.
    pub fn features(&self) -> &Features {
        &self.features
    }

    /// The text of the file, which clients need to predict the game.
    pub fn source(&self) -> &str {
        &self.source.text
    }

    /// The first line after line `after` that uses `**`, whose result differs between engines.
    pub fn next_exponent(&self, after: u32) -> Option<u32> {
        // Only the parser can tell code from text. `*@*` is harmless in a comment, a string or a
        // regular expression, and a syntax error anywhere else.
        let ScriptFile { file, text, limits, .. } = &*self.source;
        let mark = |(line, number): (&str, u32)| match number > after {
            true => line.replace("**", "*@*"),
            false => line.to_owned(),
        };
        let marked: String = text.split_inclusive('\n').zip(1..).map(mark).collect();
        let mut engine = Engine::new(ScriptFile::new(file, "", *limits).into()).ok()?;
        engine.run(|ctx| Module::declare(ctx.clone(), &**file, marked).map(drop)).err()?.line
    }

    /// Starts one room's game in a fresh runtime, from a saved state or else from its `setup`
    /// with the default options.
    pub fn simulation(&self, seed: u32, state: Option<&str>) -> Result<GameSimulation, Fault> {
        self.simulation_with(seed, &self.features.options.defaults(), state)
    }

    /// Like [`Game::simulation`], with these options.
    pub fn simulation_with(
        &self,
        seed: u32,
        options: &Options,
        state: Option<&str>,
    ) -> Result<GameSimulation, Fault> {
        let mut simulation = self.without_state(seed)?;
        match state {
            Some(state) => simulation.load(state)?,
            None => {
                simulation.setup(options)?;
                simulation.watch_state(None)?;
                // Clients get state 0 as JSON, in which no two places share an object.
                let state = simulation.save()?;
                simulation.load(&state)?;
            }
        }
        Ok(simulation)
    }

    /// Looks through what `setup` returns for what would not survive saving.
    pub fn audit_setup(&self, seed: u32, options: &Options) -> Result<Audit, Fault> {
        let mut simulation = self.without_state(seed)?;
        simulation.setup(options)?;
        simulation.audit()
    }

    fn without_state(&self, seed: u32) -> Result<GameSimulation, Fault> {
        self.without_state_in(Engine::new(self.source.clone())?, seed)
    }

    pub(crate) fn without_state_in(
        &self,
        mut engine: Engine,
        seed: u32,
    ) -> Result<GameSimulation, Fault> {
        let Play::Rollback(declaration) = &self.declaration.play else {
            return Err(self.source.fault("a relay game has no rules to run"));
        };
        engine.enter(Moment::Reloading);
        let warn = self.source.tracer.as_ref().and_then(|it| it.diagnostics.warnings.clone());
        let watch = warn.map(StateWatch::new);
        let room = engine.run(|ctx| {
            Ok(Persistent::save(ctx, call_driver(ctx, &self.source, "start")?.get::<Object>()?))
        })?;
        let (input, frame_rate) = (declaration.input.clone(), self.declaration.frame_rate);
        let frames = FrameBuilder { input, frame_rate, seed };
        let may_list = !self.has_own_listing();
        Ok(GameSimulation { room, engine, watch, frames, calls: Vec::new(), may_list })
    }

    /// Release 4c872d6 gave the name `listing` no meaning, so a game of that time may have a method
    /// of its own by that name. Such a game calls it itself, and declares nothing newer.
    fn has_own_listing(&self) -> bool {
        self.features == Features::default() && self.source.text.contains(".listing(")
    }
}

impl Rules for Game {
    fn start(
        &self,
        seed: u32,
        options: &Options,
        state: Option<&str>,
    ) -> Result<Box<dyn Simulation>, Fault> {
        Ok(Box::new(self.simulation_with(seed, options, state)?))
    }

    fn outcome_collector(&self) -> OutcomeCollector {
        OutcomeCollector::new(&self.features, self.declaration.frame_rate)
    }
}

fn parse_declaration(json: &str) -> Result<Declaration, Fault> {
    Declaration::parse(json).map_err(Fault::new)
}

/// Runs the game's file in the sandbox, and passes its default export to a function of the driver.
pub(crate) fn call_driver<'js>(
    ctx: &Ctx<'js>,
    source: &ScriptFile,
    function: &str,
) -> rquickjs::Result<Value<'js>> {
    let specifier = format!("{BUILTIN_PREFIX}game.js");
    let driver = run_module(ctx, &specifier, include_str!("../js/game.js"))?;
    let shadow_globals: Function = driver.get("shadowGlobals")?;
    let confined: String = shadow_globals.call((source.text.as_str(), specifier))?;
    if let Some(tracer) = &source.tracer {
        tracer.prefix_bytes.get_or_init(|| confined.len().saturating_sub(source.text.len()));
    }
    let game: Value = run_module(ctx, &source.file, &confined)?.get("default")?;
    driver.get::<_, Function>(function)?.call((game,))
}

/// One room of a [`Game`]. It stays on the thread that made it.
pub struct GameSimulation {
    pub(crate) room: ObjectHandle,
    pub(crate) engine: Engine,
    watch: Option<StateWatch>,
    frames: FrameBuilder,
    /// The calls of `emit`, `save`, `score` and `report` that the last frame made.
    calls: Vec<Call>,
    may_list: bool,
}

impl GameSimulation {
    /// Looks through the state for what would not survive saving.
    pub fn audit(&mut self) -> Result<Audit, Fault> {
        self.engine.run(|ctx| audit(ctx, self.room.clone().restore(ctx)?.get("state")?))
    }

    fn watch_state(&mut self, frame: Option<thinwire_rollback::Frame>) -> Result<(), Fault> {
        let Some(mut watch) = self.watch.take() else { return Ok(()) };
        watch.after(frame, || self.audit()).map(|()| self.watch = Some(watch))
    }

    fn setup(&mut self, options: &Options) -> Result<(), Fault> {
        self.engine.enter(Moment::Setup);
        let options = serde_json::to_string(options).expect("its keys are strings");
        self.engine.call(&self.room, "setup", (self.frames.seed, options))
    }

    /// The state as JSON and its hash, or `None` if they have to be computed in JavaScript.
    fn write(&mut self) -> Result<Option<(String, u32)>, Fault> {
        let written = self
            .engine
            .run(|ctx| state_writer::write(ctx, &self.room.clone().restore(ctx)?.get("state")?));
        match written? {
            Written::Whole(json, hash) => {
                StateSize(json.len()).check().map(|()| Some((json, hash)))
            }
            Written::TooLarge => {
                Err(Fault::state_too_large(format_args!("over {}", StateSize(MAX_WRITTEN_BYTES))))
            }
            Written::Irregular => Ok(None),
        }
    }

    fn save_in_interpreter(&mut self) -> Result<String, Fault> {
        let json: String = self.engine.call(&self.room, "save", ())?;
        StateSize(json.len()).check().map(|()| json)
    }

    fn hash_in_interpreter(&mut self) -> Result<u32, Fault> {
        self.engine.call(&self.room, "hash", ())
    }

    /// The sandbox's `Frame` as JSON, for running the same step in another engine.
    pub fn frame(&mut self, step: &Step) -> Result<String, Fault> {
        self.engine.run(|ctx| {
            let json = ctx.json_stringify(self.frames.build(ctx, step)?)?;
            json.expect("an object has JSON").to_string()
        })
    }
}

impl Simulation for GameSimulation {
    fn step(&mut self, step: &Step) -> Result<(), Fault> {
        self.engine.enter(Moment::Frame(step.frame));
        let calls: Option<Vec<String>> = self.engine.run(|ctx| {
            let run: Function = self.room.clone().restore(ctx)?.get("step")?;
            run.call((self.frames.build(ctx, step)?,))
        })?;
        self.calls = calls.iter().flatten().map(|it| read_call(it)).collect::<Result<_, _>>()?;
        self.watch_state(Some(step.frame))
    }

    fn take_calls(&mut self) -> Vec<Call> {
        std::mem::take(&mut self.calls)
    }

    fn listing(&mut self) -> Result<Option<serde_json::Value>, Fault> {
        if !self.may_list {
            return Ok(None);
        }
        let json: Option<String> = self.engine.call(&self.room, "listing", ())?;
        (json.as_deref().map(serde_json::from_str).transpose())
            .map_err(|cause| Fault::new(format!("what `listing` gave cannot be read: {cause}")))
    }

    fn needs_rules_2(&mut self) -> Result<bool, Fault> {
        self.engine.run(|ctx| self.room.clone().restore(ctx)?.get("needsRules2"))
    }

    fn save(&mut self) -> Result<String, Fault> {
        self.write()?.map_or_else(|| self.save_in_interpreter(), |(json, _)| Ok(json))
    }

    /// To save memory, the old state is dropped first and the text is never copied to the game's
    /// heap.
    fn load(&mut self, state: &str) -> Result<(), Fault> {
        let loaded = self.engine.run(|ctx| {
            let room = self.room.clone().restore(ctx)?;
            room.set("state", ())?;
            room.set("state", parse(ctx, state)?)
        });
        loaded.map_err(|Fault { message, .. }| {
            let size = StateSize(state.len());
            Fault::new(format!("the state is {size} as JSON, and cannot be loaded: {message}"))
        })
    }

    fn hash(&mut self) -> Result<Option<Digest>, Fault> {
        let hash =
            self.write()?.map_or_else(|| self.hash_in_interpreter(), |(_, hash)| Ok(hash))?;
        Ok(Some(Digest::Word(hash)))
    }

    fn save_and_hash(&mut self) -> Result<(String, Option<Digest>), Fault> {
        let (json, hash) = match self.write()? {
            Some(both) => both,
            None => (self.save_in_interpreter()?, self.hash_in_interpreter()?),
        };
        Ok((json, Some(Digest::Word(hash))))
    }
}

fn parse<'js>(ctx: &Ctx<'js>, json: &str) -> rquickjs::Result<Value<'js>> {
    ctx.json_parse(json).map_err(|error| match error.is_exception().then(|| ctx.catch()) {
        // The heap was too full for an error. The half-built value has been freed since.
        Some(thrown) if thrown.is_null() => Exception::throw_internal(ctx, "out of memory"),
        Some(thrown) => ctx.throw(thrown),
        None => error,
    })
}
