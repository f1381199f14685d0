//! The game's end of a connection.

use std::sync::Arc;

use netrole::transport::{Connection, QueuedConnection};
use netrole_io::IoThread;

/// One end of a WebSocket, for [`netrole::Client::new`].
#[derive(Debug)]
pub struct WebSocketConnection {
    queues: QueuedConnection,
    /// Last, because dropping it waits for the goodbye that dropping the queues begins.
    _thread: Arc<IoThread>,
}

impl WebSocketConnection {
    pub(crate) fn new(queues: QueuedConnection, thread: &Arc<IoThread>) -> Self {
        Self { queues, _thread: Arc::clone(thread) }
    }
}

impl Connection for WebSocketConnection {
    netrole::__forward_connection!(all self => self.queues);
}
