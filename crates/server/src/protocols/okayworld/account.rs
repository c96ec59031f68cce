//! The account requests, which get one answer and start no game. Each returns the text for its `D`
//! (success) message.

use anyhow::{Result, ensure};
use thinwire_identity::{Account, Accounts};
use thinwire_net::ClientAddress;
use thinwire_okayworld::Credentials;

/// `limit` is the most accounts that one address may make.
pub async fn sign_up(
    accounts: &Accounts,
    new: Credentials,
    config: String,
    address: ClientAddress,
    limit: u32,
) -> Result<String> {
    ensure!(limit > 0, "this server is not open to sign-ups");
    accounts.sign_up(&new.user, &new.password.0, config, address, limit).await?;
    Ok("Your account is ready.".into())
}

pub async fn change_password(accounts: &Accounts, account: &Account, new: &str) -> Result<String> {
    accounts.set_password(account, new).await?;
    Ok("Your password is changed.".into())
}

pub async fn set_config(accounts: &Accounts, account: &Account, config: &str) -> Result<String> {
    Ok(accounts.change(account, |it| config.clone_into(&mut it.profile)).await?.profile)
}
