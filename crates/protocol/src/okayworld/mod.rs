//! The okayworld dialect.
