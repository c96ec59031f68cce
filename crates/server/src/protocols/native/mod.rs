//! The native protocol, at `/play`.

mod host;
mod lobby;
mod login;
mod matchmaking;
mod metrics;
mod restore;
mod service;
mod session;

pub use metrics::GameMetrics;
pub use service::NativeService;
pub use session::routes;
