//! Native games: what they declare, what their rules see, and how they fail.

use std::time::Duration;

use serde_json::{Value, json};
use thinwire_rollback::{
    Action, Digest, Event, Fault, Play, Players, Random, Simulation, Step, canonical_order, hash,
};
use thinwire_script::{Audit, Game, Limits};

fn load(text: &str) -> Result<Game, Fault> {
    Game::load("duel/game.js", text, Limits::default())
}

fn empty(frame: u64) -> Step {
    Step { frame, events: Vec::new(), players: Players::new() }
}

fn state(simulation: &mut impl Simulation) -> Value {
    serde_json::from_str(&simulation.save().unwrap()).unwrap()
}

/// The fault of a game whose `step` has `body` as the third line of its file.
fn fault_of(body: &str, limits: Limits) -> Fault {
    let text = format!("export default {{\nstep(state) {{\n{body}\n}} }};");
    let mut simulation = Game::load("game.js", &text, limits).unwrap().simulation(0, None).unwrap();
    let fault = simulation.step(&empty(0)).unwrap_err();
    assert_eq!(simulation.save(), Err(fault.clone()), "no code runs after a fault");
    fault
}

/// tests/sandbox.test.js holds V8 to the same file.
#[test]
fn quickjs_agrees_with_v8_on_every_function_of_math() {
    let expected: Value = serde_json::from_str(include_str!("data/every-function.json")).unwrap();
    let seed = expected["seed"].as_u64().unwrap() as u32;
    let game = load(include_str!("data/every-function.js")).unwrap();
    let mut simulation = game.simulation(seed, None).unwrap();
    for frame in 0..expected["frames"].as_u64().unwrap() {
        simulation.step(&empty(frame)).unwrap();
    }
    assert_eq!(state(&mut simulation), expected["state"]);
    let word = expected["hash"].as_u64().unwrap() as u32;
    assert_eq!(simulation.hash(), Ok(Some(Digest::Word(word))));
    assert_eq!(hash(&expected["state"]), word, "Rust hashes alike");
    assert_eq!(expected["state"]["first"], Random::for_setup(seed).fraction());
}

/// tests/engines/built-ins.test.js holds Node and the browsers to the same file.
#[test]
fn quickjs_sorts_and_formats_as_clients_expect() {
    let expected: Value = serde_json::from_str(include_str!("data/built-ins.json")).unwrap();
    let game = load(include_str!("data/built-ins.js")).unwrap();
    let mut simulation = game.simulation(expected["seed"].as_u64().unwrap() as u32, None).unwrap();
    for frame in 0..expected["frames"].as_u64().unwrap() {
        simulation.step(&empty(frame)).unwrap();
    }
    assert_eq!(state(&mut simulation), expected["state"]);
}

#[test]
fn the_rules_see_joins_then_the_step_then_leaves() {
    let game = load(
        r#"export default {
          frameRate: 20,
          input: { up: "flag", lean: { range: [-1, 1] } },
          commands: { fire: {} },
          setup: () => [],
          join(log, player) { log.push(["join", player]); },
          step(log, { random, ...context }) { log.push(context, random()); },
          leave(log, player, { frame }) { log.push(["leave", player.id, frame]); },
        };"#,
    )
    .unwrap();
    let Play::Rollback(declaration) = &game.declaration().play else { panic!("it has rules") };
    let keys = declaration.input.pack(json!({ "lean": -1 }).as_object().unwrap()).unwrap();
    let join = |name: &str| Action::Join { name: name.into(), profile: "u".into() };
    let fire = |at: &str| Action::Command { name: "fire".into(), argument: at.into(), serial: 0 };
    let events = [
        (10, join("\"b")),
        (9, join("a")),
        (9, Action::Leave),
        (10, fire("")),
        (9, fire("[1]")),
        (10, Action::Input(keys)),
    ];
    let events = events.map(|(player, action)| Event { frame: 7, player, action }).into();
    let mut simulation = game.simulation(3, None).unwrap();
    simulation.step(&Step::take(7, events, canonical_order, &mut Players::new())).unwrap();

    let a = json!({ "id": 9, "name": "a", "user": "u" });
    let b = json!({ "id": 10, "name": "\"b", "user": "u" });
    let context = json!({
        "frame": 7,
        "dt": 0.05,
        "players": [a, b],
        "inputs": { "9": { "up": false, "lean": 0 }, "10": { "up": false, "lean": -1 } },
        "commands": [
            { "player": 9, "name": "fire", "argument": [1] },
            { "player": 10, "name": "fire", "argument": null },
        ],
    });
    let random = Random::for_frame(3, 7).fraction();
    let log = json!([["join", a], ["join", b], context, random, ["leave", 9, 7]]);
    assert_eq!(state(&mut simulation), log);
}

#[test]
fn the_rules_may_keep_and_change_what_they_are_given() {
    let game = load(
        r#"Object.defineProperty(Object.prototype, "name", { set() { throw "assigned"; } });
        Object.defineProperty(Array.prototype, 0, {
          set(value) {
            if (value?.user) throw "assigned";
            Object.defineProperty(this, 0, { value, writable: true, enumerable: true, configurable: true });
          },
        });
        export default {
          input: { aim: { range: [0, 1], steps: 2 } },
          setup: () => [],
          step(log, { players, inputs, commands }) {
            log.push([players[0], inputs[1], players.length, commands.length]);
            players[0].name += "!";
            delete players[0].user;
            inputs[1].aim += 0.25;
            players.push(0);
            commands.push(0);
          },
        };"#,
    )
    .unwrap();
    let join = Action::Join { name: "a\0é😀".into(), profile: "u".into() };
    let (mut simulation, mut players) = (game.simulation(0, None).unwrap(), Players::new());
    for (frame, events) in [(0, vec![Event { frame: 0, player: 1, action: join }]), (1, vec![])] {
        simulation.step(&Step::take(frame, events, canonical_order, &mut players)).unwrap();
    }
    let kept = json!([{ "id": 1, "name": "a\0é😀!" }, { "aim": 0.25 }, 1, 0]);
    assert_eq!(state(&mut simulation), json!([kept, kept]));
}

#[test]
fn a_copy_plays_on_like_its_original() {
    let text = "export default { setup: () => Array(2).fill({ n: 0 }), step(s) { s[0].n += 0.1 } }";
    let game = load(text).unwrap();
    let [mut original, mut copy] = [(); 2].map(|()| game.simulation(0, None).unwrap());
    original.step(&empty(0)).unwrap();
    copy.copy_from(&mut original).unwrap();
    for simulation in [&mut original, &mut copy] {
        simulation.step(&empty(1)).unwrap();
        assert_eq!(state(simulation), json!([{ "n": 0.2 }, { "n": 0 }]));
    }
}

#[test]
fn a_file_from_windows_loads_and_a_relay_game_has_no_rules() {
    let text = "\u{feff}// Ghosts.\r\nexport default { motion: { x: { position: 1 } } };\r\n";
    let game = load(text).unwrap();
    assert_eq!(game.declaration_json(), r#"{"motion":{"x":{"position":1}}}"#);
    assert!(game.simulation(0, None).is_err());
}

#[test]
fn a_file_that_cannot_load_is_named_with_its_line_or_field() {
    for (text, expected) in [
        ("\nexport default {,};", "duel/game.js:2: SyntaxError"),
        ("\n\nmissing();", "duel/game.js:3: ReferenceError: missing is not defined"),
        ("const id = crypto.randomUUID();", "duel/game.js:1: Error: crypto differs"),
        ("import a from './a.js';", "duel/game.js: Error: cannot import \"./a.js\": a game's"),
        ("await new Promise(() => {});", "duel/game.js: Error: a top-level `await`"),
        ("export const step = 1;", "duel/game.js: TypeError: the game must be an object"),
        ("export default {};", "duel/game.js: TypeError: the game needs `step`"),
        ("export default { async step() {} };", "duel/game.js: TypeError: `step` must be a plain"),
        ("export default { motion: {}, join() {} };", "duel/game.js: TypeError: `join` would"),
        ("export default { step() {}, frameRate: 0 };", "duel/game.js: frameRate "),
    ] {
        let fault = load(text).unwrap_err().to_string();
        assert!(fault.starts_with(expected), "{text} gave {fault}");
    }
}

#[test]
fn a_failing_step_is_named_with_its_line() {
    for (body, expected) in [
        ("state.ships.x = 1;", "TypeError"),
        ("setTimeout(() => {});", "Error: setTimeout differs"),
        ("new WeakRef(state);", "Error: WeakRef differs"),
        ("const dive = () => dive() + 1; dive();", "RangeError: Maximum call stack size"),
        ("JSON.parse('['.repeat(1e6));", "RangeError: Maximum call stack size"),
    ] {
        let fault = fault_of(body, Limits::default()).to_string();
        assert!(fault.starts_with(&format!("game.js:3: {expected}")), "{body} gave {fault}");
    }
}

#[test]
fn whatever_is_thrown_makes_a_short_message() {
    let message = |body| fault_of(body, Limits::default()).message;
    assert_eq!(message("throw 'no fuel';"), "no fuel");
    assert_eq!(message("throw 'x'.repeat(1e6);").len(), 400);
    assert!(message("throw null;").ends_with("threw null"));
    assert!(message("throw new Error('half \\ud83d');").starts_with("Error: half \u{fffd}"));
    assert!(message("throw Object.create(null);").contains("not an error"));
}

#[test]
fn an_endless_loop_is_stopped_even_if_it_catches() {
    let limits = Limits { time: Duration::from_millis(250), ..Limits::default() };
    let fault = fault_of("state.x = 1; for (;;) try { for (;;) state.x++; } catch {}", limits);
    assert_eq!(fault.to_string(), "game.js:3: the game ran for over 250ms in one call");
}

#[test]
fn running_out_of_memory_is_a_fault() {
    let limits =
        Limits { memory_bytes: 4 << 20, time: Duration::from_secs(60), ..Limits::default() };
    for body in [
        "new ArrayBuffer(1 << 30);",
        "for (;;) state.next = { next: state.next };",
        "state.all = []; for (;;) state.all.push('x'.repeat(1000));",
    ] {
        let fault = fault_of(body, limits);
        assert!(fault.message.starts_with("the game ran out of its 4 MiB of memory"), "{fault}");
    }
    assert_eq!(fault_of("for (const all = []; ; ) all.push(1);", limits).line, Some(3));
}

#[test]
fn garbage_in_cycles_does_not_count_against_the_memory() {
    let text = "const kept = new Uint8Array(4 << 20);
        export default { step() { for (let i = 0; i < 100; i++) { const a = { kept }; a.a = a; } } }";
    let limits = Limits { memory_bytes: 8 << 20, ..Limits::default() };
    let mut simulation = Game::load("game.js", text, limits).unwrap().simulation(0, None).unwrap();
    (0..2000).try_for_each(|frame| simulation.step(&empty(frame))).unwrap();
}

#[test]
fn console_is_harmless_and_setup_must_return_a_state() {
    let game = load("console.log(1); export default { setup() { console.table([]) }, step() {} }");
    let fault = game.unwrap().simulation(0, None).err().unwrap();
    assert!(fault.message.contains("`setup` must return the state"), "{fault}");
}

#[test]
fn an_audit_names_what_json_would_lose() {
    let audit = |state: &str| {
        let text = format!("export default {{ step(state) {{ state.it = {state}; }} }};");
        let mut simulation = load(&text).unwrap().simulation(0, None).unwrap();
        simulation.step(&empty(0)).unwrap();
        simulation.audit().unwrap()
    };
    for (state, lost) in [
        ("{ x: [1, 0 / 0] }", "state.it.x[1] is NaN"),
        ("-1 / 0", "state.it is -Infinity"),
        ("{ x: undefined }", "state.it.x is undefined"),
        ("[1, , 3]", "state.it[1] is undefined"),
        ("new Date()", "state.it is an instance of Date"),
        ("new Map()", "state.it is an instance of Map"),
        ("new Float32Array(2)", "state.it is an instance of Float32Array"),
        ("new (class Ship {})()", "state.it is an instance of Ship"),
        ("() => 1", "state.it is a function"),
        ("1n", "state.it is a bigint"),
        ("Object.assign([1], { size: 1 })", "state.it.size is a named field of an array"),
        ("[state]", "state.it[0] leads back to state"),
    ] {
        assert_eq!(audit(state).lost.as_deref(), Some(lost));
    }
    let sound = audit(r"[null, true, '\ud800', -0, { b: 1, 2: 1 }, Object.freeze({ toJSON: 1 })]");
    assert_eq!(sound, Audit::default());
    for (state, altered) in [
        ("Object.create(null)", "state.it has no prototype"),
        ("Object.assign([], { [Symbol()]: 1 })", "state.it has a symbol as a key"),
        ("{ a: 1, get b() { return 2; } }", "state.it has a getter, `b`"),
        (
            "Object.defineProperty({ a: 1 }, 'toJSON', { value: () => 1 })",
            "state.it has a field that is not enumerable, `toJSON`",
        ),
        ("[new Proxy({}, {})]", "state.it[0] is a Proxy"),
    ] {
        assert_eq!(audit(state), Audit { altered: Some(altered.into()), ..Audit::default() });
    }
    let twice = audit("Array(2).fill({})");
    assert_eq!(twice.lost, None);
    assert_eq!(twice.shared.unwrap(), "state.it[1] is the same object as state.it[0]");

    let game = load("export default { setup: () => ({ seen: new Set() }), step() {} };").unwrap();
    let first = game.audit_setup(0, &Default::default()).unwrap();
    assert_eq!(first.lost.unwrap(), "state.seen is an instance of Set");
}

#[test]
fn exponents_are_found_in_code_and_nowhere_else() {
    let lines = [
        "/** A comment. **/ /**/ /***/ // 2 ** 3",
        r"const text = ['**', `**`, /\**/];",
        "const cube = (x) => x ** 3;",
        "const label = (x) => `${x ** 2}`;",
        "export default { step(state) {",
        "  state.x **= 2;",
        "} };",
    ];
    let game = load(&lines.join("\r\n")).unwrap();
    let found = std::iter::successors(game.next_exponent(0), |&line| game.next_exponent(line));
    assert_eq!(found.collect::<Vec<_>>(), [3, 4, 6]);
}
