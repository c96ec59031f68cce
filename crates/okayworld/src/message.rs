//! What a client sends.

use std::borrow::Cow;
use std::fmt;

use serde_json::value::RawValue;

use super::js_string::{self, JsString};
use super::json::{self, ShapeError};

/// The largest WebSocket message. It fits the longest config with every character escaped.
pub const MAX_MESSAGE_BYTES: usize = 64 * 1024;
/// The most messages in one array. The client sends one frame's commands and its input.
const MAX_BATCH: usize = 256;
/// The most fields in a message. None needs more than five.
const MAX_FIELDS: usize = 16;
const MAX_CONFIG_UNITS: usize = 10_000;
const _: () = assert!(MAX_CONFIG_UNITS * "\\u0000".len() + 1024 < MAX_MESSAGE_BYTES);

/// One message from a client.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClientMessage {
    /// `prelogin`: asks for the list of instances.
    Prelogin,
    /// `selfServeCreateUser`, already checked against the rules for names, passwords and configs.
    SignUp {
        /// The new account.
        credentials: Credentials,
        /// Its profile, which playsets get to see.
        config: String,
    },
    /// A request that needs the password of an account.
    Account(Credentials, AccountAction),
    /// Something for the instance that the client has logged in to.
    Play(PlayMessage),
}

/// What a user asks for along with their password.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AccountAction {
    /// `l`: joins the instance of this name.
    Login(String),
    /// `changeMyPassword`, with a new password that meets the rules.
    ChangePassword(Password),
    /// `getMyConfig`.
    GetConfig,
    /// `setMyConfig`, with a config that meets the rules.
    SetConfig(String),
    /// `cleanShutdown` or `dirtyShutdown`, for admins only.
    Shutdown {
        /// Whether the worlds are saved, rather than copied aside for inspection.
        clean: bool,
        /// What everyone is told.
        reason: String,
    },
}

/// What a controller says to its instance.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PlayMessage {
    /// `f`: the input from this frame on.
    Input {
        /// The frame that it is stamped with.
        frame: u32,
        /// Text that only the playset interprets.
        input: JsString,
    },
    /// `o`: a command.
    Command {
        /// The frame that it is stamped with.
        frame: u32,
        /// One of the names that the playset gives a limit for.
        name: String,
        /// Text that only the playset interprets.
        argument: JsString,
        /// Its place among the frame's commands, from 1.
        serial: u32,
    },
    /// `g`: a line of chat, which goes to every instance.
    Chat(JsString),
}

/// A user's name and password.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Credentials {
    /// The name, as sent. Only a new one has to meet any rule.
    pub user: String,
    /// The password.
    pub password: Password,
}

/// A password, which debug output hides.
#[derive(Clone, PartialEq, Eq)]
pub struct Password(pub String);

impl fmt::Debug for Password {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Password(..)")
    }
}

/// Why a message was refused. The client is told in an `E`, and closed. No variant repeats what
/// was sent, which might be a password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParseError {
    /// It is longer than [`MAX_MESSAGE_BYTES`].
    #[error("a message may have at most {MAX_MESSAGE_BYTES} bytes")]
    TooLarge,
    /// It is not JSON, for the reason given.
    #[error("the message is not JSON: {0}")]
    Syntax(String),
    /// It is some other JSON value.
    #[error("a message must be an object, or an array of objects")]
    NotAnObject,
    /// The array is too long.
    #[error("an array may hold at most {MAX_BATCH} messages")]
    TooManyMessages,
    /// The object is too long.
    #[error("a message may have at most {MAX_FIELDS} fields")]
    TooManyFields,
    /// A field holds an array or an object, which none does in this protocol.
    #[error("a message's fields cannot hold arrays or objects")]
    Nested,
    /// `k` is none of the protocol's.
    #[error("`k` names no known kind of message")]
    UnknownKind,
    /// A field is missing or has the wrong type.
    #[error("`{0}` must be {1}")]
    Field(&'static str, &'static str),
    /// The name of a new account breaks the rules.
    #[error("a user name must be 3 to 16 ASCII letters and digits, and start with a letter")]
    Name,
    /// A new password breaks the rules.
    #[error("a password must have 3 to 64 characters")]
    Password,
    /// A config is too long.
    #[error("a config may have at most {MAX_CONFIG_UNITS} characters")]
    Config,
}

/// Reads one WebSocket message, which holds an object or an array of them. If any is bad, all are
/// refused.
pub fn parse(payload: &[u8]) -> Result<Vec<ClientMessage>, ParseError> {
    if payload.len() > MAX_MESSAGE_BYTES {
        return Err(ParseError::TooLarge);
    }
    let json: &RawValue =
        serde_json::from_slice(payload).map_err(|error| ParseError::Syntax(error.to_string()))?;
    let batch = match json::elements(json, MAX_BATCH) {
        Ok(batch) => batch,
        Err(ShapeError::WrongType) => vec![json],
        Err(ShapeError::TooLong) => return Err(ParseError::TooManyMessages),
    };
    batch.into_iter().map(|json| Fields::new(json)?.message()).collect()
}

struct Fields<'a>(Vec<(Cow<'a, str>, &'a RawValue)>);

impl<'a> Fields<'a> {
    fn new(json: &'a RawValue) -> Result<Self, ParseError> {
        let fields = json::entries(json, MAX_FIELDS).map_err(|error| match error {
            ShapeError::WrongType => ParseError::NotAnObject,
            ShapeError::TooLong => ParseError::TooManyFields,
        })?;
        if fields.iter().any(|(_, value)| value.get().starts_with(['[', '{'])) {
            return Err(ParseError::Nested);
        }
        Ok(Self(fields))
    }

    fn message(&self) -> Result<ClientMessage, ParseError> {
        let action = match &*self.str("k")? {
            "f" => {
                let (frame, input) = (self.frame()?, self.text("i")?);
                return Ok(ClientMessage::Play(PlayMessage::Input { frame, input }));
            }
            "o" => return self.command().map(ClientMessage::Play),
            "g" => return Ok(ClientMessage::Play(PlayMessage::Chat(self.text("m")?))),
            "prelogin" => return Ok(ClientMessage::Prelogin),
            "selfServeCreateUser" => return self.sign_up(),
            "l" => AccountAction::Login(self.string("n")?),
            "changeMyPassword" => AccountAction::ChangePassword(self.new_password("n")?),
            "getMyConfig" => AccountAction::GetConfig,
            "setMyConfig" => AccountAction::SetConfig(self.config()?),
            "cleanShutdown" => AccountAction::Shutdown { clean: true, reason: self.reason()? },
            "dirtyShutdown" => AccountAction::Shutdown { clean: false, reason: self.reason()? },
            _ => return Err(ParseError::UnknownKind),
        };
        let (user, password) = (self.string("u")?, Password(self.string("p")?));
        Ok(ClientMessage::Account(Credentials { user, password }, action))
    }

    fn command(&self) -> Result<PlayMessage, ParseError> {
        // A bug in the client concatenates where it means to add, so it sends "01", "11" and so on.
        let serial = self.get("s").and_then(|json| match js_string::repaired(json) {
            Some(digits) => digits.parse().ok(),
            None => json::whole_number(json.get()),
        });
        let serial = serial.filter(|&serial| serial > 0);
        Ok(PlayMessage::Command {
            frame: self.frame()?,
            name: self.string("o")?,
            argument: self.optional("a", Self::text)?,
            serial: serial.ok_or(ParseError::Field("s", "a serial number from 1 to 4294967295"))?,
        })
    }

    fn sign_up(&self) -> Result<ClientMessage, ParseError> {
        let user = self.string("u")?;
        let well_formed = (3..=16).contains(&user.len())
            && user.starts_with(|c: char| c.is_ascii_alphabetic())
            && user.chars().all(|c| c.is_ascii_alphanumeric());
        if !well_formed {
            return Err(ParseError::Name);
        }
        let credentials = Credentials { user, password: self.new_password("p")? };
        Ok(ClientMessage::SignUp { credentials, config: self.config()? })
    }

    fn new_password(&self, key: &'static str) -> Result<Password, ParseError> {
        let password = self.string(key)?;
        let fits = (3..=64).contains(&js_string::units(&password));
        fits.then_some(Password(password)).ok_or(ParseError::Password)
    }

    fn config(&self) -> Result<String, ParseError> {
        let config = self.optional("d", Self::string)?;
        (js_string::units(&config) <= MAX_CONFIG_UNITS).then_some(config).ok_or(ParseError::Config)
    }

    fn reason(&self) -> Result<String, ParseError> {
        let reason = self.optional("r", Self::string)?;
        Ok(if reason.is_empty() { "the server is shutting down".into() } else { reason })
    }

    fn frame(&self) -> Result<u32, ParseError> {
        let frame = self.get("f").and_then(|json| json::whole_number(json.get()));
        frame.ok_or(ParseError::Field("f", "a whole frame number from 0 to 4294967295"))
    }

    fn text(&self, key: &'static str) -> Result<JsString, ParseError> {
        self.get(key).and_then(JsString::from_raw).ok_or(ParseError::Field(key, "a string"))
    }

    fn string(&self, key: &'static str) -> Result<String, ParseError> {
        self.str(key).map(String::from)
    }

    fn str(&self, key: &'static str) -> Result<Cow<'a, str>, ParseError> {
        self.get(key).and_then(js_string::repaired).ok_or(ParseError::Field(key, "a string"))
    }

    fn optional<T: Default>(
        &self,
        key: &'static str,
        read: fn(&Self, &'static str) -> Result<T, ParseError>,
    ) -> Result<T, ParseError> {
        if self.get(key).is_some() { read(self, key) } else { Ok(T::default()) }
    }

    /// Of repeated keys the last counts, as in JavaScript. A null counts as absent.
    fn get(&self, key: &str) -> Option<&'a RawValue> {
        let (_, value) = self.0.iter().rfind(|(name, _)| name == key)?;
        (value.get() != "null").then_some(value)
    }
}
