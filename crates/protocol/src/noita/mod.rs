//! The noita dialect.
