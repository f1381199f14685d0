//! Moves one connection's packets between its mailbox and quinn, and its reason for ending.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use netrole::transport::Path;
use netrole::{Cause, Disconnect};
use quinn::{Connection, ConnectionError, SendDatagramError};

use super::mailbox::{Mailbox, Route};
use super::{lock, streams};

/// A packet that congestion control has held back this long is dropped. The runtime takes that
/// for a loss and sends fresher data, where a backlog would only add lag.
const MAX_QUEUE_TIME: Duration = Duration::from_millis(100);
/// How long the peer gets to read the reason and close.
const FAREWELL_TIME: Duration = Duration::from_secs(1);
/// Enough for a round trip of packets when each has a stream.
const MAX_PACKET_STREAMS: u16 = 512;
/// The application error code of a close whose text is a netrole reason.
const WITH_REASON: u8 = 1;

pub(crate) fn explain(error: ConnectionError) -> Disconnect {
    match error {
        ConnectionError::ApplicationClosed(close) if close.error_code == WITH_REASON.into() => {
            Disconnect::from_bytes(&close.reason)
        }
        ConnectionError::TimedOut => Disconnect::new(Cause::TimedOut, "the peer does not answer"),
        other => Disconnect::new(Cause::Transport, other.to_string()),
    }
}

/// The result, if it needs no waiting.
pub(super) fn at_once<T>(future: impl Future<Output = T>) -> Option<T> {
    match pin!(tokio::task::unconstrained(future)).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => Some(result),
        Poll::Pending => None,
    }
}

pub(crate) struct Pump {
    connection: Connection,
    mailbox: Arc<Mailbox>,
    has_datagrams: bool,
}

impl Pump {
    /// `has_datagrams` is this end's setting: with them off, quinn still reports the peer's size.
    pub(crate) fn new(connection: Connection, mailbox: Arc<Mailbox>, has_datagrams: bool) -> Self {
        let pump = Self {
            has_datagrams: has_datagrams && connection.max_datagram_size().is_some(),
            connection,
            mailbox,
        };
        if !pump.has_datagrams {
            pump.connection.set_max_concurrent_uni_streams(MAX_PACKET_STREAMS.into());
        }
        pump.note_route();
        pump
    }

    fn note_route(&self) {
        let address = self.connection.remote_address();
        let route = Route {
            path: if self.has_datagrams { Path::QuicDatagrams } else { Path::QuicStreams },
            max_packet_size: self.connection.max_datagram_size().filter(|_| self.has_datagrams),
            // A dual-stack socket shows an IPv4 peer as `::ffff:a.b.c.d`.
            remote_address: Some(SocketAddr::new(address.ip().to_canonical(), address.port())),
        };
        lock(&self.mailbox.state).route = route;
    }

    pub(crate) async fn run(self) {
        let Self { connection, mailbox, .. } = &self;
        // In a task of their own, so that they are not polled for every datagram.
        let seldom = tokio::spawn(Self::see_to_streams(connection.clone(), Arc::clone(mailbox)));
        let seldom_handle = seldom.abort_handle();
        let reason = tokio::select! {
            biased;
            reason = self.receive() => reason,
            reason = self.send_and_say_why() => reason,
            Ok(reason) = seldom => reason,
        };
        seldom_handle.abort();
        // Datagrams go out ahead of stream data, so the last ones may be here unread.
        while let Some(Ok(packet)) = at_once(connection.read_datagram()) {
            mailbox.deliver(packet);
        }
        connection.close(WITH_REASON.into(), &reason.to_bytes());
        mailbox.end(reason);
    }

    async fn see_to_streams(connection: Connection, mailbox: Arc<Mailbox>) -> Disconnect {
        let files = async {
            if connection.side().is_server() {
                streams::send_files(&connection, &mailbox).await;
            }
            std::future::pending().await
        };
        let deadline = async {
            let reason = mailbox.ended().await;
            tokio::time::sleep(FAREWELL_TIME).await;
            reason
        };
        tokio::select! {
            biased;
            reason = streams::receive(&connection, &mailbox) => reason,
            reason = deadline => reason,
            never = files => never,
        }
    }

    async fn receive(&self) -> Disconnect {
        loop {
            match self.connection.read_datagram().await {
                Ok(packet) => self.mailbox.deliver(packet),
                Err(error) => return explain(error),
            }
        }
    }

    /// QUIC sends its own close once and may lose it, so the reason first goes on a stream, and the
    /// peer closes when it has read that.
    async fn send_and_say_why(&self) -> Disconnect {
        let reason = match self.send().await {
            Ok(reason) => reason,
            Err(SendDatagramError::ConnectionLost(error)) => return explain(error),
            Err(error) => return Disconnect::new(Cause::Transport, error.to_string()),
        };
        if streams::send_reason(&self.connection, &reason).await {
            self.connection.closed().await;
        }
        reason
    }

    /// Sends until the game has closed the connection and its queue is empty.
    async fn send(&self) -> Result<Disconnect, SendDatagramError> {
        // What was queued during the handshake is not stale.
        let (start, mut streams) = (Instant::now(), streams::PacketStreams::default());
        loop {
            let next = {
                let mut state = lock(&self.mailbox.state);
                state.outbound.pop_front().ok_or_else(|| state.ended.clone())
            };
            match next {
                Ok((queued, _)) if queued.max(start).elapsed() > MAX_QUEUE_TIME => {}
                Ok((_, packet)) if !self.has_datagrams => streams.send(&self.connection, &packet),
                Ok((_, packet)) => match self.connection.send_datagram_wait(packet).await {
                    // The path has shrunk, and the packet counts as lost.
                    Ok(()) | Err(SendDatagramError::TooLarge) => {}
                    Err(error) => return Err(error),
                },
                Err(Some(reason)) => return Ok(reason),
                Err(None) => {
                    self.note_route();
                    self.mailbox.has_packets.notified().await;
                }
            }
        }
    }
}
