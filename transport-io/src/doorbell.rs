//! Wakes the IO thread once for all the connections that a tick has packets for. A wake-up from
//! another thread is a system call, and one from the thread itself is not.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use tokio::sync::Notify;

use crate::lock;

#[derive(Debug, Default)]
struct Shared {
    rung: Mutex<Vec<Arc<Task>>>,
    notify: Notify,
}

/// Collects wake-ups for one task of the IO thread to pass on.
#[derive(Clone, Debug, Default)]
pub struct Doorbell(Arc<Shared>);

#[derive(Debug)]
struct Task {
    waker: Waker,
    doorbell: Doorbell,
}

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        let shared = &self.doorbell.0;
        let mut rung = lock(&shared.rung);
        rung.push(Arc::clone(&self));
        if rung.len() == 1 {
            drop(rung);
            shared.notify.notify_one();
        }
    }
}

impl Doorbell {
    /// A bell for the task that calls this.
    pub async fn bell(&self) -> Bell {
        let waker = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
        Bell(Arc::new(Task { waker, doorbell: self.clone() }).into())
    }

    pub(crate) async fn answer(self) {
        let mut batch = Vec::new();
        loop {
            self.0.notify.notified().await;
            std::mem::swap(&mut batch, &mut lock(&self.0.rung));
            for task in batch.drain(..) {
                task.waker.wake_by_ref();
            }
        }
    }
}

/// Wakes one task through the [`Doorbell`].
#[derive(Debug)]
pub struct Bell(Waker);

impl Bell {
    /// Awaits something that the game's thread completes.
    pub async fn wait<T>(&self, future: impl Future<Output = T>) -> T {
        let mut future = pin!(future);
        poll_fn(|_| future.as_mut().poll(&mut Context::from_waker(&self.0))).await
    }
}
