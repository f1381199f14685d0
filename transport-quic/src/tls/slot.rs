//! The identity that a listener shows, which may change while it runs.

use std::sync::{Arc, Mutex};

use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

use super::{Fingerprint, Identity};
use crate::io::lock;

/// Replaces a running listener's certificate. Clones share the listener.
#[derive(Clone, Debug)]
pub struct IdentitySlot(Arc<Resolver>);

#[derive(Debug)]
struct Resolver(Mutex<Identity>);

impl ResolvesServerCert for Resolver {
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        Some(Arc::clone(&lock(&self.0).0))
    }
}

impl IdentitySlot {
    pub(crate) fn new(identity: &Identity) -> Self {
        Self(Arc::new(Resolver(Mutex::new(identity.clone()))))
    }

    /// New connections are shown `identity`. Those that exist carry on.
    pub fn replace(&self, identity: &Identity) {
        lock(&self.0.0).clone_from(identity);
    }

    pub(crate) fn fingerprint(&self) -> Fingerprint {
        lock(&self.0.0).fingerprint()
    }

    pub(super) fn resolver(&self) -> Arc<dyn ResolvesServerCert> {
        self.0.clone()
    }
}
