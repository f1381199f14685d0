//! A client inside the server, to which everything is relevant, and which is only recorded.

use std::io::Write;
use std::time::Duration;

use super::Server;
use super::applicant::{Applicant, Stage};
use crate::channel::{Channel, Limits};
use crate::client::{Client, ClientConfig};
use crate::memory::MemoryConnection;
use crate::schema::ClientId;
use crate::transport::{Cause, Disconnect};
use crate::world::Error;

pub(super) struct Observer {
    client: Client,
    /// It only waits for the next send.
    is_ending: bool,
}

impl Server {
    /// From now on, writes a [`Replay`](crate::replay::Replay) of an observer to `file`, in place of
    /// any recording before.
    ///
    /// Every replicated actor is relevant to the observer, and in conditions `net.replay` is true
    /// for it. It owns nothing, is in no group, and is not among the clients. Each update writes and
    /// flushes once. If that fails, recording stops and `drain_errors` says so.
    ///
    /// # Errors
    ///
    /// If the file cannot be written.
    pub fn record(&mut self, file: impl Write + Send + Sync + 'static) -> Result<(), Error> {
        let (server_end, client_end) = MemoryConnection::pair();
        let mut observer = Client::new(&self.world.schema, ClientConfig::default(), client_end);
        observer.world.is_observer = true;
        observer.record(file)?;
        self.dismiss_observer();

        observer.update(Duration::ZERO);
        let limits =
            Limits { adapts_to_congestion: false, backlog_bytes: usize::MAX, ..Limits::default() };
        let mut applicant =
            Applicant::new(ClientId::OBSERVER, Channel::accept(Box::new(server_end), limits));
        let greeted = applicant.receive(&self.world.schema, self.fingerprint, Duration::ZERO);
        debug_assert!(greeted.is_ok() && matches!(applicant.stage, Stage::Introduced));
        self.publisher.subscribe(&mut self.world, ClientId::OBSERVER, applicant.channel, u32::MAX);
        self.observer = Some(Box::new(Observer { client: observer, is_ending: false }));
        Ok(())
    }

    /// Ends the recording with the next send, so that it has all that has happened until now.
    /// [`Self::shut_down`], or dropping the server, ends it at once and just as completely.
    pub fn stop_recording(&mut self) {
        self.observer.iter_mut().for_each(|observer| observer.is_ending = true);
    }

    pub(super) fn dismiss_observer(&mut self) {
        self.observer = None;
        let Some(seat) = self.world.members.recipient_seat(ClientId::OBSERVER) else { return };
        self.publisher.close_connection(seat, &Disconnect::new(Cause::Shutdown, ""));
        self.publisher.unsubscribe(&mut self.world, seat);
        // The next has the same id, and must get the temporary actors too.
        for slot in self.world.live_slots().collect::<Vec<_>>() {
            self.world.entries[slot].done_with.retain(|client| *client != ClientId::OBSERVER);
        }
    }

    /// For a server that has shut down, and whose clients get nothing more.
    pub(super) fn finish_recording(&mut self) {
        if self.observer.is_some() && !std::thread::panicking() {
            // Each send needs a tick of its own.
            self.world.tick = self.world.tick.max(self.sent_in + 1);
            self.sent_in = self.world.tick;
            self.publisher.publish(&mut self.world);
            self.update_observer(Duration::ZERO, true);
            self.dismiss_observer();
        }
    }

    pub(super) fn update_observer(&mut self, dt: Duration, has_sent: bool) {
        let Some(Observer { client, is_ending }) = self.observer.as_deref_mut() else { return };
        client.update(dt);
        let ending = client.disconnect_reason().map(|reason| Error::Recording(reason.to_string()));
        let failure =
            client.drain_errors().find(|error| matches!(error, Error::Recording(_))).or(ending);
        if failure.is_some() || (*is_ending && has_sent) {
            self.dismiss_observer();
        }
        failure.into_iter().for_each(|error| self.world.report(error));
    }
}
