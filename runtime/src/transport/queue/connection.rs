//! The game's end of the queues.

use std::net::SocketAddr;
use std::time::Duration;

use bytes::{Bytes, BytesMut};

use super::mailbox::{Mailbox, Packets, Route};
use crate::transport::{Cause, Connection, Disconnect, Path};

const BUFFER_BYTES: usize = 2048;

/// A [`Connection`] for a driver to build on: it bounds the queues, drops stale packets, dates
/// arrivals and keeps the first reason. The driver moves packets through its [`Mailbox`].
///
/// ```
/// use netrole::Bytes;
/// use netrole::transport::{Connection, Mailbox, Path, QueuedConnection};
///
/// /// The IO of a driver whose peer echoes. A real one would write to a socket.
/// async fn echo(mailbox: Mailbox) {
///     mailbox.set_route(Path::Unknown, 1200, None);
///     while let Ok(packet) = mailbox.next_packet().await {
///         mailbox.deliver(packet);
///     }
/// }
///
/// let start = std::time::Instant::now();
/// let mut connection = QueuedConnection::new(1200, move || start.elapsed());
/// let task = echo(connection.mailbox());
/// connection.send(b"hello");
/// connection.flush();
/// # let mut task = std::pin::pin!(task);
/// # let _ = task.as_mut().poll(&mut std::task::Context::from_waker(std::task::Waker::noop()));
/// // Once an executor has run the task:
/// assert_eq!(connection.receive(), Ok(Some(Bytes::from("hello"))));
/// ```
#[derive(Debug)]
pub struct QueuedConnection {
    mailbox: Mailbox,
    /// Arrivals cross the lock in batches.
    arrived: Packets,
    last_packet_age: Duration,
    /// Outgoing packets are cut from it, so that small ones share an allocation.
    buffer: BytesMut,
    /// A copy, so that it holds still while the runtime builds its packets.
    max_packet_size: usize,
    is_flushed: bool,
    has_stream: bool,
}

impl QueuedConnection {
    /// A connection that is being dialled, and takes packets of `max_packet_size` until
    /// [`Mailbox::set_route`] says otherwise. `clock` gives the time since any fixed moment.
    pub fn new(
        max_packet_size: usize,
        clock: impl Fn() -> Duration + Send + Sync + 'static,
    ) -> Self {
        let route = Route { path: Path::Unknown, max_packet_size, remote_address: None };
        Self {
            mailbox: Mailbox::new(route, Box::new(clock)),
            arrived: Packets::new(),
            last_packet_age: Duration::ZERO,
            buffer: BytesMut::new(),
            max_packet_size,
            is_flushed: true,
            has_stream: false,
        }
    }

    /// Says that the driver carries [a stream for files](Connection::has_stream).
    #[must_use]
    pub fn with_stream(mut self) -> Self {
        self.has_stream = true;
        self
    }

    /// The driver's end.
    pub fn mailbox(&self) -> Mailbox {
        self.mailbox.clone()
    }
}

impl Connection for QueuedConnection {
    fn send(&mut self, packet: &[u8]) {
        if self.buffer.capacity() < packet.len() {
            self.buffer.reserve(BUFFER_BYTES);
        }
        self.buffer.extend_from_slice(packet);
        self.mailbox.send(self.buffer.split().freeze());
        self.is_flushed = false;
    }

    fn flush(&mut self) {
        if !std::mem::replace(&mut self.is_flushed, true) {
            self.mailbox.flush();
        }
    }

    fn receive(&mut self) -> Result<Option<Bytes>, Disconnect> {
        // A game's wrapper need not forward `flush`.
        self.flush();
        if self.arrived.is_empty() {
            self.max_packet_size = self.mailbox.collect(&mut self.arrived)?;
        }
        let Some((arrived_at, packet)) = self.arrived.pop_front() else { return Ok(None) };
        self.last_packet_age = self.mailbox.now().saturating_sub(arrived_at);
        Ok(Some(packet))
    }

    fn max_packet_size(&self) -> usize {
        self.max_packet_size
    }

    fn close(&mut self, reason: &Disconnect) {
        self.mailbox.end(reason.clone());
    }

    fn last_packet_age(&self) -> Duration {
        self.last_packet_age
    }

    fn dialling_for(&self) -> Option<Duration> {
        self.mailbox.dialling_for()
    }

    fn remote_address(&self) -> Option<SocketAddr> {
        self.mailbox.route().remote_address
    }

    fn path(&self) -> Path {
        self.mailbox.route().path
    }

    fn has_stream(&self) -> bool {
        self.has_stream
    }

    fn send_on_stream(&mut self, bytes: Bytes) {
        self.mailbox.send_on_stream(bytes);
    }

    fn receive_from_stream(&mut self) -> Option<Bytes> {
        self.mailbox.receive_from_stream()
    }
}

impl Drop for QueuedConnection {
    fn drop(&mut self) {
        self.mailbox.end(Disconnect::new(Cause::Transport, "the other end was dropped"));
    }
}
