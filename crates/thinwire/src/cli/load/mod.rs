//! `thinwire load`: fills a server's rooms with bots, and checks all that they receive.
//!
//! Each kind of load seats its own [`run::Bot`]s. They share one thread, and so one clock and one
//! [`ledger`] of what was sent, which is how every delivery is checked and timed.

mod door;
mod ledger;
mod movement;
mod native;
mod noita;
mod report;
mod run;

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use axum::http::Uri;
use clap::value_parser;
use door::Door;
use run::Run;

use crate::config::{Config, Sources};

/// The arguments of `thinwire load`.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    kind: Kind,
}

#[derive(Debug, clap::Subcommand)]
enum Kind {
    /// Noita Together apps, which send movement, health, chat, mod events and bank messages
    Noita(Planned<noita::Args>),
    /// Native clients, which play the rollback game `arena` and check its hashes
    Rollback(Planned<native::rollback::Args>),
    /// Native clients, which move through the relay game `caves`
    Relay(Planned<movement::Args>),
}

#[derive(Debug, clap::Args)]
struct Planned<Own: clap::Args> {
    #[command(flatten)]
    plan: Plan,

    #[command(flatten)]
    own: Own,
}

/// What every kind of load takes.
#[derive(Debug, Clone, clap::Args)]
struct Plan {
    /// The server, as http://HOST:PORT or https://. Repeat it to deal connections to several in turn
    #[arg(long = "server", value_name = "URL", required = true, value_parser = server)]
    servers: Vec<Uri>,

    /// The PEM certificates to trust, which an https:// server needs
    #[arg(long, value_name = "FILE")]
    trust: Option<PathBuf>,

    /// Players in each room
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=256))]
    players: u16,

    /// Rooms
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..))]
    rooms: u16,

    /// How long to play
    #[arg(long = "seconds", value_name = "S", default_value = "10", value_parser = seconds)]
    length: Duration,

    /// Sign tokens with this, in place of the configured or generated secret
    #[arg(long, value_name = "S")]
    secret: Option<String>,

    /// The name of each room's owner. A Noita room of over 30 needs a privileged one
    /// [default: the first that is configured]
    #[arg(long, value_name = "NAME")]
    host: Option<String>,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

/// Plays, prints the report, and fails if anything was lost or wrong.
pub fn run(args: Args, sources: &Sources) -> Result<()> {
    let (Kind::Noita(Planned { plan, .. })
    | Kind::Rollback(Planned { plan, .. })
    | Kind::Relay(Planned { plan, .. })) = &args.kind;
    let config = Config::new(sources)?;
    let (run, door) = (Run::new(plan.clone()), Door::new(plan, &config)?);
    super::serve::raise_file_limit();
    let report = super::block_on(tokio::task::LocalSet::new().run_until(async {
        match &args.kind {
            Kind::Noita(args) => noita::seat(&args.own, &run, &door).await?,
            Kind::Rollback(args) => native::rollback::seat(&args.own, &run, &door).await?,
            Kind::Relay(args) => native::relay::seat(&args.own, &run, &door).await?,
        }
        Ok(run.play().await)
    }))?;
    let text = if plan.json { serde_json::to_string(&report)? } else { report.to_string() };
    let printed = writeln!(io::stdout(), "{text}");
    ensure!(report.lost == 0 && report.wrong == 0, "{} lost, {} wrong", report.lost, report.wrong);
    Ok(printed?)
}

fn server(text: &str) -> Result<Uri, &'static str> {
    let is_web = |uri: &Uri| matches!(uri.scheme_str(), Some("http" | "https" | "ws" | "wss"));
    text.parse().ok().filter(is_web).ok_or("expected http://HOST:PORT or https://HOST:PORT")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.5..=1e6).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number from 0.5 to 1000000")
}
