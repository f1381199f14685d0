//! The server's socket.

use std::fmt::Display;
use std::io::{self, Write};
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;

use netrole::transport::{Connection, Listener};
use netrole_io::{Backlog, IoThread};

use crate::io::accept::Acceptor;
use crate::io::endpoint;
use crate::{Error, Fingerprint, Identity, IdentitySlot, QuicConfig, QuicConnection};

/// A UDP socket that takes QUIC connections, for [`netrole::Server::listen`]. With the feature
/// `webtransport` it takes browsers too.
#[derive(Debug)]
pub struct QuicListener {
    backlog: Backlog,
    address: SocketAddr,
    identity: IdentitySlot,
    thread: Arc<IoThread>,
}

/// Listens on `address`. `[::]:port` takes both IPv6 and IPv4, and port 0 lets the system choose.
///
/// # Errors
///
/// If the address is bad or in use.
pub fn listen(
    address: impl ToSocketAddrs + Display,
    identity: &Identity,
) -> Result<QuicListener, Error> {
    QuicConfig::default().listen(address, identity)
}

impl QuicConfig {
    /// [`listen`], with these settings.
    ///
    /// # Errors
    ///
    /// As for [`listen`].
    pub fn listen(
        &self,
        address: impl ToSocketAddrs + Display,
        identity: &Identity,
    ) -> Result<QuicListener, Error> {
        let bind_error = |error| Error::Bind(address.to_string(), error);
        let resolved = address.to_socket_addrs().map_err(bind_error)?.next();
        let resolved = resolved.ok_or_else(|| Error::Address(address.to_string()))?;
        let identity = IdentitySlot::new(identity);
        let config = endpoint::server_config(&identity, self)?;
        let thread = IoThread::for_listener(self.io_threads.into()).map_err(Error::Thread)?;
        let (backlog, entrance) = Backlog::new(self.max_handshakes);
        let acceptor = Acceptor::new(self, entrance, thread.spawner())?;
        let endpoint = {
            let _runtime = thread.spawner().enter();
            endpoint::bind(resolved, Some(config)).map_err(bind_error)?
        };
        let address = endpoint.local_addr().map_err(bind_error)?;
        thread.spawner().spawn(acceptor.run(endpoint));
        Ok(QuicListener { backlog, address, identity, thread })
    }
}

/// Listens with a new self-signed certificate, and prints its fingerprint to standard error for
/// clients to pin. It is for development: the fingerprint is new each time.
///
/// # Errors
///
/// If the address is bad or in use.
pub fn listen_self_signed(address: impl ToSocketAddrs + Display) -> Result<QuicListener, Error> {
    let listener = listen(address, &Identity::self_signed()?)?;
    // A closed stream is no reason to fail.
    let _ = writeln!(
        io::stderr(),
        "listening on {} with the fingerprint {}",
        listener.address,
        listener.fingerprint()
    );
    Ok(listener)
}

impl QuicListener {
    /// The address of the socket, with the port that the system chose.
    pub fn local_address(&self) -> SocketAddr {
        self.address
    }

    /// What clients give to [`Trust::Pinned`](crate::Trust::Pinned).
    pub fn fingerprint(&self) -> Fingerprint {
        self.identity.fingerprint()
    }

    /// Keep this to renew the certificate once the server has the listener.
    pub fn identity_slot(&self) -> IdentitySlot {
        self.identity.clone()
    }

    /// Shows browsers short-lived certificates that they can pin, and renews those. It is for
    /// development, or a server without a domain. Native clients still get the listener's own,
    /// and browsers no longer do, even if it is a real one.
    ///
    /// # Errors
    ///
    /// If the system gives no random numbers.
    #[cfg(feature = "webtransport")]
    #[doc(alias = "serverCertificateHashes")]
    pub fn self_sign_for_browsers(&self) -> Result<crate::BrowserPins, Error> {
        Ok(self.identity.show_browsers(crate::BrowserPins::new()?))
    }
}

impl Listener for QuicListener {
    fn accept(&mut self) -> Option<Box<dyn Connection>> {
        Some(Box::new(QuicConnection::new(self.backlog.accept()?, &self.thread)))
    }
}
