//! The native protocol, at `/play`.

mod host;
mod lobby;
mod login;
mod matchmaking;
mod metrics;
mod restore;
mod served_rules;
mod service;
mod session;

pub use metrics::GameMetrics;
pub use served_rules::routes as rules_routes;
pub use service::NativeService;
pub use session::routes;
