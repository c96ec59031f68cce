//! A model of what the app and its game make of the bank's messages.

use std::collections::BTreeSet;

use prost::encoding::uint32;
use thinwire_noita::wire::{self, Value};

use crate::harness::{ADD_GOLD, App, Table, game_action, nested};

const TAKE_GOLD: u32 = 15;
const ADD_ITEM: u32 = 17;
const TAKE_ITEM: u32 = 19;

/// Gold, and items by id.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Goods {
    pub gold: i64,
    pub items: BTreeSet<String>,
}

impl Goods {
    pub fn of(gold: i64, items: &[&str]) -> Self {
        Self { gold, items: items.iter().map(|id| id.to_string()).collect() }
    }
}

#[derive(Debug, Default)]
pub struct Game {
    /// The app's copy of the bank.
    pub bank: Goods,
    /// What its player has got out of it.
    pub pocket: Goods,
    pub failed_takes: usize,
    /// The most items that came in one message.
    pub largest_list: usize,
}

impl Game {
    /// Takes in what has reached an app, and returns the numbers of the game actions among it.
    pub fn read(&mut self, table: &mut Table, app: App) -> Vec<u32> {
        let received = table.received(app);
        self.apply_all(&received, app.1)
    }

    pub fn apply_all(&mut self, envelopes: &[Vec<u8>], user_id: &str) -> Vec<u32> {
        let actions = envelopes.iter().filter_map(|envelope| game_action(envelope));
        actions
            .inspect(|(action, body)| self.apply(*action, body, user_id))
            .map(|it| it.0)
            .collect()
    }

    fn apply(&mut self, action: u32, body: &[u8], user_id: &str) {
        let is_mine = || text(body, 1) == user_id;
        match action {
            8 => self.bank = Goods::of(number(body, 4), &[]),
            14 => self.bank.gold += number(body, 2),
            18 => {
                let (wrapper, list) = wire::choice(body).unwrap().unwrap();
                self.largest_list = self.largest_list.max(wire::fields(list).count());
                for field in wire::fields(list).map(Result::unwrap) {
                    let Value::Bytes(item) = field.value else { panic!("{field:?}") };
                    assert_eq!(field.number, wrapper - 1);
                    assert!(self.bank.items.insert(text(item, 1)), "an item is shown twice");
                }
            }
            10 | 12 if number(body, 3) == 0 => self.failed_takes += usize::from(is_mine()),
            // The app ignores the answer for an item that it does not have.
            10 if self.bank.items.remove(&text(body, 2)) && is_mine() => {
                assert!(self.pocket.items.insert(text(body, 2)), "an item is taken twice");
            }
            12 => {
                self.bank.gold -= number(body, 2);
                self.pocket.gold += if is_mine() { number(body, 2) } else { 0 };
            }
            _ => {}
        }
    }
}

/// Panics if the field is not on the wire, since the app would not read it as zero.
fn field(body: &[u8], number: u32) -> Value<'_> {
    wire::fields(body).map(Result::unwrap).find(|it| it.number == number).unwrap().value
}

fn number(body: &[u8], of_field: u32) -> i64 {
    let Value::Varint(value) = field(body, of_field) else { panic!("not a number") };
    value.into()
}

fn text(body: &[u8], of_field: u32) -> String {
    let Value::Bytes(bytes) = field(body, of_field) else { panic!("not a text") };
    String::from_utf8(bytes.to_vec()).unwrap()
}

impl Table {
    pub fn add_gold(&mut self, app: App, amount: u32) {
        self.act(app, ADD_GOLD, &amount_of(amount));
    }

    pub fn take_gold(&mut self, app: App, amount: u32) {
        self.act(app, TAKE_GOLD, &amount_of(amount));
    }

    /// Deposits items of a kind from 1 to 4, each with `padding` bytes in a field of no meaning.
    pub fn add_items(&mut self, app: App, kind: u32, ids: &[impl AsRef<str>], padding: usize) {
        let item = |id: &str| [nested(1, id.as_bytes()), nested(14, &vec![0; padding])].concat();
        let list: Vec<_> = ids.iter().flat_map(|id| nested(1, &item(id.as_ref()))).collect();
        self.act(app, ADD_ITEM, &nested(kind, &list));
    }

    pub fn take_item(&mut self, app: App, id: &str) {
        self.act(app, TAKE_ITEM, &nested(1, id.as_bytes()));
    }

    /// The bank as a newcomer gets it.
    pub fn bank(&mut self) -> Goods {
        let (auditor, mut game) = (self.join("auditor").unwrap(), Game::default());
        self.ready(auditor, true);
        game.read(self, auditor);
        self.0.request(auditor.0, thinwire_noita::Request::Leave).unwrap();
        game.bank
    }
}

fn amount_of(amount: u32) -> Vec<u8> {
    let mut body = Vec::new();
    uint32::encode(1, &amount, &mut body);
    body
}
