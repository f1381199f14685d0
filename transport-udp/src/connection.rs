//! The game's end of a connection.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use netrole::transport::{Connection, Path};
use netrole::{Bytes, Cause, Disconnect};

use crate::protocol::datagram::{HEADER_BYTES, MAX_DATAGRAM_BYTES};
use crate::station::Handle;

/// One end of an unencrypted connection, for [`netrole::Client::new`].
#[derive(Debug)]
pub struct UdpConnection {
    id: u64,
    handle: Arc<Handle>,
    last_packet_age: Duration,
}

impl UdpConnection {
    pub(crate) fn new(id: u64, handle: Arc<Handle>) -> Self {
        Self { id, handle, last_packet_age: Duration::ZERO }
    }
}

impl Connection for UdpConnection {
    fn send(&mut self, packet: &[u8]) {
        let station = &self.handle.station;
        station.lock().send(self.id, packet, station.now());
    }

    fn receive(&mut self) -> Result<Option<Bytes>, Disconnect> {
        let station = &self.handle.station;
        let next =
            station.lock().peers.get_mut(&self.id).map_or(Ok(None), |peer| peer.receive())?;
        Ok(next.map(|(arrival, packet)| {
            self.last_packet_age = station.now().saturating_sub(arrival);
            packet
        }))
    }

    fn max_packet_size(&self) -> usize {
        MAX_DATAGRAM_BYTES - HEADER_BYTES
    }

    fn close(&mut self, reason: &Disconnect) {
        let station = &self.handle.station;
        if let Some(peer) = station.lock().peers.get_mut(&self.id) {
            peer.close(reason, station.now());
        }
    }

    fn last_packet_age(&self) -> Duration {
        self.last_packet_age
    }

    fn remote_address(&self) -> Option<SocketAddr> {
        let address = self
            .handle
            .station
            .lock()
            .peers
            .get(&self.id)
            .filter(|peer| !peer.is_dialling())?
            .address;
        // A dual-stack socket shows an IPv4 peer as `::ffff:a.b.c.d`.
        Some(SocketAddr::new(address.ip().to_canonical(), address.port()))
    }

    fn path(&self) -> Path {
        Path::PlainUdp
    }
}

impl Drop for UdpConnection {
    fn drop(&mut self) {
        let (station, reason) =
            (&self.handle.station, Disconnect::new(Cause::Transport, "the other end was dropped"));
        station.lock().release(self.id, &reason, station.now());
    }
}
