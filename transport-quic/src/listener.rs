//! The server's socket.

use std::fmt::Display;
use std::io::{self, Write};
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;

use netrole::transport::{Connection, Listener};
use netrole::{Cause, Disconnect};
use tokio::sync::mpsc;

use crate::io::endpoint;
use crate::io::handshakes::Handshakes;
use crate::io::mailbox::Mailbox;
use crate::io::pump::Pump;
use crate::io::thread::{IoThread, Spawner};
use crate::{Error, Fingerprint, Identity, IdentitySlot, QuicConfig, QuicConnection};

/// With more handshakes than this under way, a peer must first prove that its address is its own.
const MAX_UNVALIDATED_HANDSHAKES: u16 = 64;
/// Connections that wait for the server's next update, besides those in their handshake.
const MAX_UNACCEPTED: usize = 1024;

/// A UDP socket that takes QUIC connections, for [`netrole::Server::listen`].
#[derive(Debug)]
pub struct QuicListener {
    accepted: mpsc::Receiver<Arc<Mailbox>>,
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
        let (config, thread) =
            (endpoint::server_config(&identity, self)?, IoThread::start("netrole-server")?);
        let endpoint = {
            let _runtime = thread.spawner.enter();
            endpoint::bind(resolved, Some(config)).map_err(bind_error)?
        };
        let (sender, accepted) = mpsc::channel(usize::from(self.max_handshakes) + MAX_UNACCEPTED);
        let address = endpoint.local_addr().map_err(bind_error)?;
        thread.spawner.spawn(accept_all(endpoint, self.clone(), sender, thread.spawner.clone()));
        Ok(QuicListener { accepted, address, identity, thread })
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

async fn accept_all(
    endpoint: quinn::Endpoint,
    config: QuicConfig,
    accepted: mpsc::Sender<Arc<Mailbox>>,
    spawner: Spawner,
) {
    let QuicConfig {
        handshake_timeout, datagrams, max_handshakes, max_handshakes_per_address, ..
    } = config;
    // Forged addresses must not use up the turns of real ones.
    let max_unvalidated =
        MAX_UNVALIDATED_HANDSHAKES.min(max_handshakes.min(max_handshakes_per_address) / 2);
    let handshakes = Handshakes::default();
    loop {
        let incoming = tokio::select! {
            Some(incoming) = endpoint.accept() => incoming,
            () = accepted.closed() => break,
        };
        if handshakes.count() >= max_unvalidated && !incoming.remote_address_validated() {
            // It fails only for a peer that has already been asked.
            let _ = incoming.retry();
            continue;
        }
        let (Some(turn), Ok(place)) = (
            handshakes.begin(incoming.remote_address().ip(), &config),
            accepted.clone().try_reserve_owned(),
        ) else {
            incoming.refuse();
            continue;
        };
        spawner.spawn(async move {
            let Ok(Ok(connection)) =
                tokio::time::timeout(handshake_timeout, incoming.into_future()).await
            else {
                return;
            };
            drop(turn);
            let mailbox = Arc::new(Mailbox::default());
            let pump = Pump::new(connection, Arc::clone(&mailbox), datagrams);
            if place.send(Arc::clone(&mailbox)).is_closed() {
                mailbox.end(Disconnect::new(Cause::Shutdown, ""));
            }
            pump.run().await;
        });
    }
    endpoint.set_server_config(None);
    endpoint.wait_idle().await;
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
}

impl Listener for QuicListener {
    fn accept(&mut self) -> Option<Box<dyn Connection>> {
        Some(Box::new(QuicConnection::new(
            self.accepted.try_recv().ok()?,
            Arc::clone(&self.thread),
        )))
    }
}

impl Drop for QuicListener {
    fn drop(&mut self) {
        self.accepted.close();
        while let Ok(mailbox) = self.accepted.try_recv() {
            mailbox.end(Disconnect::new(Cause::Shutdown, ""));
        }
    }
}
