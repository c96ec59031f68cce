//! What the `config` of a serverstate.json can set.

use serde::{Deserialize, Serialize};

/// The dialect's settings, which hold for every instance. They are stored as JSON, under the names
/// that serverstate.json uses.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    /// How many accounts one address may create. With none, nobody can sign up.
    pub self_serve_user_limit: u32,
    /// The instances that the login page offers. Without a list it offers all, by name.
    pub instance_display_list: Option<Vec<String>>,
    /// The instance that the login page selects. Without one it selects the first.
    pub default_instance: Option<String>,
    /// The frames between horizon notices, or 0 for none. Clients keep every state since the last.
    pub frame_broadcast_interval: u32,
    /// The frames between notices with a hash, or 0 for none.
    pub hash_sync_interval: u32,
    /// The longest chat line, in UTF-16 units.
    pub max_chat_message_length: u32,
    /// How many chat tokens a controller has.
    pub global_chat_burst_size: u32,
    /// How long a spent chat token takes to come back.
    pub global_chat_wait_millis: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            self_serve_user_limit: 0,
            instance_display_list: None,
            default_instance: None,
            frame_broadcast_interval: 15,
            hash_sync_interval: 150,
            max_chat_message_length: 1024,
            global_chat_burst_size: 5,
            global_chat_wait_millis: 2000,
        }
    }
}
