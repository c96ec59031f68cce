//! Reading the vectors that other implementations are held to as well, and the seed of the rest.

use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

#[allow(dead_code, reason = "playback has no property test")]
pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn vectors(name: &str) -> Value {
    let root = std::env::var("CARGO_MANIFEST_DIR").expect("cargo runs the tests");
    let text = std::fs::read_to_string(format!("{root}/../../tests/vectors/{name}")).unwrap();
    serde_json::from_str(&text).unwrap()
}

pub fn unhex(text: &Value) -> Vec<u8> {
    let text = text.as_str().unwrap();
    (0..text.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap())
        .collect()
}
