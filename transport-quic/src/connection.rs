//! The game's end of a connection.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::{Bytes, BytesMut};
use netrole::transport::{Connection, Path};
use netrole::{Cause, Disconnect};

use crate::io::lock;
use crate::io::mailbox::{MAX_QUEUED_PACKETS, Mailbox, Queue, Route};
use crate::io::thread::IoThread;

/// What fits in QUIC's smallest packet, with the longest connection id or a stream's header.
const SAFE_PACKET_SIZE: usize = 1140;
const BUFFER_BYTES: usize = 2048;

/// One end of a QUIC connection, for [`netrole::Client::new`].
#[derive(Debug)]
pub struct QuicConnection {
    mailbox: Arc<Mailbox>,
    /// Packets cross the lock in batches: those of one `flush`, and all that have arrived.
    unflushed: Vec<Bytes>,
    arrived: Queue,
    /// Packets are cut from it, and quinn keeps them as they are until they are encrypted.
    buffer: BytesMut,
    last_packet_age: Duration,
    /// A copy, so that the size holds still while the runtime builds its packets.
    route: Route,
    thread: Arc<IoThread>,
}

impl QuicConnection {
    pub(crate) fn new(mailbox: Arc<Mailbox>, thread: Arc<IoThread>) -> Self {
        let route = lock(&mailbox.state).route;
        Self {
            mailbox,
            unflushed: Vec::new(),
            arrived: Queue::new(),
            buffer: BytesMut::new(),
            last_packet_age: Duration::ZERO,
            route,
            thread,
        }
    }
}

impl Connection for QuicConnection {
    fn send(&mut self, packet: &[u8]) {
        if self.unflushed.len() < MAX_QUEUED_PACKETS {
            if self.buffer.capacity() < packet.len() {
                self.buffer.reserve(BUFFER_BYTES);
            }
            self.buffer.extend_from_slice(packet);
            self.unflushed.push(self.buffer.split().freeze());
        }
    }

    fn flush(&mut self) {
        if self.unflushed.is_empty() {
            return;
        }
        let (now, mut state) = (Instant::now(), lock(&self.mailbox.state));
        let room =
            if state.ended.is_some() { 0 } else { MAX_QUEUED_PACKETS - state.outbound.len() };
        state.outbound.extend(self.unflushed.drain(..).take(room).map(|packet| (now, packet)));
        drop(state);
        self.thread.doorbell.ring(&self.mailbox);
    }

    fn receive(&mut self) -> Result<Option<Bytes>, Disconnect> {
        if self.arrived.is_empty() {
            let mut state = lock(&self.mailbox.state);
            self.route = state.route;
            if state.inbound.is_empty() {
                return state.ended.clone().map_or(Ok(None), Err);
            }
            std::mem::swap(&mut self.arrived, &mut state.inbound);
        }
        Ok(self.arrived.pop_front().map(|(arrival, packet)| {
            self.last_packet_age = arrival.elapsed();
            packet
        }))
    }

    fn max_packet_size(&self) -> usize {
        self.route.max_packet_size.unwrap_or(SAFE_PACKET_SIZE)
    }

    fn close(&mut self, reason: &Disconnect) {
        self.flush();
        self.mailbox.end(reason.clone());
    }

    fn last_packet_age(&self) -> Duration {
        self.last_packet_age
    }

    fn remote_address(&self) -> Option<SocketAddr> {
        self.route.remote_address
    }

    fn path(&self) -> Path {
        self.route.path
    }

    fn has_stream(&self) -> bool {
        true
    }

    fn send_on_stream(&mut self, bytes: Bytes) {
        lock(&self.mailbox.state).streamed.push_back(bytes);
        self.mailbox.stream_has_moved.notify_one();
    }

    fn receive_from_stream(&mut self) -> Option<Bytes> {
        let mut state = lock(&self.mailbox.state);
        let bytes = state.streamed.pop_front()?;
        if state.streamed.is_empty() {
            self.mailbox.stream_has_moved.notify_one();
        }
        Some(bytes)
    }
}

impl Drop for QuicConnection {
    fn drop(&mut self) {
        self.close(&Disconnect::new(Cause::Transport, "the other end was dropped"));
    }
}
