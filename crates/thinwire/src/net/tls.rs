use std::sync::Arc;

use anyhow::{Context, ensure};
use parking_lot::RwLock;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use tokio_rustls::TlsAcceptor;

use crate::config::TlsFiles;
use crate::config::settings::{TLS_CERT_FILE, TLS_KEY_FILE};

/// The server's certificate, which can be replaced while connections stay open.
#[derive(Debug)]
pub struct Tls {
    files: TlsFiles,
    current: RwLock<Arc<CertifiedKey>>,
}

impl Tls {
    pub fn new(files: TlsFiles) -> anyhow::Result<Arc<Self>> {
        Ok(Arc::new(Self { current: RwLock::new(load(&files)?), files }))
    }

    /// Reads the files again. If they are wrong, the certificate in use stays.
    pub fn reload(&self) -> anyhow::Result<()> {
        *self.current.write() = load(&self.files)?;
        Ok(())
    }

    pub fn acceptor(self: &Arc<Self>) -> TlsAcceptor {
        let config = rustls::ServerConfig::builder_with_provider(provider().into())
            .with_safe_default_protocol_versions()
            .expect("ring supports the default versions")
            .with_no_client_auth()
            .with_cert_resolver(self.clone());
        Arc::new(config).into()
    }
}

impl ResolvesServerCert for Tls {
    fn resolve(&self, hello: ClientHello) -> Option<Arc<CertifiedKey>> {
        match (&self.files.server_name, hello.server_name()) {
            (Some(ours), Some(wanted)) if !ours.eq_ignore_ascii_case(wanted) => None,
            _ => Some(self.current.read().clone()),
        }
    }
}

fn load(files: &TlsFiles) -> anyhow::Result<Arc<CertifiedKey>> {
    let about_chain = || format!("{TLS_CERT_FILE}: cannot use {}", files.certificate.display());
    let about_key = || format!("{TLS_KEY_FILE}: cannot use {}", files.key.display());
    let chain = CertificateDer::pem_file_iter(&files.certificate).with_context(about_chain)?;
    let chain: Vec<_> = chain.collect::<Result<_, _>>().with_context(about_chain)?;
    ensure!(!chain.is_empty(), "{}: it holds no PEM certificate", about_chain());
    let key = PrivateKeyDer::from_pem_file(&files.key).with_context(about_key)?;
    let certified = CertifiedKey::from_der(chain, key, &provider());
    Ok(certified.with_context(|| format!("{} with this certificate", about_key()))?.into())
}

#[allow(
    deprecated,
    reason = "it lacks post-quantum key exchange, but builds with a C compiler alone"
)]
fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}
