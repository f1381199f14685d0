//! The server's socket.

use std::fmt::Display;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use netrole::transport::{Connection, Listener};
use netrole::{Cause, Disconnect};

use crate::protocol::Door;
use crate::socket::Port;
use crate::station::{Handle, Station, random};
use crate::{Error, UdpConfig, UdpConnection};

/// A socket that takes unencrypted connections, for [`netrole::Server::listen`].
#[derive(Debug)]
pub struct UdpListener {
    address: SocketAddr,
    is_open: Arc<AtomicBool>,
    handle: Arc<Handle>,
}

/// Listens on `address`. `[::]:port` takes both IPv6 and IPv4, and port 0 lets the system choose.
/// Beside QUIC, it needs a port of its own.
///
/// # Errors
///
/// If the address is bad or in use.
pub fn listen_unencrypted(address: impl ToSocketAddrs + Display) -> Result<UdpListener, Error> {
    UdpConfig::default().listen_unencrypted(address)
}

impl UdpConfig {
    /// [`listen_unencrypted`], with these settings.
    ///
    /// # Errors
    ///
    /// As for [`listen_unencrypted`].
    pub fn listen_unencrypted(
        &self,
        address: impl ToSocketAddrs + Display,
    ) -> Result<UdpListener, Error> {
        let bind_error = |error| Error::Bind(address.to_string(), error);
        let resolved = address.to_socket_addrs().map_err(bind_error)?.next();
        let resolved = resolved.ok_or_else(|| Error::Address(address.to_string()))?;
        let mut port = Port::bind(resolved, true).map_err(bind_error)?;
        let address = port.local_address().map_err(bind_error)?;
        let door = Door {
            secret: random().map_err(Error::System)?,
            max_connections: self.max_connections,
        };
        let (station, is_open) =
            (Station::new(Some(door), self.idle_timeout), Arc::new(AtomicBool::new(true)));
        let is_listening = Arc::clone(&is_open);
        let handle = Handle::start(station, move |station| {
            station.serve(&mut port, || {
                is_listening.load(Ordering::Relaxed) || !station.lock().peers.is_empty()
            });
        });
        Ok(UdpListener { address, is_open, handle: handle.map_err(Error::System)? })
    }
}

impl UdpListener {
    /// The address of the socket, with the port that the system chose.
    pub fn local_address(&self) -> SocketAddr {
        self.address
    }
}

impl Listener for UdpListener {
    fn accept(&mut self) -> Option<Box<dyn Connection>> {
        let (id, queues) = self.handle.station.lock().unaccepted.pop_front()?;
        Some(Box::new(UdpConnection::new(id, queues, Arc::clone(&self.handle))))
    }
}

impl Drop for UdpListener {
    fn drop(&mut self) {
        let (mut endpoint, now) = (self.handle.station.lock(), self.handle.station.now());
        endpoint.door.iter_mut().for_each(|door| door.max_connections = 0);
        while let Some((id, mut queues)) = endpoint.unaccepted.pop_front() {
            queues.close(&Disconnect::new(Cause::Shutdown, ""));
            endpoint.release(id, now);
        }
        self.is_open.store(false, Ordering::Relaxed);
    }
}
