//! Reads and checks the fields of a request to the admin API.

use axum::http::StatusCode;
use serde::de::DeserializeOwned;

use crate::web::HttpError;

/// The longest line of chat that every protocol carries whole.
const MAX_TEXT_BYTES: usize = 1024;

pub fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, HttpError> {
    serde_json::from_slice(if body.is_empty() { b"{}" } else { body })
        .map_err(|error| invalid(format!("the body is not as expected: {error}")))
}

pub fn text(field: &str, given: &str) -> Result<String, HttpError> {
    let text = given.trim();
    let fits = (1..=MAX_TEXT_BYTES).contains(&text.len()) && !text.contains(char::is_control);
    let refusal = || invalid(format!("{field} must be one line of 1 to {MAX_TEXT_BYTES} bytes"));
    fits.then(|| text.to_owned()).ok_or_else(refusal)
}

/// A blank field counts as left out.
pub fn optional_text(field: &str, given: Option<String>) -> Result<Option<String>, HttpError> {
    given.filter(|given| !given.trim().is_empty()).map(|given| text(field, &given)).transpose()
}

pub fn reason_or(given: Option<String>, default: &str) -> Result<String, HttpError> {
    Ok(optional_text("reason", given)?.unwrap_or_else(|| default.to_owned()))
}

pub fn invalid(text: impl ToString) -> HttpError {
    HttpError::new(StatusCode::BAD_REQUEST, text)
}

pub fn missing(text: &str) -> HttpError {
    HttpError::new(StatusCode::NOT_FOUND, text)
}
