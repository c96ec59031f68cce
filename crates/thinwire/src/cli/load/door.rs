//! Who the players are, the tokens that let them in, and the certificates that they trust.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use axum::http::Uri;
use tokio::sync::OnceCell;

use super::Plan;
use super::run::Place;
use crate::config::Config;
use crate::identity::{Holder, Role, TokenKind, Tokens};
use crate::store::Store;

/// Eleven digits, which no real user's id has, so that a run replaces nobody's connection.
const FIRST_IDS: std::ops::Range<u64> = 10_000_000_000..90_000_000_000;

pub struct Door<'a> {
    pub config: &'a Config,
    /// PEM text. It is there if, and only if, the servers use TLS.
    pub trusted: Option<Vec<u8>>,
    plan: &'a Plan,
    first_id: u64,
    /// Guests need none, so the store is opened only when a token is first wanted.
    tokens: OnceCell<Tokens>,
}

impl<'a> Door<'a> {
    pub fn new(plan: &'a Plan, config: &'a Config) -> Result<Self> {
        let uses_tls = |server: &Uri| matches!(server.scheme_str(), Some("https" | "wss"));
        ensure!(
            plan.servers.iter().all(|server| uses_tls(server) == plan.trust.is_some()),
            "--trust FILE and an https:// server go together"
        );
        let read = |file| {
            std::fs::read(file).with_context(|| format!("cannot read {}", Path::display(file)))
        };
        let trusted = plan.trust.as_deref().map(read).transpose()?;
        let given = plan.secret.as_ref().map(|secret| Tokens::with_secrets(secret, secret));
        let first_id = rand::random_range(FIRST_IDS);
        Ok(Self { config, trusted, plan, first_id, tokens: OnceCell::new_with(given) })
    }

    /// Whether a secret was given or configured.
    pub fn has_secret(&self) -> bool {
        self.plan.secret.is_some() || self.config.jwt_secret.is_some()
    }

    pub fn id(&self, place: Place) -> u64 {
        self.first_id + place.serial as u64
    }

    pub fn name(&self, place: Place) -> String {
        let host = self.plan.host.as_ref().or(self.config.privileged.first());
        let host = host.filter(|_| place.player == 0).cloned();
        host.unwrap_or_else(|| format!("player{}", place.player + 1))
    }

    pub async fn token(&self, place: Place) -> Result<String> {
        // Opening a store makes one, with a new secret that no server knows.
        let open_store = async || {
            let data = &self.config.data;
            let advice = "give the server's secret with --secret, or its data folder with --data";
            ensure!(data.is_dir(), "there is no folder {}; {advice}", data.display());
            Store::open(self.config).await
        };
        let tokens = self.tokens.get_or_try_init(|| Tokens::new(self.config, open_store)).await?;
        let (id, name) = (self.id(place).to_string(), self.name(place));
        Ok(tokens.sign(&Holder { id, name, role: Role::Operator }, TokenKind::Access))
    }
}
