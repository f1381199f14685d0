//! Takes a listener's handshakes, within its limits.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use netrole::{Cause, Disconnect};
use netrole_io::{
    Entrance, Failure, Origins, PeerLimit, Spawner, Turn, finish_handshake, log_failure,
};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio_tungstenite::accept_hdr_async_with_config;
use tokio_tungstenite::tungstenite::handshake::server::Request;
use tokio_tungstenite::tungstenite::protocol::Role;

use super::proxies::Proxies;
use super::pump::{self, Pump, Socket};
use super::stream::ServerSide;
use crate::{Error, WebSocketConfig};

/// After a failure to accept, which is mostly for lack of file descriptors.
const PAUSE: Duration = Duration::from_millis(50);
const UPGRADE_REQUIRED: &[u8] = b"HTTP/1.1 426 Upgrade Required\r\n\
    Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
    Connection: upgrade, close\r\nContent-Type: text/plain\r\n\r\n\
    This port takes only WebSockets. A proxy must pass on the headers Upgrade and Connection.\n";

pub(crate) struct Acceptor {
    config: WebSocketConfig,
    side: ServerSide,
    handshakes: PeerLimit,
    /// Connections that have ended and wait for their peer to close. Each holds a file descriptor.
    closing: Arc<PeerLimit>,
    origins: Origins,
    proxies: Proxies,
    entrance: Entrance,
    spawner: Spawner,
}

impl Acceptor {
    pub(crate) fn new(
        config: &WebSocketConfig,
        side: ServerSide,
        entrance: Entrance,
        spawner: &Spawner,
    ) -> Result<Self, Error> {
        let limit = || PeerLimit::new(config.max_handshakes, config.max_handshakes_per_address);
        Ok(Self {
            config: config.clone(),
            side,
            handshakes: limit(),
            closing: Arc::new(limit()),
            origins: Origins::new(config.allowed_origins.as_deref()).map_err(Error::Origin)?,
            proxies: Proxies::new(&config.trusted_proxies)?,
            entrance,
            spawner: spawner.clone(),
        })
    }

    /// Runs until the listener is dropped.
    pub(crate) async fn run(self, listener: TcpListener) {
        let acceptor = Arc::new(self);
        loop {
            let accepted = tokio::select! {
                accepted = listener.accept() => accepted,
                () = acceptor.entrance.closed() => return,
            };
            let Ok((tcp, peer)) = accepted else {
                tokio::time::sleep(PAUSE).await;
                continue;
            };
            // All of a proxy's clients have its address until their headers have been read.
            let address = Some(peer.ip()).filter(|address| !acceptor.proxies.contains(*address));
            let Some(turn) = acceptor.handshakes.begin(address) else {
                log_failure(peer, &"too many are under way");
                continue;
            };
            let own = Arc::clone(&acceptor);
            acceptor.spawner.spawn(async move {
                let handshake = own.shake_hands(tcp, peer, turn);
                tokio::select! {
                    () = finish_handshake(peer, own.config.handshake_timeout, handshake) => {}
                    () = own.entrance.closed() => {}
                }
            });
        }
    }

    /// A peer that is refused still gets its WebSocket, since a browser does not show a page why a
    /// request was rejected.
    async fn shake_hands(
        &self,
        tcp: TcpStream,
        peer: SocketAddr,
        turn: Turn,
    ) -> Result<(), Failure> {
        let mut stream = self.side.open(tcp).await?;
        let mut client = Ok(peer);
        let read_headers = |request: &Request, response| {
            let headers = request.headers();
            client = self.origins.check(headers).and_then(|()| self.proxies.client(peer, headers));
            Ok(response)
        };
        let limits = Some(pump::limits());
        // It borrows the stream, so that a request for anything else can still be answered.
        let upgrade = accept_hdr_async_with_config(&mut stream, read_headers, limits);
        if let Err(error) = upgrade.await {
            _ = stream.write_all(UPGRADE_REQUIRED).await;
            _ = stream.shutdown().await;
            return Err(error.into());
        }
        let socket = Socket::from_raw_socket(stream, Role::Server, limits).await;

        let queues = pump::queues();
        let address = *client.as_ref().unwrap_or(&peer);
        let pump = Pump::new(queues.mailbox(), address, &self.config);
        let closing = Arc::clone(&self.closing);
        let linger = move || closing.begin(Some(address.ip()));
        let full = || Disconnect::new(Cause::Full, "too many connections wait for its next update");
        let place = client.and_then(|_| self.entrance.reserve().ok_or_else(full));
        self.spawner.admit(queues, place, turn, pump.run(socket, self.spawner.doorbell(), linger));
        Ok(())
    }
}
