//! Reading serverstate.json.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use thinwire_okayworld::{Password, SavedController, Secret, ServerState, Settings, World};

const SAVED: &str = include_str!("serverstate.json");

fn parse(file: impl ToString) -> Result<ServerState, String> {
    ServerState::parse(file.to_string().as_bytes()).map_err(|error| error.to_string())
}

#[test]
fn a_file_that_the_original_saved_is_read_whole() {
    let state = parse(SAVED).unwrap();
    let plain: Value = serde_json::from_str(SAVED).unwrap();
    assert_eq!(state.settings, Some(Settings { self_serve_user_limit: 5, ..Settings::default() }));
    let admins: Vec<_> = state.users.iter().map(|(name, user)| (&**name, user.admin)).collect();
    assert_eq!(admins, [("admin1", true), ("p0", false), ("p1", false)]);
    let hash = plain["users"]["p0"]["password"].as_str().unwrap();
    assert_eq!(state.users["p0"].secret, Secret::Sha256(Password(hash.into())));
    let ships = &state.worlds["ships"];
    assert_eq!(ships.playset, "spaceduel");
    assert_eq!(ships.state(), plain["instances"]["ships"]["state"].to_string());
    assert_eq!(
        ships.controllers,
        [(1, SavedController { user: "p0".into(), input: "".into() })].into()
    );
    assert_eq!((state.next_controller, state.warnings), (3, vec![]));
}

#[test]
fn the_ways_in_which_windows_saves_it_change_nothing() {
    let text = format!("\u{feff}{}", SAVED.replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    for file in [text.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        assert_eq!(ServerState::parse(&file), ServerState::parse(SAVED.as_bytes()));
    }
    let latin1 = ServerState::parse(b"{\n\"caf\xe9\"").unwrap_err();
    assert_eq!(latin1.to_string(), "line 2 is not valid text: save the file as UTF-8");
}

#[test]
fn a_handwritten_file_gets_defaults_and_warnings() {
    let state = parse(
        r#"{
          "config": { "instanceList": [], "defaultInstance": "gone", "globalChatBurstSize": 0,
                      "hashSyncInterval": 60.0, "instanceDisplayList": ["den"] },
          "users": { "__proto__": { "plaintextPassword": "x", "password": "old", "Admin": true } },
          "instances": {
            "den": { "playsetName": "a", "state": {"n": 1e400, "n": "\ud83d"} },
            "pit": { "playsetName": "b", "state": "", "controllerStatus": { "41": { "u": "a" } } }
          }
        }"#,
    )
    .unwrap();
    let settings = state.settings.unwrap();
    assert_eq!((settings.global_chat_burst_size, settings.hash_sync_interval), (5, 60));
    assert_eq!(state.users["__proto__"].secret, Secret::Plain(Password("x".into())));
    assert_eq!(state.worlds["den"].state(), r#"{"n": 1e400, "n": "\ud83d"}"#);
    assert_eq!(state.next_controller, 42);
    let warnings = [
        "config.instanceList is unknown, and ignored",
        "users.__proto__.Admin is unknown, and ignored",
    ];
    assert_eq!(state.warnings, warnings);
}

#[test]
fn a_wrong_field_is_named() {
    for (pointer, value, expected) in [
        ("", json!([]), "the top level must be an object"),
        ("", json!({ "name": "a package" }), "the top level needs config, users or instances"),
        ("/users", json!([]), "users must be an object"),
        ("/nextControllerID", json!(-1), "nextControllerID must be a whole number"),
        ("/config/selfServeUserLimit", json!("5"), "config.selfServeUserLimit must be a whole"),
        ("/config", json!({ "instanceDisplayList": [1] }), "config.instanceDisplayList must be"),
        ("/users/admin1/admin", json!("true"), "users.admin1.admin must be true or false"),
        ("/users/p0/password", json!("hunter2"), "users.p0.password must be a hash"),
        ("/users/p0/config", json!({}), "users.p0.config must be a string"),
        ("/users", json!({ "a\nb": {} }), r#"users["a\nb"] needs a password"#),
        ("/instances/ships/state", json!(null), "instances.ships.state is missing"),
        ("/instances/ships/playsetName", json!(1), "instances.ships.playsetName must be a string"),
        (
            "/instances/ships/controllerStatus",
            json!({ "x": {} }),
            "instances.ships.controllerStatus.x must",
        ),
    ] {
        let mut file: Value = serde_json::from_str(SAVED).unwrap();
        *file.pointer_mut(pointer).unwrap() = value;
        let error = parse(file).unwrap_err();
        assert!(error.starts_with(expected) && !error.contains("hunter2"), "{pointer}: {error}");
    }
    assert_eq!(parse(SAVED.replace("\"p1\"", "\"p0\"")).unwrap_err(), "users.p0 is given twice");
}

#[test]
fn a_common_syntax_error_gets_a_hint() {
    for (file, expected) in [
        ("{\n\"users\": {},\r\n}", "line 3 column 1; remove the comma before that"),
        ("{ \"é\": [1, ] }", "; remove the comma before that"),
        ("{\n  // Mine.\n}", "line 2 column 3; JSON has no comments"),
        ("{ “users”: {} }", "; JSON takes only plain double quotes"),
        ("```json\n{}\n```", "; remove the Markdown fence"),
        ("{ \"users\": {", "; it ends too soon"),
        (" \n", "it is empty"),
    ] {
        let error = parse(file).unwrap_err();
        assert!(error.ends_with(expected), "{file}: {error}");
    }
}

#[test]
fn a_damaged_file_is_refused_with_no_password_or_gives_worlds_that_can_be_stored() {
    let (rng_seed, failure_persistence) = (RngSeed::Fixed(1), None);
    let config = Config { rng_seed, failure_persistence, ..Config::with_cases(2000) };
    let edit = (any::<Index>(), select(&b"\"\\{}[],:09-. u\xff"[..]));
    let stored = Cell::new(0);
    proptest!(config, |(edits in prop::collection::vec(edit, 1..3))| {
        let mut file = SAVED.as_bytes().to_vec();
        edits.into_iter().for_each(|(at, byte)| *at.get_mut(&mut file) = byte);
        match ServerState::parse(&file) {
            Ok(state) => {
                stored.update(|count| count + u32::from(!state.worlds.is_empty()));
                for world in state.worlds.into_values() {
                    prop_assert_eq!(World::decode(&world.encode()).unwrap(), world);
                }
            }
            Err(error) => prop_assert!(!error.to_string().contains("496dd909"), "{error}"),
        }
    });
    assert!((300..=1600).contains(&stored.get()), "{} of 2000 files gave worlds", stored.get());
}
