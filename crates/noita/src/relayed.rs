//! The game messages that the server passes on: who may send each, who gets it, and how soon.
//!
//! Each server twin has the next action number. Most put the sender's id in field 1 and move every
//! field up by one. So a message is checked against its shape, copied once, and its tags are
//! patched in place. That keeps the zero values, which the app needs on the wire.

use serde::{Deserialize, Serialize};
use thinwire_rooms::{Class, Message, transient_buffer};

use super::stats::Feat;
use super::wire::{self, Field, Malformed, Value, WRONG_TYPE};
use super::{action_size, open_game_action};
use Kind::{Float, Integer, Nested, Text};

#[derive(Debug, Clone, Copy)]
enum Kind {
    Integer,
    Float,
    Text,
    Nested(Shape),
}

/// The kinds of a message's fields, from field 1 on.
type Shape = &'static [Kind];

const SPELL: Kind = Nested(&[Text, Text, Text, Text, Integer]);
const WAND_STATS: Kind = Nested(&[
    Text, Integer, Text, Float, Float, Integer, Integer, Integer, Integer, Float, Float, Integer,
    Float, Float, Float, Float,
]);
const WAND: Kind = Nested(&[Text, WAND_STATS, SPELL, SPELL, Text, Text]);
const COLOR: Kind = Nested(&[Float, Float, Float]);
const MATERIAL: Kind = Nested(&[Integer, Integer]);
const ITEM: Kind = Nested(&[Text, COLOR, MATERIAL, Text, Text, Integer, Text]);
const ENTITY: Kind = Nested(&[Text, Text, Text, Text]);
const BANK: Shape = &[WAND, SPELL, ITEM, Integer, ENTITY];
const DEPOSIT: Shape = &[Nested(&[SPELL]), Nested(&[WAND]), Nested(&[ITEM]), Nested(&[ENTITY])];

const ADD_ITEM: u32 = 17;
const PICKUP: u32 = 21;
const DEATH: u32 = 29;
const RESPAWN_PENALTY: u32 = 37;
const ANGERY_STEVE: u32 = 39;

/// Who may send a message, and who gets it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Route {
    ToOthers,
    ToAll,
    ToHost,
    /// To all, as the word of the bank, so with no sender's id.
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
        ADD_ITEM => (DEPOSIT, ToAll, Prompt),
        PICKUP => (&[Nested(&[Integer]), Nested(&[Integer])], ToOthers, Paced),
        DEATH => (&[Integer, Integer], ToOthers, Paced),
        RESPAWN_PENALTY | ANGERY_STEVE => (&[Integer], ToOthers, Paced),
        _ => return None,
    })
}

/// A game message as its receivers will get it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Relayed {
    pub(super) message: Message,
    pub(super) route: Route,
    /// What it counts as in the run's statistics.
    pub(super) feat: Option<Feat>,
}

impl Relayed {
    pub(super) fn new(action: u32, body: &[u8], user_id: &str) -> Result<Self, Malformed> {
        let (shape, route, class) = rule(action).ok_or(Malformed("not a client's game action"))?;
        check(body, shape)?;
        let feat = feat(action, body);
        // This one's twin has the id and nothing else.
        let body = if action == ANGERY_STEVE { &[] } else { body };
        let signed = route != Route::FromHost;
        let length = body.len() + if signed { wire::nested_size(1, user_id.len()) } else { 0 };

        let mut envelope = transient_buffer(action_size(action + 1, length));
        open_game_action(action + 1, length, &mut envelope);
        if signed {
            wire::put_nested(1, user_id.as_bytes(), &mut envelope);
        }
        let start = envelope.len();
        envelope.extend_from_slice(body);
        if signed {
            renumber(body, &mut envelope[start..], action == ADD_ITEM);
        }
        Ok(Self { message: Message::binary(class, envelope), route, feat })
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
        // In a deposit the list is field 1 of its wrapper. In the twin it has the wrapper's number.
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

fn feat(action: u32, body: &[u8]) -> Option<Feat> {
    let last = |highest| wire::fields(body).flatten().filter(|f| f.number <= highest).last();
    match action {
        ANGERY_STEVE => Some(Feat::SteveKill),
        RESPAWN_PENALTY => Some(Feat::Death),
        DEATH if last(1).is_some_and(|won| won.value != Value::Varint(0)) => Some(Feat::Win),
        DEATH => Some(Feat::Death),
        PICKUP => last(2).map(|kind| if kind.number == 1 { Feat::Heart } else { Feat::Orb }),
        _ => None,
    }
}
