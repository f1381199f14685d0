//! The queues between the game and the IO thread.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use bytes::Bytes;
use netrole::Disconnect;
use netrole::transport::Path;
use tokio::sync::Notify;

use super::lock;

/// Each way. Beyond it packets are dropped, as a full socket buffer would drop them.
pub(crate) const MAX_QUEUED_PACKETS: usize = 2048;

/// Packets, each with the time at which it was queued.
pub(crate) type Queue = VecDeque<(Instant, Bytes)>;

/// What the IO thread knows about a connection's way to its peer.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Route {
    pub(crate) path: Path,
    pub(crate) max_packet_size: Option<usize>,
    pub(crate) remote_address: Option<SocketAddr>,
}

#[derive(Debug, Default)]
pub(crate) struct State {
    pub(crate) inbound: Queue,
    pub(crate) outbound: Queue,
    /// The bytes of files: on a server those to send, and on a client those that have come.
    pub(crate) streamed: VecDeque<Bytes>,
    pub(crate) route: Route,
    /// The first reason, from either end.
    pub(crate) ended: Option<Disconnect>,
}

#[derive(Debug, Default)]
pub(crate) struct Mailbox {
    pub(crate) state: Mutex<State>,
    pub(crate) has_packets: Notify,
    /// The game has added to `streamed`, or has emptied it.
    pub(crate) stream_has_moved: Notify,
    closed: Notify,
}

impl Mailbox {
    pub(crate) fn deliver(&self, packet: Bytes) {
        let inbound = &mut lock(&self.state).inbound;
        if inbound.len() < MAX_QUEUED_PACKETS {
            inbound.push_back((Instant::now(), packet));
        }
    }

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

/// Wakes the IO thread once for all the connections that a tick has packets for. A wake-up from
/// another thread is a system call, and one from the thread itself is not.
#[derive(Debug, Default)]
pub(crate) struct Doorbell {
    waiting: Mutex<Vec<Arc<Mailbox>>>,
    bell: Notify,
}

impl Doorbell {
    pub(crate) fn ring(&self, mailbox: &Arc<Mailbox>) {
        let mut waiting = lock(&self.waiting);
        waiting.push(Arc::clone(mailbox));
        if waiting.len() == 1 {
            drop(waiting);
            self.bell.notify_one();
        }
    }

    pub(super) async fn answer(self: Arc<Self>) {
        let mut batch = Vec::new();
        loop {
            self.bell.notified().await;
            std::mem::swap(&mut batch, &mut lock(&self.waiting));
            batch.drain(..).for_each(|mailbox| mailbox.has_packets.notify_one());
        }
    }
}
