//! okayworld's playsets: their hooks, their limits, their saving and their hashes.

use serde_json::{Value, json};
use thinwire_rollback::{Action, Digest, Event, Fault, Options, Players, Rules, Simulation, Step};
use thinwire_script::{Limits, Playset};

fn load(script: &str) -> Result<Vec<Playset>, Fault> {
    Playset::load_all("playsets.js", script, Limits::default())
}

/// A playset with these members besides its name.
fn playset(members: &str) -> Playset {
    load(&format!("registerPlayset({{ getName: () => 'test',\n{members} }})")).unwrap().remove(0)
}

fn state(simulation: &mut dyn Simulation) -> Value {
    let serialized: String = serde_json::from_str(&simulation.save().unwrap()).unwrap();
    serde_json::from_str(&serialized).unwrap()
}

/// Controllers 9, 10 and 1 connect, act and partly leave.
fn busy_frame() -> Step {
    let join = |name: &str| Action::Join { name: name.into(), profile: "red".into() };
    let say = |a: &str| Action::Command { name: "say".into(), argument: a.into(), serial: 1 };
    let events = [
        (9, join("ann")),
        (10, join("bob")),
        (1, join("cat")),
        (10, say(r#""x""#)),
        (9, say(r#""y""#)),
        (10, say(r#""""#)),
        (9, Action::Input(r#""up""#.into())),
        (9, Action::Leave),
    ];
    let events = events.map(|(player, action)| Event { frame: 1, player, action }).into();
    Step::take(1, events, |a, b| a.action.rank().cmp(&b.action.rank()), &mut Players::new())
}

#[test]
fn the_default_hash_matches_the_vectors() {
    let vectors: Vec<Value> =
        serde_json::from_str(include_str!("data/okayworld-hashes.json")).unwrap();
    let mut simulation =
        playset("advanceGameState() {}").start(0, &Options::new(), Some("{}")).unwrap();
    for vector in vectors {
        simulation.load(&vector["json"].to_string()).unwrap();
        let word = vector["hash"].as_u64().unwrap() as u32;
        assert_eq!(simulation.hash(), Ok(Some(Digest::Word(word))), "{vector}");
    }
}

#[test]
fn one_hook_gets_all_four_lists() {
    let playset = playset("advanceGameState(log, ...lists) { log.push(this.getName(), ...lists) }");
    let mut simulation = playset.start(0, &Options::new(), Some("[]")).unwrap();
    simulation.step(&busy_frame()).unwrap();
    let connect = |c, u| json!({ "c": c, "u": u, "d": "red" });
    let say = |c, a| json!({ "c": c, "o": "say", "a": a });
    let expected = json!([
        "test",
        [connect(9, "ann"), connect(10, "bob"), connect(1, "cat")],
        [say(10, "x"), say(9, "y"), say(10, "")],
        [{ "c": "1", "i": "" }, { "c": "10", "i": "" }, { "c": "9", "i": "up" }],
        [9],
    ]);
    assert_eq!(state(&mut *simulation), expected);
}

#[test]
fn an_input_reaches_the_playset_unit_for_unit() {
    let playset = playset(
        "advanceGameState(log, _c, _o, [{ i }]) { log.push(i.split('').map(u => u.charCodeAt())) }",
    );
    let mut simulation = playset.start(0, &Options::new(), Some("[]")).unwrap();
    let mut step = busy_frame();
    for literal in [r#""é😀""#, r#""\"\u0000\ud83d""#] {
        step.players.get_mut(&1).unwrap().input = literal.into();
        simulation.step(&step).unwrap();
    }
    assert_eq!(state(&mut *simulation), json!([[0xe9, 0xd83d, 0xde00], [0x22, 0, 0xd83d]]));
}

#[test]
fn the_small_hooks_run_in_order() {
    let hooks = ["Connect", "Command", "ControllerFrame", "StateFrame", "Disconnect"]
        .map(|hook| format!("apply{hook}(log, ...rest) {{ log.push(['{hook}', ...rest]) }}"));
    let mut simulation = playset(&hooks.join(",")).start(0, &Options::new(), Some("[]")).unwrap();
    simulation.step(&busy_frame()).unwrap();
    let expected = json!([
        ["Connect", 9, "ann", "red"],
        ["Connect", 10, "bob", "red"],
        ["Connect", 1, "cat", "red"],
        ["Command", 10, "say", "x"],
        ["Command", 9, "say", "y"],
        ["Command", 10, "say", ""],
        ["ControllerFrame", "1", "", []],
        ["ControllerFrame", "10", "", [{ "o": "say", "a": "x" }, { "o": "say", "a": "" }]],
        ["ControllerFrame", "9", "up", [{ "o": "say", "a": "y" }]],
        ["StateFrame"],
        ["Disconnect", 9],
    ]);
    assert_eq!(state(&mut *simulation), expected);

    let required = "applyConnect() {}, applyControllerFrame() {}, applyDisconnect() {}";
    playset(required).start(0, &Options::new(), Some("[]")).unwrap().step(&busy_frame()).unwrap();
}

#[test]
fn limits_are_read_as_the_client_reads_them() {
    let limits = |members| serde_json::from_str::<Value>(playset(members).limits()).unwrap();
    let none = json!({ "commands": {}, "input": u32::MAX, "argument": u32::MAX });
    assert_eq!(limits("advanceGameState() {}"), none);
    let declared = limits(
        "advanceGameState() {}, getInputLengthLimit: () => 4, getArgumentLengthLimit: () => 0,
         getCommandLimits: () => ({ a: 2, b: 0, c: Infinity, ['__proto__']: 1.5 })",
    );
    let commands = json!({ "a": 2, "b": 1, "c": u32::MAX, "__proto__": 2 });
    assert_eq!(declared, json!({ "commands": commands, "input": 4, "argument": 0 }));
}

#[test]
fn custom_serialization_keeps_lone_surrogates_and_turns_the_hash_off() {
    let playset = playset(
        "advanceGameState(set) { set.add('\\ud83d') },
         serializeGameState: (set) => [...set].join('|'),
         deserializeGameState: (text) => new Set(text.split('|'))",
    );
    let mut simulation = playset.start(0, &Options::new(), Some(r#""a|\ude00""#)).unwrap();
    simulation.step(&busy_frame()).unwrap();
    assert_eq!(simulation.save().unwrap(), r#""a|\ude00|\ud83d""#);
    assert_eq!(simulation.hash(), Ok(None));
}

#[test]
fn a_custom_hash_may_be_anything() {
    for (hash, expected) in [
        ("null", None),
        ("(state) => state.n", Some(Digest::Word(5))),
        ("(state) => -state.n / 2", Some(Digest::Json("-2.5".into()))),
        ("(state) => `${state.n}`", Some(Digest::Json(r#""5""#.into()))),
    ] {
        let playset = playset(&format!("advanceGameState() {{}}, hashGameState: {hash}"));
        assert_eq!(
            playset.start(0, &Options::new(), Some(r#"{"n":5}"#)).unwrap().hash(),
            Ok(expected)
        );
    }
}

#[test]
fn a_script_is_sloppy_and_keeps_the_engines_globals() {
    let script = "\u{feff}undeclared = 010;\r\nconst mix = 1, playsets = 2; console.warn('hi');
        for (var name of ['b', 'a']) global.registerPlayset({
          name, getName() { return this.name },
          advanceGameState(log) { log.push(undeclared, Math.random() < 1, Date.now() > 0) },
        });";
    let playsets = load(script).unwrap();
    assert_eq!(playsets.iter().map(Playset::name).collect::<Vec<_>>(), ["b", "a"]);
    let mut simulation = playsets[1].start(0, &Options::new(), Some("[]")).unwrap();
    simulation.step(&busy_frame()).unwrap();
    assert_eq!(state(&mut *simulation), json!([8, true, true]));
}

#[test]
fn faults_name_the_file_and_line() {
    let fault = |script| load(script).unwrap_err().to_string();
    assert!(fault("\n\n)").starts_with("playsets.js:3: SyntaxError"));
    assert_eq!(fault("1"), "playsets.js: the script never calls registerPlayset");
    assert_eq!(
        fault("\nregisterPlayset({ getName() {} })"),
        "playsets.js:2: TypeError: this playset needs a method `applyConnect`"
    );

    let playset = playset("advanceGameState() { throw new Error('sunk') }");
    let fault =
        playset.start(0, &Options::new(), Some("{}")).unwrap().step(&busy_frame()).unwrap_err();
    assert_eq!(fault.to_string(), "playsets.js:2: Error: sunk");
    let fault = playset.start(0, &Options::new(), Some(r#""{oops""#)).err().unwrap();
    assert!(fault.message.starts_with("the saved state cannot be read"), "{fault}");
}
