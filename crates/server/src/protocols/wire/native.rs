//! The native protocol's requests and answers between nodes.

use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use thinwire_cluster::wire::rooms::UserDef;
use thinwire_native::wire::{Capabilities, Refusal, ResumeToken};
use thinwire_native::{Request, Role};
use thinwire_rooms::User;

wire_types!(Request as "RequestDef", Refusal as "as_json");

#[derive(Serialize, Deserialize)]
#[serde(remote = "Request")]
enum RequestDef {
    Join {
        #[serde(with = "UserDef")]
        user: User,
        #[serde(with = "RoleDef")]
        role: Role,
        password: String,
        key: [u8; 16],
        former_key: Option<String>,
        saved: Option<Arc<str>>,
        #[serde(with = "as_json")]
        capabilities: Capabilities,
    },
    Resume {
        #[serde(with = "UserDef")]
        user: User,
        #[serde(with = "as_json")]
        token: ResumeToken,
        #[serde(with = "as_json")]
        capabilities: Capabilities,
    },
    Play(Bytes),
    Applied(u64),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Role")]
enum RoleDef {
    Creator,
    Player,
    Spectator,
    Returning,
}

/// What clients also send or receive travels as the same JSON, which the protocol keeps stable.
mod as_json {
    use serde::de::DeserializeOwned;
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

    pub fn serialize<S: Serializer>(value: &impl Serialize, to: S) -> Result<S::Ok, S::Error> {
        serde_json::to_string(value).map_err(ser::Error::custom)?.serialize(to)
    }

    pub fn deserialize<'de, T: DeserializeOwned, D: Deserializer<'de>>(
        from: D,
    ) -> Result<T, D::Error> {
        serde_json::from_str(<&str>::deserialize(from)?).map_err(de::Error::custom)
    }
}
