//! The stored form of a kept room: a protobuf message, which a golden test pins.

use bytes::Bytes;
use prost::Message;

const VERSION: u32 = 1;

/// Why a save cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum SaveError {
    /// Another release wrote the save. Run that release to restore it.
    #[error("its save has version {0}, and this release reads only {VERSION}")]
    Version(u32),
    /// The bytes are not what a server writes.
    #[error("its save is damaged")]
    Damaged,
}

/// All of a room that outlasts its connections.
#[derive(Debug, Clone, PartialEq)]
pub struct Save(pub(crate) Box<RoomV1>);

impl Save {
    /// The stored form. `origin` is the server's address in the room's links.
    pub fn encode(mut self, origin: &str) -> Vec<u8> {
        (self.0.version, self.0.origin) = (VERSION, origin.to_owned());
        self.0.encode_to_vec()
    }

    /// Reads the stored form.
    pub fn decode(stored: &[u8]) -> Result<Self, SaveError> {
        match Header::decode(stored).map_err(|_| SaveError::Damaged)?.version {
            VERSION => Message::decode(stored).map(Self).map_err(|_| SaveError::Damaged),
            0 => Err(SaveError::Damaged),
            version => Err(SaveError::Version(version)),
        }
    }

    /// What was given to [`Save::encode`].
    pub fn origin(&self) -> &str {
        &self.0.origin
    }
}

/// What every version has.
#[derive(Message)]
struct Header {
    #[prost(uint32, tag = "1")]
    version: u32,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct RoomV1 {
    #[prost(uint32, tag = "1")]
    pub version: u32,
    #[prost(string, tag = "2")]
    pub origin: String,
    #[prost(string, tag = "3")]
    pub name: String,
    #[prost(uint32, tag = "4")]
    pub gamemode: u32,
    #[prost(uint32, tag = "5")]
    pub capacity: u32,
    #[prost(string, tag = "6")]
    pub password: String,
    #[prost(bool, tag = "7")]
    pub locked: bool,
    #[prost(string, repeated, tag = "8")]
    pub banned: Vec<String>,
    /// The whole envelope of `sRoomFlagsUpdated`.
    #[prost(bytes = "bytes", tag = "9")]
    pub flags: Bytes,
    /// In order of arrival.
    #[prost(message, repeated, tag = "10")]
    pub seats: Vec<SeatV1>,
    #[prost(message, optional, tag = "11")]
    pub run: Option<RunV1>,
    #[prost(uint32, tag = "12")]
    pub gold: u32,
    /// In order of deposit.
    #[prost(message, repeated, tag = "13")]
    pub items: Vec<ItemV1>,
    /// How much longer it is kept, if nobody was connected.
    #[prost(uint64, optional, tag = "14")]
    pub seconds_left: Option<u64>,
    /// When it first opened, in milliseconds since 1970.
    #[prost(uint64, optional, tag = "15")]
    pub opened_ms: Option<u64>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct SeatV1 {
    #[prost(string, tag = "1")]
    pub user_id: String,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(bool, tag = "3")]
    pub privileged: bool,
    #[prost(bool, tag = "4")]
    pub is_host: bool,
    #[prost(bool, tag = "5")]
    pub has_finished: bool,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct RunV1 {
    /// The stored form of its statistics so far.
    #[prost(bytes = "vec", optional, tag = "1")]
    pub stats: Option<Vec<u8>>,
    /// The ids of the users whose game was let in and has not ended.
    #[prost(string, repeated, tag = "2")]
    pub unfinished: Vec<String>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct ItemV1 {
    /// The number of its list in `cPlayerAddItem`.
    #[prost(uint32, tag = "1")]
    pub kind: u32,
    /// As the app encoded it.
    #[prost(bytes = "bytes", tag = "2")]
    pub encoded: Bytes,
}
