//! What a game's author is told: stack traces, the output of `console`, and warnings.

use std::fmt::{self, Write};
use std::sync::{Arc, OnceLock};

use thinwire_rollback::Fault;

const MAX_STACK_FRAMES: usize = 10;
const MAX_FUNCTION_NAME_CHARS: usize = 80;

/// Takes one message for the terminal, which is already [`printable`].
pub type Printer = Arc<dyn Fn(&str) + Send + Sync>;

/// Optional debugging aids. A game that is loaded with these has stack traces in its faults.
#[derive(Clone, Default)]
pub struct Diagnostics {
    /// Maps the places in faults back to the files that the game was built from.
    pub source_map: Option<Arc<dyn SourceMap>>,
    /// Gets what the rules write to `console`.
    pub console: Option<Printer>,
    /// If set, each room's state is audited during play, and this gets a warning about the first
    /// value that would not survive saving.
    pub warnings: Option<Printer>,
}

/// Knows where each part of a generated file came from.
pub trait SourceMap: Send + Sync {
    /// The place in an original file, if this one has any.
    fn original(&self, generated: &Place) -> Option<Place>;
}

/// A place in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The file's name.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// From 1, in UTF-16 code units, as editors and source maps count.
    pub column: u32,
}

impl Place {
    /// The place at byte offset `bytes` in a line, whose contents are `text`.
    pub fn in_line(file: &str, line: u32, text: &str, bytes: usize) -> Self {
        let before = text.char_indices().take_while(|&(at, _)| at < bytes);
        let column = 1 + before.map(|(_, it)| it.len_utf16() as u32).sum::<u32>();
        Self { file: file.into(), line, column }
    }
}

impl Diagnostics {
    /// Maps a place in the game's file to its original source. Without a source map it is
    /// unchanged.
    pub fn original(&self, place: Place) -> Place {
        self.source_map.as_ref().and_then(|map| map.original(&place)).unwrap_or(place)
    }

    /// The fault for an error that a browser's run of `file` threw. Each call is a function, a line
    /// and a column, with the innermost first.
    pub fn browser_fault(&self, error: &str, file: &str, calls: &[(String, u32, u32)]) -> Fault {
        let calls = calls.iter().map(|&(ref function, line, column)| {
            (function.as_str(), Place { file: file.into(), line, column })
        });
        self.trace(Fault::new(error), calls)
    }

    /// Gives a fault its stack trace, from calls in the game's file with the innermost first.
    fn trace<'a>(
        &self,
        mut fault: Fault,
        calls: impl IntoIterator<Item = (&'a str, Place)>,
    ) -> Fault {
        for (depth, (function, place)) in calls.into_iter().take(MAX_STACK_FRAMES).enumerate() {
            let Place { file, line, column } = self.original(place);
            let function: String = function.chars().take(MAX_FUNCTION_NAME_CHARS).collect();
            fault.message += Fault::STACK_FRAME;
            let _ = match &*function {
                "" | "<anonymous>" => write!(fault.message, "{file}:{line}:{column}"),
                _ => write!(fault.message, "{function} ({file}:{line}:{column})"),
            };
            if depth == 0 {
                (fault.file, fault.line) = (Some(file), Some(line));
            }
        }
        fault
    }
}

/// The diagnostics of one file that QuickJS runs.
#[derive(Clone)]
pub(crate) struct Tracer {
    pub(crate) diagnostics: Diagnostics,
    /// How many bytes the sandbox puts before the file's first line.
    pub(crate) prefix_bytes: OnceLock<usize>,
}

impl Tracer {
    pub(crate) fn new(diagnostics: Diagnostics) -> Self {
        Self { diagnostics, prefix_bytes: OnceLock::new() }
    }

    /// Adds those calls of a stack trace from QuickJS that are in `file`, which holds `text`.
    pub(crate) fn trace(&self, fault: Fault, stack: &str, file: &str, text: &str) -> Fault {
        let calls = stack.lines().filter_map(|frame| {
            let mut parts = frame.trim().strip_prefix("at ")?.trim_end_matches(')').rsplitn(3, ':');
            let (column, line) =
                (parts.next()?.parse::<usize>().ok()?, parts.next()?.parse().ok()?);
            let function = match parts.next()?.strip_suffix(file)? {
                "" => "",
                before => before.strip_suffix(" (")?,
            };
            // QuickJS counts columns in bytes.
            let prefix = if line == 1 { *self.prefix_bytes.get().unwrap_or(&0) } else { 0 };
            let text = text.lines().nth((line as usize).checked_sub(1)?).unwrap_or_default();
            Some((function, Place::in_line(file, line, text, column.saturating_sub(prefix + 1))))
        });
        self.diagnostics.trace(fault, calls)
    }
}

impl fmt::Debug for Tracer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tracer").finish_non_exhaustive()
    }
}

/// Escapes control characters, and indents every line after the first, so that no text from a
/// player can pass for a message of ours.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\n' if characters.peek() != Some(&' ') => safe.push_str("\n  "),
            '\n' | '\t' => safe.push(character),
            // These change the direction of the text around them.
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                safe.extend(character.escape_unicode());
            }
            _ if character.is_control() => safe.extend(character.escape_unicode()),
            _ => safe.push(character),
        }
    }
    safe
}
