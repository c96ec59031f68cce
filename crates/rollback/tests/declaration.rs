//! Reading declarations, and packing the inputs that they declare.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use thinwire_rollback::{Declaration, Features, InputError, InputLayout, Play};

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
fn options_are_checked_and_completed() {
    let options = json!({ "map": ["small", 2], "limit": { "range": [-1, 10] }, "fog": "flag" });
    let schema = Features::parse(&json!({ "options": options }).to_string()).unwrap().options;
    let complete = |chosen: Value| match schema.complete(chosen.as_object().unwrap()) {
        Ok(options) => Value::from(options).to_string(),
        Err(error) => error.to_string(),
    };
    for (chosen, result) in [
        (json!({}), r#"{"map":"small","limit":-1,"fog":false}"#),
        (json!({ "fog": true, "limit": 10.0, "map": 2.0 }), r#"{"map":2,"limit":10,"fog":true}"#),
        (json!({ "map": "2" }), r#"the option map must be one of ["small",2]"#),
        (json!({ "fog": null }), "the option fog must be one of [false,true]"),
        (json!({ "limit": 11 }), "the option limit must be a whole number from -1 to 10"),
        (json!({ "limit": 1.5 }), "the option limit must be a whole number from -1 to 10"),
        (json!({ "mpa": 2 }), r#"the game has no option named "mpa""#),
    ] {
        assert_eq!(complete(chosen), result);
    }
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
        (json!({ "options": { "map": [] } }), "options.map"),
        (json!({ "options": { "map": "big" } }), "options.map"),
        (json!({ "options": { "map": [["big"]] } }), "options.map"),
        (json!({ "options": { "limit": { "range": [0, 0.5] } } }), "options.limit.range"),
        (json!({ "options": { "limit": { "range": [2, 1] } } }), "options.limit.range"),
        (json!({ "options": { "limit": { "range": [1, 2], "steps": 1 } } }), "options.limit.steps"),
        (json!({ "leaderboards": { "wins": "most" } }), "leaderboards.wins"),
        (json!({ "motion": {}, "leaderboards": {} }), "leaderboards"),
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
