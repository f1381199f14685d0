//! How a client knows that it has reached the right server.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{DigitallySignedStruct, SignatureScheme};

use crate::{Error, Fingerprint};

/// Which server certificates a client accepts.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trust {
    /// Exactly this one, whatever its name and dates.
    Pinned(Fingerprint),
    /// One for the host's name, from an authority that the operating system trusts.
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
            Self::SystemRoots => Arc::new(
                rustls_platform_verifier::Verifier::new(Arc::clone(provider))
                    .map_err(Error::certificate)?,
            ),
        })
    }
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
