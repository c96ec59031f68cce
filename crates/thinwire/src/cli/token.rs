//! `thinwire token`: an access token for someone whom the operator vouches for.

use std::io::Write;

use anyhow::Result;

use thinwire_identity::{Principal, check_name};
use thinwire_server::config::{Config, Sources};

#[derive(clap::Args)]
pub struct Args {
    /// The user's name. The same name is always the same user
    name: String,
}

pub fn run(args: Args, sources: &Sources) -> Result<()> {
    let (principal, config) = (Principal::operator(check_name(&args.name)?), Config::new(sources)?);
    let tokens = super::block_on(config.tokens(async || config.open_store_and_say_where().await))?;
    Ok(writeln!(std::io::stdout(), "{}", tokens.sign_for_app(&principal))?)
}
