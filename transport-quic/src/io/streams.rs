//! What travels on streams. The first byte of each says which of three things it is.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::time::{Duration, Instant};

use bytes::BytesMut;
use netrole::transport::Mailbox;
use netrole::{Cause, Disconnect};
use quinn::Side;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::task::JoinSet;

use super::session::{Session, StreamWriter, at_once};

const REASON: u8 = 0;
const PACKET: u8 = 1;
const FILES: u8 = 2;
const MAX_MESSAGE_BYTES: usize = 2048;
const FILE_BUFFER_BYTES: usize = 64 << 10;
const MIN_PACKET_LIFE: Duration = Duration::from_millis(100);
/// Packets that are sent within this time mostly share a priority, and so keep their order.
const PRIORITY_STEP: Duration = Duration::from_millis(50);

/// Sends each packet on a stream of its own, so that none waits for another.
pub(super) struct PacketStreams<S: Session> {
    sent: VecDeque<(Instant, S::Writer)>,
    started_at: Instant,
}

impl<S: Session> Default for PacketStreams<S> {
    fn default() -> Self {
        Self { sent: VecDeque::new(), started_at: Instant::now() }
    }
}

impl<S: Session> PacketStreams<S> {
    pub(super) fn send(&mut self, session: &S, packet: &[u8]) {
        // One that is not through by now is stale, and QUIC must not send it again.
        let life = MIN_PACKET_LIFE.max(session.quic().rtt() * 3 / 2);
        while let Some((_, mut stream)) = self.sent.pop_front_if(|(sent, _)| sent.elapsed() > life)
        {
            stream.abandon();
        }
        // With no stream or window to be had, the packet counts as lost.
        let Some(mut stream) = at_once(session.open_stream()).flatten() else { return };
        // Behind a full window the newest goes first. In order, each would go stale as its turn came.
        let priority = self.started_at.elapsed().div_duration_f64(PRIORITY_STEP) as i32;
        stream.prioritise(priority);
        match at_once(write_message(&mut stream, PACKET, packet)).flatten() {
            Some(()) => self.sent.push_back((Instant::now(), stream)),
            None => stream.abandon(),
        }
    }
}

async fn write_message(stream: &mut impl StreamWriter, kind: u8, body: &[u8]) -> Option<()> {
    stream.write_all(&[&[kind], body].concat()).await.ok()?;
    stream.shutdown().await.ok()
}

/// `None` if the reason is not on its way.
pub(super) async fn send_reason(session: &impl Session, reason: &Disconnect) -> Option<()> {
    let mut stream = session.open_stream().await?;
    stream.prioritise(i32::MAX);
    write_message(&mut stream, REASON, &reason.to_bytes()).await
}

/// Runs on a server until the connection is ending.
pub(super) async fn send_files(session: &impl Session, mailbox: &Mailbox) -> Option<Infallible> {
    let mut piece = mailbox.next_streamed().await;
    let mut stream = session.open_stream().await?;
    stream.prioritise(-1);
    let write = async {
        stream.write_all(&[FILES]).await.ok()?;
        loop {
            stream.write_all(&piece).await.ok()?;
            piece = mailbox.next_streamed().await;
        }
    };
    let _: Option<Infallible> = tokio::select! {
        failed = write => failed,
        _ = mailbox.ended() => None,
    };
    // Or the reason, and QUIC's own close, would wait behind it.
    stream.abandon();
    None
}

/// Reads the peer's streams until one has its reason for closing.
pub(super) async fn receive(session: &impl Session, mailbox: &Mailbox) -> Disconnect {
    let mut readers = JoinSet::new();
    let failure = loop {
        tokio::select! {
            biased;
            Some(outcome) = readers.join_next() => if let Ok(Some(reason)) = outcome {
                return reason;
            },
            stream = session.accept_stream() => match stream {
                Ok(stream) => _ = readers.spawn(read(stream, session.quic().side(), mailbox.clone())),
                Err(reason) => break reason,
            },
        }
    };
    // What has arrived whole can still be read, and the rest fails at once.
    readers.join_all().await.into_iter().flatten().next().unwrap_or(failure)
}

async fn read(
    mut stream: impl AsyncRead + Unpin,
    side: Side,
    mailbox: Mailbox,
) -> Option<Disconnect> {
    let malformed = |problem| Some(Disconnect::new(Cause::Malformed, problem));
    match (stream.read_u8().await.ok()?, side) {
        (kind @ (REASON | PACKET), _) => {
            let mut body = Vec::new();
            stream.take(MAX_MESSAGE_BYTES as u64 + 1).read_to_end(&mut body).await.ok()?;
            if body.len() > MAX_MESSAGE_BYTES {
                return malformed("a message is over the size limit");
            }
            if kind == REASON {
                return Some(Disconnect::from_bytes(&body));
            }
            mailbox.deliver(body.into());
            None
        }
        (FILES, Side::Client) => {
            let mut buffer = BytesMut::new();
            loop {
                if buffer.capacity() == 0 {
                    buffer.reserve(FILE_BUFFER_BYTES);
                }
                stream.read_buf(&mut buffer).await.ok().filter(|length| *length > 0)?;
                mailbox.deliver_streamed(buffer.split().freeze()).await;
            }
        }
        _ => malformed("an unknown kind of stream"),
    }
}
