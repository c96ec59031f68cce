//! How the types of `thinwire_rooms` travel between nodes.
//!
//! Those types know nothing of serde. Each `…Def` here fixes the encoding of one, as a serde
//! [remote derive](https://serde.rs/remote-derive.html). So a change to the working type stops this
//! from compiling, rather than silently changing what nodes send.

#![allow(missing_docs, reason = "each field is documented on the type that it encodes")]

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use thinwire_rooms::{
    Class, ClientId, Close, Control, Delivery, Drain, Format, ListedRoom, Listing, Member, Message,
    Movement, Seats, Slot, User,
};

#[derive(Debug, Serialize, Deserialize)]
pub struct WireDelivery(#[serde(with = "DeliveryDef")] pub Delivery);

#[derive(Debug, Serialize, Deserialize)]
pub struct WireListedRoom(#[serde(with = "ListedRoomDef")] pub ListedRoom);

#[derive(Serialize, Deserialize)]
#[serde(remote = "User")]
pub struct UserDef {
    id: String,
    name: String,
    privileged: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Message")]
pub struct MessageDef {
    payload: Bytes,
    #[serde(with = "FormatDef")]
    format: Format,
    #[serde(with = "ClassDef")]
    class: Class,
    is_barrier: bool,
    is_timed: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Control")]
pub enum ControlDef {
    Announce(String),
    Kick { user: String, reason: String },
    Close(String),
    Drain(#[serde(with = "DrainDef")] Drain),
    Shutdown,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Drain")]
struct DrainDef {
    grace: Duration,
    drop_dead: Duration,
    notify_interval: Duration,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Format")]
enum FormatDef {
    Binary,
    Text,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Class")]
enum ClassDef {
    Prompt,
    Paced,
    Lazy,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Delivery")]
enum DeliveryDef {
    Attach(#[serde(with = "SlotDef")] Slot, #[serde(with = "ClientIdDef")] ClientId),
    Detach(#[serde(with = "SlotDef")] Slot),
    Send(#[serde(with = "SeatsDef")] Seats, #[serde(with = "MessageDef")] Message),
    Move {
        #[serde(with = "SeatsDef")]
        whole: Seats,
        #[serde(with = "SeatsDef")]
        position: Seats,
        #[serde(with = "shared_movement")]
        movement: Arc<Movement>,
    },
    Close(#[serde(with = "SeatsDef")] Seats, #[serde(with = "CloseDef")] Close),
    Flush(#[serde(with = "SeatsDef")] Seats),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Slot")]
struct SlotDef(u8);

#[derive(Serialize, Deserialize)]
#[serde(remote = "ClientId")]
struct ClientIdDef(u64);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Seats")]
struct SeatsDef([u64; 4]);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Close")]
struct CloseDef {
    code: u16,
    reason: Cow<'static, str>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Movement")]
struct MovementDef {
    #[serde(with = "SlotDef")]
    sender: Slot,
    whole: Bytes,
    position: Bytes,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ListedRoom")]
struct ListedRoomDef {
    id: String,
    opened: SystemTime,
    #[serde(with = "ListingDef")]
    listing: Listing,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Listing")]
struct ListingDef {
    name: String,
    game: String,
    rules: Option<String>,
    owner: String,
    capacity: u32,
    protected: bool,
    locked: bool,
    unlisted: bool,
    options: String,
    details: String,
    closed_to_matches: bool,
    slow_motion: bool,
    kept: bool,
    has_run: bool,
    #[serde(with = "members")]
    members: Vec<Member>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Member")]
struct MemberDef {
    id: String,
    name: String,
    present: bool,
    spectator: bool,
    is_owner: bool,
}

/// A remote derive does not reach inside an `Arc`.
mod shared_movement {
    use serde::{Deserializer, Serializer};

    use super::{Arc, Movement, MovementDef};

    pub fn serialize<S: Serializer>(movement: &Movement, to: S) -> Result<S::Ok, S::Error> {
        MovementDef::serialize(movement, to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Arc<Movement>, D::Error> {
        MovementDef::deserialize(from).map(Arc::new)
    }
}

/// A remote derive does not reach inside a `Vec`.
mod members {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{Member, MemberDef};

    #[derive(Serialize, Deserialize)]
    struct WireMember(#[serde(with = "MemberDef")] Member);

    pub fn serialize<S: Serializer>(members: &[Member], to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(members.iter().cloned().map(WireMember))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Member>, D::Error> {
        Ok(Vec::deserialize(from)?.into_iter().map(|WireMember(member)| member).collect())
    }
}
