//! Who may use the dashboard: an admin account, or whoever knows the admin token.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use headers::authorization::Basic;
use headers::{Authorization, HeaderMapExt};

use crate::config::Config;
use crate::web::{HttpError, cookies, guard};
use thinwire_identity::{
    Account, Identity, LoginError, Principal, PrincipalKind, TokenError, TokenKind, Tokens,
};
use thinwire_net::{ClientAddress, Network};

pub const COOKIE: &str = "thinwire-admin";

/// What it takes to recognise an admin.
pub struct AdminAccess {
    pub config: Arc<Config>,
    pub identity: Arc<Identity>,
    pub network: Arc<Network>,
}

/// Proof that a request is an admin's, and not one that another site made their browser send.
pub struct Admin(pub Principal);

impl<S: Sync> FromRequestParts<S> for Admin {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, HttpError> {
        let access: &Arc<AdminAccess> = parts.extensions.get().expect("the routes add it");
        guard::check_site(&access.config, &parts.headers)?;
        let address = *parts.extensions.get().expect("the listener adds it to every request");
        Self::by_headers(access, &parts.headers, address).await
    }
}

impl Admin {
    pub async fn by_headers(
        access: &AdminAccess,
        headers: &HeaderMap,
        address: ClientAddress,
    ) -> Result<Self, HttpError> {
        if let Some(token) = guard::bearer_token(headers) {
            match access.identity.tokens.verify(&token, TokenKind::Access) {
                Ok(principal) => Self::by_principal(access, &principal).await,
                Err(_) => Self::by_admin_token(access, &token, address),
            }
        } else if let Some(basic) = headers.typed_get::<Authorization<Basic>>() {
            Self::by_password(access, basic.username(), basic.password(), address).await
        } else if let Some(session) = cookies::read(headers, COOKIE) {
            Self::by_session(access, &session).await
        } else {
            Err(HttpError::new(
                StatusCode::UNAUTHORIZED,
                "this needs an admin account or the admin token",
            ))
        }
    }

    pub async fn by_password(
        access: &AdminAccess,
        name: &str,
        password: &str,
        address: ClientAddress,
    ) -> Result<Self, HttpError> {
        let account = access.identity.accounts.log_in(name, password, address).await;
        let account = account.inspect_err(|error| access.identity.log_refusal(error))?;
        Self::by_account(access, account).await
    }

    pub fn by_admin_token(
        access: &AdminAccess,
        given: &str,
        address: ClientAddress,
    ) -> Result<Self, HttpError> {
        let check = || match &access.config.admin.token {
            Some(token) if access.identity.check_secret(token, given, address)? => Ok(()),
            _ => Err(LoginError::from(TokenError::Malformed)),
        };
        check().inspect_err(|error| access.identity.log_refusal(error))?;
        Ok(Self(Principal::operator("admin token")))
    }

    /// What the browser's cookie holds. It is signed and not stored, so every node accepts it.
    pub fn session(&self, access: &AdminAccess) -> String {
        match token_sessions(access).filter(|_| self.0.role == PrincipalKind::Operator) {
            Some(sessions) => sessions.sign(&self.0, TokenKind::Access),
            None => access.identity.tokens.sign(&self.0, TokenKind::Access),
        }
    }

    async fn by_session(access: &AdminAccess, session: &str) -> Result<Self, HttpError> {
        match token_sessions(access).and_then(|it| it.verify(session, TokenKind::Access).ok()) {
            Some(principal) => Ok(Self(principal)),
            None => {
                Self::by_principal(
                    access,
                    &access.identity.tokens.verify(session, TokenKind::Access)?,
                )
                .await
            }
        }
    }

    /// The account is read for every request, so taking its flag away takes effect at once.
    async fn by_principal(access: &AdminAccess, principal: &Principal) -> Result<Self, HttpError> {
        Self::by_account(access, access.identity.accounts.of_principal(principal).await?).await
    }

    async fn by_account(access: &AdminAccess, account: Account) -> Result<Self, HttpError> {
        if !account.admin {
            let cause = "that account is not an admin";
            access.identity.log_refusal(&LoginError::Invalid(cause));
            return Err(HttpError::new(StatusCode::FORBIDDEN, cause));
        }
        let principal = account.principal();
        let allowed = access.identity.check_ban(&principal.id).await;
        allowed.inspect_err(|error| access.identity.log_refusal(error))?;
        Ok(Self(principal))
    }
}

/// The admin token's sessions are signed with it, so that changing it ends them. The prefix keeps
/// players' tokens out even if the operator has used one secret for both.
fn token_sessions(access: &AdminAccess) -> Option<Tokens> {
    let secret = format!("admin session {}", access.config.admin.token.as_ref()?);
    Some(Tokens::new(&secret, &secret))
}
