//! What the server sends.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use thinwire_rollback::{Frame, PlayerId, Unplaced};
use thinwire_rooms::{Class, Message};

use super::event::{COMMAND, INPUT, JOIN, LEAVE, OWNER, SAVED};
use super::{
    Accepted, Closing, Directory, Gone, Leaderboard, MemberInfo, Reader, Refusal, RoomUpdate,
    Welcome, WireError, WireEvent, WireSnapshot, Writer,
};

const ACCEPTED: u8 = 0x01;
const CLOSE: u8 = 0x02;
const REFUSAL: u8 = 0x03;
const LISTING: u8 = 0x04;
pub(super) const WELCOME: u8 = 0x05;
const ROOM: u8 = 0x06;
const MEMBER: u8 = 0x07;
const GONE: u8 = 0x08;
const LEADERBOARD: u8 = 0x09;
pub(super) const PONG: u8 = 0x10;
pub(super) const MOTION: u8 = 0x13;
const MESSAGE: u8 = 0x14;
const CHAT: u8 = 0x15;
const NOTICE: u8 = 0x18;
const ACK: u8 = 0x19;
const MOVED: u8 = 0x1a;
const REFUSED: u8 = 0x1b;
pub(super) const SNAPSHOT: u8 = 0x1c;
pub(super) const COMPRESSED: u8 = 0x1d;
const SPEED: u8 = 0x1e;
const EFFECT: u8 = 0x21;

/// One message from the server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ServerMessage<'a> {
    /// The login is good.
    Accepted(Accepted),
    /// The connection ends.
    Close(Closing),
    /// A request failed.
    Refusal(Refusal),
    /// The games and their rooms.
    Listing(Directory),
    /// The client has a seat.
    Welcome(Box<Welcome>),
    /// The room's settings or owner changed.
    Room(RoomUpdate),
    /// Someone arrived, dropped or came back.
    Member(MemberInfo),
    /// A seat was freed.
    Gone(Gone),
    /// A page of a leaderboard.
    Leaderboard(Leaderboard),
    /// The answer to a ping.
    Pong {
        /// The ping's id.
        id: u64,
        /// The room's time when the ping arrived.
        arrived: Duration,
        /// How long after that the pong was written.
        held: Duration,
    },
    /// Something happens in a rollback game.
    Event(WireEvent<'a>),
    /// Entries of a player and their movement, joined.
    Motion(&'a [u8]),
    /// A value from another member.
    Message {
        /// Its room-wide number.
        serial: u64,
        /// Its sender.
        from: PlayerId,
        /// The value.
        json: &'a str,
    },
    /// A line of chat.
    Chat {
        /// Its room-wide number.
        serial: u64,
        /// Its sender, or 0 for the operator.
        from: PlayerId,
        /// The sender's name.
        name: &'a str,
        /// The line.
        text: &'a str,
    },
    /// The past horizon has moved.
    Notice {
        /// By how many frames since the last notice.
        offset: u32,
        /// How many of the client's numbered messages the server has.
        count: u64,
        /// The hash of the state there.
        hash: Option<u32>,
    },
    /// How many of the client's numbered messages a relay room has received.
    Ack(u64),
    /// One of the client's events was placed on a later frame than its stamp.
    Moved {
        /// Its number.
        number: u64,
        /// The frame that it got.
        frame: Frame,
    },
    /// One of the client's numbered messages has no effect.
    Refused {
        /// Its number.
        number: u64,
        /// Why.
        reason: Rejection,
    },
    /// A game to start from.
    Snapshot(WireSnapshot<'a>),
    /// The percentage of real time at which the room's clock now runs.
    Speed(u8),
    /// A final effect as a JSON object, for a client that cannot run the rules.
    Effect(&'a str),
    /// A message from a newer server, with this tag.
    Unknown(u8),
}

/// Why a numbered message has no effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum Rejection {
    /// The command was over two seconds old.
    #[error("it arrived too late")]
    TooLate = 0,
    /// Every frame that the command could take was full.
    #[error("no frame had room for it")]
    NoRoom = 1,
    /// The message was for someone who has no seat.
    #[error("its receiver has left")]
    NoPlayer = 2,
    /// The line exceeded the rate limit on chat.
    #[error("it was sent too soon after the others")]
    TooFast = 3,
    /// A reason from a newer server.
    #[error("the server refused it")]
    Other = 127,
}

impl Rejection {
    fn from_code(code: u64) -> Self {
        let known = [Self::TooLate, Self::NoRoom, Self::NoPlayer, Self::TooFast];
        known.into_iter().find(|reason| *reason as u64 == code).unwrap_or(Self::Other)
    }
}

impl From<Unplaced> for Rejection {
    fn from(reason: Unplaced) -> Self {
        match reason {
            Unplaced::TooLate => Self::TooLate,
            Unplaced::NoRoom => Self::NoRoom,
        }
    }
}

impl<'a> ServerMessage<'a> {
    /// Reads one WebSocket message, once it has been through [`inflate`](super::inflate).
    pub fn decode(bytes: &'a [u8]) -> Result<Self, WireError> {
        let reader = &mut Reader(bytes);
        Ok(match reader.byte()? {
            ACCEPTED => Self::Accepted(reader.json()?),
            CLOSE => Self::Close(reader.json()?),
            REFUSAL => Self::Refusal(reader.json()?),
            LISTING => Self::Listing(reader.json()?),
            WELCOME => Self::Welcome(reader.json()?),
            ROOM => Self::Room(reader.json()?),
            MEMBER => Self::Member(reader.json()?),
            GONE => Self::Gone(reader.json()?),
            LEADERBOARD => Self::Leaderboard(reader.json()?),
            PONG => {
                Self::Pong { id: reader.uint()?, arrived: reader.micros()?, held: reader.micros()? }
            }
            tag @ (INPUT | COMMAND | JOIN | LEAVE | SAVED | OWNER) => {
                Self::Event(WireEvent::read(tag, reader)?)
            }
            MOTION => Self::Motion(reader.rest()),
            MESSAGE => {
                Self::Message { serial: reader.uint()?, from: reader.uint()?, json: reader.text()? }
            }
            CHAT => Self::Chat {
                serial: reader.uint()?,
                from: reader.uint()?,
                name: reader.blob_text()?,
                text: reader.text()?,
            },
            NOTICE => Self::Notice {
                offset: reader.uint()?,
                count: reader.uint()?,
                hash: reader.rest().first_chunk().copied().map(u32::from_le_bytes),
            },
            ACK => Self::Ack(reader.uint()?),
            MOVED => Self::Moved { number: reader.uint()?, frame: reader.uint()? },
            REFUSED => Self::Refused {
                number: reader.uint()?,
                reason: Rejection::from_code(reader.uint()?),
            },
            SNAPSHOT => Self::Snapshot(WireSnapshot::read(reader)?),
            SPEED => Self::Speed(reader.uint::<u64>()?.min(100) as u8),
            EFFECT => Self::Effect(reader.text()?),
            tag => Self::Unknown(tag),
        })
    }

    /// Writes one WebSocket message.
    pub fn encode(&self) -> Vec<u8> {
        let writer = match self {
            Self::Accepted(accepted) => Writer::tag(ACCEPTED).json(accepted),
            Self::Close(closing) => Writer::tag(CLOSE).json(closing),
            Self::Refusal(refusal) => Writer::tag(REFUSAL).json(refusal),
            Self::Listing(directory) => Writer::tag(LISTING).json(directory),
            Self::Welcome(welcome) => Writer::tag(WELCOME).json(welcome),
            Self::Room(update) => Writer::tag(ROOM).json(update),
            Self::Member(member) => Writer::tag(MEMBER).json(member),
            Self::Gone(gone) => Writer::tag(GONE).json(gone),
            Self::Leaderboard(page) => Writer::tag(LEADERBOARD).json(page),
            Self::Pong { id, arrived, held } => {
                Writer::tag(PONG).uint(*id).micros(*arrived).micros(*held)
            }
            Self::Event(event) => event.write(),
            Self::Motion(entries) => Writer::tag(MOTION).rest(entries),
            Self::Message { serial, from, json } => {
                Writer::tag(MESSAGE).uint(*serial).uint(*from).rest(json)
            }
            Self::Chat { serial, from, name, text } => {
                Writer::tag(CHAT).uint(*serial).uint(*from).blob(name).rest(text)
            }
            Self::Notice { offset, count, hash } => {
                let writer = Writer::tag(NOTICE).uint(*offset).uint(*count);
                hash.iter().fold(writer, |writer, hash| writer.rest(hash.to_le_bytes()))
            }
            Self::Ack(count) => Writer::tag(ACK).uint(*count),
            Self::Moved { number, frame } => Writer::tag(MOVED).uint(*number).uint(*frame),
            Self::Refused { number, reason } => {
                Writer::tag(REFUSED).uint(*number).uint(*reason as u8)
            }
            Self::Snapshot(snapshot) => snapshot.write(Writer::tag(SNAPSHOT)),
            Self::Speed(percent) => Writer::tag(SPEED).uint(*percent),
            Self::Effect(json) => Writer::tag(EFFECT).rest(json),
            Self::Unknown(tag) => Writer::tag(*tag),
        };
        writer.finish()
    }

    /// The message for an outbox, with the class that suits its kind.
    pub fn to_message(&self) -> Message {
        let class = match self {
            Self::Notice { .. } | Self::Ack(_) => Class::Lazy,
            _ => Class::Prompt,
        };
        let message = Message::binary(class, self.encode());
        match self {
            // Movement must not reach a client before it knows the sender, or after they are gone.
            Self::Welcome(_) | Self::Member(_) | Self::Gone(_) => message.barrier(),
            _ => message,
        }
    }
}
