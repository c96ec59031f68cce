//! The requests that get one answer and no game. Each returns the text of its `D`.

use anyhow::{Result, ensure};
use thinwire_okayworld::Credentials;

use crate::identity::Account;
use crate::net::Connection;
use crate::node::{Node, Notice};

pub async fn sign_up(connection: &Connection, new: Credentials, config: String) -> Result<String> {
    let node = &connection.node;
    let limit = node.okayworld.settings.self_serve_user_limit;
    ensure!(limit > 0, "this server is not open to sign-ups");
    node.identity
        .accounts
        .sign_up(&new.user, &new.password.0, config, (connection.peer, limit))
        .await?;
    Ok("Your account is ready.".into())
}

pub async fn change_password(node: &Node, account: &Account, password: &str) -> Result<String> {
    node.identity.accounts.set_password(account, password).await?;
    Ok("Your password is changed.".into())
}

pub async fn set_config(node: &Node, account: &Account, config: &str) -> Result<String> {
    Ok(node
        .identity
        .accounts
        .change(account, |it| config.clone_into(&mut it.profile))
        .await?
        .profile)
}

/// The notice is for the caller to publish once it has answered.
pub fn shutdown(account: &Account, clean: bool, reason: &str) -> Result<Notice> {
    ensure!(account.admin, "only an admin can stop the server");
    tracing::warn!(admin = account.name, clean, reason, "an admin stops the server");
    Ok(Notice::OkayworldShutdown {
        clean,
        reason: format!("the server is shutting down: {reason}"),
    })
}
