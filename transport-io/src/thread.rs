//! The threads on which tokio runs.

use std::io;
use std::sync::{Arc, Mutex, Weak};
use std::thread::JoinHandle;
use std::time::Duration;

use netrole::Disconnect;
use netrole::transport::{Connection, QueuedConnection, join_io_thread};
use tokio::runtime::{Builder, EnterGuard, Handle};
use tokio::sync::{mpsc, oneshot};

use crate::{Doorbell, Place, Turn, lock};

/// How long the tasks get to say goodbye once the game has let go of the thread.
const MAX_LINGER: Duration = Duration::from_secs(2);

/// Starts tasks that the thread waits for before it ends.
#[derive(Clone, Debug)]
pub struct Spawner {
    handle: Handle,
    doorbell: Doorbell,
    /// Nothing is sent; the thread waits for every clone to be dropped.
    alive: mpsc::Sender<()>,
}

impl Spawner {
    /// Runs `task` on the thread.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let alive = self.alive.clone();
        self.handle.spawn(async move {
            task.await;
            drop(alive);
        });
    }

    /// Runs the `pump` of a connection whose handshake is done, and hands its queues to the server
    /// or tells the peer why not.
    pub fn admit(
        &self,
        mut queues: QueuedConnection,
        place: Result<Place, Disconnect>,
        turn: Turn,
        pump: impl Future<Output = ()> + Send + 'static,
    ) {
        match place {
            Ok(place) => {
                place.fill(queues);
                self.spawn(pump);
            }
            Err(reason) => {
                tracing::debug!("a connection was turned away: {reason}");
                queues.close(&reason);
                // No limit of the server's counts this peer, so it keeps its turn until it has gone.
                self.spawn(async move {
                    pump.await;
                    drop(turn);
                });
            }
        }
    }

    /// Lets the caller make sockets that belong to the thread.
    pub fn enter(&self) -> EnterGuard<'_> {
        self.handle.enter()
    }

    /// The thread's doorbell.
    pub fn doorbell(&self) -> Doorbell {
        self.doorbell.clone()
    }
}

#[derive(Debug)]
struct Joiner(Option<JoinHandle<()>>);

impl Drop for Joiner {
    fn drop(&mut self) {
        if let Some(thread) = self.0.take() {
            join_io_thread(thread);
        }
    }
}

/// Held on the game's side only. Dropping it joins the thread, so the joiner is the last field.
#[derive(Debug)]
pub struct IoThread {
    spawner: Spawner,
    _stop: oneshot::Sender<()>,
    _joiner: Joiner,
}

impl IoThread {
    /// A listener's thread. With a `count` above one, it only waits for that many workers.
    pub fn for_listener(count: usize) -> io::Result<Arc<Self>> {
        Self::start("netrole-server", count)
    }

    /// The one thread of all client connections, so that a thousand bots do not need a thousand.
    pub fn for_clients() -> io::Result<Arc<Self>> {
        static SHARED: Mutex<Weak<IoThread>> = Mutex::new(Weak::new());
        let mut shared = lock(&SHARED);
        let thread = shared.upgrade().map_or_else(|| Self::start("netrole-client", 1), Ok)?;
        *shared = Arc::downgrade(&thread);
        Ok(thread)
    }

    fn start(name: &str, count: usize) -> io::Result<Arc<Self>> {
        let runtime = match count {
            0 | 1 => Builder::new_current_thread().enable_all().build(),
            _ => Builder::new_multi_thread()
                .worker_threads(count)
                .thread_name(name)
                .enable_all()
                .build(),
        }?;
        let (alive, mut all_done) = mpsc::channel(1);
        let (stop, stopped) = oneshot::channel();
        let spawner =
            Spawner { handle: runtime.handle().clone(), doorbell: Doorbell::default(), alive };
        runtime.spawn(spawner.doorbell().answer());
        let thread = std::thread::Builder::new().name(name.to_owned()).spawn(move || {
            runtime.block_on(async {
                _ = stopped.await;
                _ = tokio::time::timeout(MAX_LINGER, all_done.recv()).await;
            });
            // Workers free their sockets as they end. A client's name lookup cannot be cancelled,
            // and is not worth waiting for.
            runtime.shutdown_timeout(if count > 1 { MAX_LINGER } else { Duration::ZERO });
        })?;
        Ok(Arc::new(Self { spawner, _stop: stop, _joiner: Joiner(Some(thread)) }))
    }

    /// Starts tasks on it.
    pub fn spawner(&self) -> &Spawner {
        &self.spawner
    }
}
