//! The identity that a listener shows, which may change while it runs.

use std::sync::{Arc, Mutex};

use netrole_io::lock;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

#[cfg(feature = "webtransport")]
use super::{Alpn, BrowserPins};
use super::{Fingerprint, Identity};

/// Replaces a running listener's certificate. Clones share the listener.
#[derive(Clone, Debug)]
pub struct IdentitySlot(Arc<Resolver>);

#[derive(Debug)]
struct Resolver {
    identity: Mutex<Identity>,
    /// Browsers get certificates of their own, so that a native client's pin outlasts those.
    #[cfg(feature = "webtransport")]
    for_browsers: std::sync::OnceLock<BrowserPins>,
}

impl ResolvesServerCert for Resolver {
    #[cfg_attr(not(feature = "webtransport"), expect(unused_variables))]
    fn resolve(&self, hello: ClientHello) -> Option<Arc<CertifiedKey>> {
        #[cfg(feature = "webtransport")]
        if let Some(pins) = self.for_browsers.get()
            && hello.alpn().is_some_and(|mut offered| offered.any(|id| id == Alpn::Http3.id()))
        {
            let [current, _] = pins.identities();
            return Some(current.0);
        }
        Some(Arc::clone(&lock(&self.identity).0))
    }
}

impl IdentitySlot {
    pub(crate) fn new(identity: &Identity) -> Self {
        Self(Arc::new(Resolver {
            identity: Mutex::new(identity.clone()),
            #[cfg(feature = "webtransport")]
            for_browsers: std::sync::OnceLock::new(),
        }))
    }

    /// New connections are shown `identity`. Those that exist carry on.
    pub fn replace(&self, identity: &Identity) {
        lock(&self.0.identity).clone_from(identity);
    }

    pub(crate) fn fingerprint(&self) -> Fingerprint {
        lock(&self.0.identity).fingerprint()
    }

    /// Keeps the first that it is given.
    #[cfg(feature = "webtransport")]
    pub(crate) fn show_browsers(&self, pins: BrowserPins) -> BrowserPins {
        self.0.for_browsers.get_or_init(|| pins).clone()
    }

    pub(super) fn resolver(&self) -> Arc<dyn ResolvesServerCert> {
        self.0.clone()
    }
}
