//! The Noita Together protocol, at the path that the app connects to.

mod host;
mod presence;
mod ranks;
mod restore;
mod routes;
mod service;
mod session;
mod stats;

pub use routes::routes;
pub use service::NoitaService;
pub use stats::stats_key;
