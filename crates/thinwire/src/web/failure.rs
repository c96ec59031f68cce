use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::identity::LoginError;
use crate::store::StoreError;

/// A request that was refused. As a response it is `{"error": text}`, and a page can show it too.
#[derive(Debug)]
pub struct Failure {
    pub status: StatusCode,
    pub text: String,
}

impl Failure {
    pub fn new(status: StatusCode, text: impl ToString) -> Self {
        Self { status, text: text.to_string() }
    }

    /// The text with a capital and a full stop.
    pub fn sentence(&self) -> String {
        let (first, rest) = self.text.split_at(self.text.ceil_char_boundary(1));
        format!("{}{}.", first.to_uppercase(), rest.trim_end_matches('.'))
    }
}

impl From<LoginError> for Failure {
    fn from(error: LoginError) -> Self {
        let status = match error {
            LoginError::Store(error) => return error.into(),
            LoginError::Token | LoginError::Credentials => StatusCode::UNAUTHORIZED,
            LoginError::Closed(_) | LoginError::Banned(_) => StatusCode::FORBIDDEN,
            LoginError::Throttled | LoginError::SignUpLimit => StatusCode::TOO_MANY_REQUESTS,
            LoginError::Busy => StatusCode::SERVICE_UNAVAILABLE,
            LoginError::Taken => StatusCode::CONFLICT,
            LoginError::Invalid(_) => StatusCode::BAD_REQUEST,
        };
        Self::new(status, error)
    }
}

/// This one is the operator's to mend, so it is logged too.
impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        tracing::error!(%error, "cannot answer a request");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, error)
    }
}

impl IntoResponse for Failure {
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
