//! Who a client is. One identity serves all dialects.
//!
//! | User | Id | Privileged |
//! | --- | --- | --- |
//! | An outside issuer's | whatever it signs; Twitch's have up to 10 digits | if `--privileged` names them |
//! | An account | 12 digits | if `thinwire user` says so |
//! | From `thinwire token` | 13 digits, derived from the name | if `--privileged` names them |
//! | A guest | 15 random digits | never |

mod accounts;
mod passwords;
mod throttle;
mod tokens;

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

pub use accounts::{Account, Accounts, check_name, check_password};
pub use passwords::hash_password;
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;
use thinwire_rooms::User;
use throttle::Throttle;
pub use tokens::{ACCESS_LIFETIME, Holder, Role, SECRET_KEY, TokenKind, Tokens};

use crate::config::Config;
use crate::net::Peer;
use crate::node::Dialect;
use crate::store::{Kind, Store, StoreError, Stored};

const GUEST_IDS: std::ops::Range<u64> = 100_000_000_000_000..1_000_000_000_000_000;

/// Wrong invite codes and admin tokens a minute from one address.
const GUESSES_PER_MINUTE: usize = 100;

/// Why someone may not come in, or change their account. The text is for them.
#[derive(Debug, Clone, thiserror::Error)]
pub enum LoginError {
    #[error("the token is not valid, or has expired")]
    Token,
    #[error("the user name or password is wrong")]
    Credentials,
    #[error("too many attempts; wait a minute and try again")]
    Throttled,
    #[error("the server is busy; try again in a moment")]
    Busy,
    #[error("this server is not open to {0}")]
    Closed(&'static str),
    #[error("you are banned from this server: {0}")]
    Banned(String),
    #[error("that name is taken")]
    Taken,
    #[error("no more accounts can be made from your address")]
    SignUpLimit,
    /// A name or password that breaks the rule given.
    #[error("{0}")]
    Invalid(&'static str),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl LoginError {
    /// Whether the same attempt may succeed later.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Busy | Self::Store(_))
    }
}

/// A ban from the whole server, stored under the user's id.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ban {
    pub name: String,
    pub reason: String,
}

pub struct Identity {
    pub tokens: Tokens,
    pub accounts: Accounts,
    config: Arc<Config>,
    store: Store,
    new_guests: Throttle<IpAddr>,
    guesses: Throttle<IpAddr>,
}

impl Identity {
    pub async fn new(config: Arc<Config>, store: Store) -> Stored<Self> {
        let hourly = config.limits.guests_per_hour.most;
        Ok(Self {
            tokens: Tokens::new(&config, async || Ok::<_, StoreError>(store.clone())).await?,
            accounts: Accounts::new(store.clone()),
            new_guests: Throttle::new(hourly, Duration::from_secs(3600)),
            guesses: Throttle::new(GUESSES_PER_MINUTE, Duration::from_secs(60)),
            config,
            store,
        })
    }

    /// A new guest. An empty name asks for one.
    pub fn guest(&self, name: &str, peer: Peer) -> Result<Holder, LoginError> {
        let id = rand::random_range(GUEST_IDS);
        let name = match name.trim() {
            "" => format!("Guest {:04}", id % 10_000),
            name => check_name(name)?.to_owned(),
        };
        let limited = self.config.limits.guests_per_hour.applies_to(peer.address);
        if limited && !self.new_guests.take(peer.subscriber()) {
            return Err(LoginError::Throttled);
        }
        Ok(Holder { id: id.to_string(), name, role: Role::Guest })
    }

    /// The user that a holder is in this dialect, if they may enter it now.
    pub async fn admit(&self, holder: Holder, dialect: Dialect) -> Result<User, LoginError> {
        let login = &self.config.login;
        let privileged = match holder.role {
            Role::Outside | Role::Operator => self.config.privileged.contains(&holder.name),
            Role::Guest if login.guests.contains(&dialect) => false,
            Role::Guest => return Err(LoginError::Closed("guests")),
            Role::Account(_)
                if dialect == Dialect::Okayworld || login.accounts.contains(&dialect) =>
            {
                self.accounts.of_holder(&holder).await?.privileged
            }
            Role::Account(_) => return Err(LoginError::Closed("accounts")),
        };
        self.check_ban(&holder.id).await?;
        Ok(User { id: holder.id, name: holder.name, privileged })
    }

    pub async fn check_ban(&self, user: &str) -> Result<(), LoginError> {
        let ban: Option<Ban> = self.store.read(Kind::Ban, user).await?;
        ban.map_or(Ok(()), |ban| Err(LoginError::Banned(ban.reason)))
    }

    /// Whether someone knows a secret from the settings. The time taken says nothing of the secret.
    pub fn knows(&self, secret: &str, given: &str, peer: Peer) -> Result<bool, LoginError> {
        if !self.guesses.take(peer.subscriber()) {
            return Err(LoginError::Throttled);
        }
        let [secret, given] = [secret, given].map(|text| digest(&SHA256, text.as_bytes()));
        let right = secret.as_ref().ct_eq(given.as_ref()).into();
        if right {
            self.guesses.refund(&peer.subscriber());
        }
        Ok(right)
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
