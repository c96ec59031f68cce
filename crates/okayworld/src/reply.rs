//! The replies that end a connection: the protocol closes it after each of these.

use serde_json::json;
use thinwire_rooms::{Class, Close, Message};

use super::Settings;

/// The close that follows an [`error`].
pub const FAILED: Close = Close::fixed(1008, "see the last message");

/// `E`: what went wrong. The client shows it as text.
pub fn error(text: impl ToString) -> Message {
    Message::text(Class::Prompt, json!({ "k": "E", "e": text.to_string() }).to_string())
}

/// `D`: a request about an account has succeeded.
pub fn done(text: &str) -> Message {
    Message::text(Class::Prompt, json!({ "k": "D", "d": text }).to_string())
}

/// `U`: what the login page offers, given the names of all instances.
pub fn instances(settings: &Settings, mut names: Vec<String>) -> Message {
    names.sort_by(|a, b| a.encode_utf16().cmp(b.encode_utf16()));
    let offered = settings.instance_display_list.as_ref().unwrap_or(&names);
    let mut answer = json!({ "k": "U", "l": offered });
    if let Some(selected) = settings.default_instance.as_ref().or(offered.first()) {
        answer["n"] = json!(selected);
    }
    Message::text(Class::Prompt, answer.to_string())
}
