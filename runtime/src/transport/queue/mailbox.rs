//! The queues between a game and a driver's IO.

use std::collections::VecDeque;
use std::fmt::{self, Debug};
use std::future::poll_fn;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use bytes::Bytes;

use crate::sync::lock;
use crate::transport::{Disconnect, Path};

/// Each way. Beyond it packets are dropped, as a full socket buffer would drop them.
const MAX_QUEUED_PACKETS: usize = 2048;
/// A packet that has waited this long for a busy driver is dropped. The runtime takes that for a
/// loss and sends fresher data, where a backlog would only add lag.
const MAX_QUEUE_TIME: Duration = Duration::from_millis(100);
const MAX_UNREAD_STREAM_BYTES: usize = 4 << 20;
/// What a smaller piece of the stream counts as, since it may keep a whole buffer alive.
const MIN_PIECE_BYTES: usize = 1024;

/// Packets, each with the time at which it was queued.
pub(super) type Packets = VecDeque<(Duration, Bytes)>;

/// What the driver knows about the way to the peer.
#[derive(Clone, Copy, Debug)]
pub(super) struct Route {
    pub(super) path: Path,
    pub(super) max_packet_size: usize,
    pub(super) remote_address: Option<SocketAddr>,
}

struct Queues {
    inbound: Packets,
    outbound: Packets,
    /// `None` while the driver waits for a packet, or has yet to ask for one.
    busy_since: Option<Duration>,
    sender: Option<Waker>,
    /// On a server the bytes to send, and on a client those that have come.
    stream: VecDeque<Bytes>,
    stream_bytes: usize,
    streamer: Option<Waker>,
    route: Route,
    /// `None` once the peer has answered.
    dialled_at: Option<Duration>,
    /// The first reason, from either end.
    ended: Option<Disconnect>,
    awaiting_end: Vec<Waker>,
}

impl Queues {
    fn push_piece(&mut self, piece: Bytes) {
        self.stream_bytes += piece.len().max(MIN_PIECE_BYTES);
        self.stream.push_back(piece);
    }

    fn pop_piece(&mut self) -> Option<Bytes> {
        let piece = self.stream.pop_front()?;
        self.stream_bytes -= piece.len().max(MIN_PIECE_BYTES);
        Some(piece)
    }
}

struct Shared {
    queues: Mutex<Queues>,
    clock: Box<dyn Fn() -> Duration + Send + Sync>,
}

/// The driver's end of a [`QueuedConnection`](super::QueuedConnection), which has an example.
/// Clones share the queues.
///
/// The futures need no particular executor, and lose nothing if they are dropped. One task at a
/// time may wait for packets, and one for the stream.
#[derive(Clone)]
pub struct Mailbox(Arc<Shared>);

/// A driver that gives up its wait for a packet is busy with something else from then on.
struct Wait<'a> {
    mailbox: &'a Mailbox,
    is_pending: bool,
}

impl Drop for Wait<'_> {
    fn drop(&mut self) {
        if self.is_pending {
            let now = self.mailbox.now();
            self.mailbox.lock().busy_since = Some(now);
        }
    }
}

/// Takes the guard, because a waker may use the mailbox at once.
fn wake(waker: Option<Waker>, queues: MutexGuard<Queues>) {
    drop(queues);
    if let Some(waker) = waker {
        waker.wake();
    }
}

// The driver's side.
impl Mailbox {
    /// Says that the peer has answered, and how packets travel. Call it again when that changes.
    pub fn set_route(&self, path: Path, max_packet_size: usize, peer: Option<SocketAddr>) {
        // A dual-stack socket shows an IPv4 peer as `::ffff:a.b.c.d`.
        let remote_address = peer.map(|peer| (peer.ip().to_canonical(), peer.port()).into());
        let mut queues = self.lock();
        queues.route = Route { path, max_packet_size, remote_address };
        queues.dialled_at = None;
    }

    /// Hands the game a packet. It is dropped if 2,048 are unread, or the connection has ended.
    pub fn deliver(&self, packet: Bytes) {
        let now = self.now();
        let mut queues = self.lock();
        if queues.inbound.len() < MAX_QUEUED_PACKETS && queues.ended.is_none() {
            queues.inbound.push_back((now, packet));
        }
    }

    /// The next packet to send. Wait for it only while it could leave at once. At any other time
    /// the driver counts as busy, and packets that are queued for 100 ms of that are dropped.
    ///
    /// # Errors
    ///
    /// Once the connection has ended and no packet is left, with the reason to give the peer.
    pub async fn next_packet(&self) -> Result<Bytes, Disconnect> {
        let mut wait = Wait { mailbox: self, is_pending: false };
        poll_fn(|cx| {
            let poll = self.poll_packet(cx);
            wait.is_pending = poll.is_pending();
            poll
        })
        .await
    }

    fn poll_packet(&self, cx: &Context) -> Poll<Result<Bytes, Disconnect>> {
        let mut queues = self.lock();
        while let Some((queued_at, packet)) = queues.outbound.pop_front() {
            // The wait for a handshake, or for a browser's long frame to end, is no congestion.
            let now = self.now();
            let waiting_since = queued_at.max(*queues.busy_since.get_or_insert(now));
            if now.saturating_sub(waiting_since) <= MAX_QUEUE_TIME {
                return Poll::Ready(Ok(packet));
            }
        }
        if let Some(reason) = &queues.ended {
            return Poll::Ready(Err(reason.clone()));
        }
        queues.busy_since = None;
        queues.sender.get_or_insert_with(|| cx.waker().clone()).clone_from(cx.waker());
        Poll::Pending
    }

    /// On a server, the next bytes to send on the stream.
    pub async fn next_streamed(&self) -> Bytes {
        poll_fn(|cx| {
            let mut queues = self.lock();
            queues.streamer = Some(cx.waker().clone());
            queues.pop_piece().map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }

    /// On a client, hands the game bytes of the stream. Then it waits while 4 MiB are unread.
    pub async fn deliver_streamed(&self, piece: Bytes) {
        self.lock().push_piece(piece);
        poll_fn(|cx| {
            let mut queues = self.lock();
            if queues.stream_bytes < MAX_UNREAD_STREAM_BYTES {
                return Poll::Ready(());
            }
            queues.streamer = Some(cx.waker().clone());
            Poll::Pending
        })
        .await;
    }

    /// Ends the connection, unless it has ended. The game reads what was delivered, and then this.
    pub fn end(&self, reason: Disconnect) {
        let mut queues = self.lock();
        queues.ended.get_or_insert(reason);
        let awaiting_end = std::mem::take(&mut queues.awaiting_end);
        wake(queues.sender.take(), queues);
        awaiting_end.into_iter().for_each(Waker::wake);
    }

    /// Waits until the game or the driver has ended the connection.
    pub async fn ended(&self) -> Disconnect {
        poll_fn(|cx| {
            let mut queues = self.lock();
            if let Some(reason) = &queues.ended {
                return Poll::Ready(reason.clone());
            }
            if !queues.awaiting_end.iter().any(|waker| waker.will_wake(cx.waker())) {
                queues.awaiting_end.push(cx.waker().clone());
            }
            Poll::Pending
        })
        .await
    }
}

// The game's side.
impl Mailbox {
    pub(super) fn new(route: Route, clock: Box<dyn Fn() -> Duration + Send + Sync>) -> Self {
        let queues = Queues {
            inbound: Packets::new(),
            outbound: Packets::new(),
            busy_since: None,
            sender: None,
            stream: VecDeque::new(),
            stream_bytes: 0,
            streamer: None,
            route,
            dialled_at: Some(clock()),
            ended: None,
            awaiting_end: Vec::new(),
        };
        Self(Arc::new(Shared { queues: Mutex::new(queues), clock }))
    }

    fn lock(&self) -> MutexGuard<'_, Queues> {
        lock(&self.0.queues)
    }

    pub(super) fn now(&self) -> Duration {
        (self.0.clock)()
    }

    pub(super) fn route(&self) -> Route {
        self.lock().route
    }

    pub(super) fn dialling_for(&self) -> Option<Duration> {
        let dialled_at = self.lock().dialled_at?;
        Some(self.now().saturating_sub(dialled_at))
    }

    pub(super) fn send(&self, packet: Bytes) {
        let now = self.now();
        let mut queues = self.lock();
        if queues.ended.is_some() {
            return;
        }
        if queues.outbound.len() == MAX_QUEUED_PACKETS {
            queues.outbound.pop_front();
        }
        queues.outbound.push_back((now, packet));
    }

    pub(super) fn flush(&self) {
        let mut queues = self.lock();
        if !queues.outbound.is_empty() {
            wake(queues.sender.take(), queues);
        }
    }

    /// Moves all that has arrived to `empty`, and gives the largest packet that may be sent now.
    pub(super) fn collect(&self, empty: &mut Packets) -> Result<usize, Disconnect> {
        let mut queues = self.lock();
        std::mem::swap(empty, &mut queues.inbound);
        match &queues.ended {
            Some(reason) if empty.is_empty() => Err(reason.clone()),
            _ => Ok(queues.route.max_packet_size),
        }
    }

    pub(super) fn send_on_stream(&self, piece: Bytes) {
        let mut queues = self.lock();
        queues.push_piece(piece);
        wake(queues.streamer.take(), queues);
    }

    pub(super) fn receive_from_stream(&self) -> Option<Bytes> {
        let mut queues = self.lock();
        let piece = queues.pop_piece()?;
        wake(queues.streamer.take(), queues);
        Some(piece)
    }
}

impl Debug for Mailbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mailbox").field("route", &self.route()).finish_non_exhaustive()
    }
}
