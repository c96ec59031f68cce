//! HS256 tokens, in the form that the Noita Together app reads.

use std::time::Duration;

use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};

use super::{LoginError, hex};
use crate::config::Config;
use crate::store::{Expect, Kind, Store, StoreError};

/// As long as the app is told that a token lasts.
pub const ACCESS_LIFETIME: Duration = Duration::from_secs(8 * 3600);
const REFRESH_LIFETIME: Duration = Duration::from_secs(30 * 24 * 3600);

/// How far an outside issuer's clock may be off ours.
const LEEWAY_SECONDS: u64 = 5;

const ISSUER: &str = "thinwire";
pub const SECRET_KEY: &str = "secret";
const FIRST_OPERATOR_ID: u64 = 1_000_000_000_000;

/// Ids go into every batch of movement, and names into every list.
const MAX_ID_BYTES: usize = 64;
const MAX_NAME_BYTES: usize = 256;

/// Whom a token stands for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Holder {
    pub id: String,
    pub name: String,
    pub role: Role,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Someone else who has the secret signed it.
    #[default]
    Outside,
    /// `thinwire token` did.
    Operator,
    Guest,
    /// With the account's generation, which a new password changes.
    Account(u32),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TokenKind {
    Access,
    Refresh,
}

impl Holder {
    /// Someone whom the operator vouches for. The same name is always the same user.
    pub fn operator(name: &str) -> Self {
        let hash = digest(&SHA256, name.as_bytes());
        let number = u64::from_be_bytes(*hash.as_ref().first_chunk().expect("a hash has 32 bytes"));
        let id = FIRST_OPERATOR_ID + number % (9 * FIRST_OPERATOR_ID);
        Self { id: id.to_string(), name: name.to_owned(), role: Role::Operator }
    }
}

#[derive(Serialize, Deserialize)]
struct Claims {
    sub: String,
    preferred_username: String,
    #[serde(skip_deserializing)]
    profile_image_url: &'static str,
    provider: Provider,
    #[serde(skip_deserializing)]
    iat: u64,
    /// The library checks it.
    #[serde(skip_deserializing)]
    exp: u64,
    #[serde(skip_deserializing)]
    iss: &'static str,
    /// Only in our own tokens, under a name that no other issuer has a use for.
    #[serde(default)]
    thinwire: Option<Own>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Provider {
    Twitch,
    Local,
}

#[derive(Serialize, Deserialize)]
struct Own {
    kind: TokenKind,
    role: Role,
}

pub struct Tokens {
    access: (EncodingKey, DecodingKey),
    refresh: (EncodingKey, DecodingKey),
    validation: Validation,
}

impl Tokens {
    /// Uses the configured secret. Only without one does it open the store, for the generated one.
    pub async fn new<E: From<StoreError>>(
        config: &Config,
        open_store: impl AsyncFnOnce() -> Result<Store, E>,
    ) -> Result<Self, E> {
        let secret = match &config.jwt_secret {
            Some(secret) => secret.clone(),
            None => generated_secret(&open_store().await?).await?,
        };
        Ok(Self::with_secrets(&secret, config.jwt_refresh.as_ref().unwrap_or(&secret)))
    }

    /// Neither may be empty.
    pub fn with_secrets(access: &str, refresh: &str) -> Self {
        let keys = |secret: &[u8]| {
            let keys =
                EncodingKey::from_secret(secret).ok().zip(DecodingKey::from_secret(secret).ok());
            keys.expect("an empty secret counts as none")
        };
        let mut validation = Validation::new(Algorithm::HS256);
        validation.leeway = LEEWAY_SECONDS;
        validation.validate_nbf = true;
        validation.validate_aud = false;
        Self { access: keys(access.as_bytes()), refresh: keys(refresh.as_bytes()), validation }
    }

    pub fn sign(&self, holder: &Holder, kind: TokenKind) -> String {
        let lifetime = if kind == TokenKind::Access { ACCESS_LIFETIME } else { REFRESH_LIFETIME };
        let now = jsonwebtoken::get_current_timestamp();
        let claims = Claims {
            sub: holder.id.clone(),
            preferred_username: holder.name.clone(),
            profile_image_url: "",
            provider: Provider::Local,
            iat: now,
            exp: now + lifetime.as_secs(),
            iss: ISSUER,
            thinwire: Some(Own { kind, role: holder.role }),
        };
        jsonwebtoken::encode(&Header::default(), &claims, &self.keys(kind).0)
            .expect("HS256 signs any claims")
    }

    /// An outside issuer's token can only be an access token.
    pub fn verify(&self, token: &str, kind: TokenKind) -> Result<Holder, LoginError> {
        let decoded = jsonwebtoken::decode::<Claims>(token, &self.keys(kind).1, &self.validation);
        let claims = decoded.map_err(|_| LoginError::Token)?.claims;
        let own = claims.thinwire.unwrap_or(Own { kind: TokenKind::Access, role: Role::Outside });
        let valid = own.kind == kind
            && (1..=MAX_ID_BYTES).contains(&claims.sub.len())
            && (1..=MAX_NAME_BYTES).contains(&claims.preferred_username.len());
        let holder = Holder { id: claims.sub, name: claims.preferred_username, role: own.role };
        valid.then_some(holder).ok_or(LoginError::Token)
    }

    fn keys(&self, kind: TokenKind) -> &(EncodingKey, DecodingKey) {
        if kind == TokenKind::Access { &self.access } else { &self.refresh }
    }
}

/// Whichever process comes first makes it.
async fn generated_secret(store: &Store) -> Result<String, StoreError> {
    loop {
        if let Some(secret) = store.read(Kind::Meta, SECRET_KEY).await? {
            return Ok(secret);
        }
        store
            .write(Kind::Meta, SECRET_KEY, &hex(&rand::random::<[u8; 32]>()), Expect::Absent)
            .await?;
    }
}
