//! `thinwire noita`: playing Noita Together with friends.

pub mod host;
mod invitation;

use anyhow::Result;
use thinwire_server::config::{ConfigError, Sources};
use thinwire_tools::noita_connect;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Serve Noita Together alone to your network, and print a page to send to friends
    Host(host::Args),
    /// Point your Noita Together app at a server, or undo that
    Connect(noita_connect::Args),
}

/// Only a command that has settings calls `sources`, so a faulty settings file stops no other.
pub fn run(command: Command, sources: impl FnOnce() -> Result<Sources, ConfigError>) -> Result<()> {
    match command {
        Command::Host(args) => host::run(args, sources()?),
        Command::Connect(args) => noita_connect::run(args),
    }
}
