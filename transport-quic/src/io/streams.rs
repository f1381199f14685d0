//! What travels on QUIC's streams. The first byte of each says which of three things it is.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use netrole::{Cause, Disconnect};
use quinn::{Connection, ConnectionError, RecvStream, SendStream, Side};
use tokio::io::AsyncReadExt;
use tokio::task::JoinSet;

use super::lock;
use super::mailbox::Mailbox;
use super::pump::{at_once, explain};

const REASON: u8 = 0;
const PACKET: u8 = 1;
const FILES: u8 = 2;
const MAX_MESSAGE_BYTES: usize = 2048;
/// Of files, before QUIC's own flow control holds the server back.
const MAX_UNREAD_PIECES: usize = 4096;
const MIN_PACKET_LIFE: Duration = Duration::from_millis(100);

/// Sends each packet on a stream of its own, so that none waits for another.
#[derive(Default)]
pub(super) struct PacketStreams(VecDeque<(Instant, SendStream)>);

impl PacketStreams {
    pub(super) fn send(&mut self, connection: &Connection, packet: &[u8]) {
        // One that is not through by now is stale, and QUIC must not send it again.
        let life = MIN_PACKET_LIFE.max(connection.rtt() * 3 / 2);
        while let Some((_, mut stream)) = self.0.pop_front_if(|(sent, _)| sent.elapsed() > life) {
            _ = stream.reset(0u8.into());
        }
        // With no stream or window to be had, the packet counts as lost.
        let Some(Ok(mut stream)) = at_once(connection.open_uni()) else { return };
        if let Some(Ok(())) = at_once(stream.write_all(&[&[PACKET], packet].concat())) {
            _ = stream.finish();
            self.0.push_back((Instant::now(), stream));
        } else {
            _ = stream.reset(0u8.into());
        }
    }
}

/// Returns whether the reason is on its way.
pub(super) async fn send_reason(connection: &Connection, reason: &Disconnect) -> bool {
    let Ok(mut stream) = connection.open_uni().await else { return false };
    _ = stream.set_priority(1);
    stream.write_all(&[&[REASON], &reason.to_bytes()[..]].concat()).await.is_ok()
        && stream.finish().is_ok()
}

/// Runs on a server until the connection is ending.
pub(super) async fn send_files(connection: &Connection, mailbox: &Mailbox) -> Option<Infallible> {
    mailbox.stream_has_moved.notified().await;
    let mut stream = connection.open_uni().await.ok()?;
    _ = stream.set_priority(-1);
    let write = async {
        stream.write_all(&[FILES]).await.ok()?;
        loop {
            let next = lock(&mailbox.state).streamed.pop_front();
            match next {
                Some(bytes) => stream.write_chunk(bytes).await.ok()?,
                None => mailbox.stream_has_moved.notified().await,
            }
        }
    };
    let _: Option<Infallible> = tokio::select! {
        failed = write => failed,
        _ = mailbox.ended() => None,
    };
    // Or the reason, and QUIC's own close, would wait behind it.
    _ = stream.reset(0u8.into());
    None
}

/// Reads the peer's streams until one has its reason for closing.
pub(super) async fn receive(connection: &Connection, mailbox: &Arc<Mailbox>) -> Disconnect {
    let mut readers = JoinSet::new();
    loop {
        tokio::select! {
            biased;
            Some(outcome) = readers.join_next() => if let Ok(Some(reason)) = outcome {
                return reason;
            },
            stream = connection.accept_uni() => match stream {
                Ok(stream) => _ = readers.spawn(read(stream, connection.side(), Arc::clone(mailbox))),
                Err(error) => return finish_reading(readers, error).await,
            },
        }
    }
}

/// What has arrived whole can still be read, and the rest fails at once.
async fn finish_reading(
    readers: JoinSet<Option<Disconnect>>,
    error: ConnectionError,
) -> Disconnect {
    readers.join_all().await.into_iter().flatten().next().unwrap_or_else(|| explain(error))
}

async fn read(mut stream: RecvStream, side: Side, mailbox: Arc<Mailbox>) -> Option<Disconnect> {
    match (stream.read_u8().await.ok()?, side) {
        (REASON, _) => {
            Some(Disconnect::from_bytes(&stream.read_to_end(MAX_MESSAGE_BYTES).await.ok()?))
        }
        (PACKET, _) => {
            mailbox.deliver(Bytes::from(stream.read_to_end(MAX_MESSAGE_BYTES).await.ok()?));
            None
        }
        (FILES, Side::Client) => loop {
            while lock(&mailbox.state).streamed.len() >= MAX_UNREAD_PIECES {
                mailbox.stream_has_moved.notified().await;
            }
            let piece = stream.read_chunk(usize::MAX, true).await.ok()??;
            lock(&mailbox.state).streamed.push_back(piece.bytes);
        },
        _ => Some(Disconnect::new(Cause::Malformed, "an unknown kind of stream")),
    }
}
