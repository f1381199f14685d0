//! What netrole's QUIC and WebSocket drivers share: tokio on a thread, dialling, and the limits of a
//! listener. Games do not use it directly, and it has no stable API.

mod backlog;
mod dial;
mod doorbell;
mod handshake;
mod idle;
#[cfg(feature = "origins")]
mod origins;
mod pacing;
mod peer_limit;
mod thread;

use std::io;
use std::net::SocketAddr;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use netrole::transport::QueuedConnection;
use socket2::{Domain, Socket, Type};

pub use backlog::{Backlog, Entrance, Place};
pub use dial::{dial_addresses, unreachable};
pub use doorbell::{Bell, Doorbell};
pub use handshake::{Failure, finish_handshake, log_failure};
pub use idle::IdleTimeout;
#[cfg(feature = "origins")]
pub use origins::Origins;
pub use pacing::Dials;
pub use peer_limit::{PeerLimit, Turn};
pub use thread::{IoThread, Spawner};

/// No code panics while it holds one of these locks, and what they guard is valid at every step.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Queues on the system's clock.
pub fn queues(max_packet_size: usize) -> QueuedConnection {
    let start = Instant::now();
    QueuedConnection::new(max_packet_size, move || start.elapsed())
}

/// A socket to bind to `address`. One for IPv6 takes IPv4 too, where the system can.
pub fn socket(address: SocketAddr, kind: Type) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), kind, None)?;
    if address.is_ipv6() {
        _ = socket.set_only_v6(false);
    }
    Ok(socket)
}
