//! A client that is recorded, or that plays a recording.

use std::io::Write;

use super::{Client, ClientConfig, Mirror};
use crate::channel::Severed;
use crate::recording::{Record, Recorder};
use crate::replication::Protocol;
use crate::transport::MIN_PACKET_SIZE;
use crate::world::{Error, Schema};

impl Client {
    /// Writes all that this client receives to `file`, as a [`Replay`](crate::replay::Replay). Call
    /// it before the first update. Downloads and the token for resuming are left out.
    ///
    /// Each update writes and flushes once. If that fails, recording stops and `drain_errors` says so.
    ///
    /// # Errors
    ///
    /// If the client has already received something, or the file cannot be written.
    pub fn record(&mut self, file: impl Write + Send + Sync + 'static) -> Result<(), Error> {
        if self.channel.stats().packets_received > 0 || self.world.is_playback {
            return Err(Error::Recording("a client must be recorded from its start".to_owned()));
        }
        let recorder = Recorder::start(Box::new(file), &self.world.schema().export());
        self.recorder =
            Some(Box::new(recorder.map_err(|error| Error::Recording(error.to_string()))?));
        self.world.diagnostics_mut().is_recorded = true;
        Ok(())
    }

    /// Ends the recording, if there is one, and lets go of its file.
    pub fn stop_recording(&mut self) {
        (self.recorder, self.world.diagnostics_mut().is_recorded) = (None, false);
    }

    pub(crate) fn for_playback(schema: &Schema, config: ClientConfig, protocol: Protocol) -> Self {
        let mut client = Self::new(schema, config, Severed(MIN_PACKET_SIZE));
        client.world.is_playback = true;
        client.mirror = Mirror::new(protocol);
        client
    }

    /// Comes at the end of an update.
    pub(super) fn flush_diagnostics(&mut self) {
        let time = self.channel.age();
        self.world.diagnostics_mut().flush(|event| {
            if let Some(recorder) = &mut self.recorder {
                recorder.push(time, Record::Event(event));
            }
        });
        if let Some(Err(error)) = self.recorder.as_mut().map(|recorder| recorder.end_frame()) {
            self.stop_recording();
            self.world.report(Error::Recording(error.to_string()));
        }
    }
}
