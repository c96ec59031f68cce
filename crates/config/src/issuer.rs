//! The settings of an outside issuer.

use thinwire_identity::{IssuerSettings, OWN_ISSUER};

use crate::settings::{AUDIENCE, ISSUER, ISSUER_SECRET, JWKS_URL, NAME_CLAIM};
use crate::{ConfigError, Sources, parse};

/// RFC 7518's minimum for HS256. Anyone who has a token can try guesses at the secret offline.
const MIN_SECRET_BYTES: usize = 32;

pub fn settings(sources: &Sources) -> Result<Option<IssuerSettings>, ConfigError> {
    let Some(issuer) = sources.optional(ISSUER, issuer)? else {
        let dependents = [JWKS_URL, ISSUER_SECRET, AUDIENCE, NAME_CLAIM];
        return match dependents.into_iter().find(|it| sources.layer(it).is_some()) {
            Some(setting) => Err(sources.error(setting, format!("needs {ISSUER} too"))),
            None => Ok(None),
        };
    };
    // Parse the URL outside `Sources`, whose error would quote it with any password in it.
    let jwks_url = sources.optional(JWKS_URL, parse::text)?.map(|text| text.parse()).transpose();
    let jwks_url = jwks_url.map_err(|cause| sources.error(JWKS_URL, cause))?;
    let secret = sources.optional(ISSUER_SECRET, secret)?;
    if jwks_url.is_none() && secret.is_none() {
        return Err(sources.error(ISSUER, format!("needs {JWKS_URL} or {ISSUER_SECRET} too")));
    }
    let audiences = sources.list(AUDIENCE, parse::text)?;
    let name_claim = sources.get(NAME_CLAIM, parse::text)?;
    Ok(Some(IssuerSettings { issuer, audiences, jwks_url, secret, name_claim }))
}

fn issuer(text: &str) -> Result<String, &'static str> {
    (text != OWN_ISSUER).then(|| text.into()).ok_or("the server's own tokens have that issuer")
}

fn secret(text: &str) -> Result<String, String> {
    let is_long = text.len() >= MIN_SECRET_BYTES;
    is_long.then(|| text.into()).ok_or(format!("expected at least {MIN_SECRET_BYTES} bytes"))
}
