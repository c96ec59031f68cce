//! `thinwire import`: takes over another server's saved state.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use thinwire_protocol::okayworld::{Secret, ServerState, Settings, User};

use crate::config::{Config, Sources};
use crate::dialect::okayworld::{CONTROLLER_COUNTER, SETTINGS_KEY};
use crate::identity::{Account, hash_password};
use crate::net::Peer;
use crate::store::{DataLock, Expect, Kind, Sqlite, Store, encode};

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
    super::block_on(import(args, &Config::new(sources)?.data))
}

async fn import(args: Args, folder: &Path) -> Result<()> {
    let state =
        read(&args.file).with_context(|| format!("cannot import {}", args.file.display()))?;
    let sqlite = Sqlite::open(folder)?;
    let store = Store::Sqlite(sqlite.clone());
    let lock = DataLock::try_take(folder)?;
    if args.replace {
        // A running instance would save its own world over the imported one.
        ensure!(lock.is_some(), "a server is using {}. Stop it before --replace", folder.display());
    } else {
        refuse_conflicts(&state, &store).await?;
    }
    let mut plan = Plan { store, replace: args.replace, writes: Vec::new() };
    plan.add_all(&state).await?;
    if sqlite.put_all(plan.writes).await?.is_err() {
        bail!("nothing was imported, because the data changed meanwhile. Try again");
    }
    for warning in state.warnings.iter().cloned().chain(dead_offers(&state, &plan.store).await?) {
        eprintln!("warning: {warning}");
    }
    if lock.is_none() && state.settings.is_some() {
        eprintln!("warning: the server that is running takes the settings at its next start");
    }
    let (users, worlds) = (count(state.users.len(), "user"), count(state.worlds.len(), "instance"));
    let what = match state.settings {
        Some(_) => format!("{users}, {worlds} and the settings"),
        None => format!("{users} and {worlds}"),
    };
    Ok(writeln!(io::stdout(), "Imported {what} into {}", folder.display())?)
}

fn read(file: &Path) -> Result<ServerState> {
    Ok(ServerState::parse(&std::fs::read(file)?)?)
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

async fn refuse_conflicts(state: &ServerState, store: &Store) -> Result<()> {
    let mut taken = Vec::new();
    let settings = store.read::<Settings>(Kind::Meta, SETTINGS_KEY).await?;
    if state.settings.is_some() && settings.is_some() && settings != state.settings {
        taken.push("other settings".to_owned());
    }
    let mut worlds = store.keys(Kind::World).await?;
    worlds.retain(|name| state.worlds.contains_key(name));
    taken.extend(worlds.iter().map(|name| format!("the instance {name:?}")));
    let mut users = store.keys(Kind::Account).await?;
    users.retain(|name| state.users.contains_key(name));
    taken.extend(users.iter().map(|name| format!("the user {name:?}")));
    if taken.len() > MAX_LISTED {
        let more = taken.drain(MAX_LISTED..).count();
        taken.push(format!("and {more} more"));
    }
    ensure!(
        taken.is_empty(),
        "nothing was imported, because the data folder already has {}. \
         Take them out of the file, or add --replace to overwrite them",
        taken.join(", ")
    );
    Ok(())
}

/// Warns of each instance that the settings offer and nobody could enter.
async fn dead_offers(state: &ServerState, store: &Store) -> Result<Vec<String>> {
    let Some(settings) = &state.settings else { return Ok(Vec::new()) };
    let worlds = store.keys(Kind::World).await?;
    let listed = settings.instance_display_list.iter().flatten();
    let offered: BTreeSet<_> = listed.chain(&settings.default_instance).collect();
    let missing = offered.into_iter().filter(|name| !worlds.contains(name));
    Ok(missing
        .map(|name| format!("config offers the instance {name:?}, which does not exist"))
        .collect())
}

/// The writes of one transaction. Each fails it if a running server gets to that record first.
struct Plan {
    store: Store,
    replace: bool,
    writes: Vec<(Kind, String, Vec<u8>, Expect)>,
}

impl Plan {
    async fn add_all(&mut self, state: &ServerState) -> Result<()> {
        let mut sign_ups = BTreeMap::<String, u64>::new();
        let mut number = self.reserve_numbers(state.users.len() as u64).await?;
        for (name, user) in &state.users {
            number += 1;
            let old = self.store.read::<Account>(Kind::Account, name).await?;
            if let (None, Some(address)) = (&old, sign_up_key(user)) {
                *sign_ups.entry(address).or_default() += 1;
            }
            self.add(Kind::Account, name, encode(&account(number, name, user, old)));
        }
        for (name, world) in &state.worlds {
            self.add(Kind::World, name, world.encode());
        }
        if let Some(settings) = &state.settings {
            self.writes.push((Kind::Meta, SETTINGS_KEY.into(), encode(settings), Expect::Anything));
        }
        for (address, more) in sign_ups {
            self.raise(Kind::SignUps, &address, |made| made + more).await?;
        }
        let last_controller = state.next_controller.saturating_sub(1).into();
        self.raise(Kind::Meta, CONTROLLER_COUNTER, |last| last.max(last_controller)).await
    }

    /// Takes a run of account numbers, and returns the one before it. Unused ones harm nothing.
    async fn reserve_numbers(&self, count: u64) -> Result<u64> {
        let raise = |last: Option<u64>| Some(last.unwrap_or(0) + count);
        let last = self.store.update(Kind::Meta, Account::COUNTER, raise).await?;
        Ok(last.expect("the change always writes") - count)
    }

    fn add(&mut self, kind: Kind, key: &str, value: Vec<u8>) {
        let expect = if self.replace { Expect::Anything } else { Expect::Absent };
        self.writes.push((kind, key.into(), value, expect));
    }

    async fn raise(&mut self, kind: Kind, counter: &str, raise: impl Fn(u64) -> u64) -> Result<()> {
        let record = self.store.get(kind, counter).await?;
        let old = record.as_ref().map_or(Ok(0), |record| serde_json::from_slice(&record.value))?;
        let expect = Expect::unchanged(record.as_ref());
        self.writes.push((kind, counter.into(), encode(&raise(old)), expect));
        Ok(())
    }
}

/// A replaced account keeps what the file cannot say: its id, and so its bans, and its privilege.
fn account(number: u64, name: &str, user: &User, old: Option<Account>) -> Account {
    let hash = match &user.secret {
        Secret::Plain(password) => hash_password(&password.0),
        Secret::Sha256(hash) => hash.0.clone(),
    };
    let new = Account::new(number, name.into(), hash);
    let Account { id, privileged, .. } = *old.as_ref().unwrap_or(&new);
    Account { id, privileged, profile: user.config.clone(), admin: user.admin, ..new }
}

/// Whose sign-up limit the account counts against.
fn sign_up_key(user: &User) -> Option<String> {
    let address = user.sign_up_address.as_ref()?.parse::<std::net::IpAddr>().ok()?.to_canonical();
    Some(Peer { address, proxied: false }.subscriber().to_string())
}
