//! The game's end of a connection: two queues that the IO thread serves.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bytes::Bytes;
use netrole::transport::Connection;
use netrole::{Cause, Disconnect};
use tokio::sync::Notify;

use crate::io_thread::{IoThread, lock};

/// Each way. Beyond it packets are dropped, as a full socket buffer would drop them.
const MAX_QUEUED_PACKETS: usize = 2048;
/// What fits in QUIC's smallest packet, with the longest connection id.
const SAFE_PACKET_SIZE: usize = 1150;

#[derive(Debug, Default)]
pub(crate) struct Queue(VecDeque<(Instant, Bytes)>);

impl Queue {
    pub(crate) fn push(&mut self, packet: Bytes) {
        if self.0.len() < MAX_QUEUED_PACKETS {
            self.0.push_back((Instant::now(), packet));
        }
    }

    pub(crate) fn pop(&mut self) -> Option<(Instant, Bytes)> {
        self.0.pop_front()
    }
}

#[derive(Debug, Default)]
pub(crate) struct State {
    pub(crate) inbound: Queue,
    pub(crate) outbound: Queue,
    pub(crate) max_packet_size: Option<usize>,
    pub(crate) remote_address: Option<SocketAddr>,
    /// The first reason, from either end.
    pub(crate) ended: Option<Disconnect>,
}

#[derive(Debug, Default)]
pub(crate) struct Mailbox {
    pub(crate) state: Mutex<State>,
    pub(crate) has_packets: Notify,
    closed: Notify,
}

impl Mailbox {
    pub(crate) fn end(&self, reason: Disconnect) {
        lock(&self.state).ended.get_or_insert(reason);
        self.closed.notify_waiters();
        self.has_packets.notify_one();
    }

    pub(crate) async fn ended(&self) -> Disconnect {
        loop {
            let closed = self.closed.notified();
            if let Some(reason) = lock(&self.state).ended.clone() {
                return reason;
            }
            closed.await;
        }
    }
}

/// One end of a QUIC connection, for [`netrole::Client::new`].
#[derive(Debug)]
pub struct QuicConnection {
    mailbox: Arc<Mailbox>,
    last_packet_age: Duration,
    max_packet_size: usize,
    _thread: Arc<IoThread>,
}

impl QuicConnection {
    pub(crate) fn new(mailbox: Arc<Mailbox>, thread: Arc<IoThread>) -> Self {
        Self {
            mailbox,
            last_packet_age: Duration::ZERO,
            max_packet_size: SAFE_PACKET_SIZE,
            _thread: thread,
        }
    }
}

impl Connection for QuicConnection {
    fn send(&mut self, packet: &[u8]) {
        let mut state = lock(&self.mailbox.state);
        if state.ended.is_none() {
            state.outbound.push(Bytes::copy_from_slice(packet));
        }
    }

    fn flush(&mut self) {
        self.mailbox.has_packets.notify_one();
    }

    fn receive(&mut self) -> Result<Option<Bytes>, Disconnect> {
        let mut state = lock(&self.mailbox.state);
        // Read here, so that it holds still while the runtime builds its packets.
        self.max_packet_size = state.max_packet_size.unwrap_or(SAFE_PACKET_SIZE);
        let Some((arrival, packet)) = state.inbound.pop() else {
            return state.ended.clone().map_or(Ok(None), Err);
        };
        self.last_packet_age = arrival.elapsed();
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

    fn remote_address(&self) -> Option<SocketAddr> {
        lock(&self.mailbox.state).remote_address
    }
}

impl Drop for QuicConnection {
    fn drop(&mut self) {
        self.mailbox.end(Disconnect::new(Cause::Transport, "the other end was dropped"));
    }
}
