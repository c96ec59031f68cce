//! `thinwire serve`: the server as a process, with its log and its signals.

use std::io::Write;
use std::time::Duration;

use anyhow::{Result, bail};
use axum::Router;
#[cfg(windows)]
use tokio::signal::windows;

use super::log;
use thinwire_catalog::Catalog;
use thinwire_net::raise_file_limit;
use thinwire_server::RunningNode;
use thinwire_server::config::{Config, Sources};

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
    let _log = log::start(&config);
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
    // Dropping the tasks closes the store, which Windows needs before it lets `dev` delete that.
    // A game that is stuck in a native call must not keep the process, so the wait has a limit.
    runtime.shutdown_timeout(Duration::from_secs(if result.is_ok() { 2 } else { 0 }));
    result
}

enum Signal {
    Stop,
    /// The system will end the process in a few seconds, so a stop that is under way must go on.
    #[cfg_attr(unix, expect(dead_code))]
    Closing,
    #[cfg_attr(windows, expect(dead_code))]
    Drain,
    #[cfg_attr(windows, expect(dead_code))]
    Reload,
}

fn handle_signal(signal: Signal, running: &RunningNode) -> Result<()> {
    match signal {
        Signal::Stop if running.is_stopping() => {
            bail!("stopped by a second signal")
        }
        Signal::Stop | Signal::Closing => running.stop(),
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
struct Signals(
    windows::CtrlC,
    windows::CtrlBreak,
    windows::CtrlClose,
    windows::CtrlLogoff,
    windows::CtrlShutdown,
);

#[cfg(windows)]
impl Signals {
    fn new() -> std::io::Result<Self> {
        Ok(Self(
            windows::ctrl_c()?,
            windows::ctrl_break()?,
            windows::ctrl_close()?,
            windows::ctrl_logoff()?,
            windows::ctrl_shutdown()?,
        ))
    }

    /// Ctrl-Break stops too, since it is the only event that a supervisor can send to one program.
    async fn next(&mut self) -> Signal {
        let Self(ctrl_c, ctrl_break, close, logoff, shutdown) = self;
        tokio::select! {
            _ = ctrl_c.recv() => Signal::Stop,
            _ = ctrl_break.recv() => Signal::Stop,
            _ = close.recv() => Signal::Closing,
            _ = logoff.recv() => Signal::Closing,
            _ = shutdown.recv() => Signal::Closing,
        }
    }
}
