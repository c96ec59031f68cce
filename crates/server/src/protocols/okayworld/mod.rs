//! The okayworld protocol, on a listener of its own.

mod account;
mod host;
mod service;
mod session;

pub use service::{CONTROLLER_COUNTER, OkayworldService, SETTINGS_KEY, stored_settings};
pub use session::routes;
