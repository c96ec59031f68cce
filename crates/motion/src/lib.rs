//! Thinwire's movement schemas and codings.
