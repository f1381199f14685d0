//! A UDP socket that knows at which of the machine's addresses each datagram arrived.

use std::io::{self, IoSliceMut};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use mio::net::UdpSocket;
use mio::{Events, Interest, Poll, Token};
use quinn_udp::{RecvMeta, Transmit, UdpSocketState};
use socket2::{Domain, Protocol, Type};

use crate::protocol::{Outlet, Route};

/// The usual 208 KiB drops arrivals from about 500 clients on, and holds under 100 full packets.
const SOCKET_BUFFER_BYTES: usize = 4 << 20;
/// The system may join several datagrams of one sender into one read.
const READ_BYTES: usize = 64 << 10;

#[derive(Debug)]
pub(crate) struct Socket {
    inner: UdpSocket,
    state: UdpSocketState,
}

impl Outlet for Option<Arc<Socket>> {
    fn send(&mut self, route: Route, contents: &[u8]) -> bool {
        let Some(socket) = self else { return false };
        let transmit = Transmit {
            destination: route.remote,
            src_ip: route.local,
            contents,
            ecn: None,
            segment_size: None,
        };
        // It fails only for lack of room, and takes any other failure for one more loss.
        socket.state.send((&socket.inner).into(), &transmit).is_ok()
    }
}

/// The IO thread's hold on a socket.
pub(crate) struct Port {
    socket: Arc<Socket>,
    has_many_addresses: bool,
    poll: Poll,
    events: Events,
    buffer: Vec<u8>,
}

impl Port {
    /// A client's datagrams leave from any address, so that it can change networks.
    pub(crate) fn bind(address: SocketAddr, is_server: bool) -> io::Result<Self> {
        let socket =
            socket2::Socket::new(Domain::for_address(address), Type::DGRAM, Some(Protocol::UDP))?;
        // These are wishes: the system may have no dual stack, and caps the buffers.
        if address.is_ipv6() {
            _ = socket.set_only_v6(false);
        }
        _ = socket.set_recv_buffer_size(SOCKET_BUFFER_BYTES);
        _ = socket.set_send_buffer_size(SOCKET_BUFFER_BYTES);
        socket.bind(&address.into())?;
        // This also makes the socket non-blocking.
        let state = UdpSocketState::new((&socket).into())?;
        let mut inner = UdpSocket::from_std(socket.into());
        let poll = Poll::new()?;
        poll.registry().register(&mut inner, Token(0), Interest::READABLE)?;
        Ok(Self {
            socket: Arc::new(Socket { inner, state }),
            has_many_addresses: is_server && address.ip().is_unspecified(),
            poll,
            events: Events::with_capacity(1),
            buffer: vec![0; READ_BYTES],
        })
    }

    pub(crate) fn socket(&self) -> Arc<Socket> {
        Arc::clone(&self.socket)
    }

    pub(crate) fn local_address(&self) -> io::Result<SocketAddr> {
        self.socket.inner.local_addr()
    }

    /// Gives `handle` the next datagrams, or waits for some for `timeout` at most.
    pub(crate) fn read(&mut self, timeout: Duration, mut handle: impl FnMut(Route, &[u8])) {
        let Socket { inner, state } = &*self.socket;
        let mut metas = [RecvMeta::default()];
        let buffers = &mut [IoSliceMut::new(&mut self.buffer)];
        match inner.try_io(|| state.recv(inner.into(), buffers, &mut metas)) {
            Ok(_) => {
                let [RecvMeta { addr, dst_ip, len, stride, .. }] = metas;
                let route =
                    Route { remote: addr, local: dst_ip.filter(|_| self.has_many_addresses) };
                for datagram in self.buffer[..len].chunks(stride.max(1)) {
                    handle(route, datagram);
                }
            }
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                _ = self.poll.poll(&mut self.events, Some(timeout));
            }
            // Some systems report an earlier datagram's failure here.
            Err(_) => {}
        }
    }
}
