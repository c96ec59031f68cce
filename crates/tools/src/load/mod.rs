//! `thinwire load`: fills a server's rooms with bots, and checks what they receive.
//!
//! Each workload has its own kind of [`driver::Bot`]. The bots of a room run on one thread, so they
//! can share a [`delivery::DeliveryTracker`], which checks and times the deliveries to the room's
//! *probes*. Every bot is a probe, unless the test asks for a sample.

mod credentials;
mod delivery;
mod driver;
mod movement;
mod native;
mod noita;
mod options;
mod report;
mod threads;

use std::io::{self, Write};

use anyhow::{Result, ensure};
use thinwire_server::config::{Config, Sources};

use self::credentials::BotCredentials;
use self::options::LoadOptions;
use self::report::LoadReport;

/// The arguments of `thinwire load`.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    kind: Kind,
}

#[derive(Debug, clap::Subcommand)]
enum Kind {
    /// Noita Together apps, which send movement, health, chat, mod events and bank messages
    Noita(WorkloadArgs<noita::Args>),
    /// Players of the rollback game `arena`, who check its state hashes
    Rollback(WorkloadArgs<native::rollback::Args>),
    /// Players who move through a relay game such as `caves`
    Relay(WorkloadArgs<native::relay::Args>),
}

#[derive(Debug, clap::Args)]
struct WorkloadArgs<Specific: clap::Args> {
    #[command(flatten)]
    options: LoadOptions,

    #[command(flatten)]
    specific: Specific,
}

/// Plays, prints the report, and fails if anything was lost or wrong.
pub fn run(args: Args, sources: &Sources) -> Result<()> {
    let (Kind::Noita(WorkloadArgs { options, .. })
    | Kind::Rollback(WorkloadArgs { options, .. })
    | Kind::Relay(WorkloadArgs { options, .. })) = &args.kind;
    let plays_on = options.warm_up.is_none_or(|warm_up| warm_up < options.duration);
    ensure!(plays_on, "--warm-up must be less than --seconds");
    let config = Config::new(sources)?;
    let credentials = BotCredentials::new(options, &config)?;
    let players = options.players.into();
    thinwire_net::raise_file_limit();
    let counters = match &args.kind {
        Kind::Noita(args) => threads::play(&args.specific.load(players)?, options, &credentials),
        Kind::Rollback(args) => threads::play(&args.specific.load()?, options, &credentials),
        Kind::Relay(args) => threads::play(&args.specific.load(players)?, options, &credentials),
    };
    let report = LoadReport::new(options, &counters?);
    let text = if options.json { serde_json::to_string(&report)? } else { report.to_string() };
    let printed = writeln!(io::stdout(), "{text}");
    ensure!(report.lost == 0 && report.wrong == 0, "{} lost, {} wrong", report.lost, report.wrong);
    Ok(printed?)
}
