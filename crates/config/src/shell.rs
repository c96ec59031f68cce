//! Paths in commands that a user is to paste.

use std::path::Path;

/// The path as one word of this system's shell, in quotes only if it needs them.
pub fn shell_word(path: &Path) -> String {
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
