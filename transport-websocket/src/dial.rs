//! Reaches a server.

use std::net::SocketAddr;

use netrole::Disconnect;
use netrole_io::{Dials, IoThread, dial_addresses, unreachable};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::http::Uri;

#[cfg(feature = "tls")]
use crate::Trust;
use crate::io::pump::{self, Pump, Socket};
use crate::io::stream::ClientSide;
use crate::{Error, WebSocketConfig, WebSocketConnection};

/// Starts to connect to a `ws://` URL, and returns at once. If the server cannot be reached, the
/// client ends with that as its reason. **Nothing is encrypted.**
///
/// # Errors
///
/// If `url` is not such a URL.
pub fn connect_unencrypted(url: &str) -> Result<WebSocketConnection, Error> {
    WebSocketConfig::default().connect_unencrypted(url)
}

/// Starts to connect to a `wss://` URL, and returns at once. If the server cannot be reached or
/// trusted, the client ends with that as its reason.
///
/// # Errors
///
/// If `url` is not such a URL, or the system's roots are wanted and cannot be loaded.
#[cfg(feature = "tls")]
pub fn connect(url: &str, trust: Trust) -> Result<WebSocketConnection, Error> {
    WebSocketConfig::default().connect(url, trust)
}

struct Target {
    uri: Uri,
    host: String,
    port: u16,
}

impl Target {
    fn parse(url: &str, scheme: &str, default_port: u16) -> Option<Self> {
        let uri = url.parse::<Uri>().ok().filter(|uri| uri.scheme_str() == Some(scheme))?;
        let host = uri.host().filter(|host| !host.is_empty())?;
        // `Uri` takes a port that is no number for none.
        let port = match uri.authority()?.as_str().strip_prefix(host)? {
            "" => default_port,
            _ => uri.port_u16().filter(|port| *port != 0)?,
        };
        Some(Self { host: host.trim_matches(['[', ']']).to_owned(), port, uri })
    }

    async fn shake_hands(self, side: ClientSide) -> Result<(Socket, SocketAddr), Disconnect> {
        let attempt = async |address| {
            let tcp = TcpStream::connect(address).await;
            Ok((tcp.map_err(|error| unreachable(format!("TCP to {address}: {error}")))?, address))
        };
        let (tcp, address) = dial_addresses(&self.host, self.port, attempt).await?;
        let stream = side.open(tcp).await?;
        let upgrade =
            tokio_tungstenite::client_async_with_config(self.uri, stream, Some(pump::limits()));
        let (socket, _) = upgrade
            .await
            .map_err(|error| unreachable(format!("{address} did not open a WebSocket: {error}")))?;
        Ok((socket, address))
    }
}

impl WebSocketConfig {
    /// [`connect_unencrypted`], with these settings.
    ///
    /// # Errors
    ///
    /// As for [`connect_unencrypted`].
    pub fn connect_unencrypted(&self, url: &str) -> Result<WebSocketConnection, Error> {
        let bad_url = || Error::Url { url: url.to_owned(), scheme: "ws" };
        self.dial(Target::parse(url, "ws", 80).ok_or_else(bad_url)?, ClientSide::Plain)
    }

    /// [`connect`], with these settings.
    ///
    /// # Errors
    ///
    /// As for [`connect`].
    #[cfg(feature = "tls")]
    pub fn connect(&self, url: &str, trust: Trust) -> Result<WebSocketConnection, Error> {
        let bad_url = || Error::Url { url: url.to_owned(), scheme: "wss" };
        let target = Target::parse(url, "wss", 443).ok_or_else(bad_url)?;
        let name = target.host.clone().try_into().map_err(|_| bad_url())?;
        let tls = netrole_quic::__tls_over_tcp::client(&trust).map_err(Error::Tls)?;
        self.dial(target, ClientSide::Tls(std::sync::Arc::new(tls).into(), name))
    }

    fn dial(&self, target: Target, side: ClientSide) -> Result<WebSocketConnection, Error> {
        let thread = IoThread::for_clients().map_err(Error::Thread)?;
        let (queues, doorbell) = (pump::queues(), thread.spawner().doorbell());
        let (mailbox, config) = (queues.mailbox(), self.clone());
        thread.spawner().spawn(async move {
            let dials = Dials::to("the WebSocket", &target.host, target.port);
            let handshake = Box::pin(target.shake_hands(side));
            let opened = dials.shake_hands(&mailbox, config.handshake_timeout, handshake);
            if let Some((socket, peer)) = opened.await {
                Pump::new(mailbox, peer, &config).run(socket, doorbell, || Some(())).await;
            }
        });
        Ok(WebSocketConnection::new(queues, &thread))
    }
}
