//! Saves and hashes a game's state in one pass, without running JavaScript.
//!
//! A room does both once a second. The interpreter takes half a second to hash a megabyte, and
//! `JSON.stringify` up to a tenth of a second and a copy in the game's heap to save it. The
//! results here are exactly those of `JSON.stringify` and of `hash` in the SDK's sandbox.js.

use rquickjs::atom::PredefinedAtom;
use rquickjs::{Array, Atom, Ctx, Object, Type, Value};
use thinwire_rollback::{
    ArrayHasher, MAX_STATE_BYTES, ObjectHasher, hash, hash_number, hash_utf16,
};

/// Bounds the recursion, which runs outside QuickJS's own limit on the stack.
const MAX_DEPTH: usize = 128;

/// Writing continues past the state limit up to this size, so that the fault can say how large the
/// state is. Some bound is needed, since a small heap can hold one object in very many places.
pub(crate) const MAX_WRITTEN_BYTES: usize = 2 * MAX_STATE_BYTES;

/// The result of writing a state.
pub(crate) enum Written {
    /// The state as JSON, and its hash.
    Whole(String, u32),
    /// It is over [`MAX_WRITTEN_BYTES`].
    TooLarge,
    /// It is not plain data, or is nested too deeply, so it is left to the interpreter. The hash
    /// and the JSON of a function, or of an object with `toJSON`, follow different rules.
    Irregular,
}

/// Why the walk ends early.
enum Stop {
    Outcome(Written),
    Thrown(rquickjs::Error),
}

impl From<rquickjs::Error> for Stop {
    fn from(error: rquickjs::Error) -> Self {
        Self::Thrown(error)
    }
}

const IRREGULAR: Stop = Stop::Outcome(Written::Irregular);

pub(crate) fn write<'js>(ctx: &Ctx<'js>, state: &Value<'js>) -> rquickjs::Result<Written> {
    let mut writer = StateWriter {
        json: Vec::new(),
        ancestors: Vec::new(),
        object_prototype: Object::new(ctx.clone())?.get_prototype(),
    };
    match writer.value(state) {
        Ok(hash) => {
            let json = String::from_utf8(writer.json).expect("only whole characters are written");
            Ok(Written::Whole(json, hash))
        }
        Err(Stop::Outcome(written)) => Ok(written),
        Err(Stop::Thrown(error)) => Err(error),
    }
}

/// Each method appends a value's JSON, and returns its hash.
struct StateWriter<'js> {
    json: Vec<u8>,
    ancestors: Vec<Object<'js>>,
    object_prototype: Option<Object<'js>>,
}

impl<'js> StateWriter<'js> {
    fn value(&mut self, value: &Value<'js>) -> Result<u32, Stop> {
        if self.json.len() > MAX_WRITTEN_BYTES {
            return Err(Stop::Outcome(Written::TooLarge));
        }
        if let Some(number) = value.as_number().filter(|number| number.is_finite()) {
            // QuickJS holds many whole numbers as doubles, which are several times slower to print.
            match f64::from(number as i32) == number {
                true => self.json.extend(itoa::Buffer::new().format(number as i32).as_bytes()),
                false => self.json.extend(ryu_js::Buffer::new().format_finite(number).as_bytes()),
            }
            return Ok(hash_number(number));
        }
        if let Some(object) = value.as_object() {
            return self.container(object);
        }
        if let Some(string) = value.as_string() {
            return self.string(string.clone());
        }
        let (json, constant) = match value.type_of() {
            Type::Bool if value.as_bool() == Some(true) => ("true", true.into()),
            Type::Bool => ("false", false.into()),
            Type::Null | Type::Undefined | Type::Float => ("null", serde_json::Value::Null),
            _ => return Err(IRREGULAR),
        };
        self.json.extend(json.as_bytes());
        Ok(hash(&constant))
    }

    fn container(&mut self, object: &Object<'js>) -> Result<u32, Stop> {
        if self.ancestors.len() == MAX_DEPTH
            || self.ancestors.contains(object)
            || object.is_proxy()
            || object.is_function()
            || object.get::<_, Value>(PredefinedAtom::ToJSON)?.is_function()
        {
            return Err(IRREGULAR);
        }
        self.ancestors.push(object.clone());
        let hash = match object.as_array() {
            Some(array) => self.array(array)?,
            None if self.wraps_a_primitive(object)? => return Err(IRREGULAR),
            None => self.object(object)?,
        };
        self.ancestors.pop();
        Ok(hash)
    }

    /// Whether `JSON.stringify` would unwrap it, as it does `new Number(1)` and
    /// `JSON.rawJSON("1")`.
    fn wraps_a_primitive(&self, object: &Object<'js>) -> rquickjs::Result<bool> {
        let prototype = object.get_prototype();
        if prototype == self.object_prototype {
            return Ok(false);
        }
        if prototype.is_none() {
            return object.contains_key("rawJSON");
        }
        use PredefinedAtom::{BigInt, Boolean, Number, String};
        for class in [BigInt, Boolean, Number, String] {
            if object.is_instance_of(object.ctx().globals().get::<_, Value>(class)?) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn array(&mut self, array: &Array<'js>) -> Result<u32, Stop> {
        let mut hasher = ArrayHasher::default();
        self.json.push(b'[');
        for index in 0..array.len() {
            if index > 0 {
                self.json.push(b',');
            }
            hasher.push(self.value(&array.get(index)?)?);
        }
        self.json.push(b']');
        Ok(hasher.finish())
    }

    fn object(&mut self, object: &Object<'js>) -> Result<u32, Stop> {
        let mut hasher = ObjectHasher::default();
        self.json.push(b'{');
        let start = self.json.len();
        for key in object.keys::<Atom>() {
            let key = key?;
            let value: Value = object.get(key.clone())?;
            if value.is_undefined() {
                continue;
            }
            if self.json.len() > start {
                self.json.push(b',');
            }
            let key_hash = self.string(key.to_js_string()?)?;
            self.json.push(b':');
            hasher.insert(key_hash, self.value(&value)?);
        }
        self.json.push(b'}');
        Ok(hasher.finish())
    }

    fn string(&mut self, string: rquickjs::String<'js>) -> Result<u32, Stop> {
        let wtf8 = string.to_cstring()?;
        if let Ok(text) = str::from_utf8(wtf8.as_bytes()) {
            serde_json::to_writer(&mut self.json, text).expect("a vector takes every write");
            return Ok(hash_utf16(text.encode_utf16()));
        }
        let units = decode_wtf8(wtf8.as_bytes());
        self.json.push(b'"');
        for character in char::decode_utf16(units.iter().copied()) {
            let quoted = match character {
                Ok(character) => serde_json::Value::from(character.to_string()).to_string(),
                Err(lone) => format!(r#""\u{:x}""#, lone.unpaired_surrogate()),
            };
            self.json.extend(&quoted.as_bytes()[1..quoted.len() - 1]);
        }
        self.json.push(b'"');
        Ok(hash_utf16(units))
    }
}

/// The UTF-16 units of WTF-8, which is UTF-8 that may also have unpaired surrogates.
fn decode_wtf8(mut bytes: &[u8]) -> Vec<u16> {
    let mut units = Vec::new();
    while let Some(chunk) = bytes.utf8_chunks().next() {
        units.extend(chunk.valid().encode_utf16());
        let [_, high, low, rest @ ..] = &bytes[chunk.valid().len()..] else { break };
        units.push(0xd000 | u16::from(high & 0x3f) << 6 | u16::from(low & 0x3f));
        bytes = rest;
    }
    units
}
