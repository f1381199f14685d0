//! An endpoint on a real socket, and the thread that reads it. The game's thread sends by itself.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use netrole::transport::{QueuedConnection, join_io_thread};

use crate::protocol::datagram::MAX_PACKET_BYTES;
use crate::protocol::{Door, Endpoint};
use crate::socket::{Port, Socket};

const POLL_INTERVAL: Duration = Duration::from_millis(10);

pub(crate) fn random<const N: usize>() -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map(|()| bytes).map_err(|error| io::Error::other(error.to_string()))
}

fn new_queues() -> QueuedConnection {
    let start = Instant::now();
    QueuedConnection::new(MAX_PACKET_BYTES, move || start.elapsed())
}

#[derive(Debug)]
pub(crate) struct Station {
    endpoint: Mutex<Endpoint<Option<Arc<Socket>>>>,
    start: Instant,
}

impl Station {
    pub(crate) fn new(door: Option<Door>, idle_timeout: Duration) -> Arc<Self> {
        Arc::new(Self {
            endpoint: Mutex::new(Endpoint::new(None, door, idle_timeout, new_queues)),
            start: Instant::now(),
        })
    }

    /// No code panics while it holds the lock.
    pub(crate) fn lock(&self) -> MutexGuard<'_, Endpoint<Option<Arc<Socket>>>> {
        self.endpoint.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn now(&self) -> Duration {
        self.start.elapsed()
    }

    /// Reads the port and keeps time for as long as `goes_on`.
    pub(crate) fn serve(&self, port: &mut Port, goes_on: impl Fn() -> bool) {
        *self.lock().outlet() = Some(port.socket());
        while goes_on() {
            self.lock().poll(self.now());
            let deadline = Instant::now() + POLL_INTERVAL;
            while let Some(left) = deadline.checked_duration_since(Instant::now()) {
                port.read(left, |route, datagram| self.lock().receive(route, datagram, self.now()));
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
