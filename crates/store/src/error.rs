//! How the store fails.

/// A call to the store failed. No record is left half written, but a write whose answer was lost
/// may have taken effect.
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

    /// A compare-and-swap has lost [`MAX_ATTEMPTS`](crate::retry::MAX_ATTEMPTS) times.
    pub fn contended() -> Self {
        Self::new("too many others are changing the same record")
    }
}

/// The result of a call to the store.
pub type StoreResult<T> = Result<T, StoreError>;
