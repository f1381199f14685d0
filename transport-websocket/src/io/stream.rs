//! The TCP stream under a WebSocket, with or without TLS.

use std::io;

use netrole::Disconnect;
use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
#[cfg(feature = "tls")]
use tokio_rustls::rustls::{self, pki_types::ServerName};

pub(crate) trait Duplex: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Duplex for T {}

pub(crate) type Stream = Box<dyn Duplex>;

/// What the system has taken cannot be dropped for being stale, so it may take only a little.
fn limit_backlog(tcp: &TcpStream) -> io::Result<()> {
    tcp.set_nodelay(true)?;
    #[cfg(any(target_os = "linux", target_os = "android"))]
    return SockRef::from(tcp).set_tcp_notsent_lowat(4 << 10);
    // This also counts what is in flight, so it must hold a round trip of the default budget.
    #[cfg(not(any(target_os = "linux", target_os = "android")))]
    return SockRef::from(tcp).set_send_buffer_size(64 << 10);
}

pub(crate) enum ServerSide {
    Plain,
    #[cfg(feature = "tls")]
    Tls(tokio_rustls::TlsAcceptor),
}

impl ServerSide {
    pub(super) async fn open(&self, tcp: TcpStream) -> io::Result<Stream> {
        limit_backlog(&tcp)?;
        Ok(match self {
            Self::Plain => Box::new(tcp),
            #[cfg(feature = "tls")]
            Self::Tls(acceptor) => Box::new(acceptor.accept(tcp).await?),
        })
    }
}

pub(crate) enum ClientSide {
    Plain,
    #[cfg(feature = "tls")]
    Tls(tokio_rustls::TlsConnector, ServerName<'static>),
}

impl ClientSide {
    pub(crate) async fn open(self, tcp: TcpStream) -> Result<Stream, Disconnect> {
        limit_backlog(&tcp).map_err(netrole_io::unreachable)?;
        Ok(match self {
            Self::Plain => Box::new(tcp),
            #[cfg(feature = "tls")]
            Self::Tls(connector, name) => {
                Box::new(connector.connect(name, tcp).await.map_err(explain_tls)?)
            }
        })
    }
}

/// What does not speak TLS 1.3, such as a hotel's login page, is unreachable and may be tried again.
#[cfg(feature = "tls")]
fn explain_tls(error: io::Error) -> Disconnect {
    use rustls::Error::{General, InvalidCertificate, NoCertificatesPresented};
    match error.get_ref().and_then(|cause| cause.downcast_ref()) {
        // `General` is a wrong pin.
        Some(InvalidCertificate(_) | NoCertificatesPresented | General(_)) => {
            Disconnect::new(netrole::Cause::Untrusted, error.to_string())
        }
        _ => netrole_io::unreachable(format!("TLS: {error}")),
    }
}
