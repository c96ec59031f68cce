//! The guests whom a browser has logged in to the Noita Together app, as its cookie holds them.
//!
//! The cookie has a signed token for each. So the server stores nothing, and every node and every
//! later start with the same secret knows them.

use thinwire_net::ClientAddress;

use crate::{Identity, LoginError, Principal, PrincipalKind, TokenKind, Tokens, check_name};

/// With the longest names, this many tokens take under 3 KiB. Browsers drop a cookie over 4 KiB.
const MAX_GUESTS: usize = 4;

/// Separates the tokens. It is legal in a cookie, and never occurs in a JWT.
const SEPARATOR: &str = "~";

/// The guests of one browser, the latest first.
pub struct KnownGuests(Vec<Principal>);

impl KnownGuests {
    /// Each secret has a cookie of its own. Otherwise a server with another secret, on any port of
    /// the same host, would overwrite the guests whom it cannot verify.
    pub fn cookie_name(tokens: &Tokens) -> String {
        format!("thinwire-guests-{}", tokens.fingerprint)
    }

    /// Leaves out whatever is damaged, expired or another server's.
    pub fn from_cookie(tokens: &Tokens, cookie: &str) -> Self {
        let parts = cookie.split(SEPARATOR).take(MAX_GUESTS);
        let verified = parts.filter_map(|token| tokens.verify(token, TokenKind::Cookie).ok());
        Self(verified.filter(|it| it.role == PrincipalKind::Guest).collect())
    }

    /// The cookie's next value. It renews every guest's token.
    pub fn to_cookie(&self, tokens: &Tokens) -> String {
        let signed: Vec<_> = self.0.iter().map(|it| tokens.sign(it, TokenKind::Cookie)).collect();
        signed.join(SEPARATOR)
    }

    /// The guests, the latest first.
    pub fn list(&self) -> &[Principal] {
        &self.0
    }

    /// Logs in as the guest with the `wanted` id, whom a `name` that is not empty renames.
    ///
    /// A page from before the browser's first login sends no id, and may be another person's tab.
    /// It gets the guest who has that name, or for an empty name the latest.
    ///
    /// If there is no such guest, a new one takes the place of the one who has been away longest.
    pub fn log_in(
        &mut self,
        identity: &Identity,
        wanted: Option<&str>,
        name: &str,
        address: ClientAddress,
    ) -> Result<Principal, LoginError> {
        let name = name.trim();
        let known = self.0.iter().find(|guest| match wanted {
            Some(id) => guest.id == id,
            None => name.is_empty() || guest.name == name,
        });
        let guest = match (known.cloned(), name) {
            (Some(guest), "") => guest,
            (Some(guest), name) => Principal { name: check_name(name)?.into(), ..guest },
            (None, name) => identity.guest(name, address)?,
        };
        self.0.retain(|other| other.id != guest.id);
        self.0.insert(0, guest.clone());
        self.0.truncate(MAX_GUESTS);
        Ok(guest)
    }
}
