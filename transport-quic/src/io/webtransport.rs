//! Sessions of browsers, which come to the same socket and ask for HTTP/3.

use bytes::Bytes;
use netrole::transport::Path;
use netrole::{Cause, Disconnect};
use netrole_io::{Failure, Origins, unreachable};
use quinn::SendDatagramError;
use quinn::crypto::rustls::HandshakeData;
use web_transport_quinn::proto::ConnectRequest;
use web_transport_quinn::{RecvStream, Request, SendStream, SessionError, WebTransportError};

use super::session::{self, Session, StreamWriter, WITH_REASON};
use crate::tls::Alpn;

pub(crate) type WebSession = web_transport_quinn::Session;

/// HTTP/3 keeps three, and may open one to test that unknown kinds are ignored. The rest are ours.
const MAX_STREAMS: u8 = 7;
/// With the longest header of a session.
const MIN_DATAGRAM_BYTES: usize = netrole::transport::MIN_PACKET_SIZE + 8;

pub(super) fn is_asked_for(connection: &quinn::Connection) -> bool {
    let data = connection.handshake_data().and_then(|data| data.downcast::<HandshakeData>().ok());
    data.is_some_and(|data| data.protocol.as_deref() == Some(Alpn::Http3.id()))
}

/// Also says whether the page may connect. One that may not still gets a session, since a browser
/// does not show a page why its request was rejected.
pub(super) async fn accept(
    connection: quinn::Connection,
    origins: &Origins,
) -> Result<(WebSession, Result<(), Disconnect>), Failure> {
    // Without datagrams, packets would go on streams, which the next line rules out.
    if connection.max_datagram_size().is_none_or(|size| size < MIN_DATAGRAM_BYTES) {
        return Err("it has no datagrams, or only tiny ones".into());
    }
    // What the client was allowed at first is then all that it may ever send on streams. That is
    // enough for a request and a reason, and web-transport-proto buffers a bad capsule without end.
    connection.set_receive_window(0u8.into());
    connection.set_max_concurrent_uni_streams(MAX_STREAMS.into());
    // For the request.
    connection.set_max_concurrent_bi_streams(1u8.into());
    let request = Request::accept(connection).await?;
    let verdict = origins.check(&request.headers);
    Ok((request.ok().await?, verdict))
}

pub(crate) async fn request(
    connection: quinn::Connection,
    address: &str,
) -> Result<WebSession, Disconnect> {
    connection.set_max_concurrent_uni_streams(MAX_STREAMS.into());
    let url = format!("https://{address}/").parse::<url::Url>().map_err(unreachable)?;
    WebSession::connect(connection, ConnectRequest::new(url)).await.map_err(unreachable)
}

fn explain(error: SessionError) -> Disconnect {
    match error {
        SessionError::WebTransportError(WebTransportError::Closed(code, reason))
            if code == u32::from(WITH_REASON) =>
        {
            Disconnect::from_bytes(reason.as_bytes())
        }
        // The library closes the connection on any failure, which hides what that was.
        SessionError::ConnectionError(quinn::ConnectionError::LocallyClosed) => {
            Disconnect::new(Cause::Transport, "the session has timed out or broken off")
        }
        SessionError::ConnectionError(error) => session::explain(error),
        other => Disconnect::new(Cause::Transport, other.to_string()),
    }
}

impl Session for WebSession {
    type Writer = SendStream;
    type Reader = RecvStream;

    fn quic(&self) -> &quinn::Connection {
        self
    }

    fn path(_: bool) -> Path {
        Path::WebTransport
    }

    fn max_datagram_size(&self) -> Option<usize> {
        Some(self.max_datagram_size()).filter(|size| *size > 0)
    }

    async fn send_datagram(&self, packet: Bytes) -> Result<bool, Disconnect> {
        match self.send_datagram_wait(packet).await {
            Ok(()) => Ok(true),
            Err(SessionError::SendDatagramError(SendDatagramError::TooLarge)) => Ok(false),
            Err(error) => Err(explain(error)),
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
        // WebTransport takes only text, which these bytes are: a cause is below 128.
        self.close(WITH_REASON.into(), &reason.to_bytes());
    }
}

impl StreamWriter for SendStream {
    fn prioritise(&mut self, priority: i32) {
        _ = self.set_priority(priority);
    }

    fn abandon(&mut self) {
        _ = self.reset(0);
    }
}
