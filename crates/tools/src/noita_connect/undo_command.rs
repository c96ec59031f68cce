//! The command that undoes a `connect`, ready to paste into the shell that ran it.

use std::env;
use std::path::{Path, PathBuf};

/// It starts the program as this process was started, and repeats any `--app`.
pub fn text(app: Option<&Path>) -> String {
    let app = app.map(|path| format!(" --app {}", quote(path))).unwrap_or_default();
    format!("{} noita connect --undo{app}", program())
}

fn program() -> String {
    let invoked = PathBuf::from(env::args_os().next().unwrap_or_else(|| "thinwire".into()));
    // PowerShell passes the full path, whatever was typed.
    let below = env::current_dir().ok().and_then(|here| invoked.strip_prefix(here).ok());
    let word = quote(&below.map_or_else(|| invoked.clone(), |rest| Path::new(".").join(rest)));
    // It also takes a quoted word for a string, unless its call operator comes first.
    if word.starts_with('"') { format!("& {word}") } else { word }
}

fn quote(path: &Path) -> String {
    let text = path.to_string_lossy();
    let marks = if cfg!(windows) { r"-_./:\" } else { "-_./:" };
    if text.chars().all(|c| c.is_alphanumeric() || marks.contains(c)) {
        text.into_owned()
    } else if cfg!(windows) {
        // No name there has a quote, but cmd may have left one at the end.
        format!("\"{}\"", text.replace('"', ""))
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
