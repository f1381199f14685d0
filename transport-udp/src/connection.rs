//! The game's end of a connection.

use std::sync::Arc;
use std::time::Duration;

use netrole::transport::{Connection, QueuedConnection};
use netrole::{Bytes, Cause, Disconnect};

use crate::station::Handle;

/// One end of an unencrypted connection, for [`netrole::Client::new`].
#[derive(Debug)]
pub struct UdpConnection {
    id: u64,
    queues: QueuedConnection,
    handle: Arc<Handle>,
}

impl UdpConnection {
    pub(crate) fn new(id: u64, queues: QueuedConnection, handle: Arc<Handle>) -> Self {
        Self { id, queues, handle }
    }

    /// On the game's thread, since nothing is encrypted and waking another would cost more.
    fn transmit(&self) {
        let station = &self.handle.station;
        station.lock().transmit(self.id, station.now());
    }
}

impl Connection for UdpConnection {
    fn send(&mut self, packet: &[u8]) {
        self.queues.send(packet);
        self.transmit();
    }

    fn receive(&mut self) -> Result<Option<Bytes>, Disconnect> {
        self.queues.receive()
    }

    fn max_packet_size(&self) -> usize {
        self.queues.max_packet_size()
    }

    fn close(&mut self, reason: &Disconnect) {
        self.queues.close(reason);
        self.transmit();
    }

    fn last_packet_age(&self) -> Duration {
        self.queues.last_packet_age()
    }

    netrole::__forward_connection!(self => self.queues);
}

impl Drop for UdpConnection {
    fn drop(&mut self) {
        self.queues.close(&Disconnect::new(Cause::Transport, "the other end was dropped"));
        let station = &self.handle.station;
        station.lock().release(self.id, station.now());
    }
}
