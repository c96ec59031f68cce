//! One node's counts.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;

/// `docs/server/dashboard.md` lists these.
#[derive(Clone, Default)]
pub struct ResultsMetrics {
    /// Attempts to apply a batch of outcomes that failed, and will be made again.
    pub failed_applies: Counter,
    /// Outcomes that can never take effect: over the limit on saved data, or for a damaged record.
    pub refused_outcomes: Counter,
    /// Results that the webhook has yet to get. Only the node that sends them counts them.
    pub pending_deliveries: Gauge,
    /// Requests to the webhook that failed.
    pub failed_deliveries: Counter,
    /// Results that were given up on.
    pub abandoned_deliveries: Counter,
}
