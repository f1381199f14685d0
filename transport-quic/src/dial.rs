//! Reaches a server.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use netrole::{Cause, Disconnect};
use quinn::{ConnectionError, TransportErrorCode};
use rustls::pki_types::ServerName;
use tokio::task::JoinSet;

use crate::io::endpoint;
use crate::io::mailbox::Mailbox;
use crate::io::pump::{self, Pump};
use crate::io::thread::IoThread;
use crate::{Error, QuicConfig, QuicConnection, Trust};

/// A name may have addresses that lead nowhere, so each gets this head start on the next.
const STAGGER: Duration = Duration::from_millis(250);
const MAX_ADDRESSES: usize = 8;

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
        let (host, port) = split(address).ok_or_else(|| Error::Address(address.to_owned()))?;
        let (config, thread) = (endpoint::client_config(&trust, self)?, IoThread::for_clients()?);
        let (mailbox, timeout, has_datagrams) =
            (Arc::new(Mailbox::default()), self.handshake_timeout, self.datagrams);
        let connection = QuicConnection::new(Arc::clone(&mailbox), Arc::clone(&thread));
        thread.spawner.spawn(async move {
        let dialled = tokio::select! {
            dialled = Box::pin(dial(host, port, config)) => dialled,
            () = tokio::time::sleep(timeout) => Err(unreachable(format!("QUIC had no answer in {timeout:?}"))),
            reason = mailbox.ended() => Err(reason),
        };
        match dialled {
            Ok((endpoint, connection)) => {
                Pump::new(connection, mailbox, has_datagrams).run().await;
                endpoint.wait_idle().await;
            }
            Err(reason) => mailbox.end(reason),
        }
    });
        Ok(connection)
    }
}

fn split(address: &str) -> Option<(String, u16)> {
    let (host, port) = address.rsplit_once(':')?;
    let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
    let host = bracketed.or(Some(host).filter(|host| !host.contains(':')))?;
    ServerName::try_from(host).ok()?;
    Some((host.to_owned(), port.parse().ok().filter(|port| *port != 0)?))
}

fn unreachable(error: impl ToString) -> Disconnect {
    Disconnect::new(Cause::Unreachable, error.to_string())
}

/// Only silence, or another version of QUIC, allows a fallback.
fn explain_handshake(error: ConnectionError) -> Disconnect {
    let is_from_tls = |code: TransportErrorCode| u64::from(code) >> 8 == 1;
    match error {
        ConnectionError::TimedOut | ConnectionError::VersionMismatch => unreachable(error),
        ConnectionError::TransportError(error) if is_from_tls(error.code) => {
            Disconnect::new(Cause::Untrusted, error.reason)
        }
        ConnectionError::ConnectionClosed(close)
            if close.error_code == TransportErrorCode::CONNECTION_REFUSED =>
        {
            Disconnect::new(
                Cause::Full,
                "it has too many handshakes under way, or has stopped listening",
            )
        }
        other => pump::explain(other),
    }
}

type Dialled = Result<(quinn::Endpoint, quinn::Connection), Disconnect>;

/// The first attempt that gets an answer decides, so that a bad certificate is reported at once.
async fn dial(host: String, port: u16, config: quinn::ClientConfig) -> Dialled {
    let addresses = tokio::net::lookup_host((host.as_str(), port)).await;
    let addresses =
        addresses.map_err(|error| unreachable(format!("cannot resolve {host}: {error}")))?;
    let (mut attempts, mut unusable) =
        (JoinSet::<Dialled>::new(), unreachable(format!("{host} has no address")));
    for address in addresses.take(MAX_ADDRESSES) {
        let endpoint = match endpoint::bind(SocketAddr::new(local_ip(address), 0), None) {
            Ok(endpoint) => endpoint,
            Err(error) => {
                unusable = unreachable(error);
                continue;
            }
        };
        let (host, config, delay) = (host.clone(), config.clone(), STAGGER * attempts.len() as u32);
        attempts.spawn(async move {
            tokio::time::sleep(delay).await;
            let connection =
                endpoint.connect_with(config, address, &host).map_err(unreachable)?.await;
            Ok((endpoint, connection.map_err(explain_handshake)?))
        });
    }
    while let Some(attempt) = attempts.join_next().await {
        match attempt.map_err(unreachable)? {
            Err(reason) if reason.cause() == Cause::Unreachable => unusable = reason,
            answer => return answer,
        }
    }
    Err(unusable)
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
