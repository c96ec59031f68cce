//! Signatures as in Standard Webhooks 1.0.0, with a shared secret.

use std::str::FromStr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use ring::hmac;

/// The keys that sign each request: one, or more while the operator changes it. It is not `Debug`.
#[derive(Clone)]
pub struct WebhookSecret(Vec<hmac::Key>);

impl FromStr for WebhookSecret {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let key = |text: &str| {
            let bytes = BASE64.decode(text.strip_prefix("whsec_").unwrap_or(text)).ok()?;
            (24..=64).contains(&bytes.len()).then(|| hmac::Key::new(hmac::HMAC_SHA256, &bytes))
        };
        let keys: Option<Vec<_>> = text.split_whitespace().map(key).collect();
        keys.filter(|keys| !keys.is_empty()).map(Self).ok_or(
            "expected whsec_ and then 24 to 64 random bytes in base64, as from `openssl rand -base64 32`",
        )
    }
}

impl WebhookSecret {
    /// The value of the `webhook-signature` header.
    pub(super) fn sign(&self, id: &str, timestamp: &str, body: &[u8]) -> String {
        let content = [id.as_bytes(), timestamp.as_bytes(), body].join(&b'.');
        let sign = |key| format!("v1,{}", BASE64.encode(hmac::sign(key, &content)));
        self.0.iter().map(sign).collect::<Vec<_>>().join(" ")
    }
}
