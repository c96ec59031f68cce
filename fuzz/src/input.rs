//! How one input stands for several messages, and the vectors that seeds are made of.

use serde_json::Value;

/// Between the parts of an input. Unlike a length, it stays right when a part grows or shrinks.
const MARK: [u8; 2] = [0xf5, 0xf5];
const MAX_STEPS: usize = 48;

pub fn split(input: &[u8]) -> (&[u8], &[u8]) {
    match input.array_windows().position(|pair| *pair == MARK) {
        Some(at) => (&input[..at], &input[at + MARK.len()..]),
        None => (input, &[]),
    }
}

pub fn join(parts: &[Vec<u8>]) -> Vec<u8> {
    parts.join(&MARK[..])
}

/// One thing that happens in a room. In an input it is a byte for the rest, and then the message.
pub struct Step<'a> {
    /// One of two clients, of whom the first owns the room.
    pub who: usize,
    pub drops: bool,
    /// Whether the client then comes back on a new connection.
    pub rejoins: bool,
    pub message: &'a [u8],
    /// How long passes afterwards.
    pub wait_ms: u64,
}

pub fn steps(mut input: &[u8]) -> impl Iterator<Item = Step<'_>> {
    let step = move || {
        let (part, rest) = split(input);
        input = rest;
        let (&bits, message) = part.split_first()?;
        Some(Step {
            who: (bits & 1).into(),
            drops: bits & 2 != 0,
            rejoins: bits & 4 != 0,
            message,
            wait_ms: [0, 0, 1, 5, 20, 40, 260, 1100][usize::from(bits >> 3 & 7)],
        })
    };
    std::iter::from_fn(step).take(MAX_STEPS)
}

/// Inputs in which each client sends each message alone, and then all of them in turn.
pub fn scripts(messages: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let of_client = |who: u8| {
        let steps: Vec<_> = messages.iter().map(|it| [&[4 << 3 | who], &it[..]].concat()).collect();
        let all = join(&steps);
        steps.into_iter().chain([all])
    };
    of_client(0).chain(of_client(1)).collect()
}

/// Each of `rests` after each byte below `count`, which picks a variant of the target.
pub fn variants(count: u8, rests: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let of_variant = |first| rests.iter().map(move |rest| [&[first], &rest[..]].concat());
    (0..count).flat_map(of_variant).collect()
}

pub fn vectors(name: &str) -> Value {
    let path = format!("{}/../tests/vectors/{name}", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&std::fs::read(path).expect("the vectors are there")).unwrap()
}

/// The bytes of a vector.
pub fn bytes(vector: &Value) -> Vec<u8> {
    let digit = |digit: char| digit.to_digit(16).unwrap() as u8;
    let digits: Vec<_> = vector["hex"].as_str().unwrap().chars().map(digit).collect();
    digits.chunks(2).map(|pair| pair[0] << 4 | pair[1]).collect()
}

/// The bytes of each vector in a list.
pub fn all_bytes(vectors: &Value) -> Vec<Vec<u8>> {
    vectors.as_array().unwrap().iter().map(bytes).collect()
}
