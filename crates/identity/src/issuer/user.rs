//! The id and the name of an issuer's user. Other players see both.

use ring::digest::{SHA256, digest};

use crate::accounts::MAX_NAME_CHARS;
use crate::claims::Claims;
use crate::tokens::MAX_ID_BYTES;
use crate::{LoginError, Principal, PrincipalKind, check_name};

/// OpenID Connect's limit.
const MAX_SUBJECT_BYTES: usize = 255;

pub struct UserMapping {
    /// Eight hex digits of the issuer's hash, with which every id starts.
    prefix: String,
    name_claim: String,
}

impl UserMapping {
    pub fn new(issuer: &str, name_claim: String) -> Self {
        Self { prefix: hex::encode(hash::<4>(issuer)), name_claim }
    }

    pub fn owns(&self, id: &str) -> bool {
        id.strip_prefix(&self.prefix).is_some_and(|rest| rest.starts_with([':', '~']))
    }

    /// The name is the token's, or else the one that the client `asked` for, or else made up.
    pub fn principal(&self, claims: &Claims, asked: &str) -> Result<Principal, LoginError> {
        let id = self.id(claims.text("sub", MAX_SUBJECT_BYTES)?);
        let name = match (self.name(claims), asked.trim()) {
            (Some(name), _) => name,
            (None, "") => format!("Player {:04}", u32::from_be_bytes(hash(&id)) % 10_000),
            (None, asked) => check_name(asked)?.into(),
        };
        Ok(Principal { id, name, role: PrincipalKind::Issuer })
    }

    /// A subject is kept readable unless it is too long, or might be an email address or markup.
    fn id(&self, subject: &str) -> String {
        let readable = format!("{}:{subject}", self.prefix);
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "|_-.:".contains(c);
        match readable.len() <= MAX_ID_BYTES && subject.chars().all(is_plain) {
            true => readable,
            false => format!("{}~{}", self.prefix, hex::encode(hash::<16>(subject))),
        }
    }

    /// Issuers fill in `name` with the email address of a user who has given no other.
    fn name(&self, claims: &Claims) -> Option<String> {
        let name = claims.at_path(&self.name_claim)?.as_str()?.trim();
        let is_email = name.rsplit_once('@').is_some_and(|(_, domain)| domain.contains('.'));
        if is_email && !self.name_claim.ends_with("email") {
            return None;
        }
        let shortened: String = name.chars().take(MAX_NAME_CHARS).collect();
        check_name(shortened.trim_end()).ok().map(Into::into)
    }
}

/// The first bytes of a text's SHA-256.
fn hash<const BYTES: usize>(text: &str) -> [u8; BYTES] {
    *digest(&SHA256, text.as_bytes()).as_ref().first_chunk().expect("a hash has 32 bytes")
}
