//! Moves one connection's packets between its mailbox and quinn, and its reason for ending.

use std::time::{Duration, Instant};

use netrole::Disconnect;
use netrole::transport::{Mailbox, QueuedConnection};
use netrole_io::Doorbell;
use tokio::task::JoinSet;

use super::session::{Session, at_once};
use super::streams;

/// What fits in QUIC's smallest packet, with the longest connection id or a stream's header.
const SAFE_PACKET_SIZE: usize = 1140;
/// How long the peer gets to read the reason and close.
const FAREWELL_TIME: Duration = Duration::from_secs(1);
/// Enough for a round trip of packets when each has a stream.
const MAX_PACKET_STREAMS: u16 = 512;
const PACKET_STREAMS_WINDOW: u32 = 1 << 20;
/// How often a new address or a larger packet size is looked for. quinn announces neither.
const ROUTE_INTERVAL: Duration = Duration::from_millis(200);

/// The queues of a new connection.
pub(crate) fn queues() -> QueuedConnection {
    netrole_io::queues(SAFE_PACKET_SIZE).with_stream()
}

#[derive(Clone)]
pub(crate) struct Pump<S> {
    session: S,
    mailbox: Mailbox,
    has_datagrams: bool,
}

impl<S: Session> Pump<S> {
    /// `has_datagrams` is this end's setting: with them off, quinn still reports the peer's size.
    pub(crate) fn new(session: S, mailbox: Mailbox, has_datagrams: bool) -> Self {
        let has_datagrams = has_datagrams && session.max_datagram_size().is_some();
        if !has_datagrams {
            session.quic().set_max_concurrent_uni_streams(MAX_PACKET_STREAMS.into());
            if session.quic().side().is_server() {
                session.quic().set_receive_window(PACKET_STREAMS_WINDOW.into());
            }
        }
        let pump = Self { session, mailbox, has_datagrams };
        pump.note_route();
        pump
    }

    fn note_route(&self) {
        let datagram_size = self.session.max_datagram_size().filter(|_| self.has_datagrams);
        self.mailbox.set_route(
            S::path(self.has_datagrams),
            datagram_size.unwrap_or(SAFE_PACKET_SIZE),
            Some(self.session.quic().remote_address()),
        );
    }

    pub(crate) async fn run(self, doorbell: Doorbell) {
        // Each has a task of its own, so that a datagram polls only the one that it concerns.
        let mut tasks = JoinSet::new();
        tasks.spawn(self.clone().receive());
        tasks.spawn(self.clone().send_and_say_why(doorbell));
        tasks.spawn(self.clone().see_to_streams());
        let Some(Ok(reason)) = tasks.join_next().await else { return };
        drop(tasks);
        // Datagrams go out ahead of stream data, so the last ones may be here unread.
        while let Some(Ok(packet)) = at_once(self.session.read_datagram()) {
            self.mailbox.deliver(packet);
        }
        self.session.close(&reason);
        self.mailbox.end(reason);
    }

    async fn see_to_streams(self) -> Disconnect {
        let Self { session, mailbox, .. } = &self;
        let files = async {
            if session.quic().side().is_server() {
                streams::send_files(session, mailbox).await;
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
            reason = streams::receive(session, mailbox) => reason,
            reason = deadline => reason,
            never = files => never,
        }
    }

    async fn receive(self) -> Disconnect {
        loop {
            match self.session.read_datagram().await {
                Ok(packet) => self.mailbox.deliver(packet),
                Err(reason) => return reason,
            }
        }
    }

    /// QUIC sends its own close once and may lose it, so the reason first goes on a stream, and the
    /// peer closes when it has read that.
    async fn send_and_say_why(self, doorbell: Doorbell) -> Disconnect {
        let bell = doorbell.bell().await;
        let mut streams = streams::PacketStreams::default();
        let mut noted_at = Instant::now();
        let reason = loop {
            let packet = match bell.wait(self.mailbox.next_packet()).await {
                Ok(packet) => packet,
                Err(reason) => break reason,
            };
            let mut has_fitted = true;
            if self.has_datagrams {
                match self.session.send_datagram(packet).await {
                    Ok(is_sent) => has_fitted = is_sent,
                    Err(reason) => return reason,
                }
            } else {
                streams.send(&self.session, &packet);
            }
            if !has_fitted || noted_at.elapsed() > ROUTE_INTERVAL {
                self.note_route();
                noted_at = Instant::now();
            }
        };
        if streams::send_reason(&self.session, &reason).await.is_some() {
            self.session.quic().closed().await;
        }
        reason
    }
}
