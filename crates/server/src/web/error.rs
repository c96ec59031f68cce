//! Refused requests.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use thinwire_identity::{LoginError, TokenError};
use thinwire_results::RecordError;
use thinwire_store::StoreError;

/// A request that was refused. As a response it is `{"error": text}`, and a page can show it too.
#[derive(Debug)]
pub struct HttpError {
    pub status: StatusCode,
    pub text: String,
}

impl HttpError {
    pub fn new(status: StatusCode, text: impl ToString) -> Self {
        Self { status, text: text.to_string() }
    }
}

impl From<LoginError> for HttpError {
    fn from(error: LoginError) -> Self {
        let status = match error {
            LoginError::Store(error) => return error.into(),
            LoginError::Token(_) | LoginError::Credentials => StatusCode::UNAUTHORIZED,
            LoginError::Closed(_) | LoginError::Banned { .. } | LoginError::Invite => {
                StatusCode::FORBIDDEN
            }
            LoginError::Throttled | LoginError::SignUpLimit => StatusCode::TOO_MANY_REQUESTS,
            LoginError::Busy => StatusCode::SERVICE_UNAVAILABLE,
            LoginError::Taken => StatusCode::CONFLICT,
            LoginError::Invalid(_) => StatusCode::BAD_REQUEST,
        };
        Self::new(status, error)
    }
}

impl From<TokenError> for HttpError {
    fn from(error: TokenError) -> Self {
        LoginError::from(error).into()
    }
}

/// Only the operator can fix a failing store, so this is logged too.
impl From<StoreError> for HttpError {
    fn from(error: StoreError) -> Self {
        tracing::error!(%error, "cannot answer a request");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, error)
    }
}

impl From<RecordError> for HttpError {
    fn from(error: RecordError) -> Self {
        match error {
            RecordError::Store(error) => error.into(),
            RecordError::Damaged(_) => Self::new(StatusCode::INTERNAL_SERVER_ERROR, error),
        }
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(json!({ "error": self.text }))).into_response();
        if self.status == StatusCode::UNAUTHORIZED {
            // Naming Basic would make browsers open a dialog, and remember the password.
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
