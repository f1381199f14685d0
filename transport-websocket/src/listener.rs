//! The server's socket.

use std::fmt::Display;
use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;

use netrole::transport::{Connection, Listener};
use netrole_io::{Backlog, IoThread};
use tokio::net::TcpListener;

use crate::io::accept::Acceptor;
use crate::io::stream::ServerSide;
use crate::{Error, WebSocketConfig, WebSocketConnection};
#[cfg(feature = "tls")]
use crate::{Identity, IdentitySlot};

/// Connections that the system holds until the IO thread takes them.
const SYSTEM_BACKLOG: i32 = 1024;

/// A TCP socket that takes WebSockets on any path, for [`netrole::Server::listen`].
#[derive(Debug)]
pub struct WebSocketListener {
    backlog: Backlog,
    address: SocketAddr,
    #[cfg(feature = "tls")]
    identity: Option<IdentitySlot>,
    thread: Arc<IoThread>,
}

/// Listens for `ws://`, which is for a LAN or for a proxy that adds TLS. `[::]:port` takes both
/// IPv6 and IPv4, and port 0 lets the system choose.
///
/// # Errors
///
/// If the address is bad or in use.
pub fn listen_unencrypted(
    address: impl ToSocketAddrs + Display,
) -> Result<WebSocketListener, Error> {
    WebSocketConfig::default().listen_unencrypted(address)
}

/// Listens for `wss://`. A browser cannot pin a certificate here, so it needs a real one.
///
/// ```
/// use netrole_websocket::{Identity, Trust};
///
/// let identity = Identity::self_signed()?;
/// let listener = netrole_websocket::listen("127.0.0.1:0", &identity)?;
/// let url = format!("wss://{}", listener.local_address());
/// let connection = netrole_websocket::connect(&url, Trust::Pinned(identity.fingerprint()))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// If the address is bad or in use.
#[cfg(feature = "tls")]
pub fn listen(
    address: impl ToSocketAddrs + Display,
    identity: &Identity,
) -> Result<WebSocketListener, Error> {
    WebSocketConfig::default().listen(address, identity)
}

impl WebSocketConfig {
    /// [`listen_unencrypted`], with these settings.
    ///
    /// # Errors
    ///
    /// If the address is bad or in use, or an origin or a proxy is miswritten.
    pub fn listen_unencrypted(
        &self,
        address: impl ToSocketAddrs + Display,
    ) -> Result<WebSocketListener, Error> {
        WebSocketListener::start(self, address, ServerSide::Plain)
    }

    /// [`listen`], with these settings.
    ///
    /// # Errors
    ///
    /// If the address is bad or in use, or an origin or a proxy is miswritten.
    #[cfg(feature = "tls")]
    pub fn listen(
        &self,
        address: impl ToSocketAddrs + Display,
        identity: &Identity,
    ) -> Result<WebSocketListener, Error> {
        let (tls, slot) = netrole_quic::__tls_over_tcp::server(identity).map_err(Error::Tls)?;
        let listener =
            WebSocketListener::start(self, address, ServerSide::Tls(Arc::new(tls).into()))?;
        Ok(WebSocketListener { identity: Some(slot), ..listener })
    }
}

/// Must be called inside the IO thread's runtime.
fn bind(address: impl ToSocketAddrs) -> io::Result<TcpListener> {
    let address = address.to_socket_addrs()?.next().ok_or(io::ErrorKind::AddrNotAvailable)?;
    let socket = netrole_io::socket(address, socket2::Type::STREAM)?;
    // Or a server that restarts waits a minute for its port. Windows would let it steal another's.
    socket.set_reuse_address(cfg!(unix))?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(SYSTEM_BACKLOG)?;
    TcpListener::from_std(socket.into())
}

impl WebSocketListener {
    fn start(
        config: &WebSocketConfig,
        address: impl ToSocketAddrs + Display,
        side: ServerSide,
    ) -> Result<Self, Error> {
        let thread = IoThread::for_listener(config.io_threads.into()).map_err(Error::Thread)?;
        let (backlog, entrance) = Backlog::new(config.max_handshakes);
        let acceptor = Acceptor::new(config, side, entrance, thread.spawner())?;
        let bind_error = |error| Error::Bind(address.to_string(), error);
        let listener = {
            let _runtime = thread.spawner().enter();
            bind(&address).map_err(bind_error)?
        };
        let address = listener.local_addr().map_err(bind_error)?;
        thread.spawner().spawn(acceptor.run(listener));
        Ok(Self {
            backlog,
            address,
            #[cfg(feature = "tls")]
            identity: None,
            thread,
        })
    }

    /// The address of the socket, with the port that the system chose.
    pub fn local_address(&self) -> SocketAddr {
        self.address
    }

    /// Keep this to renew the certificate once the server has the listener. A plain one has none.
    #[cfg(feature = "tls")]
    pub fn identity_slot(&self) -> Option<IdentitySlot> {
        self.identity.clone()
    }
}

impl Listener for WebSocketListener {
    fn accept(&mut self) -> Option<Box<dyn Connection>> {
        Some(Box::new(WebSocketConnection::new(self.backlog.accept()?, &self.thread)))
    }
}
