//! One attempt to send a result to the operator's webhook, and when to make the next.

mod queue;
mod signature;

use std::time::{Duration, SystemTime};

use serde_json::json;
use thinwire_net::{HttpClient, SecureUrl};
use thinwire_store::unix_ms;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

pub use self::queue::DeliveryQueue;
pub use self::signature::WebhookSecret;
use crate::archive::{Delivery, DeliveryStatus, StoredResult};

/// The shortest request timeout that Standard Webhooks recommends.
const TIMEOUT: Duration = Duration::from_secs(15);

const HOUR: u64 = 3600;

/// The pause after each failure. They add up to just over three days.
const PAUSES_SECONDS: [u64; 12] =
    [1, 5, 30, 120, 600, 1800, HOUR, 3 * HOUR, 8 * HOUR, 12 * HOUR, 24 * HOUR, 24 * HOUR];

/// The receiver's way to say that it does not want the result, now or later.
const GONE: u16 = 410;

/// Where results go. It holds secrets, so it is not `Debug`.
#[derive(Clone)]
pub struct WebhookSettings {
    /// It gets a POST for each.
    pub url: SecureUrl,
    /// What signs them.
    pub secret: WebhookSecret,
}

pub struct Webhook {
    client: HttpClient,
    secret: WebhookSecret,
}

struct Failure {
    cause: String,
    is_final: bool,
    retry_after_seconds: u64,
}

impl Webhook {
    pub fn new(WebhookSettings { url, secret }: WebhookSettings) -> anyhow::Result<Self> {
        Ok(Self { client: HttpClient::new(url)?, secret })
    }

    async fn send(&self, result: &StoredResult) -> Result<(), Failure> {
        let reported = OffsetDateTime::from_unix_timestamp_nanos(i128::from(result.at) * 1_000_000);
        let reported = reported.ok().and_then(|time| time.format(&Rfc3339).ok());
        let body = json!({ "type": "game.result", "timestamp": reported, "data": result.data });
        let (id, body) = (result.data.id.as_str(), body.to_string().into_bytes());
        let now = (unix_ms(SystemTime::now()) / 1000).to_string();
        let signature = self.secret.sign(id, &now, &body);
        let headers = [
            ("content-type", "application/json"),
            ("webhook-id", id),
            ("webhook-timestamp", &now),
            ("webhook-signature", &signature),
        ];
        let answer = self.client.post(&headers, body, TIMEOUT).await.map_err(|error| Failure {
            cause: error.root_cause().to_string(),
            is_final: false,
            retry_after_seconds: 0,
        })?;
        if answer.status().is_success() {
            return Ok(());
        }
        let retry_after = answer.headers().get("retry-after");
        let retry_after = retry_after.and_then(|value| value.to_str().ok()?.parse().ok());
        Err(Failure {
            cause: format!("the answer is {}", answer.status()),
            is_final: answer.status() == GONE,
            retry_after_seconds: retry_after.unwrap_or(0),
        })
    }
}

/// A delivery after one more attempt, which ended at `now_ms`.
fn after_attempt(earlier_attempts: u32, sent: Result<(), Failure>, now_ms: u64) -> Delivery {
    let ended = Delivery { attempts: earlier_attempts + 1, ..Delivery::default() };
    let Err(Failure { cause, is_final, retry_after_seconds }) = sent else {
        return Delivery { status: DeliveryStatus::Delivered, ..ended };
    };
    let Some(pause) = PAUSES_SECONDS.get(earlier_attempts as usize).filter(|_| !is_final) else {
        return Delivery { status: DeliveryStatus::Failed, error: Some(cause), ..ended };
    };
    let pause_ms = 1000 * retry_after_seconds.clamp(*pause, 24 * HOUR);
    // The jitter spreads out the results that failed together.
    let due = now_ms + pause_ms + rand::random_range(0..=pause_ms / 10);
    Delivery { due, error: Some(cause), ..ended }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_is_tried_for_three_days_and_then_given_up() {
        let mut delivery = Delivery::default();
        let mut last_attempt_ms = 0;
        while delivery.status == DeliveryStatus::Pending {
            let failure = Failure { cause: "down".into(), is_final: false, retry_after_seconds: 0 };
            last_attempt_ms = delivery.due;
            delivery = after_attempt(delivery.attempts, Err(failure), delivery.due);
        }
        assert_eq!((delivery.status, delivery.attempts), (DeliveryStatus::Failed, 13));
        assert!((72..81).contains(&(last_attempt_ms / 1000 / HOUR)));
    }
}
