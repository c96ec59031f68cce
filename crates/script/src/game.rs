//! Native games, which js/game.js runs in the sandbox that the SDK uses too.

use std::sync::Arc;

use rquickjs::convert::List;
use rquickjs::{Ctx, Function, Module, Object, Persistent, Value};
use serde_json::{Map, json};
use thinwire_rollback::{
    Action, Declaration, Digest, Event, Fault, InputLayout, Play, Rules, Simulation, Step,
};

use crate::engine::{BUILTIN_PREFIX, Engine, Limits, ObjectHandle, ScriptFile, run_module};

/// A game.js that loads, and whose declaration is valid.
#[derive(Clone, Debug)]
pub struct Game {
    source: Arc<ScriptFile>,
    declaration: Declaration,
    declaration_json: String,
}

impl Game {
    /// Runs the top level of a game.js, and checks its declaration. Faults name it as `file`.
    pub fn load(file: &str, text: &str, limits: Limits) -> Result<Self, Fault> {
        Self::load_with(ScriptFile { file: file.into(), text: text.into(), limits }, |json| {
            Declaration::parse(json).map_err(Fault::new)
        })
    }

    /// Loads the source that a server sent with `declaration`. That server may be newer than this
    /// client, so the source may declare things that [`Game::load`] would refuse.
    pub fn from_server(text: &str, declaration: Declaration) -> Result<Self, Fault> {
        let source =
            ScriptFile { file: "game.js".into(), text: text.into(), limits: Limits::default() };
        Self::load_with(source, |_| Ok(declaration))
    }

    fn load_with(
        source: ScriptFile,
        declare: impl FnOnce(&str) -> Result<Declaration, Fault>,
    ) -> Result<Self, Fault> {
        let source = Arc::new(source);
        let declaration_json: String =
            Engine::new(source.clone())?.run(|ctx| call_driver(ctx, &source, "describe")?.get())?;
        let declaration =
            declare(&declaration_json).map_err(|fault| source.fault(fault.message))?;
        Ok(Self { source, declaration, declaration_json })
    }

    /// Its declaration.
    pub fn declaration(&self) -> &Declaration {
        &self.declaration
    }

    /// Its declaration as written: the default export without its functions.
    pub fn declaration_json(&self) -> &str {
        &self.declaration_json
    }

    /// The text of the file, which clients need to predict the game.
    pub fn source(&self) -> &str {
        &self.source.text
    }

    /// The first line after line `after` that uses `**`, whose result differs between engines.
    pub fn next_exponent(&self, after: u32) -> Option<u32> {
        // Only the parser can tell code from text. `*@*` is harmless in a comment, a string or a
        // regular expression, and a syntax error anywhere else.
        let ScriptFile { file, text, .. } = &*self.source;
        let mark = |(line, number): (&str, u32)| match number > after {
            true => line.replace("**", "*@*"),
            false => line.to_owned(),
        };
        let marked: String = text.split_inclusive('\n').zip(1..).map(mark).collect();
        let mut engine = Engine::new(self.source.clone()).ok()?;
        engine.run(|ctx| Module::declare(ctx.clone(), &**file, marked).map(drop)).err()?.line
    }

    /// Starts one room's game in a fresh runtime, from a saved state or else from its `setup`.
    pub fn simulation(&self, seed: u32, state: Option<&str>) -> Result<GameSimulation, Fault> {
        let Play::Rollback(declaration) = &self.declaration.play else {
            return Err(self.source.fault("a relay game has no rules to run"));
        };
        let mut engine = Engine::new(self.source.clone())?;
        let room = engine.run(|ctx| {
            Ok(Persistent::save(ctx, call_driver(ctx, &self.source, "start")?.get::<Object>()?))
        })?;
        let (input, frame_rate) = (declaration.input.clone(), self.declaration.frame_rate);
        let mut simulation = GameSimulation { room, engine, input, frame_rate, seed };
        match state {
            Some(state) => simulation.load(state)?,
            None => simulation.engine.call(&simulation.room, "setup", (seed,))?,
        }
        Ok(simulation)
    }
}

impl Rules for Game {
    fn start(&self, seed: u32, state: Option<&str>) -> Result<Box<dyn Simulation>, Fault> {
        Ok(Box::new(self.simulation(seed, state)?))
    }
}

/// Runs the game's file in the sandbox, and passes its default export to a function of the driver.
fn call_driver<'js>(
    ctx: &Ctx<'js>,
    source: &ScriptFile,
    function: &str,
) -> rquickjs::Result<Value<'js>> {
    let driver =
        run_module(ctx, &format!("{BUILTIN_PREFIX}game.js"), include_str!("../js/game.js"))?;
    let specifier = format!("{BUILTIN_PREFIX}stand-ins");
    let stand_ins = run_module(ctx, &specifier, &driver.get::<_, String>("STAND_INS")?)?;
    let confine: Function = driver.get("confine")?;
    let confined: String = confine.call((source.text.as_str(), specifier, stand_ins))?;
    let game: Value = run_module(ctx, &source.file, &confined)?.get("default")?;
    driver.get::<_, Function>(function)?.call((game,))
}

/// One room of a [`Game`]. It stays on the thread that made it.
pub struct GameSimulation {
    room: ObjectHandle,
    engine: Engine,
    input: InputLayout,
    frame_rate: u32,
    seed: u32,
}

/// What saving would do to a state. Each finding is a sentence that starts with a field's path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Audit {
    /// The first value that JSON cannot hold, such as NaN or a `Map`.
    pub lost: Option<String>,
    /// The first object that is in two places, and would come back as two objects.
    pub shared: Option<String>,
}

impl GameSimulation {
    /// Looks through the state for what would not survive saving.
    pub fn audit(&mut self) -> Result<Audit, Fault> {
        let List((lost, shared)) = self.engine.call(&self.room, "audit", ())?;
        Ok(Audit { lost, shared })
    }

    /// The sandbox's `Frame`, as JSON. Command arguments are inserted exactly as they were sent.
    pub fn frame(&self, step: &Step) -> String {
        let (mut joiners, mut leavers, mut commands) = (Vec::new(), Vec::new(), Vec::new());
        for Event { player, action, .. } in &step.events {
            match action {
                Action::Join { .. } => joiners.push(player),
                Action::Command { name, argument, .. } => {
                    let (name, argument) =
                        (json!(name), if argument.is_empty() { "null" } else { argument });
                    commands.push(format!(
                        r#"{{"player":{player},"name":{name},"argument":{argument}}}"#
                    ));
                }
                Action::Input(_) => {}
                Action::Leave => leavers.push(player),
            }
        }
        let (mut players, mut inputs) = (Vec::new(), Map::new());
        for (id, player) in &step.players {
            players.push(json!({ "id": id, "name": player.name, "user": player.profile }));
            inputs.insert(id.to_string(), self.input.unpack(&player.input).into());
        }
        let mut frame = json!({
            "seed": self.seed,
            "frameRate": self.frame_rate,
            "frame": step.frame,
            "joiners": joiners,
            "leavers": leavers,
        });
        frame["players"] = players.into();
        frame["inputs"] = inputs.into();
        format!(r#"{{"commands":[{}],{}"#, commands.join(","), &frame.to_string()[1..])
    }
}

impl Simulation for GameSimulation {
    fn step(&mut self, step: &Step) -> Result<(), Fault> {
        let frame = self.frame(step);
        self.engine.call(&self.room, "step", (frame,))
    }

    fn save(&mut self) -> Result<String, Fault> {
        self.engine.call(&self.room, "save", ())
    }

    fn load(&mut self, state: &str) -> Result<(), Fault> {
        self.engine.call(&self.room, "load", (state,))
    }

    fn hash(&mut self) -> Result<Option<Digest>, Fault> {
        self.engine.call(&self.room, "hash", ()).map(|word| Some(Digest::Word(word)))
    }
}
