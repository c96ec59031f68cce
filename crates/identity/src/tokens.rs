//! HS256 tokens, in the form that the Noita Together app reads.

use std::time::Duration;

use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};

use thinwire_store::{Expect, RecordKind, Store, StoreResult};

use crate::LoginError;

/// How long an access token lasts. The Noita Together app is told the same.
pub const ACCESS_LIFETIME: Duration = Duration::from_secs(8 * 3600);
const REFRESH_LIFETIME: Duration = Duration::from_secs(30 * 24 * 3600);

/// How far an outside issuer's clock may be off ours.
const LEEWAY_SECONDS: u64 = 5;

const ISSUER: &str = "thinwire";

/// The key of the generated secret among the `Meta` records.
pub const SECRET_KEY: &str = "secret";

const FIRST_OPERATOR_ID: u64 = 1_000_000_000_000;

/// Ids go into every batch of movement, and names into every list.
const MAX_ID_BYTES: usize = 64;
const MAX_NAME_BYTES: usize = 256;

/// Whom a token stands for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Principal {
    /// What seats and bans go by.
    pub id: String,
    /// What others see.
    pub name: String,
    /// Who vouches for them.
    pub role: PrincipalKind,
}

/// How a principal came by their token. This is stored in the token.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PrincipalKind {
    /// An outside issuer, who shares the secret, signed it.
    #[default]
    Outside,
    /// `thinwire token` signed it.
    Operator,
    /// They logged in as a guest.
    Guest,
    /// They logged in to an account of this [generation](crate::Account::generation).
    Account(u32),
}

/// What a token is good for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TokenKind {
    /// Logging in.
    Access,
    /// Getting a new access token.
    Refresh,
}

impl Principal {
    /// Someone whom the operator vouches for. The same name is always the same user.
    pub fn operator(name: &str) -> Self {
        let hash = digest(&SHA256, name.as_bytes());
        let number = u64::from_be_bytes(*hash.as_ref().first_chunk().expect("a hash has 32 bytes"));
        let id = FIRST_OPERATOR_ID + number % (9 * FIRST_OPERATOR_ID);
        Self { id: id.to_string(), name: name.to_owned(), role: PrincipalKind::Operator }
    }
}

#[derive(Serialize, Deserialize)]
struct JwtClaims {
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
    thinwire: Option<PrivateClaims>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Provider {
    Twitch,
    Local,
}

#[derive(Serialize, Deserialize)]
struct PrivateClaims {
    kind: TokenKind,
    role: PrincipalKind,
}

/// Signs and verifies tokens.
pub struct Tokens {
    access: (EncodingKey, DecodingKey),
    refresh: (EncodingKey, DecodingKey),
    validation: Validation,
}

impl Tokens {
    /// Signs each kind of token with its own secret. Neither may be empty.
    pub fn new(access: &str, refresh: &str) -> Self {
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

    /// A new token for a principal.
    pub fn sign(&self, principal: &Principal, kind: TokenKind) -> String {
        let lifetime = if kind == TokenKind::Access { ACCESS_LIFETIME } else { REFRESH_LIFETIME };
        let now = jsonwebtoken::get_current_timestamp();
        let claims = JwtClaims {
            sub: principal.id.clone(),
            preferred_username: principal.name.clone(),
            profile_image_url: "",
            provider: Provider::Local,
            iat: now,
            exp: now + lifetime.as_secs(),
            iss: ISSUER,
            thinwire: Some(PrivateClaims { kind, role: principal.role }),
        };
        jsonwebtoken::encode(&Header::default(), &claims, &self.keys(kind).0)
            .expect("HS256 signs any claims")
    }

    /// Whom a valid token stands for. An outside issuer's token can only be an access token.
    pub fn verify(&self, token: &str, kind: TokenKind) -> Result<Principal, LoginError> {
        let decoded =
            jsonwebtoken::decode::<JwtClaims>(token, &self.keys(kind).1, &self.validation);
        let claims = decoded.map_err(|_| LoginError::Token)?.claims;
        let own = claims
            .thinwire
            .unwrap_or(PrivateClaims { kind: TokenKind::Access, role: PrincipalKind::Outside });
        let valid = own.kind == kind
            && (1..=MAX_ID_BYTES).contains(&claims.sub.len())
            && (1..=MAX_NAME_BYTES).contains(&claims.preferred_username.len());
        let principal =
            Principal { id: claims.sub, name: claims.preferred_username, role: own.role };
        valid.then_some(principal).ok_or(LoginError::Token)
    }

    fn keys(&self, kind: TokenKind) -> &(EncodingKey, DecodingKey) {
        if kind == TokenKind::Access { &self.access } else { &self.refresh }
    }
}

/// The secret for a server that was given none. The first process to ask generates and stores it.
pub async fn generated_secret(store: &Store) -> StoreResult<String> {
    loop {
        if let Some(secret) = store.read(RecordKind::Meta, SECRET_KEY).await? {
            return Ok(secret);
        }
        store
            .write(
                RecordKind::Meta,
                SECRET_KEY,
                &hex::encode(rand::random::<[u8; 32]>()),
                Expect::Absent,
            )
            .await?;
    }
}
