//! Reaches a server.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use netrole::{Cause, Disconnect};
use netrole_io::{Dials, IoThread, dial_addresses, unreachable};
use quinn::{ConnectionError, TransportErrorCode};
use rustls::pki_types::ServerName;

use crate::io::endpoint;
use crate::io::pump::{self, Pump};
use crate::io::session::{Session, explain};
use crate::tls::Alpn;
use crate::{Error, QuicConfig, QuicConnection, Trust};

/// Starts to connect to `host:port`, and returns at once. If the name does not resolve or the
/// server cannot be reached or trusted, the client ends with that as its reason.
///
/// # Errors
///
/// If `address` is not a host and a port, or the system's roots are wanted and cannot be loaded.
pub fn connect(address: &str, trust: Trust) -> Result<QuicConnection, Error> {
    QuicConfig::default().connect(address, trust)
}

impl QuicConfig {
    /// [`connect`], with these settings.
    ///
    /// # Errors
    ///
    /// As for [`connect`].
    pub fn connect(&self, address: &str, trust: Trust) -> Result<QuicConnection, Error> {
        self.dial(address, &trust, Alpn::Native, async |connection| Ok(connection))
    }

    /// Connects as a browser does, for a test of a listener or for bots.
    ///
    /// # Errors
    ///
    /// As for [`connect`].
    #[cfg(feature = "webtransport")]
    pub fn connect_webtransport(
        &self,
        address: &str,
        trust: Trust,
    ) -> Result<QuicConnection, Error> {
        let authority = address.to_owned();
        self.dial(address, &trust, Alpn::Http3, async move |connection| {
            crate::io::webtransport::request(connection, &authority).await
        })
    }

    fn dial<S: Session, F: Future<Output = Result<S, Disconnect>> + Send>(
        &self,
        address: &str,
        trust: &Trust,
        alpn: Alpn,
        open_session: impl FnOnce(quinn::Connection) -> F + Send + 'static,
    ) -> Result<QuicConnection, Error> {
        let (host, port) = split(address).ok_or_else(|| Error::Address(address.to_owned()))?;
        let config = endpoint::client_config(trust, alpn, self)?;
        let thread = IoThread::for_clients().map_err(Error::Thread)?;
        let Self { handshake_timeout, datagrams, .. } = *self;
        let (queues, doorbell) = (pump::queues(), thread.spawner().doorbell());
        let mailbox = queues.mailbox();
        let dials = Dials::to("QUIC", &host, port);
        let handshake = Box::pin(async move {
            let attempt = |address| shake_hands(address, host.clone(), config.clone());
            let (endpoint, connection) = dial_addresses(&host, port, attempt).await?;
            Ok((endpoint, open_session(connection).await?))
        });
        thread.spawner().spawn(async move {
            let opened = dials.shake_hands(&mailbox, handshake_timeout, handshake);
            if let Some((endpoint, session)) = opened.await {
                Pump::new(session, mailbox, datagrams).run(doorbell).await;
                endpoint.wait_idle().await;
            }
        });
        Ok(QuicConnection::new(queues, &thread))
    }
}

fn split(address: &str) -> Option<(String, u16)> {
    let (host, port) = address.rsplit_once(':')?;
    let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
    let host = bracketed.or(Some(host).filter(|host| !host.contains(':')))?;
    ServerName::try_from(host).ok()?;
    Some((host.to_owned(), port.parse().ok().filter(|port| *port != 0)?))
}

/// Only silence, or another version of QUIC, allows a fallback.
fn explain_handshake(error: ConnectionError) -> Disconnect {
    let is_from_tls = |code: TransportErrorCode| u64::from(code) >> 8 == 1;
    match error {
        ConnectionError::TimedOut | ConnectionError::VersionMismatch => unreachable(error),
        ConnectionError::TransportError(error) if is_from_tls(error.code) => {
            // rustls puts this before the words of a verifier of ours.
            Disconnect::new(Cause::Untrusted, error.reason.trim_start_matches("unexpected error: "))
        }
        ConnectionError::ConnectionClosed(close)
            if close.error_code == TransportErrorCode::CONNECTION_REFUSED =>
        {
            Disconnect::new(
                Cause::Full,
                "it has too many handshakes under way, or has stopped listening",
            )
        }
        other => explain(other),
    }
}

async fn shake_hands(
    server: SocketAddr,
    host: String,
    config: quinn::ClientConfig,
) -> Result<(quinn::Endpoint, quinn::Connection), Disconnect> {
    let endpoint =
        endpoint::bind(SocketAddr::new(local_ip(server), 0), None).map_err(unreachable)?;
    let connecting = endpoint.connect_with(config, server, &host).map_err(unreachable)?;
    Ok((endpoint, connecting.await.map_err(explain_handshake)?))
}

/// A client of a local server has no need to be reachable from outside.
fn local_ip(server: SocketAddr) -> IpAddr {
    match (server.ip().is_loopback(), server) {
        (true, SocketAddr::V4(_)) => Ipv4Addr::LOCALHOST.into(),
        (true, SocketAddr::V6(_)) => Ipv6Addr::LOCALHOST.into(),
        (false, SocketAddr::V4(_)) => Ipv4Addr::UNSPECIFIED.into(),
        (false, SocketAddr::V6(_)) => Ipv6Addr::UNSPECIFIED.into(),
    }
}
