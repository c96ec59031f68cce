//! Plays the sync test's frames in headless Chromium, through the SDK's own sandbox.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use axum::extract::DefaultBodyLimit;
use axum::response::Html;
use axum::routing::{get, post};
use axum::{Json, Router};
use bytes::Bytes;
use serde::Deserialize;
use serde_json::json;
use tempfile::TempDir;
use thinwire_rollback::{Digest, Frame, Simulation};
use thinwire_script::{Game, Limits};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout};

use super::random_players::RandomPlayers;
use super::sync_test;
use crate::local_server::LocalServer;
use crate::runtime::block_on;

const PROGRAMS: [&str; 5] =
    ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"];
const INSTALLED: [&str; 3] = [
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
];

/// The page is the game's own rules on loopback. Chromium's sandbox would add nothing to that, and
/// does not start as root or in most containers.
const FLAGS: [&str; 8] = [
    "--headless",
    "--no-sandbox",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

const PAGE: &str = r#"<!doctype html><script type="module" src="/assets/check/page.js"></script>"#;

/// The time allowed for the browser to start. It also gets twice the time that QuickJS took.
const START_WAIT: Duration = Duration::from_secs(60);

/// What the page posts when it is done.
#[derive(Deserialize)]
#[serde(tag = "outcome", rename_all = "lowercase")]
enum BrowserOutcome {
    Agrees { browser: String },
    Differs { frame: Frame, state: String },
    Fails { error: String },
}

/// The program that was named, or else the first browser that is installed.
pub fn find(named: Option<PathBuf>) -> Result<PathBuf> {
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let on_path = std::env::split_paths(&search_path)
        .flat_map(|folder| PROGRAMS.map(|name| folder.join(name)));
    let mut candidates = on_path.chain(INSTALLED.map(PathBuf::from));
    (named.or_else(|| candidates.find(|program| program.is_file())))
        .context("found neither Chromium nor Chrome. Install one, or name it: --browser=PROGRAM")
}

/// Returns the browser's name and version, if it agrees with QuickJS on every frame.
pub fn compare(
    program: &Path,
    game: &Game,
    mut players: RandomPlayers,
    seed: u32,
    frames: Frame,
) -> Result<String> {
    let started = Instant::now();
    let frame_log = write_frame_log(game, players.clone(), seed, frames)?;
    match block_on(run_page(program, frame_log, START_WAIT + 2 * started.elapsed()))? {
        BrowserOutcome::Agrees { browser } => Ok(browser),
        BrowserOutcome::Fails { error } => bail!("the rules failed in the browser: {error}"),
        BrowserOutcome::Differs { frame, state } => {
            let mut server = game.simulation(seed, None)?;
            (0..=frame.min(frames)).try_for_each(|_| server.step(&players.step()))?;
            let difference = sync_test::describe_difference(&server.save()?, &state);
            bail!(
                "frame {frame} came out differently in the browser: {}\nEngines differ in `**`, in \
                 locales, and in sorting by a comparison that is not consistent",
                difference.as_deref().unwrap_or("its hash differs")
            )
        }
    }
}

/// One line of JSON with the rules and the first state, and then one for each frame and its hash.
fn write_frame_log(
    game: &Game,
    mut players: RandomPlayers,
    seed: u32,
    frames: Frame,
) -> Result<Bytes> {
    let mut server = game.simulation(seed, None)?;
    let mut lines = json!({ "source": game.source(), "state": server.save()? }).to_string();
    for _ in 0..frames {
        let step = players.step();
        server.step(&step)?;
        let Some(Digest::Word(hash)) = server.hash()? else { bail!("the state has no hash") };
        lines += &format!("\n[{},{hash}]", server.frame(&step)?);
    }
    Ok(lines.into())
}

async fn run_page(program: &Path, frame_log: Bytes, wait: Duration) -> Result<BrowserOutcome> {
    let (sender, mut outcomes) = mpsc::channel(1);
    let take_outcome = async move |Json(outcome)| drop(sender.try_send(outcome));
    let routes = Router::new()
        .route("/", get(Html(PAGE)))
        .route("/trial", get(frame_log))
        .route(
            "/verdict",
            post(take_outcome).layer(DefaultBodyLimit::max(Limits::default().memory_bytes)),
        )
        .merge(thinwire_assets::routes());
    let server = LocalServer::bind(0).await?;
    let mut browser = Browser::open(program, &server.url())?;
    tokio::spawn(server.serve(routes));
    let deadline = Instant::now() + wait;
    while Instant::now() < deadline {
        if let Ok(Some(outcome)) = timeout(Duration::from_millis(100), outcomes.recv()).await {
            return Ok(outcome);
        }
        if let Some(status) = browser.process.try_wait()? {
            bail!("{} ended before it had played the frames ({status})", program.display());
        }
    }
    bail!("{} had not played the frames after {wait:.0?}", program.display())
}

/// A browser with a temporary profile. Dropping it ends the process and deletes the profile.
struct Browser {
    process: Child,
    _profile: TempDir,
}

impl Browser {
    fn open(program: &Path, url: &str) -> Result<Self> {
        let profile =
            tempfile::tempdir().context("cannot make a folder for the browser's profile")?;
        let mut command = Command::new(program);
        command.args(FLAGS).arg(format!("--user-data-dir={}", profile.path().display())).arg(url);
        // Its socket and its crash reports would otherwise be left outside the profile.
        command.envs(["TMPDIR", "XDG_CONFIG_HOME"].map(|name| (name, profile.path())));
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let process =
            command.spawn().with_context(|| format!("cannot run {}", program.display()))?;
        Ok(Self { process, _profile: profile })
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Try SIGTERM first: the browser then ends its child processes, which write to the profile.
        #[cfg(unix)]
        if let Ok(None) = self.process.try_wait() {
            use rustix::process::{Pid, Signal, kill_process};
            let _ = kill_process(Pid::from_child(&self.process), Signal::TERM);
            for _ in (0..100).take_while(|_| matches!(self.process.try_wait(), Ok(None))) {
                std::thread::sleep(Duration::from_millis(50));
            }
        }
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
