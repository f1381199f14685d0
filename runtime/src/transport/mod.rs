//! What a packet driver must offer.
//!
//! A driver moves opaque packets. It may lose, repeat or reorder them, but not corrupt them. The
//! runtime adds acknowledgements, reliability and fragments, so one protocol serves every driver.
//! No method may block, and a `Drop` that waits for a thread does so through [`join_io_thread`].

pub(crate) mod disconnect;
mod fallback;
mod io_threads;
mod queue;

use std::net::SocketAddr;
use std::time::Duration;

use bytes::Bytes;

pub use fallback::Fallback;
pub use io_threads::join_io_thread;
pub use queue::{Mailbox, QueuedConnection};

pub(crate) use disconnect::{Cause, Disconnect};
pub(crate) use io_threads::ClosingThreads;

/// The least that [`Connection::max_packet_size`] may report.
pub const MIN_PACKET_SIZE: usize = 128;

/// What a connection's packets travel on.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize,
)]
#[non_exhaustive]
pub enum Path {
    /// The driver does not say, or has yet to connect.
    #[default]
    Unknown,
    /// Queues in this process.
    Memory,
    /// QUIC datagrams.
    QuicDatagrams,
    /// QUIC streams, because one end has no datagrams.
    QuicStreams,
    /// UDP, without encryption.
    PlainUdp,
    /// WebTransport, which is QUIC as a browser has it.
    WebTransport,
    /// A WebSocket, over TCP.
    WebSocket,
}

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

    /// How long ago this was dialled, unless the peer has answered the driver's handshake. It lets
    /// a [`Fallback`] start the next transport without waiting for this one to fail.
    fn dialling_for(&self) -> Option<Duration> {
        None
    }

    /// Where the peer is, if the driver has such a notion.
    fn remote_address(&self) -> Option<SocketAddr> {
        None
    }

    /// What packets travel on now.
    fn path(&self) -> Path {
        Path::Unknown
    }

    /// Whether the driver has a reliable, ordered stream of bytes from the server to the client.
    /// Files go on it; without one they go in packets.
    fn has_stream(&self) -> bool {
        false
    }

    /// Queues bytes on that stream. The runtime keeps the queue to a few megabytes.
    fn send_on_stream(&mut self, _bytes: Bytes) {}

    /// The next bytes of that stream, in pieces of any size. The driver bounds what waits here.
    fn receive_from_stream(&mut self) -> Option<Bytes> {
        None
    }
}

/// A source of new connections for a server.
pub trait Listener: Send + Sync + 'static {
    /// The next connection that is waiting, if any.
    fn accept(&mut self) -> Option<Box<dyn Connection>>;
}

/// Implements the methods of [`Connection`] that a wrapper has no reason to change, or with `all`
/// every method. It is for netrole's own drivers.
#[doc(hidden)]
#[macro_export]
macro_rules! __forward_connection {
    ($this:ident => $inner:expr) => {
        fn dialling_for(&$this) -> Option<::std::time::Duration> {
            $inner.dialling_for()
        }

        fn remote_address(&$this) -> Option<::std::net::SocketAddr> {
            $inner.remote_address()
        }

        fn path(&$this) -> $crate::transport::Path {
            $inner.path()
        }

        fn has_stream(&$this) -> bool {
            $inner.has_stream()
        }

        fn send_on_stream(&mut $this, bytes: $crate::Bytes) {
            $inner.send_on_stream(bytes);
        }

        fn receive_from_stream(&mut $this) -> Option<$crate::Bytes> {
            $inner.receive_from_stream()
        }
    };
    (all $this:ident => $inner:expr) => {
        fn send(&mut $this, packet: &[u8]) {
            $inner.send(packet);
        }

        fn receive(&mut $this) -> Result<Option<$crate::Bytes>, $crate::Disconnect> {
            $inner.receive()
        }

        fn max_packet_size(&$this) -> usize {
            $inner.max_packet_size()
        }

        fn close(&mut $this, reason: &$crate::Disconnect) {
            $inner.close(reason);
        }

        fn flush(&mut $this) {
            $inner.flush();
        }

        fn last_packet_age(&$this) -> ::std::time::Duration {
            $inner.last_packet_age()
        }

        $crate::__forward_connection!($this => $inner);
    };
}
pub(crate) use __forward_connection as forward_to;

impl<C: Connection + ?Sized> Connection for Box<C> {
    forward_to!(all self => (**self));
}
