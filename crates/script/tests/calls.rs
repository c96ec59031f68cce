//! What enters and leaves rules in JavaScript, beside inputs and commands.

use serde_json::{Value, json};
use thinwire_rollback::{
    Action, Call, Emitted, Event, Fault, Players, Simulation, Step, canonical_order,
};
use thinwire_script::{Game, GameSimulation, Limits};

/// Runs frame 0, on which players 1 and 2 join. The second has saved data, and owns the room.
fn first_frame(members: &str) -> Result<GameSimulation, Fault> {
    let text = format!("export default {{ step() {{}}, {members} }};");
    let game = Game::load("game.js", &text, Limits::default())?;
    let mut simulation = game.simulation(0, None)?;
    let join = || Action::Join { name: "😀".into(), profile: "u".into() };
    let saved = Action::Saved(r#"{"hat":"crown"}"#.into());
    let events = [(2, Action::Owner), (2, saved), (1, join()), (2, join())];
    let events = events.map(|(player, action)| Event { frame: 0, player, action }).to_vec();
    simulation.step(&Step::take(0, events, canonical_order, &mut Players::new()))?;
    Ok(simulation)
}

fn state(simulation: &mut GameSimulation) -> Value {
    serde_json::from_str(&simulation.save().unwrap()).unwrap()
}

#[test]
fn the_rules_get_options_saved_data_and_the_owner() {
    let mut game = first_frame(
        r#"options: { map: ["small", "big"] },
           setup: ({ options }) => [options],
           join: (log, { saved }) => log.push(saved),
           step: (log, { owner, players }) => log.push(owner, "saved" in players[1]),
           listing: (log) => ({ entries: log.length })"#,
    )
    .unwrap();
    assert_eq!(state(&mut game), json!([{ "map": "small" }, {}, { "hat": "crown" }, 2, false]));
    assert_eq!(game.listing(), Ok(Some(json!({ "entries": 5 }))));
}

#[test]
fn a_game_of_the_release_that_copies_its_arguments_sees_nothing_new() {
    let mut game = first_frame(
        "setup: (context) => [Object.keys(context)],
         join(log, player, context) {
           const keys = [];
           for (const key in player) keys.push(key);
           for (const key in context) keys.push(key);
           player.saved = context.owner = context.score = 7;
           log[1] = [keys.join(), { ...player }.saved, context.owner];
         }",
    )
    .unwrap();
    let keys = "id,name,user,frame,dt,random,players,inputs,commands,score,owner";
    assert_eq!(state(&mut game), json!([["random"], [keys, 7, 7]]));
    assert_eq!((game.needs_rules_2(), game.listing()), (Ok(false), Ok(None)));
}

#[test]
fn a_game_of_the_release_keeps_its_own_method_named_listing() {
    let mut game = first_frame(
        "setup: () => [],
         listing(shop, item) { shop.push(item.name); },
         join(shop) { this.listing(shop, { name: 'hat' }); }",
    )
    .unwrap();
    assert_eq!(game.listing(), Ok(None));
    assert_eq!(state(&mut game), json!(["hat", "hat"]));
}

#[test]
fn reading_any_addition_needs_a_client_that_has_it() {
    for members in [
        "setup: ({ options }) => ({})",
        "join(state, { saved }) {}",
        "step(state, { owner }) {}",
        "step(state, { emit }) {}",
        "step() { Math.random(); }",
        "step() { performance.now(); }",
        "step() { new Date(5); }",
        "step() { Date.UTC(2020); }",
    ] {
        assert_eq!(first_frame(members).unwrap().needs_rules_2(), Ok(true), "{members}");
    }
}

#[test]
fn calls_keep_the_arguments_that_they_had() {
    let mut game = first_frame(
        r#"step(state, { emit, save, score, report, players }) {
             const values = { hat: "cap" };
             save(1, values);
             values.hat = "crown";
             emit("kick");
             score(2, "wins", 1);
             report([players[0].name[0], "\\ud83d", "😀"]);
           }"#,
    )
    .unwrap();
    let calls = [
        Call::Save(1, json!({ "hat": "cap" })),
        Call::Emit(Emitted::new("kick", Value::Null, Value::Null)),
        Call::Score(2, "wins".into(), 1.0),
        Call::Report(json!(["\u{fffd}", "\\ud83d", "😀"])),
    ];
    assert_eq!(game.take_calls(), calls);
}

#[test]
fn a_call_with_wrong_arguments_says_what_it_takes() {
    for (call, cause) in [
        ("emit({})", "`emit` takes a name as text"),
        ("save('ann', {})", "`save` takes a player's id"),
        ("score(1, 'wins', NaN)", "a finite number, and the call was [\"score\",1,\"wins\",null]"),
    ] {
        let fault = first_frame(&format!("step(_, context) {{ context.{call} }}")).err().unwrap();
        assert!(fault.message.contains(cause), "{fault}");
    }
}
