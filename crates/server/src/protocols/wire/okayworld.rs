//! The okayworld protocol's requests and answers between nodes.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use thinwire_cluster::wire::rooms::{MessageDef, UserDef};
use thinwire_okayworld::{EntryError, JsString, PlayMessage, Request};
use thinwire_rooms::{Message, User};

wire_types!(Request as "RequestDef", EntryError as "EntryErrorDef");

#[derive(Serialize, Deserialize)]
#[serde(remote = "Request")]
enum RequestDef {
    Login {
        #[serde(with = "UserDef")]
        user: User,
        elapsed: Duration,
    },
    Enter {
        controller: u32,
        config: String,
    },
    Play(#[serde(with = "PlayMessageDef")] PlayMessage),
    Chat(#[serde(with = "MessageDef")] Message),
    Abandon(String),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "PlayMessage")]
enum PlayMessageDef {
    Input {
        frame: u32,
        #[serde(with = "as_literal")]
        input: JsString,
    },
    Command {
        frame: u32,
        name: String,
        #[serde(with = "as_literal")]
        argument: JsString,
        serial: u32,
    },
    Chat(#[serde(with = "as_literal")] JsString),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "EntryError")]
enum EntryErrorDef {
    Full,
    Closing,
    OutOfTurn,
}

/// A JavaScript string need not be valid Unicode, so it travels as its JSON literal.
mod as_literal {
    use serde::{Deserialize, Deserializer, Serializer, de};

    use super::JsString;

    pub fn serialize<S: Serializer>(string: &JsString, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(string.as_json())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<JsString, D::Error> {
        JsString::from_json(<&str>::deserialize(from)?)
            .ok_or_else(|| de::Error::custom("expected a JSON string"))
    }
}
