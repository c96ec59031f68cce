//! The Noita Together protocol's requests and answers between nodes.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use thinwire_cluster::wire::rooms::{MessageDef, UserDef};
use thinwire_noita::{Move, OwnerRequest, Refusal, Relayed, Request, Route, Statistic, pb};
use thinwire_rooms::{JoinRefusal, Message, User};

wire_types!(Request as "RequestDef", Refusal as "RefusalDef");

#[derive(Serialize, Deserialize)]
#[serde(remote = "Request")]
enum RequestDef {
    CheckJoin(#[serde(with = "UserDef")] User, String),
    Join(#[serde(with = "UserDef")] User, String),
    TakeOver(String),
    Leave,
    Move(#[serde(with = "MoveDef")] Move),
    Relay(#[serde(with = "RelayedDef")] Relayed),
    Chat(Option<String>),
    Ready(#[serde(with = "as_protobuf")] pb::ReadyState),
    Owner(#[serde(with = "OwnerRequestDef")] OwnerRequest),
    HandOver(String),
    EndRun,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "OwnerRequest")]
enum OwnerRequestDef {
    Update(#[serde(with = "as_protobuf")] pb::RoomUpdate),
    Flags(#[serde(with = "as_protobuf")] pb::Flags),
    Kick(String),
    Ban(String),
    StartRun,
    EndRun,
    Delete,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Move")]
struct MoveDef {
    whole: Bytes,
    position: Bytes,
    first: [f64; 3],
    last: [f64; 3],
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Relayed")]
struct RelayedDef {
    #[serde(with = "MessageDef")]
    message: Message,
    #[serde(with = "RouteDef")]
    route: Route,
    #[serde(with = "optional_statistic")]
    statistic: Option<Statistic>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Route")]
enum RouteDef {
    ToOthers,
    ToAll,
    ToHost,
    FromHost,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Statistic")]
enum StatisticDef {
    SteveKill,
    Death,
    Win,
    Heart,
    Orb,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Refusal")]
enum RefusalDef {
    Join(#[serde(with = "JoinRefusalDef")] JoinRefusal),
    NotInRoom,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "JoinRefusal")]
enum JoinRefusalDef {
    Banned,
    Full,
    Password,
    Locked,
}

/// A remote derive does not reach inside an `Option`.
mod optional_statistic {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{Statistic, StatisticDef};

    #[derive(Serialize, Deserialize)]
    struct WireStatistic(#[serde(with = "StatisticDef")] Statistic);

    pub fn serialize<S: Serializer>(value: &Option<Statistic>, to: S) -> Result<S::Ok, S::Error> {
        value.map(WireStatistic).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Statistic>, D::Error> {
        Ok(Option::deserialize(from)?.map(|WireStatistic(statistic)| statistic))
    }
}

/// The app's own messages travel as the app encodes them.
mod as_protobuf {
    use prost::Message;
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(message: &impl Message, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(&message.encode_to_vec())
    }

    pub fn deserialize<'de, T: Message + Default, D: Deserializer<'de>>(
        from: D,
    ) -> Result<T, D::Error> {
        T::decode(<&[u8]>::deserialize(from)?).map_err(de::Error::custom)
    }
}
