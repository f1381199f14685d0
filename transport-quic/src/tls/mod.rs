//! Certificates, and the settings of rustls.

mod fingerprint;
mod identity;
mod slot;
mod trust;

use std::sync::Arc;

use quinn::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use rustls::NamedGroup;
use rustls::crypto::CryptoProvider;

pub use fingerprint::Fingerprint;
pub use identity::Identity;
pub use slot::IdentitySlot;
pub use trust::Trust;

use crate::Error;

/// netrole's own handshake compares versions, and can say how they differ.
const ALPN: &[u8] = b"netrole";

/// Named explicitly: automatic selection panics if a game's build has two providers.
fn provider() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "its replacement is in a crate for the next version of rustls")]
    let mut provider = rustls::crypto::ring::default_provider();
    // P-384 takes milliseconds a handshake, and is chosen whenever it is on the list.
    provider.kx_groups.retain(|group| group.name() != NamedGroup::secp384r1);
    Arc::new(provider)
}

pub(crate) fn server(identity: &IdentitySlot) -> Result<Arc<QuicServerConfig>, Error> {
    let builder = rustls::ServerConfig::builder_with_provider(provider())
        .with_protocol_versions(&[&rustls::version::TLS13]);
    let mut tls = builder
        .map_err(Error::certificate)?
        .with_no_client_auth()
        .with_cert_resolver(identity.resolver());
    tls.alpn_protocols = vec![ALPN.to_vec()];
    QuicServerConfig::try_from(tls).map(Arc::new).map_err(Error::certificate)
}

pub(crate) fn client(trust: &Trust) -> Result<Arc<QuicClientConfig>, Error> {
    let provider = provider();
    let verifier = trust.verifier(&provider)?;
    let builder = rustls::ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(&[&rustls::version::TLS13]);
    let mut tls = builder
        .map_err(Error::certificate)?
        .dangerous()
        .with_custom_certificate_verifier(verifier)
        .with_no_client_auth();
    tls.alpn_protocols = vec![ALPN.to_vec()];
    QuicClientConfig::try_from(tls).map(Arc::new).map_err(Error::certificate)
}
