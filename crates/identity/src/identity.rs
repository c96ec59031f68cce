//! Decides who may log in.

use std::mem::{Discriminant, discriminant};
use std::net::IpAddr;
use std::time::Duration;

use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;
use thinwire_net::{ClientAddress, PerAddress};
use thinwire_rooms::User;
use thinwire_store::{RecordKind, Store};

use crate::throttle::Throttle;
use crate::{
    Accounts, Issuer, LoginError, Principal, PrincipalKind, TokenError, Tokens, check_name,
};

pub(crate) const GUEST_IDS: std::ops::Range<u64> = 100_000_000_000_000..1_000_000_000_000_000;

/// Whether a user id is a guest's.
pub fn is_guest_id(id: &str) -> bool {
    id.len() == 15 && id.parse().is_ok_and(|id| GUEST_IDS.contains(&id))
}

/// Wrong invite codes and admin tokens a minute from one address.
const GUESSES_PER_MINUTE: usize = 100;

/// Log lines a minute for each cause of a refusal, so that a flood of one hides no other.
const LOGGED_REFUSALS_PER_MINUTE: usize = 10;

/// A ban from the whole server, as it is stored under the user's id.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ban {
    /// The user's name at the time, if it was known.
    pub name: String,
    /// What the user is told.
    pub reason: String,
}

/// Which of the server's own users a protocol admits. A token signed by the operator or by an
/// outside issuer is always admitted.
#[derive(Debug, Clone, Copy)]
pub struct Access {
    /// Whether guests are admitted.
    pub guests: bool,
    /// Whether accounts are admitted.
    pub accounts: bool,
}

/// The server's users.
pub struct Identity {
    /// Signs and verifies their tokens.
    pub tokens: Tokens,
    /// Those who have a password.
    pub accounts: Accounts,
    /// The login service of the operator's own site.
    pub issuer: Option<Issuer>,
    store: Store,
    privileged: Vec<String>,
    guests_per_hour: PerAddress,
    new_guests: Throttle<IpAddr>,
    guesses: Throttle<IpAddr>,
    logged_refusals: Throttle<(Discriminant<LoginError>, Option<Discriminant<TokenError>>)>,
}

impl Identity {
    /// `privileged` names the privileged among the users whom the server's secret vouches for.
    pub fn new(
        store: Store,
        tokens: Tokens,
        issuer: Option<Issuer>,
        privileged: Vec<String>,
        guests_per_hour: PerAddress,
    ) -> Self {
        Self {
            tokens,
            accounts: Accounts::new(store.clone()),
            issuer,
            store,
            privileged,
            guests_per_hour,
            new_guests: Throttle::new(guests_per_hour.most, Duration::from_secs(3600)),
            guesses: Throttle::new(GUESSES_PER_MINUTE, Duration::from_secs(60)),
            logged_refusals: Throttle::new(LOGGED_REFUSALS_PER_MINUTE, Duration::from_secs(60)),
        }
    }

    /// A new guest. If `name` is empty, one is made up.
    pub fn guest(&self, name: &str, address: ClientAddress) -> Result<Principal, LoginError> {
        let id = rand::random_range(GUEST_IDS);
        let name = match name.trim() {
            "" => format!("Guest {:04}", id % 10_000),
            name => check_name(name)?.to_owned(),
        };
        let limited = self.guests_per_hour.applies_to(address.ip);
        if limited && !self.new_guests.take(address.subscriber()) {
            return Err(LoginError::Throttled);
        }
        Ok(Principal { id: id.to_string(), name, role: PrincipalKind::Guest })
    }

    /// The user that rooms will see, if `access` admits the principal and they are not banned.
    pub async fn admit(&self, principal: Principal, access: Access) -> Result<User, LoginError> {
        let has_issuers_id = self.issuer.as_ref().is_some_and(|it| it.owns(&principal.id));
        if has_issuers_id != (principal.role == PrincipalKind::Issuer) {
            return Err(TokenError::Claim("sub".into()).into());
        }
        let privileged = match principal.role {
            // An issuer's users may choose any name, so a name grants no privilege.
            PrincipalKind::Issuer => false,
            PrincipalKind::Outside | PrincipalKind::Operator => {
                self.privileged.contains(&principal.name)
            }
            PrincipalKind::Guest if access.guests => false,
            PrincipalKind::Guest => return Err(LoginError::Closed("guests")),
            PrincipalKind::Account(_) if access.accounts => {
                self.accounts.of_principal(&principal).await?.privileged
            }
            PrincipalKind::Account(_) => return Err(LoginError::Closed("accounts")),
        };
        self.check_ban(&principal.id).await?;
        Ok(User { id: principal.id, name: principal.name, privileged })
    }

    /// Like [`admit`](Self::admit), with the name that the user has in Noita Together.
    pub async fn admit_to_app(
        &self,
        principal: Principal,
        access: Access,
    ) -> Result<User, LoginError> {
        let name = principal.name_in_app();
        Ok(User { name, ..self.admit(principal, access).await? })
    }

    /// Tells the operator why a token or a login was refused. It logs no name, since what was typed
    /// as one may be a password.
    pub fn log_refusal(&self, error: &LoginError) {
        let (what, token_cause) = match error {
            LoginError::Token(cause) => ("token", Some(discriminant(cause))),
            _ => ("login", None),
        };
        if !self.logged_refusals.take((discriminant(error), token_cause)) {
            return;
        }
        let (id, cause) = match error {
            LoginError::Banned { id, .. } => (Some(id.as_str()), "the user is banned".to_owned()),
            _ => (None, error.to_string()),
        };
        tracing::info!(id, cause, "refused a {what}");
    }

    /// Whether a text has the form of an id that this server, Twitch or the issuer gives out.
    pub fn looks_like_id(&self, text: &str) -> bool {
        text.parse::<u64>().is_ok() || self.issuer.as_ref().is_some_and(|it| it.owns(text))
    }

    /// Fails if the user with this id is banned.
    pub async fn check_ban(&self, user: &str) -> Result<(), LoginError> {
        let ban: Option<Ban> = self.store.read(RecordKind::Ban, user).await?;
        ban.map_or(Ok(()), |Ban { reason, .. }| Err(LoginError::Banned { id: user.into(), reason }))
    }

    /// Compares a guess with a secret from the settings, in constant time. Wrong guesses are
    /// throttled.
    pub fn check_secret(
        &self,
        secret: &str,
        given: &str,
        address: ClientAddress,
    ) -> Result<bool, LoginError> {
        if !self.guesses.take(address.subscriber()) {
            return Err(LoginError::Throttled);
        }
        let [secret, given] = [secret, given].map(|text| digest(&SHA256, text.as_bytes()));
        let right = secret.as_ref().ct_eq(given.as_ref()).into();
        if right {
            self.guesses.refund(&address.subscriber());
        }
        Ok(right)
    }
}
