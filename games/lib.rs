//! The files of the example games, embedded for the server. Each folder here is one game.
//!
//! This crate is a part of the Thinwire server, and its API may change with any release.

use rust_embed::{Embed, EmbeddedFile};

/// Only files inside a folder are embedded, which leaves out this crate's own.
#[derive(Embed)]
#[folder = "."]
#[include = "*/*"]
#[exclude = "target/*"]
struct Files;

/// The file at `path` in the folder of the example called `game`.
pub fn file(game: &str, path: &str) -> Option<EmbeddedFile> {
    Files::get(&format!("{game}/{path}"))
}

/// The name of each example, with the text of its `game.js`.
pub fn rules() -> impl Iterator<Item = (String, String)> {
    Files::iter().filter_map(|path| {
        let (game, "game.js") = path.split_once('/')? else { return None };
        let source = Files::get(&path)?.data.into_owned();
        Some((game.to_owned(), String::from_utf8(source).expect("the examples are in UTF-8")))
    })
}
