//! HS256 tokens, in the form that the Noita Together app reads.

use std::time::Duration;

use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use ring::digest::{SHA256, digest};
use ring::hmac;
use serde::{Deserialize, Serialize};

use thinwire_store::{Expect, RecordKind, Store, StoreResult};

use crate::TokenError;
use crate::app_name::name_for_app;
use crate::claims::{self, Claims};

/// How long an access token lasts. The Noita Together app is told the same.
pub const ACCESS_LIFETIME: Duration = Duration::from_secs(8 * 3600);
const REFRESH_LIFETIME: Duration = Duration::from_secs(30 * 24 * 3600);

/// A guest has no other way back in, so where the client can keep a token it lasts for months.
pub const GUEST_LIFETIME: Duration = Duration::from_secs(180 * 24 * 3600);

/// The age at which a login renews a guest's token.
const RENEW_AFTER: Duration = Duration::from_secs(3600);

/// The `iss` of the tokens that the server signs.
pub const OWN_ISSUER: &str = "thinwire";

/// The key of the generated secret among the `Meta` records.
pub const SECRET_KEY: &str = "secret";

const FIRST_OPERATOR_ID: u64 = 1_000_000_000_000;

/// Ids and names are limited, since ids go into every batch of movement and names into every list.
pub(crate) const MAX_ID_BYTES: usize = 64;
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
    /// A site that shares the server's secret signed it.
    #[default]
    Outside,
    /// `thinwire token` signed it.
    Operator,
    /// They logged in as a guest.
    Guest,
    /// They logged in to an account of this [generation](crate::Account::generation).
    Account(u32),
    /// An outside [`Issuer`](crate::Issuer) signed it, with a key of its own.
    Issuer,
}

/// What a token is good for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TokenKind {
    /// Logging in.
    Access,
    /// Getting a new access token.
    Refresh,
    /// Being the same guest again on the login page.
    Cookie,
}

impl Principal {
    /// Someone whom the operator vouches for. The same name is always the same user.
    pub fn operator(name: &str) -> Self {
        let hash = digest(&SHA256, name.as_bytes());
        let number = u64::from_be_bytes(*hash.as_ref().first_chunk().expect("a hash has 32 bytes"));
        let id = FIRST_OPERATOR_ID + number % (9 * FIRST_OPERATOR_ID);
        Self { id: id.to_string(), name: name.to_owned(), role: PrincipalKind::Operator }
    }

    /// The name that they have in Noita Together. Another site's token has already told the app its
    /// name, so that one stays.
    pub fn name_in_app(&self) -> String {
        match self.role {
            PrincipalKind::Outside | PrincipalKind::Issuer => self.name.clone(),
            _ => name_for_app(&self.name),
        }
    }
}

#[derive(Serialize)]
struct JwtClaims<'a> {
    sub: &'a str,
    preferred_username: &'a str,
    profile_image_url: &'static str,
    provider: Provider,
    iat: u64,
    exp: u64,
    iss: &'static str,
    /// Only in our own tokens, under a name that no other issuer has a use for.
    thinwire: PrivateClaims,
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
    /// The principal's name, if `preferred_username` was changed for the app.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
}

/// Signs and verifies tokens.
pub struct Tokens {
    access: (EncodingKey, DecodingKey),
    refresh: (EncodingKey, DecodingKey),
    validation: Validation,
    /// Identifies the secret that signs cookies, so that servers with different secrets use
    /// different cookie names. It reveals no more than a token does.
    pub(crate) fingerprint: String,
}

impl Tokens {
    /// Signs each kind of token with its own secret. Neither may be empty.
    pub fn new(access: &str, refresh: &str) -> Self {
        let keys = |secret: &[u8]| {
            let keys =
                EncodingKey::from_secret(secret).ok().zip(DecodingKey::from_secret(secret).ok());
            keys.expect("an empty setting counts as unset, so no secret is empty")
        };
        let validation = claims::validation(Algorithm::HS256);
        let key = hmac::Key::new(hmac::HMAC_SHA256, refresh.as_bytes());
        let fingerprint = hex::encode(&hmac::sign(&key, b"thinwire fingerprint").as_ref()[..4]);
        let (access, refresh) = (keys(access.as_bytes()), keys(refresh.as_bytes()));
        Self { access, refresh, validation, fingerprint }
    }

    /// A new token for a principal.
    pub fn sign(&self, principal: &Principal, kind: TokenKind) -> String {
        let lifetime = match kind {
            TokenKind::Access => ACCESS_LIFETIME,
            TokenKind::Refresh => REFRESH_LIFETIME,
            TokenKind::Cookie => GUEST_LIFETIME,
        };
        self.sign_for(lifetime, principal, &principal.name, kind)
    }

    /// A new access token that shows the Noita Together app the principal's
    /// [name there](Principal::name_in_app). It stands for the same principal as any other.
    pub fn sign_for_app(&self, principal: &Principal) -> String {
        self.sign_for(ACCESS_LIFETIME, principal, &principal.name_in_app(), TokenKind::Access)
    }

    /// A new access token that lasts for months.
    pub fn sign_guest(&self, guest: &Principal) -> String {
        self.sign_for(GUEST_LIFETIME, guest, &guest.name, TokenKind::Access)
    }

    fn sign_for(
        &self,
        lifetime: Duration,
        principal: &Principal,
        shown_name: &str,
        kind: TokenKind,
    ) -> String {
        let now = jsonwebtoken::get_current_timestamp();
        let name = (shown_name != principal.name).then(|| principal.name.clone());
        let claims = JwtClaims {
            sub: &principal.id,
            preferred_username: shown_name,
            profile_image_url: "",
            provider: Provider::Local,
            iat: now,
            exp: now + lifetime.as_secs(),
            iss: OWN_ISSUER,
            thinwire: PrivateClaims { kind, role: principal.role, name },
        };
        jsonwebtoken::encode(&Header::default(), &claims, &self.keys(kind).0)
            .expect("HS256 signs any claims")
    }

    /// Whom a valid token stands for. One that we did not sign can only be an access token.
    pub fn verify(&self, token: &str, kind: TokenKind) -> Result<Principal, TokenError> {
        let claims = jsonwebtoken::decode(token, &self.keys(kind).1, &self.validation)?.claims;
        principal(&claims, kind)
    }

    fn keys(&self, kind: TokenKind) -> &(EncodingKey, DecodingKey) {
        if kind == TokenKind::Access { &self.access } else { &self.refresh }
    }
}

/// Whom the claims of a token in our form stand for.
pub(crate) fn principal(claims: &Claims, kind: TokenKind) -> Result<Principal, TokenError> {
    let id = claims.text("sub", MAX_ID_BYTES)?;
    let name = claims.text("preferred_username", MAX_NAME_BYTES)?;
    claims.get::<Provider>("provider")?;
    let own = (claims.get::<Option<_>>("thinwire")?).unwrap_or(PrivateClaims {
        kind: TokenKind::Access,
        role: PrincipalKind::Outside,
        name: None,
    });
    let name = own.name.unwrap_or_else(|| name.into());
    if !(1..=MAX_NAME_BYTES).contains(&name.len()) {
        return Err(TokenError::Claim("thinwire".into()));
    }
    let principal = Principal { id: id.into(), name, role: own.role };
    (own.kind == kind).then_some(principal).ok_or(TokenError::Kind)
}

/// Whether a guest's token is over an hour old, or was never one that lasts for months.
pub(crate) fn is_due_for_renewal(claims: &Claims) -> bool {
    let least = jsonwebtoken::get_current_timestamp() + (GUEST_LIFETIME - RENEW_AFTER).as_secs();
    claims.get::<u64>("exp").is_ok_and(|expires| expires < least)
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
