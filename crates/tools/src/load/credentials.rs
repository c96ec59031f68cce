//! The bots' user ids, names and access tokens, and the certificates that they trust.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use axum::http::Uri;
use thinwire_identity::{Principal, PrincipalKind, TokenKind, Tokens};
use thinwire_server::config::Config;
use tokio::sync::OnceCell;

use super::driver::BotId;
use super::options::LoadOptions;

/// Eleven digits, which no real user's id has, so a bot never displaces a real user's connection.
const FIRST_IDS: std::ops::Range<u64> = 10_000_000_000..90_000_000_000;

pub struct BotCredentials<'a> {
    pub config: &'a Config,
    /// The certificates of `--trust`. Present exactly when the servers use TLS.
    pub trusted_pem: Option<Vec<u8>>,
    options: &'a LoadOptions,
    first_id: u64,
    /// Created on first use, because that may open the store, and guests need no token.
    tokens: OnceCell<Tokens>,
}

impl<'a> BotCredentials<'a> {
    pub fn new(options: &'a LoadOptions, config: &'a Config) -> Result<Self> {
        let uses_tls = |server: &Uri| matches!(server.scheme_str(), Some("https" | "wss"));
        ensure!(
            options.servers.iter().all(|server| uses_tls(server) == options.trust.is_some()),
            "--trust FILE and an https:// server go together"
        );
        let read = |file| {
            std::fs::read(file).with_context(|| format!("cannot read {}", Path::display(file)))
        };
        let trusted_pem = options.trust.as_deref().map(read).transpose()?;
        let given = options.secret.as_ref().map(|secret| Tokens::new(secret, secret));
        let first_id = rand::random_range(FIRST_IDS);
        Ok(Self { config, trusted_pem, options, first_id, tokens: OnceCell::new_with(given) })
    }

    /// Whether a secret was given or configured.
    pub fn has_secret(&self) -> bool {
        self.options.secret.is_some() || self.config.jwt_secret.is_some()
    }

    pub fn user_id(&self, bot_id: BotId) -> u64 {
        self.first_id + bot_id.global_index as u64
    }

    pub fn name(&self, bot_id: BotId) -> String {
        let host = self.options.host.as_ref().or(self.config.privileged.first());
        let host = host.filter(|_| bot_id.player == 0).cloned();
        host.unwrap_or_else(|| format!("player{}", bot_id.player + 1))
    }

    pub async fn token(&self, bot_id: BotId) -> Result<String> {
        // Opening a missing store would create it, with a new secret that no server knows.
        let open_store = async || {
            let data = &self.config.data;
            let advice = "give the server's secret with --secret, or its data folder with --data";
            ensure!(data.is_dir(), "there is no folder {}; {advice}", data.display());
            self.config.open_store_and_say_where().await
        };
        let tokens = self.tokens.get_or_try_init(|| self.config.tokens(open_store)).await?;
        let (id, name) = (self.user_id(bot_id).to_string(), self.name(bot_id));
        Ok(tokens.sign(&Principal { id, name, role: PrincipalKind::Operator }, TokenKind::Access))
    }
}
