//! A client inside the server, to which everything is relevant, and which is only recorded.

use std::io::Write;
use std::time::Duration;

use super::Server;
use super::pending::{PendingConnection, Stage};
use crate::channel::{Channel, Limits};
use crate::client::{Client, ClientConfig};
use crate::memory::MemoryConnection;
use crate::schema::ClientId;
use crate::transport::{Cause, Disconnect};
use crate::world::Error;

/// What passes for the observer between two rounds of its last send. It only refills the budget.
const ROUND: Duration = Duration::from_millis(10);

pub(super) struct Observer {
    client: Client,
    /// Its connection, until its turn comes.
    waiting: Option<Channel>,
    /// It only waits for the next send.
    is_ending: bool,
}

impl Server {
    /// From now on, writes a [`Replay`](crate::replay::Replay) of an observer to `file`. A recording
    /// that is under way ends with the next send, and this one takes over from there.
    ///
    /// Every replicated actor is relevant to the observer, and in conditions `net.replay` is true
    /// for it. It owns nothing, is in no group, and is not among the clients. Each update writes and
    /// flushes once. If that fails, recording stops and `drain_errors` says so.
    ///
    /// # Errors
    ///
    /// If the file cannot be written.
    pub fn record(&mut self, file: impl Write + Send + Sync + 'static) -> Result<(), Error> {
        self.world.panics().check()?;
        let (server_end, client_end) = MemoryConnection::pair();
        let mut observer = Client::new(self.world.schema(), ClientConfig::default(), client_end);
        observer.world.is_observer = true;
        observer.record(file)?;
        observer.update(Duration::ZERO);
        let limits =
            Limits { adapts_to_congestion: false, backlog_bytes: usize::MAX, ..Limits::default() };
        let mut pending = PendingConnection::new(
            ClientId::OBSERVER,
            Channel::accept(Box::new(server_end), limits),
        );
        let handshake = pending.receive(self.world.schema(), self.fingerprint, Duration::ZERO);
        debug_assert!(handshake.is_ok() && matches!(pending.stage, Stage::Introduced));
        self.stop_recording();
        self.observers.push_back(Observer {
            client: observer,
            waiting: Some(pending.channel),
            is_ending: false,
        });
        self.admit_observer();
        Ok(())
    }

    /// There is one id for an observer, so they take turns.
    fn admit_observer(&mut self) {
        if let Some(channel) =
            self.observers.front_mut().and_then(|observer| observer.waiting.take())
        {
            self.add_client(ClientId::OBSERVER, channel, u32::MAX);
        }
    }

    /// Ends the recording with the next send, so that it has all that has happened until now.
    /// [`Self::shut_down`], or dropping the server, ends it at once and just as completely.
    pub fn stop_recording(&mut self) {
        for observer in &mut self.observers {
            observer.is_ending = true;
        }
    }

    pub(super) fn dismiss_observer(&mut self) {
        self.observers.pop_front();
        let Some(index) = self.world.server().members().recipient_index(ClientId::OBSERVER) else {
            return;
        };
        self.sender.channel_mut(index).close(&Disconnect::new(Cause::Shutdown, ""));
        self.remove_client(ClientId::OBSERVER, index);
        // The next has the same id, and must get the temporary actors too.
        self.world.server_mut().watchers_mut().forget_client(ClientId::OBSERVER);
        self.admit_observer();
    }

    /// For a server that has shut down, and whose clients get nothing more.
    pub(super) fn finish_recording(&mut self) {
        self.stop_recording();
        while !self.observers.is_empty()
            && !std::thread::panicking()
            && !self.world.panics().is_broken()
        {
            // Each send needs a tick of its own.
            let tick = self.world.tick().max(self.sent_in + 1);
            self.world.time_mut().set_tick(tick);
            self.publish();
            self.update_observer(Duration::ZERO, true);
        }
    }

    /// A recording's last send has the changes that update rates and tolerances would hold back.
    pub(super) fn drain_ending_observer(&mut self) {
        if self.observers.front().is_some_and(|observer| observer.is_ending)
            && let Some(index) = self.world.server().members().recipient_index(ClientId::OBSERVER)
        {
            self.sender.drain(index);
        }
    }

    pub(super) fn update_observer(&mut self, dt: Duration, has_sent: bool) {
        let Some(Observer { client, is_ending, .. }) = self.observers.front_mut() else { return };
        let is_last = *is_ending && has_sent;
        let mut outcome = observe(client, dt);
        if let Some(index) =
            self.world.server().members().recipient_index(ClientId::OBSERVER).filter(|_| is_last)
        {
            // A send is limited by the window and by the room for large values, so it takes rounds.

            while outcome.is_ok() {
                outcome = match self.sender.send_rest(&mut self.world, index, ROUND) {
                    Ok(true) => break,
                    Ok(false) => observe(client, Duration::ZERO),
                    Err(reason) => Err(Error::Recording(reason.to_string())),
                };
            }
        }
        if is_last || outcome.is_err() {
            self.dismiss_observer();
        }
        if let Err(error) = outcome {
            self.world.report(error);
        }
    }
}

fn observe(client: &mut Client, dt: Duration) -> Result<(), Error> {
    client.update(dt);
    let ending = client.disconnect_reason().map(|reason| Error::Recording(reason.to_string()));
    let failure = client.drain_errors().find(|error| matches!(error, Error::Recording(_)));
    failure.or(ending).map_or(Ok(()), Err)
}
