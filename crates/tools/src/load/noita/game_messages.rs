//! The game messages other than movement that a bot sends, at the rates of a busy Noita game.

use prost::Message;

use crate::load::report::MessageCategory;

pub const HOST_ITEM_BANK: u32 = 7;
pub const CHAT: u32 = 27;
const PLAYER_UPDATE: u32 = 3;
const ADD_GOLD: u32 = 13;
const ADD_ITEM: u32 = 17;
const CUSTOM_MOD_EVENT: u32 = 35;

/// A game message, and the form in which the server should relay it.
pub struct GameMessage {
    pub category: MessageCategory,
    /// The action's protobuf field number. The server relays it under the next number.
    pub action: u32,
    pub body: Vec<u8>,
    /// The body as the server relays it, without the leading fields that the server adds.
    pub relayed_body: Vec<u8>,
    /// Whether the sender gets it too.
    pub echoed: bool,
}

/// A player's messages at one of its steps. A room's owner begins with one of each kind.
pub fn due_at(player: usize, step: usize) -> Vec<GameMessage> {
    use prost::encoding::{float, message, string, uint32};
    let due = |steps: usize| (step + 37 * player).is_multiple_of(steps);
    let mut messages = Vec::new();
    // `write` takes the first field's number, the only difference between sent and relayed bodies.
    let mut add = |category, action, relayed_field, echoed, write: &dyn Fn(u32, &mut Vec<u8>)| {
        let (mut body, mut relayed_body) = (Vec::new(), Vec::new());
        write(1, &mut body);
        write(relayed_field, &mut relayed_body);
        messages.push(GameMessage { category, action, body, relayed_body, echoed });
    };
    // A third of the players are in a fight.
    if due(10) || player.is_multiple_of(3) {
        add(MessageCategory::Health, PLAYER_UPDATE, 2, false, &|n, out| {
            float::encode(n, &(step as f32), out)
        });
    }
    if due(20) {
        let wands = format!(r#"{{"name":"PlayerInven","inven":"{step:w<2000}"}}"#);
        add(MessageCategory::ModEvent, CUSTOM_MOD_EVENT, 2, true, &|n, out| {
            string::encode(n, &wands, out)
        });
    }
    if due(181) {
        let line = format!("has anyone got {step} digging wands?");
        add(MessageCategory::Chat, CHAT, 4, false, &|n, out| string::encode(n, &line, out));
    }
    if due(359) {
        add(MessageCategory::Bank, ADD_GOLD, 2, true, &|n, out| {
            uint32::encode(n, &(step as u32), out)
        });
    }
    if due(719) {
        let deposit = Spells { list: spells(step, 1) };
        add(MessageCategory::Bank, ADD_ITEM, 2, true, &|n, out| message::encode(n, &deposit, out));
    }
    if player == 0 && due(240) {
        let bank = spells(step, 40);
        add(MessageCategory::Bank, HOST_ITEM_BANK, 2, true, &|_, out| {
            message::encode_repeated(2, &bank, out)
        });
    }
    messages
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
    /// Always an explicit zero, to check that the server does not drop it as a default value.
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
