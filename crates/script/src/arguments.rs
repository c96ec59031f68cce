//! Builds what the rules are given for one frame, directly on the JavaScript heap.
//!
//! Writing it as JSON and parsing that would cost more than a frame of most games. Rules may keep
//! or change their arguments, so every frame gets new objects, just as `JSON.parse` would make
//! them.

use rquickjs::object::Property;
use rquickjs::{Array, Atom, Ctx, IntoJs, Object, Result, Value};
use thinwire_rollback::{Action, Event, InputLayout, Step};

/// Builds the frames of a native room, from the values that they all share.
pub(crate) struct FrameBuilder {
    pub(crate) input: InputLayout,
    pub(crate) frame_rate: u32,
    pub(crate) seed: u32,
}

impl FrameBuilder {
    /// The `Frame` of the SDK's sandbox.js.
    pub(crate) fn build<'js>(&self, ctx: &Ctx<'js>, step: &Step) -> Result<Object<'js>> {
        let [mut players, mut joiners, mut leavers, mut commands] = [const { Vec::new() }; 4];
        let mut saved = None;
        for Event { player: id, action, .. } in &step.events {
            let player = id.into_js(ctx)?;
            match action {
                Action::Join { .. } => joiners.push(player),
                Action::Saved(json) => {
                    let by_id = saved.take().map_or_else(|| Object::new(ctx.clone()), Ok)?;
                    define(&by_id, Atom::from_u32(ctx.clone(), *id)?, ctx.json_parse(&**json)?)?;
                    saved = Some(by_id);
                }
                Action::Command { name, argument, .. } => {
                    let argument =
                        ctx.json_parse(if argument.is_empty() { "null" } else { argument })?;
                    let keys = atoms(ctx, ["player", "name", "argument"])?;
                    commands.push(object(ctx, &keys, [player, text(ctx, name)?, argument])?);
                }
                Action::Owner | Action::Input(_) => {}
                Action::Leave => leavers.push(player),
            }
        }
        let inputs = Object::new(ctx.clone())?;
        let player_keys = atoms(ctx, ["id", "name", "user"])?;
        let input_keys = atoms(ctx, self.input.names())?;
        for (&id, player) in &step.players {
            let values = [id.into_js(ctx)?, text(ctx, &player.name)?, text(ctx, &player.profile)?];
            players.push(object(ctx, &player_keys, values)?);
            let input = self.input.values(&player.input).map(|value| match value.as_f64() {
                Some(number) => Value::new_number(ctx.clone(), number),
                None => Value::new_bool(ctx.clone(), value == true),
            });
            define(&inputs, Atom::from_u32(ctx.clone(), id)?, object(ctx, &input_keys, input)?)?;
        }
        let frame = Object::new(ctx.clone())?;
        for (key, value) in [
            ("seed", self.seed.into_js(ctx)?),
            ("frameRate", self.frame_rate.into_js(ctx)?),
            ("frame", Value::new_number(ctx.clone(), step.frame as f64)),
            ("players", array(ctx, players)?),
            ("joiners", array(ctx, joiners)?),
            ("leavers", array(ctx, leavers)?),
            ("inputs", inputs.into_value()),
            ("commands", array(ctx, commands)?),
            ("owner", step.owner().into_js(ctx)?),
            ("saved", saved.into_js(ctx)?),
        ] {
            define(&frame, Atom::from_str(ctx.clone(), key)?, value)?;
        }
        Ok(frame)
    }
}

/// The lists that a playset's `advanceGameState` takes: connects, commands, inputs and disconnects.
pub(crate) fn playset_lists<'js>(
    ctx: &Ctx<'js>,
    step: &Step,
) -> Result<(Value<'js>, Value<'js>, Value<'js>, Value<'js>)> {
    let [mut connects, mut commands, mut inputs, mut disconnects] = [const { Vec::new() }; 4];
    for Event { player, action, .. } in &step.events {
        let id = player.into_js(ctx)?;
        match action {
            Action::Join { name, profile } => {
                let values = [id, text(ctx, name)?, text(ctx, profile)?];
                connects.push(object(ctx, &atoms(ctx, ["c", "u", "d"])?, values)?);
            }
            Action::Command { name, argument, .. } => {
                let values = [id, text(ctx, name)?, string_literal(ctx, argument.as_bytes())?];
                commands.push(object(ctx, &atoms(ctx, ["c", "o", "a"])?, values)?);
            }
            Action::Saved(_) | Action::Owner | Action::Input(_) => {}
            Action::Leave => disconnects.push(id),
        }
    }
    // Match okayworld's client, which has these ids as strings and sorts them so: "10" before "9".
    let mut players: Vec<_> = step.players.iter().map(|(id, it)| (id.to_string(), it)).collect();
    players.sort_by(|(a, _), (b, _)| a.cmp(b));
    let keys = atoms(ctx, ["c", "i"])?;
    for (id, player) in players {
        inputs.push(object(ctx, &keys, [text(ctx, &id)?, string_literal(ctx, &player.input)?])?);
    }
    let list = |items| array(ctx, items);
    Ok((list(connects)?, list(commands)?, list(inputs)?, list(disconnects)?))
}

/// Parses a JSON string literal. Empty input gives the empty string.
fn string_literal<'js>(ctx: &Ctx<'js>, literal: &[u8]) -> Result<Value<'js>> {
    match literal {
        [] => text(ctx, ""),
        [b'"', plain @ .., b'"'] if !plain.contains(&b'\\') => {
            text(ctx, &String::from_utf8_lossy(plain))
        }
        _ => ctx.json_parse(literal),
    }
}

fn text<'js>(ctx: &Ctx<'js>, text: &str) -> Result<Value<'js>> {
    text.into_js(ctx)
}

fn atoms<'js, 'a>(
    ctx: &Ctx<'js>,
    names: impl IntoIterator<Item = &'a str>,
) -> Result<Vec<Atom<'js>>> {
    names.into_iter().map(|name| Atom::from_str(ctx.clone(), name)).collect()
}

fn object<'js>(
    ctx: &Ctx<'js>,
    keys: &[Atom<'js>],
    values: impl IntoIterator<Item = Value<'js>>,
) -> Result<Value<'js>> {
    let object = Object::new(ctx.clone())?;
    keys.iter().zip(values).try_for_each(|(key, value)| define(&object, key.clone(), value))?;
    Ok(object.into_value())
}

fn array<'js>(ctx: &Ctx<'js>, items: Vec<Value<'js>>) -> Result<Value<'js>> {
    let array = Array::new(ctx.clone())?;
    for (index, item) in (0..).zip(items) {
        define(array.as_object(), Atom::from_u32(ctx.clone(), index)?, item)?;
    }
    Ok(array.into_value())
}

/// Unlike an assignment, this ignores whatever the rules have done to `Object.prototype`.
fn define<'js>(object: &Object<'js>, key: Atom<'js>, value: Value<'js>) -> Result<()> {
    object.prop(key, Property::from(value).writable().enumerable().configurable())
}
