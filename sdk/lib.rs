//! The files of the JavaScript SDK, embedded for the server.
//!
//! This crate is a part of the Thinwire server, and its API may change with any release. The Rust
//! client is `thinwire-client`.

use std::sync::LazyLock;

use rust_embed::{Embed, EmbeddedFile};

/// The deterministic `Math` module, which a game's rules use on the server and in browsers alike.
pub const MATH_JS: &str = include_str!("thinwire/math.js");

/// The module that loads a game's rules, and copies and hashes their state. It imports `./math.js`.
pub const SANDBOX_JS: &str = include_str!("thinwire/sandbox.js");

/// The module that makes what the rules get in place of some globals. It imports `./date.js`.
pub const GLOBALS_JS: &str = include_str!("thinwire/stand-ins/globals.js");

/// The module that makes the rules' `Date`.
pub const DATE_JS: &str = include_str!("thinwire/stand-ins/date.js");

/// The folder `thinwire/stand-ins` as one module without comments, which clients get with the
/// rules.
pub fn stand_ins() -> &'static str {
    /// Each comes after those that it imports.
    const FILES: [&str; 6] = [
        DATE_JS,
        GLOBALS_JS,
        include_str!("thinwire/stand-ins/sort.js"),
        include_str!("thinwire/stand-ins/radix.js"),
        include_str!("thinwire/stand-ins/methods.js"),
        include_str!("thinwire/stand-ins/client.js"),
    ];
    static JOINED: LazyLock<String> = LazyLock::new(|| {
        let is_code = |line: &&str| {
            let is_comment = ["//", "/**", "* ", "*/"].iter().any(|start| line.starts_with(start));
            !(line.is_empty() || is_comment || line.starts_with("import "))
        };
        let lines = FILES.iter().flat_map(|file| file.lines()).map(str::trim).filter(is_code);
        lines.chain(["//# sourceURL=stand-ins.js"]).collect::<Vec<_>>().join("\n")
    });
    &JOINED
}

/// The SDK's TypeScript declarations.
pub const THINWIRE_D_TS: &str = include_str!("thinwire.d.ts");

/// The TypeScript declarations of `thinwire-ui.js`.
pub const THINWIRE_UI_D_TS: &str = include_str!("thinwire-ui.d.ts");

/// The TypeScript declarations of `thinwire-smooth.js`.
pub const THINWIRE_SMOOTH_D_TS: &str = include_str!("thinwire-smooth.d.ts");

#[derive(Embed)]
#[folder = "."]
#[include = "thinwire.js"]
#[include = "thinwire/**/*.js"]
#[include = "thinwire-smooth.js"]
#[include = "thinwire-ui.js"]
#[include = "thinwire-ui/*.js"]
struct Modules;

/// The JavaScript module at `path`, such as `thinwire.js` or `thinwire/room.js`.
pub fn module(path: &str) -> Option<EmbeddedFile> {
    Modules::get(path)
}

#[derive(Embed)]
#[folder = "."]
#[include = "package.json"]
#[include = "README.md"]
#[include = "thinwire*.js"]
#[include = "thinwire*.d.ts"]
struct Package;

/// The path and the contents of each file of the npm package.
pub fn package() -> impl Iterator<Item = (String, Vec<u8>)> {
    Package::iter().filter_map(|path| Some((path.to_string(), Package::get(&path)?.data.into())))
}
