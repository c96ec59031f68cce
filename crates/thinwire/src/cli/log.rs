//! The server's log, which goes to standard error.

use std::io::{IsTerminal, stderr};

use console::Term;
use thinwire_server::config::Config;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::writer::BoxMakeWriter;
use tracing_subscriber::prelude::*;

/// How many lines wait for a console that is paused. Later ones are dropped.
const MAX_WAITING_LINES: usize = 10_000;

/// Starts the log. Dropping the result writes the lines that still wait.
pub fn start(config: &Config) -> Option<WorkerGuard> {
    // Libraries may log what they were sent, so only their warnings are shown.
    let others = config.log_level.min(LevelFilter::WARN);
    // QUIC's warn of single packets, which anyone can send, and name their sender's address.
    let filter = Targets::new()
        .with_target("thinwire", config.log_level)
        .with_target("quinn", LevelFilter::ERROR)
        .with_default(others);
    let (writer, guard) = writer();
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(writer)
        .with_target(false)
        .log_internal_errors(false);
    let lines = match config.log_json {
        true => lines.json().flatten_event(true).with_span_list(false).boxed(),
        // On Windows, asking also makes the console obey the colour codes.
        false => lines.with_ansi(Term::stderr().features().colors_supported()).boxed(),
    };
    tracing_subscriber::registry().with(lines).with(filter).init();
    guard
}

/// A click in a Windows console starts a selection, which blocks every write until it ends. That
/// would freeze the games, so there the log has a thread of its own.
fn writer() -> (BoxMakeWriter, Option<WorkerGuard>) {
    if !(cfg!(windows) && stderr().is_terminal()) {
        return (BoxMakeWriter::new(stderr), None);
    }
    let queue = NonBlockingBuilder::default().buffered_lines_limit(MAX_WAITING_LINES).lossy(true);
    let (writer, guard) = queue.finish(stderr());
    (BoxMakeWriter::new(writer), Some(guard))
}
