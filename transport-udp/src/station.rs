//! An endpoint on a real socket, and the thread that reads it. The game's thread sends by itself.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use mio::net::UdpSocket;
use mio::{Events, Interest, Poll, Token};
use netrole::transport::join_io_thread;
use socket2::{Domain, Protocol, Socket, Type};

use crate::protocol::datagram::MAX_DATAGRAM_BYTES;
use crate::protocol::{Door, Endpoint, Outlet};

const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// The usual 208 KiB drops packets from about 500 clients on.
const SOCKET_BUFFER_BYTES: usize = 4 << 20;

impl Outlet for Option<Arc<UdpSocket>> {
    fn send(&mut self, to: SocketAddr, datagram: &[u8]) {
        // A failure is one more loss.
        _ = self.as_ref().map(|socket| socket.send_to(datagram, to));
    }
}

pub(crate) fn random<const N: usize>() -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map(|()| bytes).map_err(|error| io::Error::other(error.to_string()))
}

pub(crate) struct Port {
    pub(crate) socket: Arc<UdpSocket>,
    poll: Poll,
}

impl Port {
    pub(crate) fn bind(address: SocketAddr) -> io::Result<Self> {
        let socket = Socket::new(Domain::for_address(address), Type::DGRAM, Some(Protocol::UDP))?;
        // Both are wishes: the system may have no dual stack, and caps the buffer.
        if address.is_ipv6() {
            _ = socket.set_only_v6(false);
        }
        _ = socket.set_recv_buffer_size(SOCKET_BUFFER_BYTES);
        socket.set_nonblocking(true)?;
        socket.bind(&address.into())?;
        let (mut socket, poll) = (UdpSocket::from_std(socket.into()), Poll::new()?);
        poll.registry().register(&mut socket, Token(0), Interest::READABLE)?;
        Ok(Self { socket: Arc::new(socket), poll })
    }
}

#[derive(Debug)]
pub(crate) struct Station {
    endpoint: Mutex<Endpoint<Option<Arc<UdpSocket>>>>,
    start: Instant,
}

impl Station {
    pub(crate) fn new(door: Option<Door>, idle_timeout: Duration) -> Arc<Self> {
        Arc::new(Self {
            endpoint: Mutex::new(Endpoint::new(None, door, idle_timeout)),
            start: Instant::now(),
        })
    }

    /// No code panics while it holds the lock.
    pub(crate) fn lock(&self) -> MutexGuard<'_, Endpoint<Option<Arc<UdpSocket>>>> {
        self.endpoint.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn now(&self) -> Duration {
        self.start.elapsed()
    }

    /// Reads the port and keeps time for as long as `goes_on`.
    pub(crate) fn serve(&self, port: &mut Port, goes_on: impl Fn() -> bool) {
        *self.lock().outlet() = Some(Arc::clone(&port.socket));
        let (mut events, mut buffer) = (Events::with_capacity(1), [0; MAX_DATAGRAM_BYTES + 1]);
        while goes_on() {
            self.lock().poll(self.now());
            let deadline = Instant::now() + POLL_INTERVAL;
            while let Some(left) = deadline.checked_duration_since(Instant::now()) {
                match port.socket.recv_from(&mut buffer) {
                    Ok((length, from)) => self.lock().receive(from, &buffer[..length], self.now()),
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                        _ = port.poll.poll(&mut events, Some(left))
                    }
                    // Some systems report an earlier datagram's failure, or one too large, here.
                    Err(_) => {}
                }
            }
        }
    }
}

/// The game's hold on a station. Dropping the last waits for its thread.
#[derive(Debug)]
pub(crate) struct Handle {
    pub(crate) station: Arc<Station>,
    pub(crate) thread: Option<JoinHandle<()>>,
}

impl Handle {
    pub(crate) fn start(
        station: Arc<Station>,
        work: impl FnOnce(Arc<Station>) + Send + 'static,
    ) -> io::Result<Arc<Self>> {
        let own = Arc::clone(&station);
        let thread =
            std::thread::Builder::new().name("netrole-udp".to_owned()).spawn(move || work(own))?;
        Ok(Arc::new(Self { station, thread: Some(thread) }))
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // A name lookup cannot be cancelled, and is not worth waiting for.
        let has_socket = self.station.lock().outlet().is_some();
        if has_socket && let Some(thread) = self.thread.take() {
            join_io_thread(thread);
        }
    }
}
