//! The stored formats, against golden bytes. If a test here fails, stored data would be lost.

use thinwire_okayworld::{JsString, SavedController, Settings, World};

const RELEASED_WORLD: &str = include_str!("../../../../tests/released/4c872d6/saves/world.json");

#[test]
fn the_released_world_is_read_and_written_back_unchanged() {
    let world = World::decode(RELEASED_WORLD.as_bytes()).unwrap();
    assert_eq!((&*world.playset, world.frame), ("ledger", 60));
    let controller = SavedController { user: "user0".into(), input: "left".into() };
    assert_eq!(world.controllers, [(3, controller)].into());
    assert!(world.state().starts_with(r#""{\"frames\":59,"#));
    assert_eq!(world.encode(), RELEASED_WORLD.trim_end().as_bytes());
}

#[test]
fn the_stored_settings_are_fixed_and_those_left_out_get_their_defaults() {
    let stored = concat!(
        r#"{"selfServeUserLimit":1,"instanceDisplayList":["den"],"defaultInstance":"den","#,
        r#""frameBroadcastInterval":2,"hashSyncInterval":3,"maxChatMessageLength":4,"#,
        r#""globalChatBurstSize":6,"globalChatWaitMillis":7}"#,
    );
    let settings = Settings {
        self_serve_user_limit: 1,
        instance_display_list: Some(vec!["den".into()]),
        default_instance: Some("den".into()),
        frame_broadcast_interval: 2,
        hash_sync_interval: 3,
        max_chat_message_length: 4,
        global_chat_burst_size: 6,
        global_chat_wait_millis: 7,
    };
    assert_eq!(settings.encode(), stored.as_bytes());
    assert_eq!(Settings::decode(stored.as_bytes()).unwrap(), settings);
    assert_eq!(Settings::decode(b"{}").unwrap(), Settings::default());
}

/// This is how one travels between the nodes of a cluster.
#[test]
fn a_string_is_rebuilt_from_its_literal_even_with_half_a_surrogate_pair() {
    let text = JsString::from_json(r#""a\uD83D""#).unwrap();
    assert_eq!((text.as_json(), text.units()), (r#""a\ud83d""#, 2));
    assert_eq!(JsString::from_json(text.as_json()), Some(text));
    assert_eq!([JsString::from_json("5"), JsString::from_json("\"a")], [None, None]);
}
