//! `thinwire load`: fills a server's rooms with bots, and checks all that they receive.
//!
//! Each workload has its own kind of [`driver::Bot`]. All bots run on one thread, so those of a
//! room can share a [`delivery::DeliveryTracker`], which checks and times every delivery.

mod credentials;
mod delivery;
mod driver;
mod movement;
mod native;
mod noita;
mod options;
mod report;

use std::io::{self, Write};

use anyhow::{Result, ensure};
use thinwire_server::config::{Config, Sources};

use self::credentials::BotCredentials;
use self::driver::LoadTest;
use self::options::LoadOptions;
use crate::runtime::block_on;

/// The arguments of `thinwire load`.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    workload: Workload,
}

#[derive(Debug, clap::Subcommand)]
enum Workload {
    /// Noita Together apps, which send movement, health, chat, mod events and bank messages
    Noita(WorkloadArgs<noita::Args>),
    /// Native clients, which play the rollback game `arena` and check its hashes
    Rollback(WorkloadArgs<native::rollback::Args>),
    /// Native clients, which move through the relay game `caves`
    Relay(WorkloadArgs<movement::Args>),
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
    let (Workload::Noita(WorkloadArgs { options, .. })
    | Workload::Rollback(WorkloadArgs { options, .. })
    | Workload::Relay(WorkloadArgs { options, .. })) = &args.workload;
    let config = Config::new(sources)?;
    let (test, credentials) =
        (LoadTest::new(options.clone()), BotCredentials::new(options, &config)?);
    thinwire_net::raise_file_limit();
    let report = block_on(tokio::task::LocalSet::new().run_until(async {
        match &args.workload {
            Workload::Noita(args) => noita::spawn_bots(&args.specific, &test, &credentials).await?,
            Workload::Rollback(args) => {
                native::rollback::spawn_bots(&args.specific, &test, &credentials).await?
            }
            Workload::Relay(args) => {
                native::relay::spawn_bots(&args.specific, &test, &credentials).await?
            }
        }
        Ok(test.play().await)
    }))?;
    let text = if options.json { serde_json::to_string(&report)? } else { report.to_string() };
    let printed = writeln!(io::stdout(), "{text}");
    ensure!(report.lost == 0 && report.wrong == 0, "{} lost, {} wrong", report.lost, report.wrong);
    Ok(printed?)
}
