//! Reading the vectors that other implementations are held to as well.

use serde_json::Value;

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
