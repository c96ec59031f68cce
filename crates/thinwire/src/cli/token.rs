//! `thinwire token`: an access token for someone whom the operator vouches for.

use std::io::Write;

use anyhow::Result;

use crate::config::{Config, Sources};
use crate::identity::{Holder, TokenKind, Tokens, check_name};
use crate::store::Store;

#[derive(clap::Args)]
pub struct Args {
    /// The user's name. The same name is always the same user
    name: String,
}

pub fn run(args: Args, sources: &Sources) -> Result<()> {
    let (holder, config) = (Holder::operator(check_name(&args.name)?), Config::new(sources)?);
    let tokens = super::block_on(Tokens::new(&config, async || Store::open(&config).await))?;
    Ok(writeln!(std::io::stdout(), "{}", tokens.sign(&holder, TokenKind::Access))?)
}
