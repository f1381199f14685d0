//! The settings of quinn, rustls and the socket, where their defaults do not suit a game.

use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use quinn::congestion::BbrConfig;
use quinn::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use rustls::NamedGroup;
use rustls::crypto::CryptoProvider;
use socket2::{Domain, Protocol, Socket, Type};

use crate::{Error, Identity, Trust};

/// netrole's own handshake compares versions, and can say how they differ.
const ALPN: &[u8] = b"netrole";
pub(crate) const MAX_HANDSHAKES: usize = 1024;
/// The only stream carries the reason for closing.
pub(crate) const MAX_REASON_BYTES: u32 = 2048;
/// The usual 208 KiB drops packets from about 500 clients on.
const SOCKET_BUFFER_BYTES: usize = 4 << 20;

/// Named explicitly: automatic selection panics if a game's build has two providers.
fn provider() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "its replacement is in a crate for the next version of rustls")]
    let mut provider = rustls::crypto::ring::default_provider();
    // P-384 takes milliseconds a handshake, and is chosen whenever it is on the list.
    provider.kx_groups.retain(|group| group.name() != NamedGroup::secp384r1);
    Arc::new(provider)
}

fn transport() -> Arc<quinn::TransportConfig> {
    let mut transport = quinn::TransportConfig::default();
    transport
        // Cubic takes random loss for congestion, and stalls for seconds on a lossy link.
        .congestion_controller_factory(Arc::new(BbrConfig::default()))
        // What waits here cannot be dropped for being old, so the real queue is in front of it.
        .datagram_send_buffer_size(4 << 10)
        .datagram_receive_buffer_size(Some(256 << 10))
        .max_concurrent_bidi_streams(0u8.into())
        .max_concurrent_uni_streams(1u8.into())
        .stream_receive_window(MAX_REASON_BYTES.into())
        .receive_window(MAX_REASON_BYTES.into())
        // A game that stops updating stays reachable, so that it can be told why it was dropped.
        .keep_alive_interval(Some(Duration::from_secs(5)));
    Arc::new(transport)
}

pub(crate) fn server(identity: &Identity) -> Result<quinn::ServerConfig, Error> {
    let mut tls = rustls::ServerConfig::builder_with_provider(provider())
        .with_protocol_versions(&[&rustls::version::TLS13])
        .and_then(|builder| {
            builder
                .with_no_client_auth()
                .with_single_cert(identity.chain.clone(), identity.key.clone_key())
        })
        .map_err(Error::certificate)?;
    tls.alpn_protocols = vec![ALPN.to_vec()];
    let mut config = quinn::ServerConfig::with_crypto(Arc::new(
        QuicServerConfig::try_from(tls).map_err(Error::certificate)?,
    ));
    config.transport_config(transport()).max_incoming(MAX_HANDSHAKES);
    Ok(config)
}

pub(crate) fn client(trust: &Trust) -> Result<quinn::ClientConfig, Error> {
    let provider = provider();
    let verifier = trust.verifier(&provider)?;
    let builder = rustls::ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(&[&rustls::version::TLS13]);
    let mut tls = builder
        .map_err(Error::certificate)?
        .dangerous()
        .with_custom_certificate_verifier(verifier)
        .with_no_client_auth();
    tls.alpn_protocols = vec![ALPN.to_vec()];
    let mut config = quinn::ClientConfig::new(Arc::new(
        QuicClientConfig::try_from(tls).map_err(Error::certificate)?,
    ));
    config.transport_config(transport());
    Ok(config)
}

fn socket(address: SocketAddr) -> io::Result<UdpSocket> {
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, Some(Protocol::UDP))?;
    // Both are wishes: the system may have no dual stack, and caps the buffer.
    if address.is_ipv6() {
        let _ = socket.set_only_v6(false);
    }
    let _ = socket.set_recv_buffer_size(SOCKET_BUFFER_BYTES);
    socket.bind(&address.into())?;
    Ok(socket.into())
}

/// Must be called inside the IO thread's runtime.
pub(crate) fn endpoint(
    address: SocketAddr,
    server: Option<quinn::ServerConfig>,
) -> io::Result<quinn::Endpoint> {
    quinn::Endpoint::new(
        quinn::EndpointConfig::default(),
        server,
        socket(address)?,
        Arc::new(quinn::TokioRuntime),
    )
}
