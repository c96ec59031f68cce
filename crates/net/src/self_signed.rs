//! A certificate that the server makes for itself, and that clients pin by its hash.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use rcgen::{CertificateParams, KeyPair, PKCS_ECDSA_P256_SHA256};
use ring::digest::{SHA256, digest};
use rustls::pki_types::PrivateKeyDer;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

use crate::tls::provider;

const DAY: Duration = Duration::from_secs(24 * 3600);

/// Browsers pin only a certificate that lasts under 14 days. This one is valid from six days before
/// it is made until six days after it is replaced, which allows for clients' wrong clocks.
const USED_FOR: Duration = DAY;
const CLOCK_MARGIN: Duration = DAY.saturating_mul(6);

#[derive(Debug)]
pub(crate) struct SelfSigned(Mutex<Certificate>);

#[derive(Debug)]
struct Certificate {
    made_at: SystemTime,
    key: Arc<CertifiedKey>,
}

impl SelfSigned {
    pub fn new(now: SystemTime) -> Arc<Self> {
        Arc::new(Self(Mutex::new(Certificate::new(now))))
    }

    /// The SHA-256 of the certificate in hex, after renewing it if that is due.
    pub fn hash(&self, now: SystemTime) -> String {
        let mut current = self.0.lock();
        if !now.duration_since(current.made_at).is_ok_and(|age| age < USED_FOR) {
            *current = Certificate::new(now);
        }
        hex::encode(digest(&SHA256, &current.key.cert[0]))
    }
}

impl Certificate {
    fn new(now: SystemTime) -> Self {
        let works = "ring makes and signs P-256 keys";
        let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256).expect(works);
        let mut params = CertificateParams::new(["localhost".to_owned()]).expect("it is a name");
        params.not_before = (now - CLOCK_MARGIN).into();
        params.not_after = (now + USED_FOR + CLOCK_MARGIN).into();
        let chain = vec![params.self_signed(&key).expect(works).into()];
        let key = CertifiedKey::from_der(chain, PrivateKeyDer::from(key), &provider());
        Self { made_at: now, key: key.expect(works).into() }
    }
}

impl ResolvesServerCert for SelfSigned {
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        Some(self.0.lock().key.clone())
    }
}

#[cfg(test)]
mod tests {
    use std::time::UNIX_EPOCH;

    use rustls::client::danger::ServerCertVerifier;
    use rustls::pki_types::{ServerName, UnixTime};
    use wtransport::tls::Sha256Digest;
    use wtransport::tls::client::ServerHashVerification;

    use super::*;

    /// Whether a client whose clock reads `now` accepts it, by the rules that browsers have.
    fn is_accepted(certificate: &SelfSigned, hash: &str, now: SystemTime) -> bool {
        let hash = Sha256Digest::new(hex::decode(hash).unwrap().try_into().unwrap());
        let (leaf, name) = (&certificate.0.lock().key.cert[0], ServerName::try_from("a").unwrap());
        let now = UnixTime::since_unix_epoch(now.duration_since(UNIX_EPOCH).unwrap());
        ServerHashVerification::new([hash]).verify_server_cert(leaf, &[], &name, &[], now).is_ok()
    }

    #[test]
    fn whatever_is_offered_in_a_month_is_accepted_by_a_clock_five_days_off() {
        let start = SystemTime::now();
        let certificate = SelfSigned::new(start);
        let mut hashes = Vec::new();
        for now in (0..120).map(|quarters| start + DAY * quarters / 4) {
            let hash = certificate.hash(now);
            assert!(is_accepted(&certificate, &hash, now - DAY * 5));
            assert!(is_accepted(&certificate, &hash, now + DAY * 5));
            assert!(!is_accepted(&certificate, &hash, now + DAY * 8));
            hashes.push(hash);
        }
        hashes.dedup();
        assert_eq!(hashes.len(), 30);
    }

    #[test]
    fn it_is_renewed_when_the_clock_is_set_back() {
        let (start, corrected) = (SystemTime::now(), SystemTime::now() - DAY * 400);
        let certificate = SelfSigned::new(start);
        assert!(is_accepted(&certificate, &certificate.hash(corrected), corrected));
    }
}
