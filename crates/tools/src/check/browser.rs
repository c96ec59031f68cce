//! Plays the sync test's frames in headless Chromium, through the SDK's own sandbox.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use axum::extract::DefaultBodyLimit;
use axum::response::Html;
use axum::routing::{get, post};
use axum::{Json, Router};
use bytes::Bytes;
use serde::Deserialize;
use serde_json::json;
use tempfile::TempDir;
use thinwire_rollback::{Digest, Frame, Simulation, Step};
use thinwire_script::{Diagnostics, GameSimulation, Limits};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout};

use super::idle_commands::IdleCommands;
use super::messages::describe_difference;
use super::plan::RoomPlan;
use super::sync_test::{GameUnderTest, SyncTest};
use crate::local_server::LocalServer;
use crate::runtime::block_on;

/// The page is the game's own rules on loopback. Chromium's sandbox would add nothing to that, and
/// does not start as root or in most containers.
const FLAGS: [&str; 11] = [
    "--headless",
    "--no-sandbox",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    // On macOS it would ask for the keychain's password.
    "--use-mock-keychain",
    // On Windows it may otherwise start a second process and end, which looks like a failure.
    "--disable-features=AutoDeElevate",
    "--edge-skip-compat-layer-relaunch",
];

const PAGE: &str = r#"<!doctype html><script type="module" src="/assets/check/page.js"></script>"#;

/// The time allowed for the browser to start. It also gets twice the time that QuickJS took.
const START_WAIT: Duration = Duration::from_secs(60);

/// What the page posts when it is done.
#[derive(Deserialize)]
#[serde(tag = "outcome", rename_all = "lowercase")]
enum BrowserOutcome {
    Agrees {
        browser: String,
    },
    Differs {
        room: usize,
        frame: Frame,
        state: String,
    },
    /// Each call is a function, a line and a column of the rules.
    Fails {
        room: usize,
        frame: Option<Frame>,
        error: String,
        calls: Vec<(String, u32, u32)>,
    },
}

/// What the page plays, as lines of JSON: the rules, and then for each room its first state and
/// each frame with its hash.
pub struct FrameLog {
    lines: String,
    started: Instant,
}

impl FrameLog {
    pub fn new(source: &str) -> Self {
        Self { lines: json!(source).to_string(), started: Instant::now() }
    }

    pub fn add_room(&mut self, state: &str) {
        self.lines += &format!("\n{}", json!({ "state": state }));
    }

    /// Adds the step that `server` has just run.
    pub fn add_frame(&mut self, step: &Step, server: &mut GameSimulation) -> Result<()> {
        let Some(Digest::Word(hash)) = server.hash()? else { bail!("the state has no hash") };
        self.lines += &format!("\n[{},{hash}]", server.frame(step)?);
        Ok(())
    }
}

/// Returns the browser's name and version, if it agrees with QuickJS on every frame of these rooms.
pub fn compare(
    program: &Path,
    log: FrameLog,
    subject: &GameUnderTest,
    plans: &[RoomPlan],
    (file, diagnostics): (&str, &Diagnostics),
) -> Result<String> {
    let wait = START_WAIT + 2 * log.started.elapsed();
    let (room, error) = match block_on(run_page(program, log.lines.into(), wait))? {
        BrowserOutcome::Agrees { browser } => return Ok(browser),
        BrowserOutcome::Fails { room, frame, error, calls } => {
            let fault = diagnostics.browser_fault(&error, file, &calls);
            let when = frame.map(|frame| format!("frame {frame}: ")).unwrap_or_default();
            (room, anyhow!("the rules failed in the browser: {when}{fault}"))
        }
        BrowserOutcome::Differs { room, frame, state } => {
            let plan = plans.get(room).context("the browser names a room that was not played")?;
            let difference = describe_difference(&state_after(subject, plan, frame)?, &state);
            let error = anyhow!(
                "frame {frame} came out differently in the browser: {}\nEngines differ in what the \
                 warnings name, and in a few other things that the manual's page on determinism lists",
                difference.as_deref().unwrap_or("its hash differs")
            );
            (room, error)
        }
    };
    Err(plans[room.min(plans.len() - 1)].add_room_context(error, plans))
}

/// Replays a room to get the state after `frame`, since the log has only its hash.
fn state_after(subject: &GameUnderTest, plan: &RoomPlan, frame: Frame) -> Result<String> {
    let mut state = None;
    let mut idle = IdleCommands::new(subject.declaration);
    let played = SyncTest::start(subject, plan)?.run(&mut idle, |step, server| {
        if step.frame == frame {
            state = Some(server.save()?);
            bail!("it need not play on");
        }
        Ok(())
    });
    state.ok_or_else(|| played.err().unwrap_or_else(|| anyhow!("frame {frame} was not played")))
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
    profile: TempDir,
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
        Ok(Self { process, profile })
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
        // Windows deletes no file that the browser's child processes still have open.
        let is_gone =
            || std::fs::remove_dir_all(&self.profile).is_ok() || !self.profile.path().exists();
        for _ in (0..100).take_while(|_| !is_gone()) {
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}
