//! The game messages of the bank, as the server reads and writes them when it keeps the bank.

use prost::encoding::uint32;
use thinwire_rooms::{Class, Message};

use super::{Bank, Deposit, Item, ItemKind, Withdrawal};
use crate::envelope::open_game_action;
use crate::relayed::Relayed;
use crate::reply::SYSTEM_ID;
use crate::wire::{self, Value};

const ITEM_BANK: u32 = 8; // sHostItemBank
const ITEM_TAKEN: u32 = 10; // sHostUserTake
const GOLD_TAKEN: u32 = 12; // sHostUserTakeGold
const ADD_GOLD: u32 = 14; // sPlayerAddGold
const TAKE_GOLD: u32 = 16; // sPlayerTakeGold
const S_ADD_ITEM: u32 = 18; // sPlayerAddItem
const TAKE_ITEM: u32 = 20; // sPlayerTakeItem

/// The game deposits what lies in its mailbox, which is a few items. Returning an item costs a
/// message, so those beyond this many are not read.
const MAX_ITEMS_PER_DEPOSIT: usize = 4096;

/// The mod drops a message that takes 64,000 bytes as JSON, which is about 45 large wands.
const MAX_ITEMS_PER_MESSAGE: usize = 20;
const MAX_ITEM_BYTES_PER_MESSAGE: usize = 16 << 10;

/// What a player does at the bank.
#[derive(Debug)]
pub(crate) enum Transaction {
    Deposit(Deposit),
    Withdrawal(Withdrawal),
}

impl Transaction {
    /// None for any other game message.
    pub fn read(relayed: &Relayed) -> Option<Self> {
        let (action, body) = relayed.action()?;
        let amount = || match wire::last(body, 2) {
            Some(Value::Varint(amount)) => amount,
            _ => 0,
        };
        let id = || match wire::last(body, 2) {
            Some(Value::Bytes(id)) => String::from_utf8_lossy(id).into_owned(),
            _ => String::new(),
        };
        Some(match action {
            ADD_GOLD => Self::Deposit(Deposit::Gold(amount())),
            S_ADD_ITEM => Self::Deposit(Deposit::Items(read_items(body))),
            TAKE_GOLD => Self::Withdrawal(Withdrawal::Gold(amount())),
            TAKE_ITEM => Self::Withdrawal(Withdrawal::Item(id())),
            _ => return None,
        })
    }

    /// The messages that refuse this transaction. They go only to its player.
    ///
    /// The game removes a deposit from the player before it sends it, and the protocol has no way
    /// to refuse one. So this shows the player their deposit, and then that they have taken it out
    /// again.
    pub fn refusal(self, user_id: &str) -> Vec<Message> {
        match self {
            Self::Withdrawal(withdrawal) => vec![answer(user_id, &withdrawal, false)],
            Self::Deposit(Deposit::Gold(amount)) => {
                vec![gold_added(user_id, amount), answer(user_id, &Withdrawal::Gold(amount), true)]
            }
            Self::Deposit(Deposit::Items(items)) => {
                let mut messages = items_added(user_id, &items);
                let taken = items.into_iter().map(|item| Withdrawal::Item(item.id));
                messages.extend(taken.map(|item| answer(user_id, &item, true)));
                messages
            }
        }
    }
}

/// Field n + 1 of `sPlayerAddItem` is the list of kind n, whose field n holds the items.
fn read_items(body: &[u8]) -> Vec<Item> {
    let lists = wire::nested_fields(body)
        .filter_map(|(number, list)| Some((ItemKind::numbered(number - 1)?, list)));
    let items = lists.flat_map(|(kind, list)| {
        let items = wire::nested_fields(list).filter(move |(number, _)| *number == kind as u32);
        items.map(move |(_, item)| (kind, item))
    });
    items.take(MAX_ITEMS_PER_DEPOSIT).filter_map(|(kind, item)| Item::new(kind, item)).collect()
}

/// Replaces an app's copy of the bank.
pub(crate) fn whole_bank(bank: &Bank) -> Vec<Message> {
    let (gold, items) = bank.shown();
    let mut items: Vec<_> = items.collect();
    // A message holds one kind, and the app lists the kinds apart in any case.
    items.sort_by_key(|item| item.kind as u32);
    let mut only_gold = Vec::new();
    uint32::encode(4, &gold, &mut only_gold);
    let mut messages = vec![game_action(ITEM_BANK, &only_gold)];
    messages.extend(items_added(SYSTEM_ID, items));
    messages
}

pub(crate) fn gold_added(user_id: &str, amount: u32) -> Message {
    let mut body = from_user(user_id);
    uint32::encode(2, &amount, &mut body);
    game_action(ADD_GOLD, &body)
}

/// Announces added items, split into messages small enough for the mod to read.
pub(crate) fn items_added<'a>(
    user_id: &str,
    items: impl IntoIterator<Item = &'a Item>,
) -> Vec<Message> {
    let (mut items, mut messages) = (items.into_iter().peekable(), Vec::new());
    while let Some(kind) = items.peek().map(|item| item.kind) {
        let mut list = Vec::new();
        for count in 0..MAX_ITEMS_PER_MESSAGE {
            let fits = |item: &&Item| {
                let has_room = list.len() + item.encoded.len() <= MAX_ITEM_BYTES_PER_MESSAGE;
                item.kind == kind && (has_room || count == 0)
            };
            let Some(item) = items.next_if(fits) else { break };
            wire::put_nested(kind as u32, &item.encoded, &mut list);
        }
        let mut body = from_user(user_id);
        wire::put_nested(kind as u32 + 1, &list, &mut body);
        messages.push(game_action(S_ADD_ITEM, &body));
    }
    messages
}

/// Says whether a player has got what they asked for.
pub(crate) fn answer(user_id: &str, withdrawal: &Withdrawal, success: bool) -> Message {
    let mut body = from_user(user_id);
    let action = match withdrawal {
        Withdrawal::Gold(amount) => {
            uint32::encode(2, amount, &mut body);
            GOLD_TAKEN
        }
        Withdrawal::Item(id) => {
            wire::put_nested(2, id.as_bytes(), &mut body);
            ITEM_TAKEN
        }
    };
    uint32::encode(3, &success.into(), &mut body);
    game_action(action, &body)
}

fn from_user(user_id: &str) -> Vec<u8> {
    let mut body = Vec::new();
    wire::put_nested(1, user_id.as_bytes(), &mut body);
    body
}

fn game_action(action: u32, body: &[u8]) -> Message {
    let mut envelope = Vec::new();
    open_game_action(action, body.len(), &mut envelope);
    envelope.extend_from_slice(body);
    Message::binary(Class::Prompt, envelope)
}
