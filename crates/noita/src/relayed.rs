//! The game messages that the server passes on: who may send each, who gets it, and how soon.
//!
//! Each client message, such as `cPlayerUpdate`, is relayed as a server message, `sPlayerUpdate`,
//! whose action number is one higher. Most server messages put the sender's id in field 1 and
//! move every other field up by one. So a message is checked against its field types and copied
//! once, and its tags are patched in place. Decoding and encoding it would drop the fields that
//! are zero, which the app needs on the wire.

use thinwire_rooms::{Class, Message, transient_buffer};

use super::envelope::{action_size, open_game_action};
use super::stats::Statistic;
use super::wire::{self, Field, Malformed, Value, WRONG_TYPE};
use FieldType::{Float, Integer, Nested, Text};

#[derive(Debug, Clone, Copy)]
enum FieldType {
    Integer,
    Float,
    Text,
    Nested(Shape),
}

/// The types of a message's fields, from field 1 on.
type Shape = &'static [FieldType];

const SPELL: FieldType = Nested(&[Text, Text, Text, Text, Integer]);
const WAND_STATS: FieldType = Nested(&[
    Text, Integer, Text, Float, Float, Integer, Integer, Integer, Integer, Float, Float, Integer,
    Float, Float, Float, Float,
]);
const WAND: FieldType = Nested(&[Text, WAND_STATS, SPELL, SPELL, Text, Text]);
const COLOR: FieldType = Nested(&[Float, Float, Float]);
const MATERIAL: FieldType = Nested(&[Integer, Integer]);
const ITEM: FieldType = Nested(&[Text, COLOR, MATERIAL, Text, Text, Integer, Text]);
const ENTITY: FieldType = Nested(&[Text, Text, Text, Text]);
const BANK: Shape = &[WAND, SPELL, ITEM, Integer, ENTITY];
const DEPOSIT: Shape = &[Nested(&[SPELL]), Nested(&[WAND]), Nested(&[ITEM]), Nested(&[ENTITY])];

const C_ADD_ITEM: u32 = 17;
const PICKUP: u32 = 21;
const DEATH: u32 = 29;
const RESPAWN_PENALTY: u32 = 37;
const ANGERY_STEVE: u32 = 39;

/// Who may send a message, and who gets it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Route {
    /// From anyone to everyone else.
    ToOthers,
    /// From anyone to everyone, the sender included.
    ToAll,
    /// From anyone to the host, which is the app's word for the room's owner.
    ToHost,
    /// From the host, who keeps the shared item bank, to everyone. It carries no sender's id.
    FromHost,
}

fn rule(action: u32) -> Option<(Shape, Route, Class)> {
    use Class::{Lazy, Paced, Prompt};
    use Route::{FromHost, ToAll, ToHost, ToOthers};
    Some(match action {
        3 => (&[Float, Float, Text, Integer], ToOthers, Lazy), // cPlayerUpdate
        7 => (BANK, FromHost, Prompt),                         // cHostItemBank
        9 => (&[Text, Text, Integer], FromHost, Prompt),       // cHostUserTake
        11 => (&[Text, Integer, Integer], FromHost, Prompt),   // cHostUserTakeGold
        13 => (&[Integer], ToAll, Prompt),                     // cPlayerAddGold
        15 => (&[Integer], ToHost, Prompt),                    // cPlayerTakeGold
        19 => (&[Text], ToHost, Prompt),                       // cPlayerTakeItem
        23 => (&[Text], ToOthers, Paced),                      // cNemesisAbility
        25 => (&[Text], ToOthers, Paced),                      // cNemesisPickupItem
        31 => (&[Integer], ToOthers, Paced),                   // cPlayerNewGamePlus
        33 => (&[Text], ToOthers, Paced),                      // cPlayerSecretHourglass
        35 => (&[Text], ToAll, Paced),                         // cCustomModEvent
        C_ADD_ITEM => (DEPOSIT, ToAll, Prompt),
        PICKUP => (&[Nested(&[Integer]), Nested(&[Integer])], ToOthers, Paced),
        DEATH => (&[Integer, Integer], ToOthers, Paced),
        RESPAWN_PENALTY | ANGERY_STEVE => (&[Integer], ToOthers, Paced),
        _ => return None,
    })
}

/// A game message as its receivers will get it.
#[derive(Debug, Clone)]
pub struct Relayed {
    /// The whole envelope.
    pub message: Message,
    /// Who may send it, and who gets it.
    pub route: Route,
    /// What it counts as in the run's statistics, if anything.
    pub statistic: Option<Statistic>,
}

impl Relayed {
    pub(super) fn new(action: u32, body: &[u8], user_id: &str) -> Result<Self, Malformed> {
        let (shape, route, class) = rule(action).ok_or(Malformed("not a client's game action"))?;
        check(body, shape)?;
        let statistic = statistic(action, body);
        // `sAngerySteve` has the sender's id and nothing else.
        let body = if action == ANGERY_STEVE { &[] } else { body };
        let names_sender = route != Route::FromHost;
        let length =
            body.len() + if names_sender { wire::nested_size(1, user_id.len()) } else { 0 };

        let mut envelope = transient_buffer(action_size(action + 1, length));
        open_game_action(action + 1, length, &mut envelope);
        if names_sender {
            wire::put_nested(1, user_id.as_bytes(), &mut envelope);
        }
        let start = envelope.len();
        envelope.extend_from_slice(body);
        if names_sender {
            renumber(body, &mut envelope[start..], action == C_ADD_ITEM);
        }
        Ok(Self { message: Message::binary(class, envelope), route, statistic })
    }

    /// The number and the body of the server's game action.
    pub(crate) fn action(&self) -> Option<(u32, &[u8])> {
        let (_, action) = wire::choice(&self.message.payload).ok()??;
        wire::choice(action).ok()?
    }

    /// Whether its sender's game is over, by a death with no respawn or by a win.
    pub(crate) fn ends_game(&self) -> bool {
        self.statistic.is_some() && self.action().is_some_and(|(action, _)| action == DEATH + 1)
    }
}

fn check(message: &[u8], shape: Shape) -> Result<(), Malformed> {
    wire::fields(message).try_for_each(|field| {
        let Field { number, value, .. } = field?;
        match (shape.get(number as usize - 1), value) {
            (Some(Nested(shape)), Value::Bytes(nested)) => check(nested, shape),
            (Some(Integer), Value::Varint(_))
            | (Some(Float), Value::Float(_))
            | (Some(Text), Value::Bytes(_))
            | (None, _) => Ok(()),
            _ => Err(WRONG_TYPE),
        }
    })
}

/// Patches the tags in `copy`, a copy of `body`. Unknown fields stay unknown.
fn renumber(body: &[u8], copy: &mut [u8], is_deposit: bool) {
    // Up to 15, a field's number lies in the first byte of its tag, however long the tag is.
    let retag = |tag: &mut u8, number: u32| *tag = *tag & 0x87 | (number as u8) << 3;
    for field in wire::fields(body).flatten().filter(|field| field.number < 15) {
        retag(&mut copy[field.start], field.number + 1);
        // In `cPlayerAddItem` the list of items is field 1 of its wrapper. In the server's message
        // it has the number that the wrapper had in the client's.
        if let (true, Value::Bytes(wrapper)) = (is_deposit, field.value) {
            let wrapper_copy = &mut copy[field.end - wrapper.len()..];
            for inner in wire::fields(wrapper).flatten() {
                if inner.number == 1 {
                    retag(&mut wrapper_copy[inner.start], field.number);
                } else if inner.number == field.number {
                    retag(&mut wrapper_copy[inner.start], 1);
                }
            }
        }
    }
}

fn statistic(action: u32, body: &[u8]) -> Option<Statistic> {
    let last = |highest| wire::fields(body).flatten().filter(|f| f.number <= highest).last();
    match action {
        ANGERY_STEVE => Some(Statistic::SteveKill),
        RESPAWN_PENALTY => Some(Statistic::Death),
        DEATH if last(1).is_some_and(|won| won.value != Value::Varint(0)) => Some(Statistic::Win),
        DEATH => Some(Statistic::Death),
        PICKUP => {
            last(2).map(|kind| if kind.number == 1 { Statistic::Heart } else { Statistic::Orb })
        }
        _ => None,
    }
}
