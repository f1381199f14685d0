//! Takes a listener's handshakes, within its limits.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use netrole::{Cause, Disconnect};
use netrole_io::{Entrance, Handshakes, Origins, Spawner, Turn};
use tokio::net::{TcpListener, TcpStream};
use tokio_tungstenite::tungstenite::handshake::server::Request;

use super::proxies::Proxies;
use super::pump::{self, Pump};
use super::stream::ServerSide;
use crate::{Error, WebSocketConfig};

/// After a failure to accept, which is mostly for lack of file descriptors.
const PAUSE: Duration = Duration::from_millis(50);

pub(crate) struct Acceptor {
    config: WebSocketConfig,
    side: ServerSide,
    handshakes: Handshakes,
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
        Ok(Self {
            config: config.clone(),
            side,
            handshakes: Handshakes::new(config.max_handshakes, config.max_handshakes_per_address),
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
            let Some(turn) = acceptor.handshakes.begin(address) else { continue };
            let own = Arc::clone(&acceptor);
            acceptor.spawner.spawn(async move {
                tokio::select! {
                    _ = own.shake_hands(tcp, peer, turn) => {}
                    () = tokio::time::sleep(own.config.handshake_timeout) => {}
                    () = own.entrance.closed() => {}
                }
            });
        }
    }

    /// A peer that is refused still gets its WebSocket, since a browser does not show a page why a
    /// request was rejected.
    async fn shake_hands(&self, tcp: TcpStream, peer: SocketAddr, turn: Turn) -> Option<()> {
        let stream = self.side.open(tcp).await.ok()?;
        let mut client = Ok(peer);
        #[expect(clippy::result_large_err, reason = "the signature is tungstenite's")]
        let read_headers = |request: &Request, response| {
            let headers = request.headers();
            client = self.origins.check(headers).and_then(|()| self.proxies.client(peer, headers));
            Ok(response)
        };
        let accepting = tokio_tungstenite::accept_hdr_async_with_config(
            stream,
            read_headers,
            Some(pump::limits()),
        );
        let socket = accepting.await.ok()?;

        let queues = pump::queues();
        let pump = Pump::new(queues.mailbox(), *client.as_ref().unwrap_or(&peer), &self.config);
        let full = || Disconnect::new(Cause::Full, "too many connections wait for its next update");
        let place = client.and_then(|_| self.entrance.reserve().ok_or_else(full));
        self.spawner.admit(queues, place, turn, pump.run(socket, self.spawner.doorbell()));
        Some(())
    }
}
