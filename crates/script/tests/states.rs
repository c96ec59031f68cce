//! Saving, hashing and loading states: exactly as JavaScript does, and within the limits.

use std::time::Duration;

use thinwire_rollback::{Digest, Players, Simulation, Step};
use thinwire_script::{Game, GameSimulation, Limits};

/// No test here depends on the machine's speed.
fn load(text: &str) -> Game {
    let limits = Limits { time: Duration::from_secs(600), ..Limits::default() };
    Game::load("game.js", text, limits).unwrap()
}

fn step(simulation: &mut GameSimulation, frame: u64) {
    simulation.step(&Step { frame, events: Vec::new(), players: Players::new() }).unwrap();
}

/// A game whose state holds `value` after frame 0. Frame 1 replaces it with what the interpreter
/// and the SDK make of that state.
fn holding(value: &str) -> GameSimulation {
    let sandbox = thinwire_sdk::SANDBOX_JS.replace("./math.js", "thinwire:math.js");
    let text = format!(
        "{sandbox}
        export default {{
          setup: () => [],
          step(state, {{ frame, random }}) {{
            if (frame === 0) state.push({value});
            else state.splice(0, 1, JSON.stringify(state), hash(state));
          }},
        }};"
    );
    let mut simulation = load(&text).simulation(1, None).unwrap();
    step(&mut simulation, 0);
    simulation
}

#[test]
fn a_state_is_saved_as_json_stringify_and_hashed_as_the_sdk_would() {
    for value in [
        "[null, true, false, '', [], {}, [[]], { a: {} }]",
        "[0, -0, 1, -1, 2 ** 31 - 1, 2 ** 31, -(2 ** 31), -(2 ** 31) - 1, 2 ** 53, 0.1 + 0.2]",
        "[1e20, 1e21, 123456789012345680000, 1e-6, 1e-7, 5e-324, Number.MAX_VALUE, -1.5e300]",
        "Array.from({ length: 5000 }, () => new Float64Array(
           new Uint32Array([random() * 2 ** 32, random() * 2 ** 32]).buffer)[0])",
        "Array.from({ length: 5000 }, (_, i) => Math.round(random() * 1e6) / 10 ** (i % 9))",
        "[NaN, Infinity, -Infinity, undefined, , { a: undefined, b: NaN, c: undefined, d: 1 }]",
        "String.fromCharCode(...Array(256).keys())",
        r"['\u2028\ufeff\uffff😀', '\ud83d', '\ude00\ud83d', 'a\n\udfffé😀\ud800', { '\udc00': 1 }]",
        "'a long string, '.repeat(100) + 'which QuickJS keeps as a rope'.repeat(100)",
        r#"{ b: 1, 10: 1, 9: 1, 4294967295: 1, '-1': 1, '"': 1, ['__proto__']: 1, [Symbol()]: 1 }"#,
        "{ toJSON: 'a name', length: 1, get now() { return 1; } }",
        "Object.defineProperty({ shown: 1 }, 'hidden', { value: 1 })",
        "Object.assign(Object.create(null), { a: 1 })",
        "Object.assign([1], { named: 1 })",
        "Array(2).fill({ twice: [] })",
        "[new (class { x = 1; move() {} })(), new (class extends Array {})(2)]",
        "[new Map([[1, 2]]), new Float32Array([0.1]), /a/, new Error('e')]",
        "Array(127).fill().reduce((inner) => [inner], 1)",
        "Array(300).fill().reduce((inner) => ({ inner }), 1)",
        "{ update() {} }",
        "[class {}]",
        "{ tag: Symbol() }",
        "{ x: 1, toJSON: () => 'other' }",
        "Object.assign([1], { toJSON: () => 2 })",
        "new globalThis.Date(0)",
        "new Number(1)",
        "new String('ab')",
        "new Boolean(true)",
        "JSON.rawJSON('1.0')",
        "new Proxy([1], {})",
    ] {
        let mut simulation = holding(value);
        let both = simulation.save_and_hash().unwrap();
        assert_eq!(both, (simulation.save().unwrap(), simulation.hash().unwrap()), "{value}");
        step(&mut simulation, 1);
        let (json, hash): (String, u32) =
            serde_json::from_str(&simulation.save().unwrap()).unwrap();
        assert_eq!(both, (json, Some(Digest::Word(hash))), "{value}");
    }
}

#[test]
fn what_json_cannot_write_is_a_fault() {
    for (value, expected) in [
        ("['x'.repeat(1e6), state]", "TypeError: circular reference"),
        ("1n", "TypeError: BigInt"),
        ("{ get x() { throw new Error('no x'); } }", "Error: no x"),
    ] {
        let fault = holding(value).save().unwrap_err();
        assert!(fault.message.starts_with(expected), "{value} gave {fault}");
    }
}

#[test]
fn a_state_of_3_mb_is_set_up_saved_loaded_and_audited_within_the_heap() {
    for (count, item) in [
        (1_500_000, "i % 10"),
        (375_000, "{ a: i % 10 }"),
        (300, r"(i % 10 + '\ud83d').padEnd(10_000, 'x')"),
    ] {
        let game = load(&format!(
            "export default {{
              setup() {{
                const items = [];
                for (let i = 0; i < {count}; i++) items.push({item});
                return {{ frames: 0, items }};
              }},
              step: (state) => state.frames++,
            }};"
        ));
        let mut simulation = game.simulation(0, None).unwrap();
        step(&mut simulation, 0);
        let saved = simulation.save_and_hash().unwrap();
        assert!(saved.0.len() > 3_000_000);
        simulation.load(&saved.0).unwrap();
        assert!(simulation.save_and_hash().unwrap() == saved, "{item}");
        assert_eq!(simulation.audit().unwrap().lost, None);
    }
}

#[test]
fn a_state_over_the_limit_is_named_with_its_size_and_blames_no_file() {
    for (mebibytes, size) in [(32, "32.1 MiB"), (100_000, "over 64 MiB")] {
        let mut simulation = holding(&format!("Array({mebibytes}).fill('x'.repeat(2 ** 20))"));
        let expected = format!("the state is {size} as JSON, and the limit is 32 MiB");
        assert_eq!(simulation.save_and_hash().err().unwrap().to_string(), expected);
    }
}

#[test]
fn a_state_that_does_not_fit_the_heap_is_named_with_its_size() {
    let limits = Limits { memory_bytes: 4 << 20, ..Limits::default() };
    let game = Game::load("game.js", "export default { step() {} };", limits).unwrap();
    let state = format!("[{}0]", "{},".repeat(100_000));
    assert_eq!(
        game.simulation(0, Some(&state)).err().unwrap().to_string(),
        "the state is 0.3 MiB as JSON, and cannot be loaded: the game ran out of its 4 MiB of memory"
    );
}
