//! Why the settings cannot be used.

/// A setting or a settings file is wrong. The message names it, and where it was given.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(pub(super) String);
