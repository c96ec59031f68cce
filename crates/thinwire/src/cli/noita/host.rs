//! `thinwire noita host`: the server, with defaults for an evening among friends.

use std::io::Write;

use anyhow::{Context, Result};
use axum::Router;
use thinwire_catalog::Catalog;
use thinwire_server::Protocol;
use thinwire_server::config::settings::{
    ACCOUNTS, BANK_MAX_KIB, DATA, EXAMPLES, GUESTS, HOST_GRACE_S, KEEP_RUNS, LISTEN, LISTEN_PORT,
    NOITA_MAX_PLAYERS, PUBLIC_URL, RECORD, ROOMS_PER_ADDRESS, SIGN_UP, Setting, WEBTRANSPORT,
    WS_PATH,
};
use thinwire_server::config::{Config, FriendsPage, Sources};

use super::invitation::{Invitation, network_interfaces};
use crate::cli::flags::{self, Presets};
use crate::cli::serve::serve;

const PRESETS: &Presets = &[
    (LISTEN, "0.0.0.0:4444"),
    (EXAMPLES, "false"),
    (GUESTS, "noita"),
    (ACCOUNTS, "noita"),
    (KEEP_RUNS, "true"),
    (WEBTRANSPORT, "off"),
    // A kept room needs no connection, so this is what bounds a stranger's share of a home PC.
    (ROOMS_PER_ADDRESS, "16"),
];

/// What a host among friends is likely to change.
const SHOWN_SETTINGS: &[&Setting] = &[
    LISTEN,
    LISTEN_PORT,
    PUBLIC_URL,
    DATA,
    GUESTS,
    ACCOUNTS,
    SIGN_UP,
    NOITA_MAX_PLAYERS,
    KEEP_RUNS,
    HOST_GRACE_S,
    BANK_MAX_KIB,
    RECORD,
];

#[derive(clap::Args)]
pub struct Args {
    /// Do not offer this program for download on the page for friends
    #[arg(long)]
    no_download: bool,
}

pub fn add_settings(command: clap::Command) -> clap::Command {
    flags::for_one_job(command, SHOWN_SETTINGS, PRESETS)
}

pub fn run(args: Args, sources: Sources) -> Result<()> {
    let config = configure(args, sources)?;
    let (games, invitation) = (Catalog::load(&config, Vec::new())?, Invitation::new(&config));
    let invite = |url: &str| {
        // Standard output may be closed, which is no reason to stop.
        let _ = writeln!(std::io::stdout(), "\n{}", invitation.text(url, network_interfaces()));
    };
    serve(config, games, Router::new(), invite, std::future::pending())
}

fn configure(args: Args, mut sources: Sources) -> Result<Config> {
    for (setting, value) in PRESETS {
        sources.add_preset(setting, value);
    }
    let mut config = Config::new(&sources)?;
    if config.noita.ws_path == FriendsPage::PATH {
        return Err(sources.error(WS_PATH, "the page for friends is at that path").into());
    }
    if !config.login.is_open(Protocol::Noita) {
        let cause = format!("nobody could log in; give noita here or to {ACCOUNTS}");
        return Err(sources.error(GUESTS, cause).into());
    }
    let executable = (!args.no_download).then(std::env::current_exe).transpose();
    config.friends_page = FriendsPage {
        // A host who adds games keeps the page that lists them.
        is_home: !config.examples && config.games.is_empty(),
        executable: executable.context("cannot find this program's file; pass --no-download")?,
    };
    Ok(config)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_listens_on_every_interface_also_with_another_port() {
        let endpoint = |sources| configure(Args { no_download: true }, sources).unwrap().endpoint;
        assert_eq!(endpoint(Sources::default()).to_string(), "0.0.0.0:4444");
        let mut sources = Sources::default();
        sources.add_flag("listen-port", vec!["5000".into()]).unwrap();
        assert_eq!(endpoint(sources).to_string(), "0.0.0.0:5000");
    }
}
