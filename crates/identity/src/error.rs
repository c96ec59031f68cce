//! How a login fails.

use jsonwebtoken::errors::ErrorKind;
use thinwire_store::StoreError;

/// Why someone may not come in, or change their account. The text is for them.
#[derive(Debug, Clone, thiserror::Error)]
pub enum LoginError {
    /// The token was refused.
    #[error(transparent)]
    Token(#[from] TokenError),
    /// No account has this name and password.
    #[error("the user name or password is wrong")]
    Credentials,
    /// The address has made too many attempts.
    #[error("too many attempts; wait a minute and try again")]
    Throttled,
    /// Too many passwords are waiting to be hashed.
    #[error("the server is busy; try again in a moment")]
    Busy,
    /// The operator has closed this way of logging in.
    #[error("this server is not open to {0}")]
    Closed(&'static str),
    /// An admin has banned the user.
    #[error("you are banned from this server: {reason}")]
    Banned {
        /// The user's id.
        id: String,
        /// The admin's own words.
        reason: String,
    },
    /// The invite code is not the server's.
    #[error("the invite code is wrong")]
    Invite,
    /// Another account has the name.
    #[error("that name is taken")]
    Taken,
    /// The address has used up its sign-ups.
    #[error("no more accounts can be made from your address")]
    SignUpLimit,
    /// A name or password that breaks the rule given.
    #[error("{0}")]
    Invalid(&'static str),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl LoginError {
    /// Whether the same attempt may succeed later.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Busy | Self::Store(_) | Self::Token(TokenError::KeysUnavailable))
    }
}

/// Why a token was refused. No text quotes the token, so all are safe to log.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum TokenError {
    /// It is missing, or is neither a JWT nor anything else that the server takes.
    #[error("the token is not valid")]
    Malformed,
    /// The server has no key for the algorithm that it names.
    #[error("the token is signed with an algorithm for which the server has no key")]
    Algorithm,
    /// It is forged, or the secret has changed.
    #[error("the token's signature is wrong")]
    Signature,
    /// The issuer has just been asked, and does not publish its key.
    #[error("the token's key is not one of the issuer's")]
    UnknownKey,
    /// The issuer is down, or was asked too often.
    #[error("the token's key is unknown, and the issuer cannot be asked for it just now")]
    KeysUnavailable,
    /// Its `iss` is not this one.
    #[error("the token's issuer (`iss`) is not {0}")]
    Issuer(String),
    /// Its `aud` has none of these.
    #[error("the token's audience (`aud`) is not {0}")]
    Audience(String),
    /// It is meant for some service, and the operator has not said which one this is.
    #[error("the token has an audience (`aud`), and the server has no --audience")]
    NoAudienceSet,
    /// Its `exp` has passed.
    #[error("the token has expired")]
    Expired,
    /// Its `nbf` is still to come.
    #[error("the token is not valid yet; the server's clock may be behind")]
    NotYetValid,
    /// A claim of this name is needed.
    #[error("the token's `{0}` claim is missing or not valid")]
    Claim(String),
    /// It is a refresh token where an access token is needed, or the reverse.
    #[error("the token is of the wrong kind")]
    Kind,
    /// Its account has been removed, or has a new password.
    #[error("the token has been revoked")]
    Revoked,
}

impl TokenError {
    /// Whether this can befall a token that was valid when its user took a seat.
    pub(crate) fn allows_resuming(&self) -> bool {
        matches!(self, Self::Expired | Self::Signature | Self::UnknownKey | Self::KeysUnavailable)
    }
}

impl From<jsonwebtoken::errors::Error> for TokenError {
    fn from(error: jsonwebtoken::errors::Error) -> Self {
        match error.into_kind() {
            ErrorKind::InvalidAlgorithm => Self::Algorithm,
            ErrorKind::InvalidSignature => Self::Signature,
            ErrorKind::ExpiredSignature => Self::Expired,
            ErrorKind::ImmatureSignature => Self::NotYetValid,
            ErrorKind::MissingRequiredClaim(name) | ErrorKind::InvalidClaimFormat(name) => {
                Self::Claim(name)
            }
            _ => Self::Malformed,
        }
    }
}
