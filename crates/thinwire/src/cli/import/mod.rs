//! `thinwire import`: takes over another server's saved state.

mod plan;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use thinwire_okayworld::ServerState;

use self::plan::Plan;
use thinwire_server::config::{Config, Sources};
use thinwire_server::stored_settings;
use thinwire_store::{DataLock, RecordKind, Store};

/// How many of the names that are taken an error lists.
const MAX_LISTED: usize = 10;

/// The arguments of `thinwire import`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Which server the file is from
    #[arg(value_parser = ["okayworld"])]
    source: String,

    /// A serverstate.json, as saved or written by hand
    file: PathBuf,

    /// Replace the users, instances and settings that exist already. Stop the server first
    #[arg(long)]
    replace: bool,
}

/// Imports all of the file, or none of it.
pub fn run(args: Args, sources: &Sources) -> Result<()> {
    let state =
        read(&args.file).with_context(|| format!("cannot import {}", args.file.display()))?;
    let config = Config::new(sources)?;
    super::block_on(import(&state, args.replace, &config))?;
    let (users, worlds) = (count(state.users.len(), "user"), count(state.worlds.len(), "instance"));
    let what = match state.settings {
        Some(_) => format!("{users}, {worlds} and the settings"),
        None => format!("{users} and {worlds}"),
    };
    Ok(writeln!(io::stdout(), "Imported {what} into {}", super::user::place(&config))?)
}

async fn import(state: &ServerState, replace: bool, config: &Config) -> Result<()> {
    let store = config.open_store_and_say_where().await?;
    // A cluster has no such lock, so there it is up to the operator to stop the nodes.
    let lock = config.cluster.is_none().then(|| DataLock::try_take(&config.data)).transpose()?;
    let is_serving = matches!(lock, Some(None));
    if replace {
        // A running instance would save its own world over the imported one.
        ensure!(
            !is_serving,
            "a server is using {}. Stop it before --replace",
            config.data.display()
        );
    } else {
        refuse_conflicts(state, &store).await?;
    }
    ensure!(
        Plan::carry_out(&store, state, replace).await?,
        "nothing was imported, because the data changed meanwhile. Try again"
    );
    for warning in state.warnings.iter().cloned().chain(missing_instances(state, &store).await?) {
        eprintln!("warning: {warning}");
    }
    if is_serving && state.settings.is_some() {
        eprintln!("warning: the server that is running takes the settings at its next start");
    }
    Ok(())
}

fn read(file: &Path) -> Result<ServerState> {
    Ok(ServerState::parse(&std::fs::read(file)?)?)
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

async fn refuse_conflicts(state: &ServerState, store: &Store) -> Result<()> {
    let mut taken = Vec::new();
    let settings = stored_settings(store).await?;
    if state.settings.is_some() && settings.is_some() && settings != state.settings {
        taken.push("other settings".to_owned());
    }
    let mut worlds = store.keys(RecordKind::World).await?;
    worlds.retain(|name| state.worlds.contains_key(name));
    taken.extend(worlds.iter().map(|name| format!("the instance {name:?}")));
    let mut users = store.keys(RecordKind::Account).await?;
    users.retain(|name| state.users.contains_key(name));
    taken.extend(users.iter().map(|name| format!("the user {name:?}")));
    if taken.len() > MAX_LISTED {
        let more = taken.drain(MAX_LISTED..).count();
        taken.push(format!("and {more} more"));
    }
    ensure!(
        taken.is_empty(),
        "nothing was imported, because the server already has {}. \
         Take them out of the file, or add --replace to overwrite them",
        taken.join(", ")
    );
    Ok(())
}

/// Warns of each instance that the settings offer and nobody could enter.
async fn missing_instances(state: &ServerState, store: &Store) -> Result<Vec<String>> {
    let Some(settings) = &state.settings else { return Ok(Vec::new()) };
    let worlds = store.keys(RecordKind::World).await?;
    let listed = settings.instance_display_list.iter().flatten();
    let offered: BTreeSet<_> = listed.chain(&settings.default_instance).collect();
    let missing = offered.into_iter().filter(|name| !worlds.contains(name));
    Ok(missing
        .map(|name| format!("config offers the instance {name:?}, which does not exist"))
        .collect())
}
