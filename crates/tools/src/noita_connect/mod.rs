//! `thinwire noita connect`: points a player's installed Noita Together app at a server.
//!
//! The app's addresses are string literals in the scripts of its `app.asar`. No setting changes
//! them, so this command rewrites that archive.

mod address;
mod asar;
mod files;
mod install;
mod locate;
mod probe;
mod scripts;
mod undo_command;

use std::io::{Write, stdout};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::block_on;
use install::{Backup, Install, Undo};

/// The arguments of `thinwire noita connect`.
#[derive(clap::Args)]
pub struct Args {
    /// The address that your host gave you, such as http://192.168.1.20:4444
    #[arg(required_unless_present = "undo")]
    url: Option<String>,
    /// The app's folder, its program or its app.asar [default: where it is installed]
    #[arg(long, value_name = "PATH")]
    app: Option<PathBuf>,
    /// Restore the app as it was before the first `connect`
    #[arg(long, conflicts_with = "url")]
    undo: bool,
}

/// Connects the app, or undoes that.
pub fn run(args: Args) -> Result<()> {
    let origins = args.url.as_deref().map(address::origins).transpose()?;
    let install = Install::open(locate::archive(args.app.as_deref())?)?;
    match origins {
        Some(origins) => connect(install, &origins, args.app.as_deref()),
        None => undo(install),
    }
}

fn connect(install: Install, origins: &[address::Origin], app: Option<&Path>) -> Result<()> {
    // What is wrong on this machine is reported before any wait for the network.
    let scripts = install.scripts()?;
    install.check_writable()?;
    eprintln!("Checking the server...");
    let server = block_on(probe::find_server(origins))?;
    let backup = install.connect(&scripts, &server)?;

    let mut out = stdout();
    writeln!(out, "Noita Together now uses {}", server.origin)?;
    writeln!(out, "  Changed: {}", install.path().display())?;
    let backup_path = install.backup_path();
    match backup {
        Backup::Kept => writeln!(out, "  Backup:  {}", backup_path.display())?,
        Backup::Lost => writeln!(
            out,
            "  {} is missing or altered, so only reinstalling the app can undo this.",
            backup_path.display()
        )?,
    }
    writeln!(
        out,
        "\nStart the app and choose \"Login with Twitch.tv\", which now opens this server's login.\n\
         Do not choose a \"Continue as\" from another server: it would send that login to this one.\n\
         An update of the app undoes this, and so does: {}",
        undo_command::text(app)
    )?;
    Ok(())
}

fn undo(install: Install) -> Result<()> {
    let (mut out, path) = (stdout(), install.path().display());
    match install.undo()? {
        Undo::Restored => writeln!(out, "Restored {path}")?,
        Undo::NotConnected => writeln!(out, "Nothing to undo: {path} is as it was installed.")?,
        Undo::Replaced => writeln!(
            out,
            "Nothing to undo: {path} was updated or reinstalled since it was connected.\n\
             You may delete the earlier app's backup, {}",
            install.backup_path().display()
        )?,
    }
    Ok(())
}
