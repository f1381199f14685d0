//! How a client knows that it has reached the right server.

use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{DigitallySignedStruct, SignatureScheme};
use rustls_platform_verifier::Verifier;

use crate::{Error, Fingerprint};

/// Which server certificates a client accepts.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trust {
    /// Exactly this one, whatever its name and dates.
    Pinned(Fingerprint),
    /// One for the host's name, from an authority that the operating system trusts.
    ///
    /// The first dial of a process loads the authorities, which takes up to 50 ms on Linux. On
    /// Android, the app must first set up `rustls-platform-verifier` as that crate describes.
    SystemRoots,
    /// Any. Whoever is on the path can then read and change everything, passwords included.
    DangerouslyAcceptAnyCertificate,
}

impl Trust {
    pub(crate) fn verifier(
        &self,
        provider: &Arc<CryptoProvider>,
    ) -> Result<Arc<dyn ServerCertVerifier>, Error> {
        let algorithms = provider.signature_verification_algorithms;
        Ok(match *self {
            Self::Pinned(fingerprint) => Arc::new(Pin { expected: Some(fingerprint), algorithms }),
            Self::DangerouslyAcceptAnyCertificate => Arc::new(Pin { expected: None, algorithms }),
            Self::SystemRoots => system_roots(provider)?,
        })
    }
}

/// Loading them takes tens of milliseconds, and a client that resumes dials inside its `update`.
fn system_roots(provider: &Arc<CryptoProvider>) -> Result<Arc<Verifier>, Error> {
    static LOADED: OnceLock<Arc<Verifier>> = OnceLock::new();
    if let Some(verifier) = LOADED.get() {
        return Ok(Arc::clone(verifier));
    }
    let verifier = Verifier::new(Arc::clone(provider)).map_err(Error::certificate)?;
    Ok(Arc::clone(LOADED.get_or_init(|| Arc::new(verifier))))
}

/// A certificate is public, so the handshake's signature must still be checked against it.
#[derive(Debug)]
struct Pin {
    expected: Option<Fingerprint>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pin {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match (Fingerprint::of(certificate), self.expected) {
            (found, Some(expected)) if found != expected => Err(rustls::Error::General(format!(
                "the server's fingerprint is {found}, not the pinned {expected}"
            ))),
            _ => Ok(ServerCertVerified::assertion()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        rustls::crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        rustls::crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_systems_roots_are_loaded_once() {
        match [(); 2].map(|()| system_roots(&crate::tls::provider())) {
            [Ok(first), Ok(second)] => assert!(Arc::ptr_eq(&first, &second)),
            // A machine without any roots.
            [first, _] => assert!(matches!(first, Err(Error::Certificate(_)))),
        }
    }
}
