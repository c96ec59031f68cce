//! An outside issuer: the login service of a game maker's own site.

mod key_set;
mod user;

use anyhow::Result;
use jsonwebtoken::{Algorithm, DecodingKey, Header};
use thinwire_net::SecureUrl;

use self::key_set::KeySet;
use self::user::UserMapping;
use crate::claims::{self, Claims};
use crate::{LoginError, Principal, TokenError};

/// Which tokens to accept. It holds a secret, so it is not `Debug`.
#[derive(Clone)]
pub struct IssuerSettings {
    /// What their `iss` must be.
    pub issuer: String,
    /// Their `aud` must have one of these. If there are none, they must have no `aud`.
    pub audiences: Vec<String>,
    /// Where the keys for RS256 and ES256 are published.
    pub jwks_url: Option<SecureUrl>,
    /// The secret for HS256.
    pub secret: Option<String>,
    /// The claim that has the user's name, or a path to it with dots between.
    pub name_claim: String,
}

/// Verifies one issuer's tokens.
pub struct Issuer {
    name: String,
    audiences: Vec<String>,
    key_set: Option<KeySet>,
    secret: Option<DecodingKey>,
    users: UserMapping,
}

impl Issuer {
    /// This fetches nothing, so the issuer may be down.
    pub fn new(settings: IssuerSettings) -> Result<Self> {
        let IssuerSettings { issuer, audiences, jwks_url, secret, name_claim } = settings;
        Ok(Self {
            users: UserMapping::new(&issuer, name_claim),
            name: issuer,
            audiences,
            key_set: jwks_url.map(KeySet::new).transpose()?,
            secret: secret.map(|it| DecodingKey::from_secret(it.as_bytes())).transpose()?,
        })
    }

    /// Fetches the issuer's keys now, and again from time to time, until it is dropped.
    pub async fn keep_keys_fresh(&self) {
        if let Some(key_set) = &self.key_set {
            key_set.keep_fresh().await;
        }
    }

    /// Whether this issuer should verify a token. That includes any token that is not in the
    /// server's own form, whatever its `iss`, since the issuer's error is then the more helpful
    /// one.
    pub(crate) fn is_addressed(&self, claims: &Claims) -> bool {
        self.is_named(claims) || claims.get::<&str>("provider").is_err()
    }

    /// Whether an id is of the form that this issuer's users have.
    pub(crate) fn owns(&self, id: &str) -> bool {
        self.users.owns(id)
    }

    /// Whom a valid token with these `claims` stands for. `name` is for a token that has none.
    pub(crate) async fn verify(
        &self,
        token: &str,
        claims: &Claims,
        name: &str,
    ) -> Result<Principal, LoginError> {
        // These come first, so that a token which is not meant for us causes no fetch.
        self.check_issuer_and_audience(claims)?;
        let header = jsonwebtoken::decode_header(token).map_err(TokenError::from)?;
        let key = self.key(&header).await?;
        let verified = jsonwebtoken::decode(token, &key, &claims::validation(header.alg));
        self.claimed(&verified.map_err(TokenError::from)?.claims, name)
    }

    /// Whom the claims stand for, if they are true.
    pub(crate) fn claimed(&self, claims: &Claims, name: &str) -> Result<Principal, LoginError> {
        self.users.principal(claims, name)
    }

    fn is_named(&self, claims: &Claims) -> bool {
        claims.get("iss") == Ok(self.name.as_str())
    }

    fn check_issuer_and_audience(&self, claims: &Claims) -> Result<(), TokenError> {
        if !self.is_named(claims) {
            return Err(TokenError::Issuer(self.name.clone()));
        }
        let given: Vec<&str> = match claims.get("aud") {
            Ok(at_most_one) => Option::into_iter(at_most_one).collect(),
            Err(_) => claims.get("aud")?,
        };
        match self.audiences.as_slice() {
            [] if given.is_empty() => Ok(()),
            [] => Err(TokenError::NoAudienceSet),
            ours if ours.iter().any(|it| given.contains(&it.as_str())) => Ok(()),
            ours => Err(TokenError::Audience(ours.join(" or "))),
        }
    }

    /// The secret and the published keys each serve only their own algorithms, so a token cannot
    /// have a public key taken for a secret.
    async fn key(&self, header: &Header) -> Result<DecodingKey, TokenError> {
        match (header.alg, &self.secret, &self.key_set) {
            (Algorithm::HS256, Some(secret), _) => Ok(secret.clone()),
            (Algorithm::RS256 | Algorithm::ES256, _, Some(key_set)) => key_set.find(header).await,
            _ => Err(TokenError::Algorithm),
        }
    }
}
