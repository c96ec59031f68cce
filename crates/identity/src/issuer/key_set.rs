//! A cache of the public keys that an issuer publishes as a JSON Web Key Set.

use std::time::Duration;

use anyhow::{Context, Result};
use jsonwebtoken::jwk::{AlgorithmParameters, EllipticCurve, Jwk, KeyAlgorithm, PublicKeyUse};
use jsonwebtoken::{Algorithm, DecodingKey, Header};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use thinwire_net::{HttpClient, SecureUrl};
use tokio::time::sleep;

use crate::{Throttle, TokenError};

/// How long a key that the issuer has withdrawn may still be accepted.
const REFRESH_EVERY: Duration = Duration::from_secs(600);
const RETRY_AFTER: Duration = Duration::from_secs(30);

/// Anyone can make up a key id, so logins may cause only this many fetches in this period.
const FETCHES_ON_DEMAND: usize = 3;
const DEMAND_PERIOD: Duration = Duration::from_secs(30);

/// A login may wait for a fetch, and its client gives up after ten seconds.
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);

/// An RSA key with its certificate takes under 2 KiB, and issuers publish a few.
const MAX_KEY_SET_BYTES: usize = 256 << 10;

pub struct KeySet {
    client: HttpClient,
    cache: Mutex<Cache>,
    /// Held during a fetch. Logins with a known key never take it.
    fetching: tokio::sync::Mutex<()>,
    demand: Throttle<()>,
}

#[derive(Default)]
struct Cache {
    /// From the last fetch that succeeded, however long ago.
    keys: Vec<Key>,
    finished_fetches: u64,
    last_fetch_succeeded: bool,
}

struct Key {
    id: Option<String>,
    algorithm: Algorithm,
    public: DecodingKey,
}

impl KeySet {
    pub fn new(url: SecureUrl) -> Result<Self> {
        Ok(Self {
            client: HttpClient::new(url)?,
            cache: Mutex::default(),
            fetching: tokio::sync::Mutex::default(),
            demand: Throttle::new(FETCHES_ON_DEMAND, DEMAND_PERIOD),
        })
    }

    pub async fn keep_fresh(&self) {
        loop {
            let turn = self.fetching.lock().await;
            let succeeded = self.refresh().await;
            drop(turn);
            sleep(if succeeded { REFRESH_EVERY } else { RETRY_AFTER }).await;
        }
    }

    /// The key that a token names. An unknown one may be new, so the issuer is asked.
    pub async fn find(&self, header: &Header) -> Result<DecodingKey, TokenError> {
        let fetches_before = {
            let cache = self.cache.lock();
            match cache.find(header) {
                Some(key) => return Ok(key),
                None => cache.finished_fetches,
            }
        };
        let _turn = self.fetching.lock().await;
        // All who waited for a fetch share its outcome, so nobody waits for a second.
        if self.cache.lock().finished_fetches == fetches_before {
            if !self.demand.take(()) {
                return Err(TokenError::KeysUnavailable);
            }
            self.refresh().await;
        }
        let cache = self.cache.lock();
        cache.find(header).ok_or(match cache.last_fetch_succeeded {
            true => TokenError::UnknownKey,
            false => TokenError::KeysUnavailable,
        })
    }

    /// Returns whether the fetch succeeded.
    async fn refresh(&self) -> bool {
        let fetched = self.fetch().await;
        match &fetched {
            Ok(keys) if keys.is_empty() => tracing::warn!("the issuer has no RS256 or ES256 key"),
            Ok(keys) if self.cache.lock().last_fetch_succeeded => {
                tracing::debug!(keys = keys.len(), "refreshed the issuer's keys");
            }
            Ok(keys) => tracing::info!(keys = keys.len(), "fetched the issuer's keys"),
            Err(error) => {
                tracing::warn!(error = format!("{error:#}"), "cannot fetch the issuer's keys");
            }
        }
        let mut cache = self.cache.lock();
        cache.finished_fetches += 1;
        cache.last_fetch_succeeded = fetched.is_ok();
        if let Ok(keys) = fetched {
            cache.keys = keys;
        }
        cache.last_fetch_succeeded
    }

    async fn fetch(&self) -> Result<Vec<Key>> {
        #[derive(Deserialize)]
        struct Document {
            keys: Vec<Value>,
        }
        let body = self.client.get(MAX_KEY_SET_BYTES, FETCH_TIMEOUT).await?;
        let document: Option<Document> = serde_json::from_slice(&body).ok();
        let document = document.context("the answer is not a JSON Web Key Set")?;
        Ok(document.keys.iter().filter_map(Key::parse).collect())
    }
}

impl Cache {
    /// An issuer with a single key need not name it.
    fn find(&self, header: &Header) -> Option<DecodingKey> {
        let is_named = |key: &Key| header.kid.is_none() || key.id == header.kid;
        let key = self.keys.iter().find(|key| key.algorithm == header.alg && is_named(key));
        key.map(|key| key.public.clone())
    }
}

impl Key {
    /// None for a key of another type or use, which RFC 7517 says to skip.
    fn parse(json: &Value) -> Option<Self> {
        let jwk = Jwk::deserialize(json).ok()?;
        let algorithm = match (&jwk.algorithm, jwk.common.key_algorithm) {
            (AlgorithmParameters::RSA(_), None | Some(KeyAlgorithm::RS256)) => Algorithm::RS256,
            (AlgorithmParameters::EllipticCurve(point), None | Some(KeyAlgorithm::ES256))
                if point.curve == EllipticCurve::P256 =>
            {
                Algorithm::ES256
            }
            _ => return None,
        };
        let public = DecodingKey::from_jwk(&jwk).ok()?;
        let signs = matches!(jwk.common.public_key_use, None | Some(PublicKeyUse::Signature));
        signs.then_some(Self { id: jwk.common.key_id, algorithm, public })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::json;
    use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
    use tokio::net::TcpListener;

    use super::*;

    /// Answers the next fetch with a set of one key, and waits until the cache has it.
    async fn publish(listener: &TcpListener, key_set: &KeySet, id: &str) {
        let mut socket = BufReader::new(listener.accept().await.unwrap().0);
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert!(socket.read_line(&mut head).await.unwrap() > 0);
        }
        let body = json!({ "keys": [{ "kty": "RSA", "kid": id, "n": "AQAB", "e": "AQAB" }] });
        socket.write_all(format!("HTTP/1.0 200 OK\r\n\r\n{body}").as_bytes()).await.unwrap();
        drop(socket);
        drop(key_set.fetching.lock().await);
    }

    /// The clock is paused only to skip, since a paused one would time out any fetch at once.
    async fn skip(time: Duration) {
        tokio::time::pause();
        tokio::time::advance(time).await;
        tokio::time::resume();
    }

    #[tokio::test]
    async fn a_key_outlasts_an_outage_and_goes_once_it_is_withdrawn_with_no_login_asking() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        let key_set = Arc::new(KeySet::new(url.parse().unwrap()).unwrap());
        let ids = || Vec::from_iter(key_set.cache.lock().keys.iter().flat_map(|it| it.id.clone()));
        let refreshed = key_set.clone();
        tokio::spawn(async move { refreshed.keep_fresh().await });
        publish(&listener, &key_set, "old").await;

        skip(REFRESH_EVERY).await;
        drop(listener.accept().await);
        drop(key_set.fetching.lock().await);
        assert_eq!(ids(), ["old"]);

        skip(RETRY_AFTER).await;
        publish(&listener, &key_set, "new").await;
        assert_eq!(ids(), ["new"]);
    }
}
