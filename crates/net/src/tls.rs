//! The server's TLS certificate.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use parking_lot::RwLock;
use rustls::client::verify_server_name;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::server::{ClientHello, ParsedCertificate, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use tokio_rustls::TlsAcceptor;

/// Where the server's certificate is.
#[derive(Debug, Clone)]
pub struct TlsFiles {
    /// A PEM certificate chain.
    pub certificate: PathBuf,
    /// Its PEM private key.
    pub key: PathBuf,
    /// If set, clients that ask for any other host are refused.
    pub server_name: Option<String>,
}

/// Which of the files cannot be used, and why.
#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    /// The certificate chain.
    #[error(transparent)]
    Certificate(anyhow::Error),
    /// The key, by itself or with that certificate.
    #[error(transparent)]
    Key(anyhow::Error),
}

/// The server's certificate, which can be replaced while connections stay open.
#[derive(Debug)]
pub struct Tls {
    files: TlsFiles,
    current: RwLock<Arc<CertifiedKey>>,
}

impl Tls {
    /// Reads the files.
    pub fn new(files: TlsFiles) -> Result<Arc<Self>, TlsError> {
        Ok(Arc::new(Self { current: RwLock::new(load(&files)?), files }))
    }

    /// Reads the files again. If they are wrong, the certificate in use stays.
    pub fn reload(&self) -> Result<(), TlsError> {
        *self.current.write() = load(&self.files)?;
        Ok(())
    }

    /// Whether a client that asks for this host, as a URL has it, would get a certificate that
    /// names it.
    pub(crate) fn is_for(&self, host: &str) -> bool {
        let is_served =
            self.files.server_name.as_ref().is_none_or(|it| it.eq_ignore_ascii_case(host));
        let (current, name) =
            (self.current.read(), ServerName::try_from(host.trim_matches(['[', ']'])));
        let leaf = ParsedCertificate::try_from(&current.cert[0]);
        is_served
            && matches!((leaf, name), (Ok(leaf), Ok(name)) if verify_server_name(&leaf, &name).is_ok())
    }

    /// An acceptor that always shows the latest certificate.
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

fn load(files: &TlsFiles) -> Result<Arc<CertifiedKey>, TlsError> {
    let about = |file: &Path| format!("cannot use {}", file.display());
    let chain = read_chain(&files.certificate).with_context(|| about(&files.certificate));
    let chain = chain.map_err(TlsError::Certificate)?;
    let key = PrivateKeyDer::from_pem_file(&files.key).with_context(|| about(&files.key));
    let certified = CertifiedKey::from_der(chain, key.map_err(TlsError::Key)?, &provider())
        .with_context(|| format!("{} with this certificate", about(&files.key)));
    Ok(certified.map_err(TlsError::Key)?.into())
}

fn read_chain(file: &Path) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let chain: Vec<_> = CertificateDer::pem_file_iter(file)?.collect::<Result<_, _>>()?;
    ensure!(!chain.is_empty(), "it holds no PEM certificate");
    Ok(chain)
}

#[allow(
    deprecated,
    reason = "it lacks post-quantum key exchange, but builds with a C compiler alone"
)]
pub(crate) fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}
