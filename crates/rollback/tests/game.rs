//! Rules in Rust, on a timeline with a fake clock.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::json;
use thinwire_rollback::{
    Action, Event, Fault, Game, GameRules, MAX_STATE_BYTES, PlayerId, Random, Runner,
    SimulationRequest, Tick, Timeline, TimelineConfig, first_difference,
};

#[derive(Deserialize)]
struct Keys {
    push: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Deed {
    Say(String),
    Panic,
}

/// Writes down what it is told.
struct Diary;

impl Game for Diary {
    const DECLARATION: &str =
        r#"{ "input": { "push": "flag" }, "commands": { "say": {}, "panic": {} } }"#;
    type State = Vec<String>;
    type Input = Keys;
    type Command = Deed;

    fn setup(&self, _: &mut Random) -> Vec<String> {
        Vec::new()
    }

    fn join(&self, lines: &mut Vec<String>, player: PlayerId, tick: &mut Tick<Self>) {
        lines.push(format!("{}: {player} joins", tick.frame));
    }

    fn step(&self, lines: &mut Vec<String>, tick: &mut Tick<Self>) {
        for (_, deed) in &tick.commands {
            let Deed::Say(word) = deed else { panic!("on purpose") };
            lines.push(format!("{}: {word}", tick.frame));
        }
        let pushers = tick.players.iter().filter(|player| player.input.push);
        lines.extend(pushers.map(|player| format!("{}: {} pushes", tick.frame, player.name)));
    }

    fn leave(&self, lines: &mut Vec<String>, player: PlayerId, tick: &mut Tick<Self>) {
        lines.push(format!("{}: {player} leaves", tick.frame));
    }
}

fn command(name: &str, argument: &str) -> Action {
    Action::Command { name: name.into(), argument: argument.into(), serial: 0 }
}

/// The state after a second in which player 1 joins on frame 2 and then does these things.
fn play(actions: impl IntoIterator<Item = (u64, Action)>) -> Result<Arc<str>, Fault> {
    let (start, mut timeline) = (Instant::now(), Timeline::new(TimelineConfig::native(30), 0));
    let join = (2, Action::Join { name: "Ann".into(), profile: "u1".into() });
    for (frame, action) in [join].into_iter().chain(actions) {
        timeline.push(Event { frame, player: 1, action });
    }
    timeline.resume(start);
    timeline.advance(start + Duration::from_secs(1));
    let mut runner = Runner::new(Arc::new(GameRules::new(Diary).unwrap()));
    for request in timeline.take_requests() {
        if let Some(report) = runner.run(request) {
            timeline.handle_report(start, &report?);
        }
    }
    Ok(timeline.state().unwrap().1.clone())
}

#[test]
fn rules_get_typed_inputs_and_commands_and_skip_an_argument_that_does_not_fit() {
    let state = play([
        (4, Action::Leave),
        (3, Action::Input(vec![1].into())),
        (3, command("say", r#""hello""#)),
        (4, command("say", "7")),
    ]);
    let lines = ["2: 1 joins", "3: hello", "3: Ann pushes", "4: Ann pushes", "4: 1 leaves"];
    assert_eq!(&*state.unwrap(), json!(lines).to_string());
}

#[test]
fn a_panic_is_a_fault() {
    let fault = play([(3, command("panic", ""))]).unwrap_err();
    assert_eq!(fault.message, "the rules panicked: on purpose");
}

#[test]
fn a_state_over_the_limit_is_named_and_an_unchanged_one_is_kept_once() {
    struct Text(usize);
    impl Game for Text {
        const DECLARATION: &str = "{}";
        type State = String;
        type Input = ();
        type Command = ();
        fn setup(&self, _: &mut Random) -> String {
            "x".repeat(self.0 - "\"\"".len())
        }
        fn step(&self, _: &mut String, _: &mut Tick<Self>) {}
    }
    let start = |bytes| {
        let mut runner = Runner::new(Arc::new(GameRules::new(Text(bytes)).unwrap()));
        runner.run(SimulationRequest::Start { seed: 0, options: Default::default(), state: None });
        move || runner.run(SimulationRequest::Report { frame: 0, hash: true, state: true }).unwrap()
    };
    let fault = start(MAX_STATE_BYTES + 1)().err().unwrap();
    assert_eq!(fault.to_string(), "the state is 32.1 MiB as JSON, and the limit is 32 MiB");

    let mut report = start(100);
    assert!(Arc::ptr_eq(&report().unwrap().state.unwrap(), &report().unwrap().state.unwrap()));
}

#[test]
fn an_input_type_that_does_not_fit_the_declaration_is_refused() {
    struct Misdeclared;
    impl Game for Misdeclared {
        const DECLARATION: &str = r#"{ "input": { "pull": "flag" } }"#;
        type State = ();
        type Input = Keys;
        type Command = ();
        fn setup(&self, _: &mut Random) {}
        fn step(&self, (): &mut (), _: &mut Tick<Self>) {}
    }
    let error = GameRules::new(Misdeclared).err().unwrap();
    assert!(error.field == "input" && error.problem.contains("push"), "{error}");
}

#[test]
fn a_difference_names_the_first_field_in_the_order_of_the_reference() {
    let ours = json!({ "ships": { "3": { "x": 1, "path": [1, 2] } }, "tick": 5 });
    let find = |theirs| first_difference(&ours, &theirs).map(|found| found.to_string());
    assert_eq!(find(json!({ "tick": 5.0, "ships": { "3": { "path": [1, 2], "x": 1 } } })), None);
    assert_eq!(
        find(json!({ "tick": 6, "ships": { "3": { "x": 1, "path": [1] } } })).unwrap(),
        "state.ships.3.path[1] should be 2 but is nothing"
    );
}
