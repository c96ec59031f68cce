//! Token logins for clients that store the token they get back: renewing, renaming, and resuming
//! with a token that is no longer valid.

use thinwire_rooms::User;

use crate::accounts::ACCOUNT_IDS;
use crate::claims::Claims;
use crate::identity::GUEST_IDS;
use crate::{
    Access, Identity, Issuer, LoginError, Principal, PrincipalKind, TokenKind, check_name, tokens,
};

impl Identity {
    /// Verifies an access token, and returns the token to use from now on, with its principal.
    ///
    /// A guest's is renewed, and a `name` that is not empty renames them. Any other is handed back
    /// as it came, so that using it never makes it last longer. `name` also serves an outside
    /// issuer's user whose token has none.
    pub async fn redeem(&self, token: &str, name: &str) -> Result<(String, Principal), LoginError> {
        let claims = Claims::unverified(token)?;
        if let Some(issuer) = self.issuer_of(&claims) {
            return Ok((token.into(), issuer.verify(token, &claims, name).await?));
        }
        let mut principal = self.tokens.verify(token, TokenKind::Access)?;
        if principal.role == PrincipalKind::Guest {
            let name = name.trim();
            let is_renamed = !name.is_empty() && name != principal.name;
            if is_renamed {
                principal.name = check_name(name)?.into();
            }
            if is_renamed || tokens::is_due_for_renewal(&claims) {
                return Ok((self.tokens.sign_guest(&principal), principal));
            }
        }
        Ok((token.into(), principal))
    }

    /// The user whom a token claims to be, after [`redeem`](Self::redeem) gave this `refusal`.
    /// **Nothing is verified**, so the caller needs other proof, such as the key of that user's
    /// seat.
    ///
    /// Anyone can claim to be anyone, so whoever would not be admitted gets the same `refusal`
    /// again, and learns no ban's reason.
    pub async fn admit_unverified(
        &self,
        token: &str,
        refusal: LoginError,
        access: Access,
    ) -> Result<User, LoginError> {
        let has_lapsed = matches!(&refusal, LoginError::Token(error) if error.allows_resuming());
        let Some(principal) = self.claimed(token).filter(|_| has_lapsed) else {
            return Err(refusal);
        };
        match self.admit(principal, access).await {
            Ok(user) => Ok(User { privileged: false, ..user }),
            Err(error) if error.is_transient() => Err(error),
            Err(_) => Err(refusal),
        }
    }

    fn claimed(&self, token: &str) -> Option<Principal> {
        let claims = Claims::unverified(token).ok()?;
        match self.issuer_of(&claims) {
            Some(issuer) => issuer.claimed(&claims, "").ok(),
            None => tokens::principal(&claims, TokenKind::Access).ok().filter(role_fits_id),
        }
    }

    fn issuer_of(&self, claims: &Claims) -> Option<&Issuer> {
        self.issuer.as_ref().filter(|issuer| issuer.is_addressed(claims))
    }
}

/// Whether the claimed role matches the id's range. Without this check, an account or a guest could
/// escape its own checks by claiming another role.
fn role_fits_id(principal: &Principal) -> bool {
    match principal.id.parse() {
        Ok(id) if ACCOUNT_IDS.contains(&id) => matches!(principal.role, PrincipalKind::Account(_)),
        Ok(id) if GUEST_IDS.contains(&id) => principal.role == PrincipalKind::Guest,
        _ => true,
    }
}
