//! How the store fails.

/// How often a compare-and-swap is retried because someone else wrote first.
pub(crate) const MAX_ATTEMPTS: usize = 64;

/// The store could not do it. What it held before is intact.
#[derive(Debug, Clone, thiserror::Error)]
#[error("the store failed: {0}")]
pub struct StoreError(String);

impl StoreError {
    /// An error with this cause.
    pub fn new(cause: impl std::fmt::Display) -> Self {
        Self(cause.to_string())
    }

    /// A record of this kind does not decode. The parser's own message could quote a secret.
    pub fn damaged(kind: &str) -> Self {
        Self(format!("a record of kind {kind} is damaged"))
    }

    pub(crate) fn contended() -> Self {
        Self::new("too many others are changing the same record")
    }
}

/// The result of a call to the store.
pub type StoreResult<T> = Result<T, StoreError>;
