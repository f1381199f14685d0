//! Certificates, and the settings of rustls.

#[cfg(feature = "webtransport")]
mod browser_pins;
mod fingerprint;
mod identity;
mod slot;
mod trust;

use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::{ClientConfig, NamedGroup, ServerConfig};

#[cfg(feature = "webtransport")]
pub use browser_pins::BrowserPins;
pub use fingerprint::Fingerprint;
pub use identity::Identity;
pub use slot::IdentitySlot;
pub use trust::Trust;

use crate::Error;

/// The protocol that TLS negotiates.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Alpn {
    /// It has no version: netrole's own handshake compares those, and can say how they differ.
    Native,
    /// For WebTransport.
    Http3,
    /// For a WebSocket.
    Http1,
}

impl Alpn {
    pub(crate) fn id(self) -> &'static [u8] {
        match self {
            Self::Native => b"netrole",
            Self::Http3 => b"h3",
            Self::Http1 => b"http/1.1",
        }
    }
}

/// Named explicitly: automatic selection panics if a game's build has two providers.
fn provider() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "its replacement is in a crate for the next version of rustls")]
    let mut provider = rustls::crypto::ring::default_provider();
    // P-384 takes milliseconds a handshake, and is chosen whenever it is on the list.
    provider.kx_groups.retain(|group| group.name() != NamedGroup::secp384r1);
    Arc::new(provider)
}

pub(crate) fn server(identity: &IdentitySlot, alpns: &[Alpn]) -> Result<ServerConfig, Error> {
    let builder = ServerConfig::builder_with_provider(provider())
        .with_protocol_versions(&[&rustls::version::TLS13]);
    let mut tls = builder
        .map_err(Error::certificate)?
        .with_no_client_auth()
        .with_cert_resolver(identity.resolver());
    tls.alpn_protocols = alpns.iter().map(|alpn| alpn.id().to_vec()).collect();
    Ok(tls)
}

pub(crate) fn client(trust: &Trust, alpn: Alpn) -> Result<ClientConfig, Error> {
    let provider = provider();
    let verifier = trust.verifier(&provider)?;
    let builder = ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(&[&rustls::version::TLS13]);
    let mut tls = builder
        .map_err(Error::certificate)?
        .dangerous()
        .with_custom_certificate_verifier(verifier)
        .with_no_client_auth();
    tls.alpn_protocols = vec![alpn.id().to_vec()];
    Ok(tls)
}

/// The same certificates and trust over TCP, for `netrole-websocket`. This has no stable API.
pub mod over_tcp {
    use super::*;

    /// The settings of a listener, and the way to replace its certificate.
    pub fn server(identity: &Identity) -> Result<(ServerConfig, IdentitySlot), Error> {
        let slot = IdentitySlot::new(identity);
        Ok((super::server(&slot, &[Alpn::Http1])?, slot))
    }

    /// The settings of a client.
    pub fn client(trust: &Trust) -> Result<ClientConfig, Error> {
        super::client(trust, Alpn::Http1)
    }
}
