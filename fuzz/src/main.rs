//! Coverage-guided fuzzing of every parser that Thinwire has of its own. `fuzz/run` builds and runs it.
//!
//! One program holds all the [`TARGETS`], so that they share one build. `FUZZ_TARGET` picks one, and
//! its seeds are written to the folder `FUZZ_CORPUS`. Every other argument is libFuzzer's.

#![no_main]

mod datagram;
mod input;
mod motion;
mod native;
mod noita;
mod okayworld;
mod recording;
mod settings;
mod websocket;

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs, process};

struct Target {
    name: &'static str,
    /// Panics if these bytes break a rule.
    check: fn(&[u8]),
    /// Valid inputs to start from.
    seeds: fn() -> Vec<Vec<u8>>,
}

const TARGETS: &[Target] = &[
    Target { name: "websocket", check: websocket::check, seeds: websocket::seeds },
    Target { name: "datagram", check: datagram::check, seeds: datagram::seeds },
    Target { name: "noita", check: noita::check, seeds: noita::seeds },
    Target { name: "okayworld", check: okayworld::check_play, seeds: okayworld::play_seeds },
    Target { name: "native-room", check: native::check_room, seeds: native::room_seeds },
    Target { name: "native-session", check: native::check_session, seeds: native::session_seeds },
    Target { name: "native-save", check: native::check_save, seeds: native::save_seeds },
    Target { name: "compact", check: motion::check_compact, seeds: motion::compact_seeds },
    Target { name: "dense", check: motion::check_dense, seeds: motion::dense_seeds },
    Target { name: "recording", check: recording::check, seeds: recording::seeds },
    Target { name: "serverstate", check: okayworld::check_state, seeds: okayworld::state_seeds },
    Target { name: "settings", check: settings::check, seeds: settings::seeds },
];

/// With no `FUZZ_TARGET` at all, the program only lists them.
static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let names = TARGETS.iter().map(|target| target.name).collect::<Vec<_>>().join(" ");
    let Ok(name) = env::var("FUZZ_TARGET") else {
        println!("{names}");
        process::exit(0);
    };
    TARGETS.iter().find(|target| target.name == name).unwrap_or_else(|| {
        eprintln!("there is no target {name:?}, only: {names}");
        process::exit(2);
    })
});

fn write_seeds(target: &Target) {
    let Some(corpus) = env::var_os("FUZZ_CORPUS") else { return };
    for (number, seed) in (target.seeds)().iter().enumerate() {
        let path = Path::new(&corpus).join(format!("seed-{number}"));
        fs::write(path, seed).expect("FUZZ_CORPUS is a folder that can be written to");
    }
}

libfuzzer_sys::fuzz_target!(init: write_seeds(&TARGET), |input: &[u8]| (TARGET.check)(input));
