//! How a login fails.

use thinwire_store::StoreError;

/// Why someone may not come in, or change their account. The text is for them.
#[derive(Debug, Clone, thiserror::Error)]
pub enum LoginError {
    /// The token is forged, expired or revoked.
    #[error("the token is not valid, or has expired")]
    Token,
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
    /// An admin has banned the user, for this reason.
    #[error("you are banned from this server: {0}")]
    Banned(String),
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
        matches!(self, Self::Busy | Self::Store(_))
    }
}
