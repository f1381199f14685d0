//! The connections that wait for the server's next update.

use netrole::transport::{Connection, QueuedConnection};
use netrole::{Cause, Disconnect};
use tokio::sync::mpsc;

/// Besides those in their handshake.
const MAX_UNACCEPTED: usize = 1024;

/// The listener's end. Dropping it tells those that wait that the server has shut down.
#[derive(Debug)]
pub struct Backlog(mpsc::Receiver<QueuedConnection>);

/// The IO thread's end.
#[derive(Clone, Debug)]
pub struct Entrance(mpsc::Sender<QueuedConnection>);

/// Room for one connection, held during its handshake.
#[derive(Debug)]
pub struct Place(mpsc::OwnedPermit<QueuedConnection>);

impl Backlog {
    /// Both ends.
    pub fn new(max_handshakes: u16) -> (Self, Entrance) {
        let (sender, receiver) = mpsc::channel(usize::from(max_handshakes) + MAX_UNACCEPTED);
        (Self(receiver), Entrance(sender))
    }

    /// The connection that has waited longest.
    pub fn accept(&mut self) -> Option<QueuedConnection> {
        self.0.try_recv().ok()
    }
}

impl Drop for Backlog {
    fn drop(&mut self) {
        self.0.close();
        while let Some(mut connection) = self.accept() {
            connection.close(&Disconnect::new(Cause::Shutdown, ""));
        }
    }
}

impl Entrance {
    /// `None` if the backlog is full or gone.
    pub fn reserve(&self) -> Option<Place> {
        self.0.clone().try_reserve_owned().ok().map(Place)
    }

    /// Waits until the listener is dropped.
    pub async fn closed(&self) {
        self.0.closed().await;
    }
}

impl Place {
    /// Hands the server a connection.
    pub(crate) fn fill(self, connection: QueuedConnection) {
        let mailbox = connection.mailbox();
        let sender = self.0.send(connection);
        if sender.is_closed() {
            mailbox.end(Disconnect::new(Cause::Shutdown, ""));
        }
    }
}
