//! Reaches a server.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::time::Duration;

use netrole::{Cause, Disconnect};

use crate::protocol::Route;
use crate::socket::Port;
use crate::station::{Handle, Station, random};
use crate::{Error, UdpConfig, UdpConnection};

const MAX_ADDRESSES: usize = 4;

/// Starts to connect to `host:port`, and returns at once. If the name does not resolve or the
/// server does not answer, the client ends with that as its reason.
///
/// # Errors
///
/// If `address` is not a host and a port.
pub fn connect_unencrypted(address: &str) -> Result<UdpConnection, Error> {
    UdpConfig::default().connect_unencrypted(address)
}

impl UdpConfig {
    /// [`connect_unencrypted`], with these settings.
    ///
    /// # Errors
    ///
    /// As for [`connect_unencrypted`].
    pub fn connect_unencrypted(&self, address: &str) -> Result<UdpConnection, Error> {
        if !is_host_and_port(address) {
            return Err(Error::Address(address.to_owned()));
        }
        let (id, station) = (
            u64::from_le_bytes(random().map_err(Error::System)?),
            Station::new(None, self.idle_timeout),
        );
        let nowhere = Route::to((Ipv4Addr::UNSPECIFIED, 0).into());
        let queues = station.lock().add(id, nowhere, station.now());
        let (address, timeout) = (address.to_owned(), self.handshake_timeout);
        let handle =
            Handle::start(station, move |station| match dial(&station, id, &address, timeout) {
                Ok(mut port) => station.serve(&mut port, || !station.lock().peers.is_empty()),
                Err(message) => {
                    let reason = Disconnect::new(Cause::Unreachable, message);
                    station.lock().peers.values_mut().for_each(|peer| peer.fail(reason.clone()));
                }
            });
        Ok(UdpConnection::new(id, queues, handle.map_err(Error::System)?))
    }
}

fn is_host_and_port(address: &str) -> bool {
    let is_name = |host: &str| {
        !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c))
    };
    address.rsplit_once(':').is_some_and(|(host, port)| {
        port.parse::<u16>().is_ok_and(|port| port != 0)
            && (is_name(host) || address.parse::<SocketAddr>().is_ok())
    })
}

/// Gives each of the name's addresses a share of the time.
fn dial(station: &Station, id: u64, address: &str, timeout: Duration) -> Result<Port, String> {
    let resolved =
        address.to_socket_addrs().map_err(|error| format!("cannot resolve {address}: {error}"))?;
    let resolved: Vec<_> = resolved.take(MAX_ADDRESSES).collect();
    let is_dialling = || station.lock().peers.get(&id).is_some_and(|peer| peer.is_dialling());
    let mut failure = format!("UDP had no answer in {timeout:?}");
    for server in &resolved {
        match Port::bind(SocketAddr::new(local_ip(*server), 0), false) {
            Ok(mut port) => {
                station
                    .lock()
                    .peers
                    .values_mut()
                    .for_each(|peer| peer.redirect(Route::to(*server)));
                let deadline = station.now().saturating_add(timeout / resolved.len() as u32);
                station.serve(&mut port, || is_dialling() && station.now() < deadline);
                if !is_dialling() {
                    return Ok(port);
                }
            }
            Err(error) => failure = error.to_string(),
        }
    }
    Err(failure)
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
