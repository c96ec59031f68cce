//! The Noita Together protocol, at the path that the app connects to.

mod host;
mod routes;
mod service;
mod session;

pub use host::stats_key;
pub use routes::routes;
pub use service::NoitaService;
