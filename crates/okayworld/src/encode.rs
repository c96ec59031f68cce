//! What an instance sends.
//!
//! On the timeline an input or an argument is the JSON literal of its [`JsString`], and a state
//! is the literal of its serialized form. All three are copied into messages as they are.

use std::time::Duration;

use serde_json::json;
use thinwire_rollback::{Action, Digest, Event, Player, PlayerId, Report, Snapshot};
use thinwire_rooms::{Class, Format, Message};

use super::settings::FRAME_RATE;
use super::{JsString, Settings};

/// An event: a connect (`c`), a command (`o`), an input (`f`) or a disconnect (`d`).
pub(super) fn event(event: &Event) -> Message {
    Message::text(Class::Prompt, event_json(event))
}

/// An input echoed to its sender, who sets its clock by it. `time` is the instance's time when
/// the input arrived.
pub(super) fn echo(class: Class, event: &Event, time: Duration) -> Message {
    timed(class, time.as_micros() as i64, &event_json(event))
}

/// `W`: wait for the starting state. The login arrived `elapsed` before the instance's `time`.
pub(super) fn wait(time: Duration, elapsed: Duration) -> Message {
    let midpoint = time.as_micros() as i64 - elapsed.as_micros() as i64 / 2;
    timed(Class::Prompt, midpoint, r#"{"k":"W"}"#)
}

/// `S`: the state to start from, with every later event.
pub(super) fn start(
    playset: &str,
    controller: PlayerId,
    snapshot: &Snapshot,
    settings: &Settings,
) -> Message {
    let Snapshot { frame, state, players, events } = snapshot;
    let status = |(id, player): (_, &Player)| {
        format!(r#""{id}":{{"u":{},"i":{}}}"#, json!(player.name), input_json(&player.input))
    };
    let statuses = players.iter().map(status).collect::<Vec<_>>().join(",");
    let events = events.iter().map(event_json).collect::<Vec<_>>().join(",");
    let game = format!(r#""x":{{{statuses}}},"g":{state},"f":{frame},"e":[{events}]"#);
    let (length, tokens) = (settings.max_chat_message_length, settings.global_chat_burst_size);
    let rules = format!(r#""r":{FRAME_RATE},"l":{length},"m":{tokens}"#);
    let text = format!(r#"{{"k":"S","p":{},"c":{controller},{game},{rules}}}"#, json!(playset));
    Message::text(Class::Prompt, text)
}

/// `F`: the frames before this one are final. It may carry the hash of the state there.
pub(super) fn notice(Report { frame, hash, .. }: &Report) -> Message {
    let hash = match hash {
        Some(Digest::Word(word)) => format!(r#","h":{word}"#),
        Some(Digest::Json(json)) => format!(r#","h":{json}"#),
        None => String::new(),
    };
    Message::text(Class::Lazy, format!(r#"{{"k":"F","f":{frame}{hash}}}"#))
}

/// `g`: a line of chat.
pub(super) fn chat(controller: PlayerId, user: &str, line: &JsString) -> Message {
    let text = format!(r#"{{"k":"g","c":{controller},"u":{},"m":{line}}}"#, json!(user));
    Message::text(Class::Prompt, text)
}

/// `G`: a chat token is back, so the client may send one more line.
pub(super) fn chat_token() -> Message {
    Message::text(Class::Prompt, r#"{"k":"G"}"#)
}

fn event_json(Event { frame, player, action }: &Event) -> String {
    let rest = match action {
        Action::Join { name, profile } => {
            format!(r#""c","u":{},"d":{}"#, json!(name), json!(profile))
        }
        Action::Command { name, argument, serial } => {
            format!(r#""o","o":{},"a":{argument},"s":{serial}"#, json!(name))
        }
        Action::Input(input) => format!(r#""f","i":{}"#, input_json(input)),
        Action::Leave => r#""d""#.to_owned(),
        Action::Saved(_) | Action::Owner => unreachable!("only native rooms make these"),
    };
    format!(r#"{{"c":{player},"f":{frame},"k":{rest}}}"#)
}

fn input_json(input: &[u8]) -> &str {
    str::from_utf8(input).ok().filter(|literal| !literal.is_empty()).unwrap_or(r#""""#)
}

/// A message whose time field is completed when it is written. Its template is the time
/// in microseconds, then the object without its closing brace.
fn timed(class: Class, micros: i64, object: &str) -> Message {
    let open = &object.as_bytes()[..object.len() - 1];
    Message::new(Format::Text, class, [&micros.to_le_bytes(), open].concat()).timed()
}

/// Finishes a template with its `t`. The client takes that to be the time halfway through the round
/// trip, so half of the time that the message was held is added.
pub(super) fn finish_timed(template: &[u8], held: Duration, out: &mut Vec<u8>) {
    let (micros, open) = template.split_first_chunk().expect("a template starts with its time");
    let millis = (i64::from_le_bytes(*micros) + held.as_micros() as i64 / 2).div_euclid(1000);
    let close = format!(r#","t":{millis}}}"#);
    out.extend_from_slice(open);
    out.extend_from_slice(close.as_bytes());
}
