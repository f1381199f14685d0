//! What a packet driver must offer.
//!
//! A driver moves opaque packets. It may lose, repeat or reorder them, but not corrupt them. The
//! runtime adds acknowledgements, reliability and fragments, so one protocol serves every driver.
//! No method may block.

mod disconnect;
pub mod memory;

use std::net::SocketAddr;
use std::time::Duration;

use bytes::Bytes;

pub use disconnect::{Cause, Disconnect};

/// The least that [`Connection::max_packet_size`] may report.
pub const MIN_PACKET_SIZE: usize = 128;

/// One end of a link to one peer.
pub trait Connection: Send + Sync + 'static {
    /// Queues a packet. Drop it if it cannot leave soon: the runtime sends fresher data instead.
    fn send(&mut self, packet: &[u8]);

    /// The next packet that has arrived, if any.
    ///
    /// # Errors
    ///
    /// Once the connection has ended and its packets have been read, the reason why.
    fn receive(&mut self) -> Result<Option<Bytes>, Disconnect>;

    /// The largest packet that [`Self::send`] takes now. It may change at any time.
    fn max_packet_size(&self) -> usize;

    /// Ends the connection. The driver delivers `reason` to the peer if the peer can be reached,
    /// even when this value is dropped straight afterwards.
    fn close(&mut self, reason: &Disconnect);

    /// Called after a batch of [`Self::send`]s, so that a driver can wake its IO thread once.
    fn flush(&mut self) {}

    /// How long the packet that [`Self::receive`] last returned had been waiting to be read. A
    /// driver that knows makes round trips and the clock exact to less than a frame.
    fn last_packet_age(&self) -> Duration {
        Duration::ZERO
    }

    /// Where the peer is, if the driver has such a notion.
    fn remote_address(&self) -> Option<SocketAddr> {
        None
    }
}

/// A source of new connections for a server.
pub trait Listener: Send + Sync + 'static {
    /// The next connection that is waiting, if any.
    fn accept(&mut self) -> Option<Box<dyn Connection>>;
}

impl<C: Connection + ?Sized> Connection for Box<C> {
    fn send(&mut self, packet: &[u8]) {
        (**self).send(packet);
    }

    fn receive(&mut self) -> Result<Option<Bytes>, Disconnect> {
        (**self).receive()
    }

    fn max_packet_size(&self) -> usize {
        (**self).max_packet_size()
    }

    fn close(&mut self, reason: &Disconnect) {
        (**self).close(reason);
    }

    fn flush(&mut self) {
        (**self).flush();
    }

    fn last_packet_age(&self) -> Duration {
        (**self).last_packet_age()
    }

    fn remote_address(&self) -> Option<SocketAddr> {
        (**self).remote_address()
    }
}
