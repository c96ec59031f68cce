//! A game's `bot`, which decides what a simulated player does.

use rquickjs::{Function, Persistent, Value as JsValue};
use serde_json::{Map, Value};
use thinwire_rollback::{Action, Fault, Frame, Play, PlayerId, RollbackDeclaration};

use crate::console::Moment;
use crate::engine::{BUILTIN_PREFIX, Engine, ObjectHandle, run_module};
use crate::game::{Game, call_driver};

const SHAPE: &str = "{ input, commands: [{ name, argument }] }";

/// A game's `bot`, in a runtime of its own. Whatever it keeps outside the state cannot reach the
/// rules.
pub struct Bot {
    driver: ObjectHandle,
    engine: Engine,
    declaration: RollbackDeclaration,
    seed: u32,
}

impl Bot {
    /// Starts the game's `bot`, if it has one. `seed` feeds its random source.
    pub fn start(game: &Game, seed: u32) -> Result<Option<Self>, Fault> {
        let Play::Rollback(declaration) = &game.declaration().play else { return Ok(None) };
        let mut engine = Engine::new(game.source.clone())?;
        engine.enter(Moment::Reloading);
        let driver = engine.run(|ctx| {
            let bot: Option<Function> = call_driver(ctx, &game.source, "botOf")?.get()?;
            let Some(bot) = bot else { return Ok(None) };
            let name = format!("{BUILTIN_PREFIX}bot.js");
            let module = run_module(ctx, &name, include_str!("../js/bot.js"))?;
            let driver: rquickjs::Object = module.get::<_, Function>("start")?.call((bot,))?;
            Ok(Some(Persistent::save(ctx, driver)))
        })?;
        Ok(driver.map(|driver| Self { driver, engine, declaration: declaration.clone(), seed }))
    }

    /// Gives the bot a saved state, on which it acts from now on.
    pub fn show(&mut self, state: &str) -> Result<(), Fault> {
        self.engine.run(|ctx| {
            let show: Function = self.driver.clone().restore(ctx)?.get("show")?;
            // Drop the old state first, so that the heap need not hold two.
            show.call::<_, ()>((JsValue::new_null(ctx.clone()),))?;
            show.call((ctx.json_parse(state)?,))
        })
    }

    /// What `player` does on this frame: their commands, and then the input that they hold.
    pub fn act(&mut self, frame: Frame, player: PlayerId) -> Result<Vec<Action>, Fault> {
        self.engine.enter(Moment::Frame(frame));
        let seed = self.seed ^ player.wrapping_mul(0x9e37_79b9);
        let json: String = self.engine.call(&self.driver, "ask", (seed, frame as f64, player))?;
        let answer =
            serde_json::from_str(&json).map_err(|error| format!("it cannot be sent: {error}"));
        answer.and_then(|answer| self.read(&answer)).map_err(|problem| {
            let start: String = json.chars().take(200).collect();
            let cut = if start.len() < json.len() { "…" } else { "" };
            Fault::new(format!("`bot` returned {start}{cut}, but {problem}"))
        })
    }

    fn read(&self, answer: &Value) -> Result<Vec<Action>, String> {
        let wrong_shape = || format!("it must return {SHAPE}");
        let answer = fields(answer, ["input", "commands"]).ok_or_else(wrong_shape)?;
        let mut actions = Vec::new();
        if let Some(commands) = answer.get("commands") {
            for command in commands.as_array().ok_or_else(wrong_shape)? {
                let command = fields(command, ["name", "argument"]).ok_or_else(wrong_shape)?;
                let name = command.get("name").and_then(Value::as_str).ok_or_else(wrong_shape)?;
                actions.push(self.command(name, command.get("argument"), &actions)?);
            }
        }
        let at_rest = Map::new();
        let input = answer.get("input").map_or(Some(&at_rest), Value::as_object);
        let input = self.declaration.input.pack(input.ok_or_else(wrong_shape)?);
        actions.push(Action::Input(input.map_err(|error| error.to_string())?));
        Ok(actions)
    }

    fn command(
        &self,
        name: &str,
        argument: Option<&Value>,
        earlier: &[Action],
    ) -> Result<Action, String> {
        let index = (self.declaration.command_index(name))
            .ok_or_else(|| format!("the game declares no command named {name}"))?;
        let declared = &self.declaration.commands[index];
        let argument = argument.map(Value::to_string).unwrap_or_default();
        if argument.len() > declared.max_bytes {
            let (bytes, limit) = (argument.len(), declared.max_bytes);
            return Err(format!(
                "the argument of {name} has {bytes} bytes, and its maxBytes is {limit}"
            ));
        }
        let is_same =
            |it: &&Action| matches!(it, Action::Command { name, .. } if *name == declared.name);
        if earlier.iter().filter(is_same).count() >= declared.per_frame.into() {
            return Err(format!("the perFrame of {name} is {}", declared.per_frame));
        }
        Ok(Action::Command { name: declared.name.clone(), argument: argument.into(), serial: 0 })
    }
}

/// The value as an object, if it is one and has no other keys.
fn fields<'a>(value: &'a Value, keys: [&str; 2]) -> Option<&'a Map<String, Value>> {
    value.as_object().filter(|object| object.keys().all(|key| keys.contains(&key.as_str())))
}
