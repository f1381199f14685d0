//! The thread on which quinn runs.

use std::sync::{Arc, Mutex, Weak};
use std::thread::JoinHandle;
use std::time::Duration;

use netrole::transport::join_io_thread;
use tokio::runtime::{Builder, EnterGuard, Handle};
use tokio::sync::{mpsc, oneshot};

use super::lock;
use super::mailbox::Doorbell;
use crate::Error;

/// How long the thread's tasks get to say goodbye once the game has let go of it.
const MAX_LINGER: Duration = Duration::from_secs(2);

/// Starts tasks that the thread waits for before it ends.
#[derive(Clone, Debug)]
pub(crate) struct Spawner {
    handle: Handle,
    /// Nothing is sent; the thread waits for every clone to be dropped.
    alive: mpsc::Sender<()>,
}

impl Spawner {
    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let alive = self.alive.clone();
        self.handle.spawn(async move {
            task.await;
            drop(alive);
        });
    }

    pub(crate) fn enter(&self) -> EnterGuard<'_> {
        self.handle.enter()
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
pub(crate) struct IoThread {
    pub(crate) spawner: Spawner,
    pub(crate) doorbell: Arc<Doorbell>,
    _stop: oneshot::Sender<()>,
    _joiner: Joiner,
}

impl IoThread {
    pub(crate) fn start(name: &str) -> Result<Arc<Self>, Error> {
        let runtime = Builder::new_current_thread().enable_all().build().map_err(Error::Thread)?;
        let ((alive, mut all_done), (stop, stopped)) = (mpsc::channel(1), oneshot::channel());
        let spawner = Spawner { handle: runtime.handle().clone(), alive };
        let doorbell = Arc::new(Doorbell::default());
        runtime.spawn(Arc::clone(&doorbell).answer());
        let thread = std::thread::Builder::new().name(name.to_owned()).spawn(move || {
            runtime.block_on(async {
                let _ = stopped.await;
                let _ = tokio::time::timeout(MAX_LINGER, all_done.recv()).await;
            });
            // A name lookup cannot be cancelled, and is not worth waiting for.
            runtime.shutdown_background();
        });
        Ok(Arc::new(Self {
            spawner,
            doorbell,
            _stop: stop,
            _joiner: Joiner(Some(thread.map_err(Error::Thread)?)),
        }))
    }

    /// The one thread of all client connections, so that a thousand bots do not need a thousand.
    pub(crate) fn for_clients() -> Result<Arc<Self>, Error> {
        static SHARED: Mutex<Weak<IoThread>> = Mutex::new(Weak::new());
        let mut shared = lock(&SHARED);
        let thread = shared.upgrade().map_or_else(|| Self::start("netrole-client"), Ok)?;
        *shared = Arc::downgrade(&thread);
        Ok(thread)
    }
}
