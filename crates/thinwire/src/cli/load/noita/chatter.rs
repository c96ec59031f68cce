//! What an app sends beside its movement, at the rates of a busy run.

use prost::Message;

use crate::cli::load::report::Topic;

pub const HOST_ITEM_BANK: u32 = 7;
pub const CHAT: u32 = 27;
const PLAYER_UPDATE: u32 = 3;
const ADD_GOLD: u32 = 13;
const ADD_ITEM: u32 = 17;
const CUSTOM_MOD_EVENT: u32 = 35;

/// A game message, and what the server should make of it.
pub struct Remark {
    pub topic: Topic,
    /// The server's twin has the next number.
    pub action: u32,
    pub body: Vec<u8>,
    /// The twin's fields, after those that the server adds.
    pub twin: Vec<u8>,
    /// Whether the sender gets it too.
    pub echoed: bool,
}

/// A player's messages at one of its steps. A room's owner begins with one of each kind.
pub fn remarks(player: usize, step: usize) -> Vec<Remark> {
    use prost::encoding::{float, message, string, uint32};
    let due = |steps: usize| (step + 37 * player).is_multiple_of(steps);
    let mut remarks = Vec::new();
    // A body is written from its first field's number, which is all that its twin differs in.
    let mut add = |topic, action, twin_field, echoed, write: &dyn Fn(u32, &mut Vec<u8>)| {
        let (mut body, mut twin) = (Vec::new(), Vec::new());
        write(1, &mut body);
        write(twin_field, &mut twin);
        remarks.push(Remark { topic, action, body, twin, echoed });
    };
    // A third of the players are in a fight.
    if due(10) || player.is_multiple_of(3) {
        add(Topic::Health, PLAYER_UPDATE, 2, false, &|n, out| {
            float::encode(n, &(step as f32), out)
        });
    }
    if due(20) {
        let wands = format!(r#"{{"name":"PlayerInven","inven":"{step:w<2000}"}}"#);
        add(Topic::ModEvent, CUSTOM_MOD_EVENT, 2, true, &|n, out| string::encode(n, &wands, out));
    }
    if due(181) {
        let line = format!("has anyone got {step} digging wands?");
        add(Topic::Chat, CHAT, 4, false, &|n, out| string::encode(n, &line, out));
    }
    if due(359) {
        add(Topic::Bank, ADD_GOLD, 2, true, &|n, out| uint32::encode(n, &(step as u32), out));
    }
    if due(719) {
        let deposit = Spells { list: spells(step, 1) };
        add(Topic::Bank, ADD_ITEM, 2, true, &|n, out| message::encode(n, &deposit, out));
    }
    if player == 0 && due(240) {
        let bank = spells(step, 40);
        add(Topic::Bank, HOST_ITEM_BANK, 2, true, &|_, out| {
            message::encode_repeated(2, &bank, out)
        });
    }
    remarks
}

#[derive(Message)]
struct Spells {
    #[prost(message, repeated, tag = "1")]
    list: Vec<Spell>,
}

#[derive(Message)]
struct Spell {
    #[prost(string, tag = "1")]
    id: String,
    #[prost(string, tag = "2")]
    game_id: String,
    /// A zero here is the kind that a server must not drop.
    #[prost(int32, optional, tag = "5")]
    uses_remaining: Option<i32>,
}

fn spells(step: usize, count: usize) -> Vec<Spell> {
    let spell = |index| Spell {
        id: format!("{step}-{index}"),
        game_id: "LIGHT_BULLET".into(),
        uses_remaining: Some(0),
    };
    (0..count).map(spell).collect()
}
