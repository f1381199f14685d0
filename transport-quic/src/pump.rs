//! Moves one connection's packets between its mailbox and quinn, and its reason for ending.

use std::net::SocketAddr;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use netrole::{Cause, Disconnect};
use quinn::{Connection, ConnectionError, SendDatagramError};

use crate::connection::Mailbox;
use crate::io_thread::lock;
use crate::settings::MAX_REASON_BYTES;

/// A packet that congestion control has held back this long is dropped. The runtime takes that
/// for a loss and sends fresher data, where a backlog would only add lag.
const MAX_QUEUE_TIME: Duration = Duration::from_millis(100);
/// How long the peer gets to read the reason and close.
const FAREWELL_TIME: Duration = Duration::from_secs(1);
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

pub(crate) fn note_path(connection: &Connection, mailbox: &Mailbox) {
    let (address, size) = (connection.remote_address(), connection.max_datagram_size());
    let mut state = lock(&mailbox.state);
    // A dual-stack socket shows an IPv4 peer as `::ffff:a.b.c.d`.
    (state.remote_address, state.max_packet_size) =
        (Some(SocketAddr::new(address.ip().to_canonical(), address.port())), size);
}

pub(crate) async fn run(connection: Connection, mailbox: &Mailbox) {
    let goodbye = async {
        let reason = mailbox.ended().await;
        tokio::time::sleep(FAREWELL_TIME).await;
        reason
    };
    let reason = tokio::select! {
        biased;
        reason = receive(&connection, mailbox) => reason,
        reason = send_and_say_why(&connection, mailbox) => reason,
        reason = hear_reason(&connection) => reason,
        reason = goodbye => reason,
    };
    // Datagrams go out ahead of stream data, so the last ones may be here unread.
    while let Poll::Ready(Ok(packet)) =
        pin!(connection.read_datagram()).poll(&mut Context::from_waker(Waker::noop()))
    {
        lock(&mailbox.state).inbound.push(packet);
    }
    connection.close(WITH_REASON.into(), &reason.to_bytes());
    mailbox.end(reason);
}

async fn receive(connection: &Connection, mailbox: &Mailbox) -> Disconnect {
    loop {
        match connection.read_datagram().await {
            Ok(packet) => lock(&mailbox.state).inbound.push(packet),
            Err(error) => return explain(error),
        }
    }
}

async fn hear_reason(connection: &Connection) -> Disconnect {
    match connection.accept_uni().await {
        Ok(mut stream) => match stream.read_to_end(MAX_REASON_BYTES as usize).await {
            Ok(bytes) => Disconnect::from_bytes(&bytes),
            Err(error) => connection
                .close_reason()
                .map_or_else(|| Disconnect::new(Cause::Transport, error.to_string()), explain),
        },
        Err(error) => explain(error),
    }
}

/// QUIC sends its own close once and may lose it, so the reason first goes on a stream, and the
/// peer closes when it has read that.
async fn send_and_say_why(connection: &Connection, mailbox: &Mailbox) -> Disconnect {
    let reason = match send(connection, mailbox).await {
        Ok(reason) => reason,
        Err(SendDatagramError::ConnectionLost(error)) => return explain(error),
        Err(error) => return Disconnect::new(Cause::Transport, error.to_string()),
    };
    if let Ok(mut stream) = connection.open_uni().await
        && stream.write_all(&reason.to_bytes()).await.is_ok()
        && stream.finish().is_ok()
    {
        connection.closed().await;
    }
    reason
}

/// Sends until the game has closed the connection and its queue is empty.
async fn send(connection: &Connection, mailbox: &Mailbox) -> Result<Disconnect, SendDatagramError> {
    // What was queued during the handshake is not stale.
    let start = Instant::now();
    loop {
        let next = {
            let mut state = lock(&mailbox.state);
            state.outbound.pop().ok_or_else(|| state.ended.clone())
        };
        match next {
            Ok((queued, _)) if queued.max(start).elapsed() > MAX_QUEUE_TIME => {}
            Ok((_, packet)) => match connection.send_datagram_wait(packet).await {
                // The path has shrunk, and the packet counts as lost.
                Ok(()) | Err(SendDatagramError::TooLarge) => {}
                Err(error) => return Err(error),
            },
            Err(Some(reason)) => return Ok(reason),
            Err(None) => {
                note_path(connection, mailbox);
                mailbox.has_packets.notified().await;
            }
        }
    }
}
