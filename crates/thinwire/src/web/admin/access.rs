//! Who may use the dashboard: an admin account, or whoever knows the admin token.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use cookie::Cookie;
use headers::authorization::Basic;
use headers::{Authorization, HeaderMapExt};

use crate::identity::{Account, Holder, LoginError, Role, TokenKind, Tokens};
use crate::net::Peer;
use crate::node::Node;
use crate::web::{Failure, guard};

pub const COOKIE: &str = "thinwire-admin";

/// Proof that a request is an admin's, and not one that another site made their browser send.
pub struct Admin(pub Holder);

impl FromRequestParts<Arc<Node>> for Admin {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, node: &Arc<Node>) -> Result<Self, Failure> {
        guard::check_site(&node.config, &parts.headers)?;
        let peer = *parts.extensions.get().expect("the listener gives every request a peer");
        Self::by_headers(node, &parts.headers, peer).await
    }
}

impl Admin {
    pub async fn by_headers(node: &Node, headers: &HeaderMap, peer: Peer) -> Result<Self, Failure> {
        if let Some(token) = guard::bearer_token(headers) {
            match node.identity.tokens.verify(&token, TokenKind::Access) {
                Ok(holder) => Self::by_holder(node, &holder).await,
                Err(_) => Self::by_token(node, &token, peer),
            }
        } else if let Some(basic) = headers.typed_get::<Authorization<Basic>>() {
            Self::by_password(node, basic.username(), basic.password(), peer).await
        } else if let Some(session) = session_cookie(headers) {
            Self::by_session(node, &session).await
        } else {
            Err(Failure::new(
                StatusCode::UNAUTHORIZED,
                "this needs an admin account or the admin token",
            ))
        }
    }

    pub async fn by_password(
        node: &Node,
        name: &str,
        password: &str,
        peer: Peer,
    ) -> Result<Self, Failure> {
        Self::by_account(node, node.identity.accounts.log_in(name, password, peer).await?).await
    }

    pub fn by_token(node: &Node, given: &str, peer: Peer) -> Result<Self, Failure> {
        match &node.config.admin.token {
            Some(token) if node.identity.knows(token, given, peer)? => {
                Ok(Self(Holder::operator("admin token")))
            }
            _ => Err(LoginError::Token.into()),
        }
    }

    /// What the browser's cookie holds. It is signed and not stored, so every node accepts it.
    pub fn session(&self, node: &Node) -> String {
        match token_sessions(node).filter(|_| self.0.role == Role::Operator) {
            Some(sessions) => sessions.sign(&self.0, TokenKind::Access),
            None => node.identity.tokens.sign(&self.0, TokenKind::Access),
        }
    }

    async fn by_session(node: &Node, session: &str) -> Result<Self, Failure> {
        match token_sessions(node).and_then(|it| it.verify(session, TokenKind::Access).ok()) {
            Some(holder) => Ok(Self(holder)),
            None => {
                Self::by_holder(node, &node.identity.tokens.verify(session, TokenKind::Access)?)
                    .await
            }
        }
    }

    /// The account is read for every request, so taking its flag away takes effect at once.
    async fn by_holder(node: &Node, holder: &Holder) -> Result<Self, Failure> {
        Self::by_account(node, node.identity.accounts.of_holder(holder).await?).await
    }

    async fn by_account(node: &Node, account: Account) -> Result<Self, Failure> {
        if !account.admin {
            return Err(Failure::new(StatusCode::FORBIDDEN, "that account is not an admin"));
        }
        let holder = account.holder();
        node.identity.check_ban(&holder.id).await?;
        Ok(Self(holder))
    }
}

/// The admin token's sessions are signed with it, so that changing it ends them. The prefix keeps
/// players' tokens out even if the operator has used one secret for both.
fn token_sessions(node: &Node) -> Option<Tokens> {
    let secret = format!("admin session {}", node.config.admin.token.as_ref()?);
    Some(Tokens::with_secrets(&secret, &secret))
}

/// Other programs on the same host set cookies too. Theirs need not be UTF-8, and must not hide ours.
fn session_cookie(headers: &HeaderMap) -> Option<String> {
    let lines = headers.get_all(header::COOKIE).iter();
    lines
        .flat_map(|line| Cookie::split_parse(String::from_utf8_lossy(line.as_bytes())).flatten())
        .find(|cookie| cookie.name() == COOKIE)
        .map(|cookie| cookie.value().to_owned())
}
