//! The pages and HTTP APIs of the main listener.

mod admin;
mod api;
mod cookies;
mod error;
mod friends;
mod guard;
mod login;
mod page;
mod probes;
mod site;
mod stats;
mod wrong_address;

use std::sync::Arc;

use admin::AdminAccess;
use axum::middleware::from_fn_with_state;
use axum::{Extension, Router};
use error::HttpError;
pub use probes::open_metrics;
use thinwire_catalog::Catalog;
use thinwire_identity::Identity;
use thinwire_net::Network;
pub use wrong_address::explain_wrong_addresses;

use crate::config::Config;
use crate::metrics::Monitor;
use crate::protocols::Protocols;

pub fn routes(
    config: &Arc<Config>,
    games: Arc<Catalog>,
    identity: Arc<Identity>,
    network: Arc<Network>,
    protocols: Arc<Protocols>,
    monitor: Arc<Monitor>,
) -> Router {
    let hosting = protocols.hosting.clone();
    let access = AdminAccess {
        config: config.clone(),
        identity: identity.clone(),
        network: network.clone(),
    };
    let for_admins = admin::routes(config, protocols.clone(), monitor.clone())
        .merge(probes::routes(config, hosting.clone(), monitor))
        .route_layer(Extension(Arc::new(access)));
    let guarded = api::routes(config.clone(), hosting.store.clone(), protocols.noita.rooms.clone())
        .merge(login::routes(config.clone(), identity, network))
        .merge(friends::page(config.clone()))
        .merge(for_admins)
        .route_layer(from_fn_with_state(config.limits.handshake, guard::limit_and_add_headers));
    site::routes(config, games).merge(friends::download(config)).merge(guarded)
}
