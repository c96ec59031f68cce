//! The Thinwire server: the one place that puts the protocols together.
//!
//! [`config`] reads the settings and `thinwire-catalog` the games. [`RunningNode::start`] builds
//! every service from those, and gives each only what it uses. `protocols` has each protocol's
//! sessions and room host, `web` the pages and the admin API, and `metrics` the figures.
//!
//! This crate is a part of the `thinwire` crate, and its API may change with any release.

mod metrics;
mod node;
mod notice;
mod origin;
mod protocols;
mod sentence;
mod shutdown;
mod web;

pub use node::RunningNode;
pub use protocols::okayworld::{CONTROLLER_COUNTER, SETTINGS_KEY, stored_settings};
pub use thinwire_config::{self as config, Protocol};
