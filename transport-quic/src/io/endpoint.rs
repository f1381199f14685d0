//! The settings of quinn and the socket, where their defaults do not suit a game.

use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use netrole_io::IdleTimeout;
use quinn::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use quinn::{AckFrequencyConfig, EndpointConfig, TransportConfig};
use quinn_proto::RandomConnectionIdGenerator;
use socket2::Type;

use super::window::{MAX_ACK_DELAY, Window};
use crate::tls::{self, Alpn};
use crate::{Error, IdentitySlot, QuicConfig, Trust};

/// The usual 208 KiB drops arrivals from about 500 clients on, and holds under 100 full packets.
const SOCKET_BUFFER_BYTES: usize = 4 << 20;
/// For a reason and for files, or the three that a browser must be allowed before its ALPN is known.
/// quinn keeps state for each that is allowed, used or not.
const MAX_STREAMS: u8 = 3;
/// What a client can make the server hold on streams, which carry a reason and a browser's request.
const SERVER_WINDOWS: [u32; 2] = [4 << 10, 32 << 10];
/// A stream's, and all of them together. The rest is left for a reason behind a file.
const CLIENT_WINDOWS: [u32; 2] = [5 << 20, 8 << 20];
/// Packets that one peer may have waiting for its handshake to be accepted.
const HANDSHAKE_BUFFER_BYTES: u64 = 16 << 10;

fn transport(config: &QuicConfig, [stream_window, window]: [u32; 2]) -> Arc<TransportConfig> {
    // netrole has its own acknowledgements, so QUIC's may wait for a packet to ride on.
    let mut acks = AckFrequencyConfig::default();
    acks.ack_eliciting_threshold(8u8.into()).max_ack_delay(Some(MAX_ACK_DELAY));
    let idle_timeout = IdleTimeout::new(config.idle_timeout);
    let mut transport = TransportConfig::default();
    transport
        .congestion_controller_factory(Arc::new(Window::new()))
        .ack_frequency_config(Some(acks))
        // With the usual 333 ms, two lost packets would use up most of the handshake's time.
        .initial_rtt(Duration::from_millis(100))
        // What waits here cannot be dropped for being old, so the real queue is in front of it.
        .datagram_send_buffer_size(4 << 10)
        .datagram_receive_buffer_size(config.datagrams.then_some(256 << 10))
        .max_concurrent_bidi_streams(0u8.into())
        .max_concurrent_uni_streams(MAX_STREAMS.into())
        .stream_receive_window(stream_window.into())
        .receive_window(window.into())
        .max_idle_timeout(idle_timeout.duration().try_into().ok())
        // A game that stops updating stays reachable, so that it can be told why it was dropped.
        .keep_alive_interval(Some(idle_timeout.keep_alive_interval()));
    Arc::new(transport)
}

pub(crate) fn server_config(
    identity: &IdentitySlot,
    config: &QuicConfig,
) -> Result<quinn::ServerConfig, Error> {
    // WebTransport cannot do without datagrams.
    let takes_browsers = cfg!(feature = "webtransport") && config.datagrams;
    let alpns = if takes_browsers { &[Alpn::Native, Alpn::Http3][..] } else { &[Alpn::Native] };
    let tls =
        QuicServerConfig::try_from(tls::server(identity, alpns)?).map_err(Error::certificate)?;
    let mut server = quinn::ServerConfig::with_crypto(Arc::new(tls));
    // Above our own limit, because quinn drops without a word what we would refuse.
    server
        .transport_config(transport(config, SERVER_WINDOWS))
        .max_incoming(usize::from(config.max_handshakes) + 1024)
        .incoming_buffer_size(HANDSHAKE_BUFFER_BYTES);
    Ok(server)
}

pub(crate) fn client_config(
    trust: &Trust,
    alpn: Alpn,
    config: &QuicConfig,
) -> Result<quinn::ClientConfig, Error> {
    let tls = QuicClientConfig::try_from(tls::client(trust, alpn)?).map_err(Error::certificate)?;
    let mut client = quinn::ClientConfig::new(Arc::new(tls));
    client.transport_config(transport(config, CLIENT_WINDOWS));
    Ok(client)
}

fn socket(address: SocketAddr) -> io::Result<UdpSocket> {
    let socket = netrole_io::socket(address, Type::DGRAM)?;
    // Both are wishes, which the system caps.
    _ = socket.set_recv_buffer_size(SOCKET_BUFFER_BYTES);
    _ = socket.set_send_buffer_size(SOCKET_BUFFER_BYTES);
    socket.bind(&address.into())?;
    Ok(socket.into())
}

/// Must be called inside the IO thread's runtime.
pub(crate) fn bind(
    address: SocketAddr,
    server: Option<quinn::ServerConfig>,
) -> io::Result<quinn::Endpoint> {
    let mut config = EndpointConfig::default();
    if server.is_none() {
        // A client's socket has one connection, so packets to it need not name that.
        config.cid_generator(|| Box::new(RandomConnectionIdGenerator::new(0)));
    }
    quinn::Endpoint::new(config, server, socket(address)?, Arc::new(quinn::TokioRuntime))
}
