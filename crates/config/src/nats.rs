//! How to reach NATS.

use async_nats::ServerAddr;
use percent_encoding::percent_decode_str;
use thinwire_store::nats::{NatsLogin, NatsSettings};

use super::settings::*;
use super::{ConfigError, Sources, parse};

/// None on a single node.
pub(super) fn settings(sources: &Sources) -> Result<Option<NatsSettings>, ConfigError> {
    // A URL may hold a password, so no message quotes one.
    let wrong = |_| sources.error(NATS, "expected a URL such as nats://127.0.0.1:4222");
    let urls = sources.list(NATS, parse::text)?;
    let servers =
        urls.iter().flat_map(|urls| urls.split(',')).map(|url| url.trim().parse().map_err(wrong));
    let servers: Vec<ServerAddr> = servers.collect::<Result<_, _>>()?;
    if servers.is_empty() {
        return Ok(None);
    }
    Ok(Some(NatsSettings {
        login: servers.iter().find_map(login),
        servers,
        credentials: sources.optional(NATS_CREDS_FILE, parse::file)?,
        authority: sources.optional(NATS_CA_FILE, parse::file)?,
        client_certificate: sources.pair(NATS_CERT_FILE, NATS_KEY_FILE, parse::path)?,
        name: sources.get(CLUSTER_NAME, parse::word)?,
        replicas: sources.get(NATS_REPLICAS, parse::number(1..=5))?,
    }))
}

fn login(server: &ServerAddr) -> Option<NatsLogin> {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let user = decode(server.username()?);
    Some(match server.password() {
        Some(password) => NatsLogin::Password(user, decode(password)),
        None => NatsLogin::Token(user),
    })
}
