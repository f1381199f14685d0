//! Reaches a server.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use netrole::{Cause, Disconnect};
use rustls::pki_types::ServerName;
use tokio::task::JoinSet;

use crate::connection::Mailbox;
use crate::io_thread::IoThread;
use crate::{Error, QuicConnection, Trust, pump, settings};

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
    let (host, port) = split(address).ok_or_else(|| Error::Address(address.to_owned()))?;
    let (config, thread) = (settings::client(&trust)?, IoThread::for_clients()?);
    let mailbox = Arc::new(Mailbox::default());
    let connection = QuicConnection::new(Arc::clone(&mailbox), Arc::clone(&thread));
    thread.spawner.spawn(async move {
        let dialled = tokio::select! {
            dialled = dial(host, port, config) => dialled,
            reason = mailbox.ended() => Err(reason),
        };
        match dialled {
            Ok((endpoint, connection)) => {
                pump::run(connection, &mailbox).await;
                endpoint.wait_idle().await;
            }
            Err(reason) => mailbox.end(reason),
        }
    });
    Ok(connection)
}

fn split(address: &str) -> Option<(String, u16)> {
    let (host, port) = address.rsplit_once(':')?;
    let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
    let host = bracketed.or(Some(host).filter(|host| !host.contains(':')))?;
    ServerName::try_from(host).ok()?;
    Some((host.to_owned(), port.parse().ok().filter(|port| *port != 0)?))
}

fn failure(error: impl ToString) -> Disconnect {
    Disconnect::new(Cause::Transport, error.to_string())
}

type Dialled = Result<(quinn::Endpoint, quinn::Connection), Disconnect>;

/// The first attempt that gets an answer decides, so that a bad certificate is reported at once.
async fn dial(host: String, port: u16, config: quinn::ClientConfig) -> Dialled {
    let addresses = tokio::net::lookup_host((host.as_str(), port)).await;
    let addresses =
        addresses.map_err(|error| failure(format!("cannot resolve {host}: {error}")))?;
    let (mut attempts, mut unusable) = (JoinSet::new(), failure(format!("{host} has no address")));
    for address in addresses.take(MAX_ADDRESSES) {
        let endpoint = match settings::endpoint(SocketAddr::new(local_ip(address), 0), None) {
            Ok(endpoint) => endpoint,
            Err(error) => {
                unusable = failure(error);
                continue;
            }
        };
        let (host, config, delay) = (host.clone(), config.clone(), STAGGER * attempts.len() as u32);
        attempts.spawn(async move {
            tokio::time::sleep(delay).await;
            let connection = endpoint.connect_with(config, address, &host).map_err(failure)?.await;
            Ok((endpoint, connection.map_err(pump::explain)?))
        });
    }
    attempts.join_next().await.ok_or(unusable)?.map_err(failure)?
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
