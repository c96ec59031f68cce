//! Reads serverstate.json, as the original server saved it or as someone wrote it by hand.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::value::RawValue;
use thinwire_rollback::PlayerId;

use super::js_string::{self, JsString};
use super::world::{SavedController, World};
use super::{Password, Settings, json};

/// Everything in a serverstate.json.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServerState {
    /// Its `config`, if it has one.
    pub settings: Option<Settings>,
    /// Its users, by name.
    pub users: BTreeMap<String, ImportedUser>,
    /// Its instances, by name.
    pub worlds: BTreeMap<String, World>,
    /// An id above that of every controller so far.
    pub next_controller: PlayerId,
    /// What was ignored.
    pub warnings: Vec<String>,
}

/// An account in a serverstate.json.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImportedUser {
    /// How to check its password.
    pub secret: Secret,
    /// Its profile.
    pub config: String,
    /// Whether it may shut the server down.
    pub admin: bool,
    /// The address that signed it up, if one did.
    pub sign_up_address: Option<String>,
}

/// The two ways in which a serverstate.json holds a password.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Secret {
    /// `plaintextPassword`.
    Plain(Password),
    /// `password`, which is `salt#hex(sha256(salt + password))`.
    Sha256(Password),
}

/// Why a file is not a serverstate.json. No variant repeats a value, which might be a password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ServerStateError {
    /// Its bytes are not Unicode text.
    #[error("line {0} is not valid text: save the file as UTF-8")]
    Encoding(usize),
    /// It is not JSON, for the reason given.
    #[error("it is not JSON: {0}")]
    Syntax(String),
    /// A field is missing or wrong.
    #[error("{path} {problem}")]
    Field {
        /// Where it is, such as `users.ann.admin`.
        path: String,
        /// What is wrong with it.
        problem: &'static str,
    },
}

type Result<T> = std::result::Result<T, ServerStateError>;

impl ServerState {
    /// Reads the file's bytes, which are UTF-8 unless a byte order mark says UTF-16.
    pub fn parse(file: &[u8]) -> Result<Self> {
        let text = decode(file)?;
        let json = serde_json::from_str(&text).map_err(|error| syntax_error(&text, &error))?;
        let mut root = Field { path: String::new(), json }.object()?;
        let mut warnings = Vec::new();

        let settings = root.optional("config", |config| settings(config, &mut warnings))?;
        let users = root.optional("users", |all| all.map(|it| user(it, &mut warnings)))?;
        let worlds = root.optional("instances", |all| all.map(|it| world(it, &mut warnings)))?;
        if settings.is_none() && users.is_none() && worlds.is_none() {
            return Err(root.field.error("needs config, users or instances"));
        }
        let (users, worlds) = (users.unwrap_or_default(), worlds.unwrap_or_default());
        // A hand-edited counter may be too low, so it is raised above every id in use.
        let in_use = worlds.values().flat_map(|world| world.controllers.keys());
        let next_controller = root.optional("nextControllerID", Field::number)?.unwrap_or(1);
        let next_controller = in_use.map(|id| id.saturating_add(1)).fold(next_controller, u32::max);
        root.finish(&mut warnings);
        Ok(Self { settings, users, worlds, next_controller, warnings })
    }
}

fn decode(file: &[u8]) -> Result<String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let mut text = String::new();
        for decoded in char::decode_utf16(bytes.as_chunks().0.iter().copied().map(unit)) {
            let bad_line = |_| ServerStateError::Encoding(text.split('\n').count());
            text.push(decoded.map_err(bad_line)?);
        }
        Ok(text)
    };
    match file {
        [0xFF, 0xFE, bytes @ ..] => utf16(bytes, u16::from_le_bytes),
        [0xFE, 0xFF, bytes @ ..] => utf16(bytes, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, bytes @ ..] | bytes => {
            str::from_utf8(bytes).map(str::to_owned).map_err(|error| {
                let lines = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n');
                ServerStateError::Encoding(lines.count())
            })
        }
    }
}

/// Adds a hint for the commonest mistakes in hand-written JSON, which the parser does not explain.
fn syntax_error(text: &str, error: &serde_json::Error) -> ServerStateError {
    let lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
    let at = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
    let (before, rest) = text.split_at(text.floor_char_boundary(at));
    let hint = match rest.chars().next() {
        _ if text.trim().is_empty() => return ServerStateError::Syntax("it is empty".into()),
        _ if error.is_eof() => "; it ends too soon",
        Some('/' | '#') => "; JSON has no comments",
        Some('}' | ']') if before.trim_end().ends_with(',') => "; remove the comma before that",
        Some('\'' | '“' | '”') => "; JSON takes only plain double quotes",
        Some('`') => "; remove the Markdown fence",
        _ => "",
    };
    ServerStateError::Syntax(format!("{error}{hint}"))
}

fn settings(field: Field<'_>, warnings: &mut Vec<String>) -> Result<Settings> {
    let mut config = field.object()?;
    let mut settings = Settings {
        instance_display_list: config.optional("instanceDisplayList", Field::strings)?,
        default_instance: config
            .optional("defaultInstance", Field::string)?
            .filter(|name| !name.is_empty()),
        ..Settings::default()
    };
    // The original server takes a 0 in the chat settings to mean the default.
    for (key, least, setting) in [
        ("selfServeUserLimit", 0, &mut settings.self_serve_user_limit),
        ("frameBroadcastInterval", 0, &mut settings.frame_broadcast_interval),
        ("hashSyncInterval", 0, &mut settings.hash_sync_interval),
        ("maxChatMessageLength", 1, &mut settings.max_chat_message_length),
        ("globalChatBurstSize", 1, &mut settings.global_chat_burst_size),
        ("globalChatWaitMillis", 1, &mut settings.global_chat_wait_millis),
    ] {
        let given = config.optional(key, Field::number)?;
        *setting = given.filter(|&number| number >= least).unwrap_or(*setting);
    }
    config.finish(warnings);
    Ok(settings)
}

fn user(field: Field<'_>, warnings: &mut Vec<String>) -> Result<ImportedUser> {
    let mut user = field.object()?;
    // The original server writes the name a second time, and never reads it.
    user.take("username");
    // To reset a password, people add the new one beside the old hash.
    let plain = user.optional("plaintextPassword", Field::string)?;
    let secret = match (plain.filter(|plain| !plain.is_empty()), user.take("password")) {
        (Some(plain), _) => Secret::Plain(Password(plain)),
        (None, Some(hash)) => Secret::Sha256(password_hash(&hash)?),
        (None, None) => return Err(user.field.error("needs a password or a plaintextPassword")),
    };
    let parsed = ImportedUser {
        secret,
        config: user.optional("config", Field::string)?.unwrap_or_default(),
        admin: user.optional("admin", Field::boolean)?.unwrap_or(false),
        sign_up_address: user.optional("selfServeAddress", Field::string)?,
    };
    user.finish(warnings);
    Ok(parsed)
}

fn password_hash(field: &Field<'_>) -> Result<Password> {
    let hash = js_string::repaired(field.json).unwrap_or_default().into_owned();
    match hash.split_once('#') {
        Some((salt, hex)) if hex.len() == 64 && hex.bytes().all(|b| b.is_ascii_hexdigit()) => {
            Ok(Password(format!("{salt}#{}", hex.to_ascii_lowercase())))
        }
        _ => Err(field.error(
            "must be a hash, as a salt, `#` and 64 hex digits; \
             a password as typed goes in plaintextPassword",
        )),
    }
}

fn world(field: Field<'_>, warnings: &mut Vec<String>) -> Result<World> {
    let mut instance = field.object()?;
    let playset = instance.required("playsetName")?.string()?;
    let mut world = World::new(playset, instance.required("state")?.json);
    let controllers = instance.optional("controllerStatus", Field::object)?;
    for (id, field) in controllers.into_iter().flat_map(|controllers| controllers.fields) {
        let id = id.parse().map_err(|_| field.error("must be named by a controller's number"))?;
        let mut controller = field.object()?;
        let user = controller.required("u")?.string()?;
        let input = controller.optional("i", Field::text)?.unwrap_or_default();
        controller.finish(warnings);
        world.controllers.insert(id, SavedController { user, input });
    }
    instance.finish(warnings);
    Ok(world)
}

/// A value, and where it is in the file.
struct Field<'a> {
    path: String,
    json: &'a RawValue,
}

impl<'a> Field<'a> {
    fn error(&self, problem: &'static str) -> ServerStateError {
        ServerStateError::Field { path: self.to_string(), problem }
    }

    fn child(&self, key: &str, json: &'a RawValue) -> Self {
        let plain = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let path = match (plain, self.path.as_str()) {
            (true, "") => key.to_owned(),
            (true, path) => format!("{path}.{key}"),
            (false, path) => format!("{path}[{key:?}]"),
        };
        Self { path, json }
    }

    fn object(self) -> Result<Object<'a>> {
        let entries = json::entries(self.json, usize::MAX);
        let mut fields = BTreeMap::new();
        for (key, json) in entries.map_err(|_| self.error("must be an object"))? {
            let field = self.child(&key, json);
            if let Some(first) = fields.insert(key.into_owned(), field) {
                return Err(first.error("is given twice"));
            }
        }
        Ok(Object { field: self, fields })
    }

    fn map<T>(self, mut read: impl FnMut(Self) -> Result<T>) -> Result<BTreeMap<String, T>> {
        self.object()?.fields.into_iter().map(|(key, field)| Ok((key, read(field)?))).collect()
    }

    fn strings(self) -> Result<Vec<String>> {
        let elements = json::elements(self.json, usize::MAX).ok();
        let strings = elements.and_then(|all| {
            all.into_iter().map(|it| js_string::repaired(it).map(String::from)).collect()
        });
        strings.ok_or_else(|| self.error("must be an array of strings"))
    }

    fn string(self) -> Result<String> {
        js_string::repaired(self.json)
            .map(String::from)
            .ok_or_else(|| self.error("must be a string"))
    }

    fn text(self) -> Result<JsString> {
        JsString::from_raw(self.json).ok_or_else(|| self.error("must be a string"))
    }

    fn number(self) -> Result<u32> {
        json::whole_number(self.json.get())
            .ok_or_else(|| self.error("must be a whole number from 0 to 4294967295"))
    }

    fn boolean(self) -> Result<bool> {
        self.json.get().parse().map_err(|_| self.error("must be true or false"))
    }
}

impl fmt::Display for Field<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.path.is_empty() { "the top level" } else { &self.path })
    }
}

/// An object, with the fields that have not been read yet.
struct Object<'a> {
    field: Field<'a>,
    fields: BTreeMap<String, Field<'a>>,
}

impl<'a> Object<'a> {
    /// A null counts as absent.
    fn take(&mut self, key: &str) -> Option<Field<'a>> {
        self.fields.remove(key).filter(|field| field.json.get() != "null")
    }

    fn required(&mut self, key: &str) -> Result<Field<'a>> {
        self.take(key).ok_or_else(|| self.field.child(key, RawValue::NULL).error("is missing"))
    }

    fn optional<T>(
        &mut self,
        key: &str,
        read: impl FnOnce(Field<'a>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.take(key).map(read).transpose()
    }

    fn finish(self, warnings: &mut Vec<String>) {
        warnings
            .extend(self.fields.values().map(|field| format!("{field} is unknown, and ignored")));
    }
}
