//! `thinwire user`: manages accounts. A running server sees each change at the user's next login.

use std::io::{self, BufRead, IsTerminal, Read, Write};

use anyhow::{Context, Result, bail, ensure};
use console::Term;

use thinwire_identity::{Account, Accounts, check_name, check_password};
use thinwire_server::config::{Config, Sources};
use thinwire_store::{RecordKind, Store};

/// Well above the longest password, so that a longer line is refused and not cut to fit.
const MAX_LINE_BYTES: u64 = 4096;

/// The arguments of `thinwire user`.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Make an account. The password comes from a prompt, or is the first line of standard input
    Add {
        name: String,
        #[command(flatten)]
        flags: Flags,
    },
    /// Give an account a new password, read as for `add`. Its tokens stop working
    Passwd { name: String },
    /// Change an account's flags
    #[command(group(clap::ArgGroup::new("change").args(["admin", "privileged"]).multiple(true).required(true)))]
    Set {
        name: String,
        #[command(flatten)]
        flags: Flags,
    },
    /// List the accounts, one a line: the name, the id and the flags, with tabs between
    List,
    /// Delete an account
    Remove { name: String },
}

#[derive(Debug, Clone, Copy, clap::Args)]
struct Flags {
    /// May manage and stop the server
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    admin: Option<bool>,

    /// May name Noita rooms, and open them for up to 120 players
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    privileged: Option<bool>,
}

impl Flags {
    fn apply(self, account: &mut Account) {
        account.admin = self.admin.unwrap_or(account.admin);
        account.privileged = self.privileged.unwrap_or(account.privileged);
    }
}

/// Carries out the action, and says what was done.
pub fn run(args: Args, sources: &Sources) -> Result<()> {
    super::block_on(act(args.action, &Config::new(sources)?))
}

async fn act(action: Action, config: &Config) -> Result<()> {
    let (store, first_password) = open(config, &action).await?;
    let accounts = Accounts::new(store.clone());
    let find = async |name: &str| {
        let account = accounts.find(name).await?;
        account.with_context(|| format!("{} has no user named {name:?}", place(config)))
    };
    let done = match action {
        Action::Add { name, flags } => {
            match &accounts.names_like(&name).await?[..] {
                [] => {}
                names if names.contains(&name) => bail!(
                    "the user {name:?} exists already. `thinwire user passwd` and `set` change it"
                ),
                [other, ..] => bail!(
                    "the user {other:?} exists already, and a new name must differ by more than case"
                ),
            }
            let password = first_password.map_or_else(read_password, Ok)?;
            let account = accounts.create(&name, &password, |account| flags.apply(account)).await?;
            format!("Added {}", describe(&account))
        }
        Action::Passwd { name } => {
            accounts.set_password(&find(&name).await?, &read_password()?).await?;
            format!("Changed the password of {name:?}")
        }
        Action::Set { name, flags } => {
            let account = accounts.change(&find(&name).await?, |it| flags.apply(it)).await?;
            format!("Changed {}", describe(&account))
        }
        Action::List => return list(&store, &accounts).await,
        Action::Remove { name } => {
            store.delete(RecordKind::Account, &find(&name).await?.name).await?;
            format!("Removed {name:?}")
        }
    };
    Ok(writeln!(io::stdout(), "{done}")?)
}

/// What messages call the store.
pub fn place(config: &Config) -> String {
    config
        .cluster
        .as_ref()
        .map_or_else(|| config.data_folder().display().to_string(), |_| "the cluster".into())
}

/// Only a valid `add` makes a data folder, so that a mistyped path is noticed. In that case this
/// also returns the password, which it has read first.
async fn open(config: &Config, action: &Action) -> Result<(Store, Option<String>)> {
    let found = if config.cluster.is_some() { Ok(()) } else { config.check_data_folder() };
    let first_password = if let Action::Add { name, .. } = action {
        check_name(name)?;
        found.is_err().then(read_password).transpose()?
    } else {
        found?;
        None
    };
    Ok((config.open_store_and_say_where().await?, first_password))
}

async fn list(store: &Store, accounts: &Accounts) -> Result<()> {
    let mut out = io::stdout().lock();
    for name in store.keys(RecordKind::Account).await? {
        let Some(account) = accounts.find(&name).await? else { continue };
        // An imported name may hold anything, terminal codes included.
        let name = if check_name(&name).is_ok() { name } else { format!("{name:?}") };
        writeln!(out, "{name}\t{}\t{}", account.id, flag_names(&account).join(","))?;
    }
    Ok(())
}

fn flag_names(account: &Account) -> Vec<&'static str> {
    let flags = [("admin", account.admin), ("privileged", account.privileged)];
    flags.into_iter().filter_map(|(name, set)| set.then_some(name)).collect()
}

fn describe(account: &Account) -> String {
    match &flag_names(account)[..] {
        [] => format!("{:?}, an ordinary user", account.name),
        flags => format!("{:?}, who is {}", account.name, flags.join(" and ")),
    }
}

fn read_password() -> Result<String> {
    if !io::stdin().is_terminal() {
        let line = io::stdin().lock().take(MAX_LINE_BYTES).lines().next();
        let line = line.context("standard input is empty, and should hold the password")?;
        let line = line.context("cannot read the password from standard input")?;
        // PowerShell starts what it pipes with a byte order mark.
        return Ok(check_password(line.trim_start_matches('\u{feff}'))?.to_owned());
    }
    let terminal = Term::stderr();
    ensure!(terminal.is_term(), "cannot prompt while standard error is redirected");
    let ask = |prompt| terminal.write_str(prompt).and_then(|()| terminal.read_secure_line());
    let password = ask("New password: ")?;
    check_password(&password)?;
    ensure!(ask("Again: ")? == password, "the two passwords differ");
    Ok(password)
}
