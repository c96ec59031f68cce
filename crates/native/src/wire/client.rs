//! What a client sends.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use thinwire_rollback::{Frame, PlayerId};

use super::{
    Capabilities, Login, MAX_CHAT_BYTES, MAX_DESYNC_STATE_BYTES, MAX_MESSAGE_BYTES,
    MAX_REQUEST_BYTES, Op, Reader, VERSION, WireError, Writer,
};

const HELLO: u8 = 0x01;
const REQUEST: u8 = 0x02;
const PING: u8 = 0x10;
const INPUT: u8 = 0x11;
const COMMAND: u8 = 0x12;
pub(crate) const BATCH: u8 = 0x13;
const MESSAGE: u8 = 0x14;
const CHAT: u8 = 0x15;
const DESYNC: u8 = 0x16;
const TICK: u8 = 0x17;

/// One message from a client. What only its room can judge is not checked here.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClientMessage<'a> {
    /// The first message.
    Hello {
        /// Who the client says that it is.
        login: Login,
        /// With a token login, a new name for the user, or empty to keep the current one.
        name: String,
        /// Whether it will only resume a seat, for which an expired token is accepted.
        resuming: bool,
        /// What it supports.
        capabilities: Capabilities,
    },
    /// Something for the lobby or the room to do.
    Request(Op),
    /// Asks for the room's time. The pong repeats this id.
    Ping(u64),
    /// A change of input.
    Input {
        /// Its frame, minus that of the connection's previous input or command.
        stamp: i64,
        /// The whole input, packed.
        input: &'a [u8],
    },
    /// A command.
    Command {
        /// As for an input.
        stamp: i64,
        /// Its place among the declared commands.
        index: u32,
        /// JSON, or empty for none.
        argument: &'a str,
    },
    /// A dense batch of movement.
    Batch(&'a [u8]),
    /// What a client sends just before one of a relay room's ticks.
    Tick {
        /// The tick's number, modulo 128.
        number: u8,
        /// The id of a ping that shares the packet.
        ping: Option<u32>,
        /// A dense batch, or empty for none.
        batch: &'a [u8],
    },
    /// A value for other members.
    Message {
        /// Which of them.
        to: Target,
        /// The value.
        json: &'a str,
    },
    /// A line of chat.
    Chat(&'a str),
    /// The client's final state does not have the server's hash.
    Desync {
        /// The state's frame.
        frame: Frame,
        /// The state as JSON, or empty if it is too large.
        state: &'a str,
    },
}

/// Who a message is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// Everyone but its sender.
    Others,
    /// Whoever owns the room when it arrives.
    Owner,
    /// One member.
    Player(PlayerId),
}

#[derive(Serialize)]
struct HelloBody<'a> {
    #[serde(flatten)]
    login: &'a Login,
    #[serde(skip_serializing_if = "str::is_empty")]
    name: &'a str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    resuming: bool,
    capabilities: &'a Capabilities,
}

impl<'a> ClientMessage<'a> {
    /// Reads one WebSocket message.
    pub fn decode(bytes: &'a [u8]) -> Result<Self, WireError> {
        let reader = &mut Reader(bytes);
        let message = match reader.byte()? {
            HELLO => match reader.uint()? {
                VERSION => Self::hello(&reader.at_most(MAX_REQUEST_BYTES, "a login")?.json()?)?,
                version => return Err(WireError::Version(version)),
            },
            REQUEST => Self::Request(reader.at_most(MAX_REQUEST_BYTES, "a request")?.json()?),
            PING => Self::Ping(reader.uint()?),
            INPUT => Self::Input { stamp: reader.int()?, input: reader.rest() },
            COMMAND => Self::Command {
                stamp: reader.int()?,
                index: reader.uint()?,
                argument: reader.text()?,
            },
            BATCH => Self::Batch(reader.rest()),
            TICK => Self::Tick {
                number: reader.uint()?,
                ping: reader.uint::<u32>()?.checked_sub(1),
                batch: reader.rest(),
            },
            MESSAGE => Self::Message {
                to: match reader.uint::<u64>()? {
                    0 => Target::Others,
                    1 => Target::Owner,
                    code => Target::Player((code - 1).try_into().map_err(|_| WireError::Range)?),
                },
                json: reader.at_most(MAX_MESSAGE_BYTES, "a message")?.text()?,
            },
            CHAT => Self::Chat(reader.at_most(MAX_CHAT_BYTES, "a line of chat")?.text()?),
            DESYNC => Self::Desync {
                frame: reader.uint()?,
                state: reader.at_most(MAX_DESYNC_STATE_BYTES, "a state")?.text()?,
            },
            tag => return Err(WireError::Tag(tag)),
        };
        if reader.0.is_empty() { Ok(message) } else { Err(WireError::Trailing) }
    }

    /// Writes one WebSocket message.
    pub fn encode(&self) -> Vec<u8> {
        let writer = match self {
            Self::Hello { login, name, resuming, capabilities } => {
                let body = HelloBody { login, name, resuming: *resuming, capabilities };
                Writer::tag(HELLO).uint(VERSION).json(&body)
            }
            Self::Request(op) => Writer::tag(REQUEST).json(op),
            Self::Ping(id) => Writer::tag(PING).uint(*id),
            Self::Input { stamp, input } => Writer::tag(INPUT).int(*stamp).rest(input),
            Self::Command { stamp, index, argument } => {
                Writer::tag(COMMAND).int(*stamp).uint(*index).rest(argument)
            }
            Self::Batch(batch) => Writer::tag(BATCH).rest(batch),
            Self::Tick { number, ping, batch } => {
                let ping = ping.map_or(0, |id| u64::from(id) + 1);
                Writer::tag(TICK).uint(*number).uint(ping).rest(batch)
            }
            Self::Message { to, json } => {
                let code = match to {
                    Target::Others => 0,
                    Target::Owner => 1,
                    Target::Player(player) => u64::from(*player) + 1,
                };
                Writer::tag(MESSAGE).uint(code).rest(json)
            }
            Self::Chat(text) => Writer::tag(CHAT).rest(text),
            Self::Desync { frame, state } => Writer::tag(DESYNC).uint(*frame).rest(state),
        };
        writer.finish()
    }

    /// The errors are fixed texts, because serde's would quote the values, a password included.
    fn hello(body: &Value) -> Result<Self, WireError> {
        // An untagged enum's error is its `expecting` text, and quotes nothing.
        let login = Login::deserialize(body).map_err(|error| WireError::Json(error.to_string()))?;
        Ok(Self::Hello {
            login,
            name: optional(body, "name", "the name must be a string")?,
            resuming: optional(body, "resuming", "resuming must be true or false")?,
            capabilities: optional(
                body,
                "capabilities",
                "the capabilities must be an array of strings",
            )?,
        })
    }
}

/// The value of a key that may be absent. One of another type is refused with the `rule`.
fn optional<T: DeserializeOwned + Default>(
    body: &Value,
    key: &str,
    rule: &str,
) -> Result<T, WireError> {
    let value = body.get(key).map(T::deserialize).transpose();
    value.map(Option::unwrap_or_default).map_err(|_| WireError::Json(rule.into()))
}
