//! Global chat and its tokens.

use serde_json::{Value, json};
use thinwire_okayworld::{Effect, PlayMessage, Request, Settings};
use thinwire_rooms::{ClientId, Control};

use crate::harness::{Table, world};

fn line(text: &str) -> Value {
    json!({ "k": "g", "m": text })
}

#[test]
fn a_line_reaches_every_instance_that_the_server_passes_it_to() {
    let (mut here, ann, _) = Table::pair();
    let (mut there, _, bob) = Table::pair();
    here.harness.request(ann, Request::Play(PlayMessage::Chat("<b>\"hi\"\n".into()))).unwrap();
    let Some(Effect::Chat(chat)) = here.harness.effects.pop() else { panic!("no chat") };
    there.request(ClientId(0), Request::Chat(chat)).unwrap();
    assert_eq!(there.read(bob), [json!({ "k": "g", "c": 1, "u": "ann", "m": "<b>\"hi\"\n" })]);
}

#[test]
fn each_token_comes_back_two_seconds_after_it_was_spent() {
    let (mut table, ann, bob) = Table::pair();
    table.send(ann, line("first"));
    table.wait(500);
    table.send(ann, json!(vec![line("more"); 4]));
    table.wait(1490);
    assert_eq!(table.read_kind(ann, "G").len(), 0);
    table.wait(40);
    assert_eq!(table.read_kind(ann, "G"), [json!({ "k": "G" })]);
    table.send(ann, json!([line("regained"), line("one too many")]));
    assert_eq!(table.error(ann), "no chat tokens are left");
    assert_eq!(table.read_kind(bob, "g").len(), 6);
}

#[test]
fn the_settings_give_the_length_and_the_tokens() {
    let settings = Settings {
        max_chat_message_length: 2,
        global_chat_burst_size: 1,
        global_chat_wait_millis: 100,
        ..Settings::default()
    };
    let mut table = Table::with(world(r#""""#), settings);
    let ann = table.join("ann", 1);
    let start = table.read_kind(ann, "S").remove(0);
    assert_eq!((&start["l"], &start["m"]), (&json!(2), &json!(1)));
    table.send(ann, line("😀"));
    table.wait(140);
    table.send(ann, line("😀!"));
    assert_eq!(table.error(ann), "a chat line may have at most 2 characters");
}

#[test]
fn the_operator_speaks_under_a_name_that_nobody_can_sign_up_with() {
    let (mut table, ann, _) = Table::pair();
    table.harness.control(Control::Announce("tea".into()));
    assert_eq!(table.read(ann), [json!({ "k": "g", "c": 0, "u": "[server]", "m": "tea" })]);
}
