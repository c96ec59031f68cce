//! `thinwire serve`: the server as a process, with its log and its signals.

use std::io::{IsTerminal, Write, stderr};

use anyhow::{Result, bail};
use axum::Router;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use thinwire_net::raise_file_limit;
use thinwire_server::RunningNode;
use thinwire_server::config::{Config, Sources};
use thinwire_server::games::Catalog;

pub fn run(sources: &Sources) -> Result<()> {
    let config = Config::new(sources)?;
    let games = Catalog::load(&config, Vec::new())?;
    serve(config, games, Router::new(), |_| {}, std::future::pending())
}

/// Serves until a signal or an operator stops it, or until `stop` is ready. Once it listens and
/// has printed its address, it calls `on_listening` with that.
pub fn serve(
    config: Config,
    games: Catalog,
    extra_routes: Router,
    on_listening: impl FnOnce(&str),
    stop: impl Future<Output = ()>,
) -> Result<()> {
    start_log(&config);
    raise_file_limit();
    // On one core, work stealing gains nothing and costs CPU.
    let mut runtime = match std::thread::available_parallelism().map(usize::from) {
        Ok(1) => tokio::runtime::Builder::new_current_thread(),
        _ => tokio::runtime::Builder::new_multi_thread(),
    };
    let runtime = runtime.enable_all().thread_name("io").build()?;
    let result = runtime.block_on(async {
        let mut signals = Signals::new()?;
        let running = RunningNode::start(config, games, extra_routes).await?;
        // Standard output may be closed, which is no reason to stop.
        let _ = writeln!(std::io::stdout(), "{}", running.url());
        on_listening(running.url());
        let (mut stop, mut is_stopped) = (std::pin::pin!(stop), false);
        loop {
            tokio::select! {
                () = &mut stop, if !is_stopped => {
                    is_stopped = true;
                    running.stop();
                }
                () = running.finished() => return Ok(()),
                signal = signals.next() => handle_signal(signal, &running)?,
            }
        }
    });
    // A game that is stuck in a native call must not keep the process.
    runtime.shutdown_background();
    result
}

#[cfg_attr(not(unix), allow(dead_code))]
enum Signal {
    Stop,
    Drain,
    Reload,
}

fn handle_signal(signal: Signal, running: &RunningNode) -> Result<()> {
    match signal {
        Signal::Stop if running.is_stopping() => {
            bail!("stopped by a second signal")
        }
        Signal::Stop => running.stop(),
        Signal::Drain => running.drain(),
        Signal::Reload => match running.reload_certificate() {
            Some(Ok(())) => tracing::info!("reloaded the certificate"),
            Some(Err(error)) => {
                tracing::error!(error = format!("{error:#}"), "keeping the old certificate")
            }
            None => tracing::info!("there is no certificate to reload"),
        },
    }
    Ok(())
}

#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 4]);

#[cfg(unix)]
impl Signals {
    fn new() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind as Kind, signal};
        // With a handler, a write past `ulimit -f` fails as on a full disk, and the process lives.
        drop(signal(Kind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
        Ok(Self([
            signal(Kind::terminate())?,
            signal(Kind::interrupt())?,
            signal(Kind::quit())?,
            signal(Kind::hangup())?,
        ]))
    }

    async fn next(&mut self) -> Signal {
        let [terminate, interrupt, quit, hangup] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => Signal::Stop,
            _ = interrupt.recv() => Signal::Stop,
            _ = quit.recv() => Signal::Drain,
            _ = hangup.recv() => Signal::Reload,
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn new() -> std::io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) -> Signal {
        self.0.recv().await;
        Signal::Stop
    }
}

/// Libraries may log what they were sent, so only their warnings are shown.
fn start_log(config: &Config) {
    let others = config.log_level.min(LevelFilter::WARN);
    let filter = Targets::new().with_target("thinwire", config.log_level).with_default(others);
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(stderr)
        .with_target(false)
        .log_internal_errors(false);
    let lines = match config.log_json {
        true => lines.json().flatten_event(true).with_span_list(false).boxed(),
        false => lines.with_ansi(stderr().is_terminal()).boxed(),
    };
    tracing_subscriber::registry().with(lines).with(filter).init();
}
