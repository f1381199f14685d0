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
        self.stop_recording();

        observer.update(Duration::ZERO);
        let limits =
            Limits { adapts_to_congestion: false, backlog_bytes: usize::MAX, ..Limits::default() };
        let mut applicant =
            Applicant::new(ClientId::OBSERVER, Channel::accept(Box::new(server_end), limits));
        let greeted = applicant.receive(&self.world.schema, self.fingerprint, Duration::ZERO);
        debug_assert!(greeted.is_ok() && matches!(applicant.stage, Stage::Introduced));
        self.publisher.subscribe(&mut self.world, ClientId::OBSERVER, applicant.channel, u32::MAX);
        self.observer = Some(Box::new(observer));
        Ok(())
    }

    /// Ends the recording, if there is one, and lets go of its file.
    pub fn stop_recording(&mut self) {
        if let (Some(_), Ok(seat)) =
            (self.observer.take(), self.world.members.seat(ClientId::OBSERVER))
        {
            self.publisher.close_connection(seat, &Disconnect::new(Cause::Shutdown, ""));
            self.publisher.unsubscribe(&mut self.world, seat);
        }
    }

    pub(super) fn update_observer(&mut self, dt: Duration) {
        let Some(observer) = &mut self.observer else { return };
        observer.update(dt);
        let ending =
            observer.disconnect_reason().map(|reason| Error::Recording(reason.to_string()));
        let failure = observer.drain_errors().find(|error| matches!(error, Error::Recording(_)));
        if let Some(error) = failure.or(ending) {
            self.stop_recording();
            self.world.report(error);
        }
    }
}
