//! The settings for games' results, and for the data of their users.

use std::time::Duration;

use thinwire_results::{ResultsSettings, WebhookSettings};

use crate::settings::{GUEST_DATA_KEEP_DAYS, RESULTS_MAX_MIB, WEBHOOK, WEBHOOK_SECRET};
use crate::{ConfigError, Sources, parse};

pub fn settings(sources: &Sources) -> Result<ResultsSettings, ConfigError> {
    let max_mib = sources.get(RESULTS_MAX_MIB, parse::number(1..=parse::MAX_MIB as u64))?;
    let keep_days = sources.get(GUEST_DATA_KEEP_DAYS, parse::number(1..=100_000_u64))?;
    Ok(ResultsSettings {
        webhook: webhook(sources)?,
        max_results_kib: max_mib << 10,
        keep_guests: Duration::from_secs(keep_days * 24 * 3600),
    })
}

fn webhook(sources: &Sources) -> Result<Option<WebhookSettings>, ConfigError> {
    let Some((url, secret)) = sources.pair(WEBHOOK, WEBHOOK_SECRET, parse::text)? else {
        return Ok(None);
    };
    // Parse the URL outside `Sources`, whose error would quote it with any secret in it.
    let url = url.parse().map_err(|cause| sources.error(WEBHOOK, cause))?;
    let secret = secret.parse().map_err(|cause| sources.error(WEBHOOK_SECRET, cause))?;
    Ok(Some(WebhookSettings { url, secret }))
}
