//! A settings file of either kind is read, or refused by its name and line.
//!
//! The server keeps these modules private. Values are left as text, since making sense of some takes
//! a look at the disk or at DNS.

#![allow(dead_code, reason = "the server uses the rest")]

#[path = "../../crates/config/src/error.rs"]
mod error;
#[path = "../../crates/config/src/files.rs"]
mod files;
#[allow(clippy::module_inception, reason = "its neighbours know it by this name")]
#[path = "../../crates/config/src/settings.rs"]
mod settings;
#[path = "../../crates/config/src/sources.rs"]
mod sources;

use std::io::Write;

use sources::Sources;
use tempfile::NamedTempFile;

pub fn check(input: &[u8]) {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(input).unwrap();
    let lines = 1 + input.iter().filter(|byte| b"\r\n".contains(byte)).count();
    for add in [Sources::add_env_file, Sources::add_toml] {
        let Err(error) = add(&mut Sources::default(), file.path()) else { continue };
        let error = error.to_string();
        let cause = error.strip_prefix(file.path().to_str().unwrap()).unwrap();
        match cause.strip_prefix(", line ").and_then(|rest| rest.split_once(": ")) {
            Some((line, cause)) => {
                assert!(
                    (1..=lines).contains(&line.parse().unwrap()) && !cause.is_empty(),
                    "{error}"
                );
            }
            None => assert!(cause.contains("not UTF-8"), "{error}"),
        }
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    let files = [
        "\u{feff}# Ours\r\nexport JWT_SECRET=\"a \\\"b\\\"\" # why\r\nDEV_MODE = True\r\nENV_NAME=\r\n",
        "THINWIRE_PRIVILEGED='ann, bob'\nOTHER=1 # theirs\nTHINWIRE_LISTN=“x”\n",
        "data = 'here'\nprivileged = [\"ann\", 0x10]\ndev_mode = true\nstall-timeout-s = 1.5\n",
        "env-name = \"\"\"\ntwo\\u00e9\"\"\"\n[section]\nlisten = 2026-01-01\n",
    ];
    files.map(Vec::from).into()
}
