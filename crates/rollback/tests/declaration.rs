//! Reading declarations, and packing the inputs that they declare.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use thinwire_rollback::{Declaration, InputError, InputLayout, Play};

fn layout() -> InputLayout {
    let stick = json!({ "range": [-1, 1], "steps": 14 });
    let input = json!({ "jump": "flag", "aim": { "angle": 100 }, "stick": stick });
    match Declaration::parse(&json!({ "input": input }).to_string()).unwrap().play {
        Play::Rollback(game) => game.input,
        Play::Relay(_) => panic!("it has no motion"),
    }
}

#[test]
fn an_empty_declaration_is_a_rollback_game_with_the_defaults() {
    let Declaration { max_players, frame_rate, play, .. } = Declaration::parse("{}").unwrap();
    let Play::Rollback(game) = play else { panic!("it has no motion") };
    assert_eq!((max_players, frame_rate, game.max_lateness, game.input_delay), (16, 30, 15, 0));
}

#[test]
fn a_wrong_declaration_is_reported_with_its_field() {
    for (declaration, field) in [
        (json!([]), "the declaration"),
        (json!({ "maxPlayer": 4 }), "maxPlayer"),
        (json!({ "maxPlayers": 201 }), "maxPlayers"),
        (json!({ "frameRate": 29.97 }), "frameRate"),
        (json!({ "title": 7 }), "title"),
        (json!({ "frameRate": 10, "inputDelay": 6 }), "inputDelay"),
        (json!({ "input": { "left": "bool" } }), "input.left"),
        (json!({ "input": { "1st": "flag" } }), "input.1st"),
        (json!({ "input": { "aim": { "angle": 1 } } }), "input.aim.angle"),
        (json!({ "input": { "x": { "range": [1, 1] } } }), "input.x.range"),
        (json!({ "input": { "x": { "range": [0, 0.5] } } }), "input.x.steps"),
        (json!({ "commands": { "fire": true } }), "commands.fire"),
        (json!({ "commands": { "fire": { "perFrame": 0 } } }), "commands.fire.perFrame"),
        (json!({ "motion": {}, "input": {} }), "input"),
        (json!({ "motion": {}, "batch": 33 }), "batch"),
        (json!({ "motion": {}, "view": 0 }), "view"),
    ] {
        assert_eq!(Declaration::parse(&declaration.to_string()).unwrap_err().field, field);
    }
}

#[test]
fn a_client_ignores_keys_from_a_newer_server() {
    let newer = json!({ "teams": 2, "commands": { "fire": { "cooldown": 3 } } });
    assert!(Declaration::from_server(&newer).is_ok());
}

#[test]
fn a_wrong_input_is_reported_with_its_field() {
    let pack = |input: Value| layout().pack(input.as_object().unwrap()).unwrap_err();
    assert_eq!(pack(json!({ "duck": true })), InputError::Unknown("duck".into()));
    for (name, value) in [("jump", json!(1)), ("aim", json!(f64::NAN)), ("stick", json!(1.01))] {
        let error = pack(json!({ name: value }));
        assert!(matches!(error, InputError::Value { field, .. } if field == name));
    }
}

/// Each input has one form, so that equal bytes mean no change.
#[test]
fn bytes_are_accepted_just_if_packing_their_values_gives_them_back() {
    let (rng_seed, failure_persistence) = (RngSeed::Fixed(1), None);
    let config =
        ProptestConfig { rng_seed, failure_persistence, ..ProptestConfig::with_cases(256) };
    let (layout, accepted) = (layout(), Cell::new(0));
    proptest!(config, |(bytes in prop::collection::vec(prop_oneof![0u8..16, any::<u8>()], 0..4))| {
        let again = layout.pack(&layout.unpack(&bytes)).unwrap();
        accepted.update(|count| count + u32::from(again == bytes && !bytes.is_empty()));
        prop_assert_eq!(layout.accepts(&bytes), again == bytes);
    });
    assert!(
        (50..=150).contains(&accepted.get()),
        "{} of 256 were accepted and not empty",
        accepted.get()
    );
}
