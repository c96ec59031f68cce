//! Reads a JWT's claims, so that a refusal can name the claim at fault.

use jsonwebtoken::{Algorithm, Validation};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::TokenError;

/// How far another machine's clock may be off ours.
const LEEWAY_SECONDS: u64 = 5;

/// A token's payload.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Claims(Map<String, Value>);

impl Claims {
    /// What a token says. Anyone may have written it.
    pub fn unverified(token: &str) -> Result<Self, TokenError> {
        Ok(jsonwebtoken::dangerous::insecure_decode_claims(token)?)
    }

    /// The claim of this name. An absent one reads as null.
    pub fn get<'a, T: Deserialize<'a>>(&'a self, name: &str) -> Result<T, TokenError> {
        let value = self.0.get(name).unwrap_or(&Value::Null);
        T::deserialize(value).map_err(|_| TokenError::Claim(name.into()))
    }

    /// The claim with this very name, which may be a URL, or else the value at this dotted path.
    pub fn at_path(&self, path: &str) -> Option<&Value> {
        self.0.get(path).or_else(|| {
            let mut keys = path.split('.');
            let claim = self.0.get(keys.next()?)?;
            keys.try_fold(claim, |value, key| value.get(key))
        })
    }

    /// A claim that must be a string of 1 to `max_bytes` bytes.
    pub fn text(&self, name: &str, max_bytes: usize) -> Result<&str, TokenError> {
        let text: &str = self.get(name)?;
        let fits = (1..=max_bytes).contains(&text.len());
        fits.then_some(text).ok_or_else(|| TokenError::Claim(name.into()))
    }
}

/// Accepts one algorithm, requires `exp`, and honours `nbf`.
pub fn validation(algorithm: Algorithm) -> Validation {
    let mut validation = Validation::new(algorithm);
    validation.leeway = LEEWAY_SECONDS;
    validation.validate_nbf = true;
    validation.validate_aud = false;
    validation
}
