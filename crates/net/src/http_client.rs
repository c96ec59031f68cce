//! Requests to another service, at a URL that the operator gave.

use std::net::IpAddr;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use bytes::Bytes;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::header::USER_AGENT;
use hyper::{Request, Response, Uri};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use rustls::{ClientConfig, RootCertStore};

/// A URL whose answers cannot be altered on the way: https, or http to this machine.
/// Its query may hold a secret, so it is not `Debug`.
#[derive(Clone)]
pub struct SecureUrl(Uri);

impl FromStr for SecureUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let uri = text.parse::<Uri>().unwrap_or_default();
        if uri.authority().is_some_and(|authority| authority.as_str().contains('@')) {
            return Err("expected a URL with no user or password");
        }
        match (uri.scheme_str(), uri.host()) {
            (Some("https"), Some(_)) => Ok(Self(uri)),
            (Some("http"), Some(host)) if is_loopback(host) => Ok(Self(uri)),
            _ => Err("expected an https URL, or an http one on loopback"),
        }
    }
}

fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}

/// A client for one URL. It trusts the system's certificates, follows no redirect and uses no
/// proxy.
pub struct HttpClient {
    url: Uri,
    client: Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
}

impl HttpClient {
    /// Fails if the URL is https and the system has no certificates.
    pub fn new(url: SecureUrl) -> Result<Self> {
        Self::for_any_url(url.0)
    }

    /// Like [`Self::new`], but plain http may go to any host. It is for requests that carry no
    /// secret, and whose answers the caller does not trust.
    pub fn for_any_url(url: Uri) -> Result<Self> {
        let mut roots = RootCertStore::empty();
        if url.scheme_str() == Some("https") {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            ensure!(!roots.is_empty(), "this system has no certificate to trust");
        }
        let provider = Arc::new(crate::tls::provider());
        let tls = (ClientConfig::builder_with_provider(provider))
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        let connector = HttpsConnectorBuilder::new()
            .with_tls_config(tls)
            .https_or_http()
            .enable_http1()
            .build();
        // Pool no connections: requests may be minutes apart, and an idle one can die unnoticed.
        let client =
            Client::builder(TokioExecutor::new()).pool_max_idle_per_host(0).build(connector);
        Ok(Self { url, client })
    }

    /// The body of a successful GET. The `timeout` covers all from the name lookup to the last
    /// byte.
    pub async fn get(&self, max_bytes: usize, timeout: Duration) -> Result<Bytes> {
        let answer = self.fetch(&[], max_bytes, timeout).await?;
        ensure!(answer.status().is_success(), "the answer is {}", answer.status());
        Ok(answer.into_body())
    }

    /// The whole answer to a GET, whatever its status, within the same limits.
    pub async fn fetch(
        &self,
        headers: &[(&str, &str)],
        max_bytes: usize,
        timeout: Duration,
    ) -> Result<Response<Bytes>> {
        let request = Request::get(&self.url).header(USER_AGENT, "thinwire");
        let request = headers.iter().fold(request, |it, (name, value)| it.header(*name, *value));
        let exchange = self.exchange(request.body(Full::default())?, max_bytes);
        let answer = tokio::time::timeout(timeout, exchange).await;
        answer.map_err(|_| anyhow!("no whole answer came in {timeout:?}"))?
    }

    /// The head of the answer to a POST, whatever its status. The answer's body is not read.
    pub async fn post(
        &self,
        headers: &[(&str, &str)],
        body: Vec<u8>,
        timeout: Duration,
    ) -> Result<Response<()>> {
        let request = Request::post(&self.url).header(USER_AGENT, "thinwire");
        let request = headers.iter().fold(request, |it, (name, value)| it.header(*name, *value));
        let exchange = self.client.request(request.body(body.into())?);
        let answer = tokio::time::timeout(timeout, exchange).await;
        Ok(answer.map_err(|_| anyhow!("no answer came in {timeout:?}"))??.map(drop))
    }

    async fn exchange(
        &self,
        request: Request<Full<Bytes>>,
        max_bytes: usize,
    ) -> Result<Response<Bytes>> {
        let (head, body) = self.client.request(request).await?.into_parts();
        match Limited::new(body, max_bytes).collect().await {
            Ok(body) => Ok(Response::from_parts(head, body.to_bytes())),
            // The status says more than a long or broken error page does.
            Err(_) if !head.status.is_success() => Ok(Response::from_parts(head, Bytes::new())),
            Err(error) if error.is::<LengthLimitError>() => {
                Err(anyhow!("the answer has over {max_bytes} bytes"))
            }
            Err(error) => Err(anyhow!(error)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_only_for_loopback() {
        let is_taken = |url: &str| url.parse::<SecureUrl>().is_ok();
        for url in
            ["https://example.com/a@b", "http://localhost:1/", "http://[::1]/", "http://127.0.0.2"]
        {
            assert!(is_taken(url), "{url}");
        }
        for url in [
            "http://example.com/",
            "http://localhost.example.com/",
            "http://127.0.0.1.example.com/",
            "http://localhost@example.com/",
            "https://ann:sesame@example.com/",
            "ftp://localhost/",
            "example.com",
        ] {
            assert!(!is_taken(url), "{url}");
        }
    }
}
