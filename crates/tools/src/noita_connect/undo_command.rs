//! The command that undoes a `connect`, ready to paste into the shell that ran it.

use std::env;
use std::path::{Path, PathBuf};

use thinwire_server::config::shell_word;

/// It starts the program as this process was started, and repeats any `--app`.
pub fn text(app: Option<&Path>) -> String {
    let app = app.map(|path| format!(" --app {}", shell_word(path))).unwrap_or_default();
    format!("{} noita connect --undo{app}", program())
}

fn program() -> String {
    let invoked = PathBuf::from(env::args_os().next().unwrap_or_else(|| "thinwire".into()));
    // PowerShell passes the full path, whatever was typed.
    let below = env::current_dir().ok().and_then(|here| invoked.strip_prefix(here).ok());
    let word = shell_word(&below.map_or_else(|| invoked.clone(), |rest| Path::new(".").join(rest)));
    // It also takes a quoted word for a string, unless its call operator comes first.
    if word.starts_with('"') { format!("& {word}") } else { word }
}
