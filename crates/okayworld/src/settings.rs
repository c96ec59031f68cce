//! What the `config` of a serverstate.json can set.

use serde::{Deserialize, Serialize};

/// Frames a second, in every instance. The original server has no setting for it either.
pub(crate) const FRAME_RATE: u32 = 30;

/// The protocol's settings, which hold for every instance.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// How many accounts one address may create. With 0, nobody can sign up.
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

impl Settings {
    /// The stored form, which is JSON.
    pub fn encode(&self) -> Vec<u8> {
        serde_json::to_vec(&StoredSettingsV1::from(self.clone())).expect("plain data serializes")
    }

    /// Reads the stored form. A setting that it lacks gets its default.
    pub fn decode(stored: &[u8]) -> Result<Self, serde_json::Error> {
        serde_json::from_slice::<StoredSettingsV1>(stored).map(Self::from)
    }
}

/// The stored form, which has the names of serverstate.json and which a golden test pins. It has
/// no `version`: a form that changes more than by adding a setting must add one.
#[derive(Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StoredSettingsV1 {
    self_serve_user_limit: u32,
    instance_display_list: Option<Vec<String>>,
    default_instance: Option<String>,
    frame_broadcast_interval: u32,
    hash_sync_interval: u32,
    max_chat_message_length: u32,
    global_chat_burst_size: u32,
    global_chat_wait_millis: u32,
}

impl Default for StoredSettingsV1 {
    fn default() -> Self {
        Settings::default().into()
    }
}

impl From<Settings> for StoredSettingsV1 {
    fn from(from: Settings) -> Self {
        Self {
            self_serve_user_limit: from.self_serve_user_limit,
            instance_display_list: from.instance_display_list,
            default_instance: from.default_instance,
            frame_broadcast_interval: from.frame_broadcast_interval,
            hash_sync_interval: from.hash_sync_interval,
            max_chat_message_length: from.max_chat_message_length,
            global_chat_burst_size: from.global_chat_burst_size,
            global_chat_wait_millis: from.global_chat_wait_millis,
        }
    }
}

impl From<StoredSettingsV1> for Settings {
    fn from(from: StoredSettingsV1) -> Self {
        Self {
            self_serve_user_limit: from.self_serve_user_limit,
            instance_display_list: from.instance_display_list,
            default_instance: from.default_instance,
            frame_broadcast_interval: from.frame_broadcast_interval,
            hash_sync_interval: from.hash_sync_interval,
            max_chat_message_length: from.max_chat_message_length,
            global_chat_burst_size: from.global_chat_burst_size,
            global_chat_wait_millis: from.global_chat_wait_millis,
        }
    }
}
