//! Moves one connection's packets between its mailbox and its socket.
//!
//! A binary message is a packet. A text message is the reason for closing, which may be longer than
//! the 123 bytes of a close frame.

use std::net::SocketAddr;
use std::time::Duration;

use futures_util::future::try_join;
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{FutureExt, SinkExt, StreamExt};
use netrole::transport::{Mailbox, Path, QueuedConnection};
use netrole::{Bytes, Cause, Disconnect};
use netrole_io::{Doorbell, IdleTimeout};
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig as Limits;
use tokio_tungstenite::tungstenite::{Error, Message};

use super::stream::Stream;
use crate::WebSocketConfig;

/// The same as over UDP, so that a game behaves alike on both.
const PACKET_BYTES: usize = 1200;
const MAX_MESSAGE_BYTES: usize = 2048;
/// Packets that are ready together share a write, up to about this size.
const BATCH_BYTES: usize = 4 << 10;
/// How long the peer gets to read the reason and close.
const FAREWELL_TIME: Duration = Duration::from_secs(1);

pub(crate) type Socket = WebSocketStream<Stream>;

/// The queues of a new connection.
pub(crate) fn queues() -> QueuedConnection {
    netrole_io::queues(PACKET_BYTES)
}

/// tungstenite's defaults are 128 KiB of buffer each way, and messages of 64 MiB.
pub(crate) fn limits() -> Limits {
    Limits::default()
        .read_buffer_size(2 * MAX_MESSAGE_BYTES)
        .write_buffer_size(BATCH_BYTES)
        // Answers to the pings of a peer that does not read would pile up without it.
        .max_write_buffer_size(4 * BATCH_BYTES)
        .max_frame_size(Some(MAX_MESSAGE_BYTES))
        .max_message_size(Some(MAX_MESSAGE_BYTES))
}

fn explain(error: Error) -> Disconnect {
    match error {
        Error::Capacity(_) => Disconnect::new(Cause::Malformed, "a message is over the size limit"),
        other => Disconnect::new(Cause::Transport, other.to_string()),
    }
}

pub(crate) struct Pump {
    mailbox: Mailbox,
    idle_timeout: IdleTimeout,
}

impl Pump {
    pub(crate) fn new(mailbox: Mailbox, peer: SocketAddr, config: &WebSocketConfig) -> Self {
        mailbox.set_route(Path::WebSocket, PACKET_BYTES, Some(peer));
        Self { mailbox, idle_timeout: IdleTimeout::new(config.idle_timeout) }
    }

    /// Once the reason has been written, the socket stays open for the peer only if `linger` gives a
    /// permit, which is held meanwhile.
    pub(crate) async fn run<P>(
        self,
        socket: Socket,
        doorbell: Doorbell,
        linger: impl FnOnce() -> Option<P>,
    ) {
        let (mut sink, mut stream) = socket.split();
        let receive = async { self.mailbox.end(self.receive(&mut stream).await) };
        // A failure to send is left to the reading half, which may yet find the peer's reason.
        let send = async {
            _ = self.send_and_say_why(&mut sink, doorbell).await;
            self.mailbox.ended().await;
            linger().ok_or(())
        };
        let deadline = async {
            self.mailbox.ended().await;
            sleep(FAREWELL_TIME).await;
        };
        // Reading goes on to the end if it may: closing with unread data resets TCP, which can
        // lose the reason.
        tokio::select! {
            _ = try_join(receive.map(Ok), send) => {}
            () = deadline => {}
        }
    }

    async fn receive(&self, stream: &mut SplitStream<Socket>) -> Disconnect {
        let closed = || Disconnect::new(Cause::Transport, "the peer closed the WebSocket");
        loop {
            let message = match timeout(self.idle_timeout.duration(), stream.next()).await {
                Ok(Some(Ok(message))) => message,
                Ok(Some(Err(error))) => return explain(error),
                Ok(None) => return closed(),
                Err(_) => return Disconnect::new(Cause::TimedOut, "the peer does not answer"),
            };
            match message {
                Message::Binary(packet) => self.mailbox.deliver(packet),
                Message::Text(reason) => {
                    self.mailbox.end(Disconnect::from_bytes(reason.as_bytes()))
                }
                Message::Close(_) => return closed(),
                Message::Ping(_) | Message::Pong(_) | Message::Frame(_) => {}
            }
        }
    }

    /// While a write waits for a full socket, the mailbox drops what goes stale.
    async fn send_and_say_why(
        &self,
        sink: &mut SplitSink<Socket, Message>,
        doorbell: Doorbell,
    ) -> Result<(), Error> {
        let bell = doorbell.bell().await;
        let mut pings = interval(self.idle_timeout.keep_alive_interval());
        pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let reason = loop {
            let next = match self.mailbox.next_packet().now_or_never() {
                Some(next) => next,
                None => {
                    sink.flush().await?;
                    tokio::select! {
                        biased;
                        _ = pings.tick() => {
                            sink.feed(Message::Ping(Bytes::new())).await?;
                            continue;
                        }
                        next = bell.wait(self.mailbox.next_packet()) => next,
                    }
                }
            };
            match next {
                Ok(packet) => sink.feed(Message::Binary(packet)).await?,
                Err(reason) => break reason,
            }
        };
        sink.feed(Message::text(String::from_utf8_lossy(&reason.to_bytes()).as_ref())).await?;
        sink.close().await
    }
}
