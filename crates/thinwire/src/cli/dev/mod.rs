//! `thinwire dev`: serves a game while it is being written. Its pages are in
//! `crates/assets/web/dev`.

mod terminal;
mod watch;

use std::collections::HashSet;
use std::io::{Write, stderr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::extract::{DefaultBodyLimit, State};
use axum::routing::{get, post};
use axum::{Json, Router};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use thinwire_script::printable;
use tracing::level_filters::LevelFilter;
use watch::Watcher;

use super::serve::serve;
use thinwire_catalog::{Catalog, Folder, RULES_FILE};
use thinwire_net::DatagramMode;
use thinwire_server::config::settings::{
    DATA, LISTEN, LISTEN_PORT, LOG_LEVEL, RECORD, Setting, WEBHOOK, WEBTRANSPORT,
};
use thinwire_server::config::{Config, Sources};

/// What a game's maker is likely to change. The help leaves out those whose default differs here.
pub const SHOWN_SETTINGS: &[&Setting] = &[LISTEN, LISTEN_PORT, WEBHOOK, RECORD];

const LOOK_EVERY: Duration = Duration::from_millis(100);

/// The most errors from pages that are printed for one version of the files, and their size.
const MAX_PAGE_ERRORS: usize = 20;
const MAX_PAGE_ERROR_BYTES: usize = 8 << 10;

#[derive(clap::Args)]
pub struct Args {
    /// The game's folder, as `thinwire new` makes it
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
}

/// What the pages poll for.
#[derive(Clone, Serialize)]
struct Status {
    game: String,
    /// Changes with the files, and from one run to the next.
    version: u32,
    /// Why `game.js` does not load.
    problem: Option<String>,
    /// What a room's state has that would not survive saving.
    warning: Option<String>,
}

/// An error in a page.
#[derive(Deserialize)]
struct PageError {
    text: String,
    /// If the rules threw it: the function, line and column of each call in them, innermost first.
    calls: Vec<(String, u32, u32)>,
}

struct DevSession {
    folder: Arc<Folder>,
    status: Arc<Mutex<Status>>,
    /// Every player reports the same error, which is printed once.
    page_errors: Mutex<HashSet<String>>,
}

impl DevSession {
    fn reload(&self, then: &str) {
        let problem = self.folder.reload().err().map(|error| error.fault.to_string());
        match &problem {
            Some(problem) => say(&format!("error: {problem}")),
            None => say(then),
        }
        self.page_errors.lock().clear();
        let mut status = self.status.lock();
        (status.version, status.problem) = (status.version.wrapping_add(1), problem);
        status.warning = None;
    }
}

pub fn run(Args { folder }: Args, sources: &Sources) -> Result<()> {
    ensure!(
        folder.join(RULES_FILE).exists(),
        "{} has no {RULES_FILE}; `thinwire new NAME` writes a game to start from",
        folder.display()
    );
    let mut config = Config::new(sources)?;
    if sources.layer(LOG_LEVEL).is_none() {
        config.log_level = LevelFilter::WARN;
    }
    // So that simulated loss shows at once, without a stall and a test of the link first.
    if let (Some(settings), None) = (&mut config.webtransport, sources.layer(WEBTRANSPORT)) {
        settings.mode = DatagramMode::Always;
    }
    // Rooms and guests of an earlier run would only be in the way.
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    if sources.layer(DATA).is_none() && config.recording.is_none() {
        config.data = scratch.path().to_owned();
    }
    let mut folder = Folder::new(&folder)?;
    let (game, version) = (folder.name.clone(), rand::random());
    let status = Arc::new(Mutex::new(Status { game, version, problem: None, warning: None }));
    let warned = status.clone();
    // Only the server's runtime prints, and it runs each frame once.
    folder.diagnostics.console = Some(Arc::new(say));
    folder.diagnostics.warnings = Some(Arc::new(move |warning| {
        say(&format!("warning: {warning}"));
        warned.lock().warning = Some(warning.into());
    }));
    let folder = Arc::new(folder);
    let mut games = Catalog::load(&config, Vec::new())?;
    games.develop(folder.clone());

    let mut watcher = Watcher::new(&folder.path, &config.data);
    let session = Arc::new(DevSession { folder, status, page_errors: Mutex::default() });
    session.reload("Open the address below to play. Saving a file reloads the game; Ctrl-C stops.");
    let routes = Router::new()
        .route("/dev/status", get(status_of))
        .route("/dev/error", post(print_error).layer(DefaultBodyLimit::max(MAX_PAGE_ERROR_BYTES)))
        .with_state(session.clone());
    std::thread::Builder::new().name("watch".into()).spawn(move || {
        loop {
            std::thread::sleep(LOOK_EVERY);
            if let Some(file) = watcher.poll() {
                session.reload(&format!("{} changed", file.display()));
            }
        }
    })?;
    serve(config, games, routes, |_| {}, terminal::closed())
}

async fn status_of(State(session): State<Arc<DevSession>>) -> Json<Status> {
    Json(session.status.lock().clone())
}

/// Answers with the error as it is printed, which for one in the rules follows their source map.
///
/// Another site's page cannot send JSON here without asking first, and gets no answer if it asks.
async fn print_error(
    State(session): State<Arc<DevSession>>,
    Json(PageError { text, calls }): Json<PageError>,
) -> Json<String> {
    let file = format!("{}/{RULES_FILE}", session.folder.name);
    let error = session.folder.latest_diagnostics().browser_fault(&text, &file, &calls).to_string();
    let mut printed = session.page_errors.lock();
    if printed.len() < MAX_PAGE_ERRORS && printed.insert(error.clone()) {
        say(&format!("error in the page: {error}"));
    }
    Json(error)
}

/// Prints one message, with nothing in it that a terminal would obey.
fn say(text: &str) {
    let _ = writeln!(stderr(), "{}", printable(text));
}
