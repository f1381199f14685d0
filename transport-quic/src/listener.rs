//! The server's socket.

use std::fmt::Display;
use std::io::{self, Write};
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use netrole::transport::{Connection, Listener};
use netrole::{Cause, Disconnect};
use tokio::sync::{Semaphore, mpsc};

use crate::connection::Mailbox;
use crate::io_thread::{IoThread, Spawner};
use crate::settings::{self, MAX_HANDSHAKES};
use crate::{Error, Fingerprint, Identity, QuicConnection, pump};

/// With more handshakes than this under way, a peer must first prove that its address is its own.
const MAX_UNVALIDATED_HANDSHAKES: usize = 64;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// A UDP socket that takes QUIC connections, for [`netrole::Server::listen`].
#[derive(Debug)]
pub struct QuicListener {
    accepted: mpsc::Receiver<Arc<Mailbox>>,
    address: SocketAddr,
    fingerprint: Fingerprint,
    thread: Arc<IoThread>,
}

/// Listens on `address`. `[::]:port` takes both IPv6 and IPv4, and port 0 lets the system choose.
///
/// # Errors
///
/// If the address is bad or in use, or the identity's key does not match its certificate.
pub fn listen(
    address: impl ToSocketAddrs + Display,
    identity: &Identity,
) -> Result<QuicListener, Error> {
    let bind_error = |error| Error::Bind(address.to_string(), error);
    let resolved = address.to_socket_addrs().map_err(bind_error)?.next();
    let resolved = resolved.ok_or_else(|| Error::Address(address.to_string()))?;
    let (config, thread) = (settings::server(identity)?, IoThread::start("netrole-server")?);
    let endpoint = {
        let _runtime = thread.spawner.enter();
        settings::endpoint(resolved, Some(config)).map_err(bind_error)?
    };
    let (sender, accepted) = mpsc::channel(MAX_HANDSHAKES);
    let address = endpoint.local_addr().map_err(bind_error)?;
    thread.spawner.spawn(accept_all(endpoint, sender, thread.spawner.clone()));
    Ok(QuicListener { accepted, address, fingerprint: identity.fingerprint(), thread })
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
        listener.fingerprint
    );
    Ok(listener)
}

async fn accept_all(
    endpoint: quinn::Endpoint,
    accepted: mpsc::Sender<Arc<Mailbox>>,
    spawner: Spawner,
) {
    let handshakes = Arc::new(Semaphore::new(MAX_HANDSHAKES));
    loop {
        let incoming = tokio::select! {
            Some(incoming) = endpoint.accept() => incoming,
            () = accepted.closed() => break,
        };
        let is_busy = MAX_HANDSHAKES - handshakes.available_permits() >= MAX_UNVALIDATED_HANDSHAKES;
        if is_busy && !incoming.remote_address_validated() {
            // It fails only for a peer that has already been asked.
            let _ = incoming.retry();
            continue;
        }
        let (Ok(turn), Ok(place)) =
            (Arc::clone(&handshakes).try_acquire_owned(), accepted.clone().try_reserve_owned())
        else {
            incoming.refuse();
            continue;
        };
        spawner.spawn(async move {
            let Ok(Ok(connection)) =
                tokio::time::timeout(HANDSHAKE_TIMEOUT, incoming.into_future()).await
            else {
                return;
            };
            drop(turn);
            let mailbox = Arc::new(Mailbox::default());
            pump::note_path(&connection, &mailbox);
            if place.send(Arc::clone(&mailbox)).is_closed() {
                mailbox.end(Disconnect::new(Cause::Shutdown, ""));
            }
            pump::run(connection, &mailbox).await;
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
        self.fingerprint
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
