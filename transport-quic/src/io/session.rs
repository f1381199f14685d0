//! The datagrams and streams of one connection, whether QUIC's own or WebTransport's.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use bytes::Bytes;
use netrole::transport::Path;
use netrole::{Cause, Disconnect};
use quinn::{ConnectionError, SendDatagramError};
use tokio::io::{AsyncRead, AsyncWrite};

/// The application error code of a close whose text is a netrole reason.
pub(super) const WITH_REASON: u8 = 1;

pub(crate) trait Session: Clone + Send + Sync + 'static {
    type Writer: StreamWriter;
    type Reader: AsyncRead + Unpin + Send + 'static;

    fn quic(&self) -> &quinn::Connection;
    fn path(has_datagrams: bool) -> Path;
    fn max_datagram_size(&self) -> Option<usize>;
    /// Waits for room. `Ok(false)` says that the path has shrunk, and the packet counts as lost.
    fn send_datagram(&self, packet: Bytes)
    -> impl Future<Output = Result<bool, Disconnect>> + Send;
    fn read_datagram(&self) -> impl Future<Output = Result<Bytes, Disconnect>> + Send;
    fn open_stream(&self) -> impl Future<Output = Option<Self::Writer>> + Send;
    fn accept_stream(&self) -> impl Future<Output = Result<Self::Reader, Disconnect>> + Send;
    fn close(&self, reason: &Disconnect);
}

/// A stream that is already closed makes these do nothing.
pub(crate) trait StreamWriter: AsyncWrite + Unpin + Send + 'static {
    fn prioritise(&mut self, priority: i32);
    /// Stops sending what has not arrived.
    fn abandon(&mut self);
}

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

impl Session for quinn::Connection {
    type Writer = quinn::SendStream;
    type Reader = quinn::RecvStream;

    fn quic(&self) -> &quinn::Connection {
        self
    }

    fn path(has_datagrams: bool) -> Path {
        if has_datagrams { Path::QuicDatagrams } else { Path::QuicStreams }
    }

    fn max_datagram_size(&self) -> Option<usize> {
        self.max_datagram_size()
    }

    async fn send_datagram(&self, packet: Bytes) -> Result<bool, Disconnect> {
        match self.send_datagram_wait(packet).await {
            Ok(()) => Ok(true),
            Err(SendDatagramError::TooLarge) => Ok(false),
            Err(SendDatagramError::ConnectionLost(error)) => Err(explain(error)),
            Err(error) => Err(Disconnect::new(Cause::Transport, error.to_string())),
        }
    }

    async fn read_datagram(&self) -> Result<Bytes, Disconnect> {
        self.read_datagram().await.map_err(explain)
    }

    async fn open_stream(&self) -> Option<Self::Writer> {
        self.open_uni().await.ok()
    }

    async fn accept_stream(&self) -> Result<Self::Reader, Disconnect> {
        self.accept_uni().await.map_err(explain)
    }

    fn close(&self, reason: &Disconnect) {
        self.close(WITH_REASON.into(), &reason.to_bytes());
    }
}

impl StreamWriter for quinn::SendStream {
    fn prioritise(&mut self, priority: i32) {
        _ = self.set_priority(priority);
    }

    fn abandon(&mut self) {
        _ = self.reset(0u8.into());
    }
}
